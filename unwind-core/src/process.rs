//! What a profiler knows of a process before it takes a sample.

use alloc::{string::String, sync::Arc, vec::Vec};
use core::ops::Range;

use crate::{Arch, Os};

/// The process being sampled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Process {
    /// Its instruction set.
    pub arch: Arch,
    /// Its operating system.
    pub os: Os,
    /// The loaded modules. JIT code that has unwind tables is one too.
    pub modules: Vec<Module>,
    /// The bits of a code pointer that may hold a signature. Zero without pointer authentication.
    pub signature_mask: u64,
    /// The address of the language runtime's state, if there is one.
    pub runtime: Option<u64>,
    /// The address range that the JIT registered for its code. Empty if there is no JIT.
    pub jit_region: Range<u64>,
    /// The names of the JIT's frame kinds, indexed by [`KindId`](crate::KindId).
    pub kinds: Vec<String>,
    /// How many bytes below sp its runtime keeps from signal handlers and has profilers copy. The
    /// system's own [red zone](Arch::red_zone) may be larger.
    pub red_zone: u64,
}

/// An executable image, as loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Module {
    /// The file's name, without a folder.
    pub name: String,
    /// The addresses that the image covers.
    pub range: Range<u64>,
    /// The address that `.pdata` and `__unwind_info` offsets count from: that of the file's header.
    pub base: u64,
    /// What to add to an address stated in the file to get the address in memory, wrapping.
    pub bias: u64,
    /// The code, the unwind tables and whatever the tables point into.
    pub sections: Vec<Section>,
}

/// A named part of a module.
#[derive(Clone, Debug)]
pub struct Section {
    /// The name that its format gives it: `.eh_frame`, `__unwind_info`, `.pdata`.
    pub name: String,
    /// Its address in memory. Zero for one that is not loaded, such as `.debug_frame`.
    pub address: u64,
    /// Its bytes, as the file has them.
    pub data: Arc<[u8]>,
}

impl Process {
    /// A process with no modules, no runtime and no pointer authentication.
    pub fn new(arch: Arch, os: Os) -> Self {
        let (modules, kinds) = (Vec::new(), Vec::new());
        Self {
            arch,
            os,
            modules,
            signature_mask: 0,
            runtime: None,
            jit_region: 0..0,
            kinds,
            red_zone: 0,
        }
    }
}

impl Module {
    /// A module loaded at its stated address, whose tables count from the start of `range`.
    pub fn new(name: impl Into<String>, range: Range<u64>, sections: Vec<Section>) -> Self {
        Self { name: name.into(), base: range.start, bias: 0, range, sections }
    }

    /// The section with this name, spelled with either prefix: `eh_frame` finds `.eh_frame` and
    /// `__eh_frame`.
    pub fn section(&self, name: &str) -> Option<&Section> {
        let name = name.trim_start_matches(['.', '_']);
        self.sections.iter().find(|section| section.name.trim_start_matches(['.', '_']) == name)
    }

    /// The file's bytes from `address` to the end of the loaded section that holds it.
    pub fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        self.sections.iter().filter(|section| section.address != 0).find_map(|section| {
            let offset = usize::try_from(address.checked_sub(section.address)?).ok()?;
            section.data.get(offset..).filter(|rest| !rest.is_empty())
        })
    }
}
