//! Windows unwind data: `.pdata` and the `.xdata` records that it points to.

mod aarch64;
mod image;
mod undo;
mod x86_64;

use alloc::vec::Vec;
use core::ops::Range;

use self::image::Image;
use super::table::{Base, Format, Rule, Value, Walker, unwind_by_walker};
use crate::{Arch, CodeAddress, Method, Process, UnwindError};

/// Unwinds as `RtlVirtualUnwind` does, on x64 and ARM64.
///
/// An interrupted function with no entry is a leaf. A caller with none ends the walk, and a null
/// return address is the root.
#[derive(Default)]
pub struct Windows(Walker<WindowsTables>);

unwind_by_walker!(Windows);

/// How [`Windows`] departs from the system's behaviour, to model a profiler's own walker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case", deny_unknown_fields, default))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct WindowsSettings {
    /// End the walk after reporting an address in the JIT's region.
    pub stop_at_jit: bool,
    /// Where an ARM64 function with no table entry is taken to have its return address.
    pub leaf: Leaf,
}

/// Where an ARM64 leaf's return address is read from. On x64 it is always the stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum Leaf {
    /// The link register, which is right.
    #[default]
    LinkRegister,
    /// The top of the stack, as in a walker ported from x64.
    Stack,
}

impl Windows {
    /// An unwinder with these settings.
    pub fn new(settings: WindowsSettings) -> Self {
        Self(Walker::new(WindowsTables { settings, ..WindowsTables::default() }))
    }
}

/// The function tables of every module.
pub(super) struct WindowsTables {
    settings: WindowsSettings,
    arch: Arch,
    jit_region: Range<u64>,
    images: Vec<Image>,
}

impl Default for WindowsTables {
    fn default() -> Self {
        let settings = WindowsSettings::default();
        Self { settings, arch: Arch::X86_64, jit_region: 0..0, images: Vec::new() }
    }
}

impl Format for WindowsTables {
    fn attach(&mut self, process: &Process) {
        self.arch = process.arch;
        self.jit_region = process.jit_region.clone();
        self.images = process.modules.iter().filter_map(Image::new).collect();
    }

    fn rule(&mut self, at: CodeAddress) -> Result<Rule, UnwindError> {
        if self.settings.stop_at_jit && self.jit_region.contains(&at.address()) {
            return Err(UnwindError::InJitCode(at.address()));
        }
        // On x64 the system looks up the return address itself, which is why compilers pad a call
        // that ends a function.
        let address = match (self.arch, at) {
            (Arch::Aarch64, CodeAddress::Return(address)) => address.wrapping_sub(4),
            _ => at.address(),
        };
        for image in &self.images {
            let Some(rva) = image.rva(address) else { continue };
            let rule = match self.arch {
                Arch::X86_64 => x86_64::rule(image, rva),
                Arch::Aarch64 => aarch64::rule(image, rva),
            };
            if let Some(rule) = rule.map_err(|fault| fault.at(at))? {
                return Ok(rule);
            }
        }
        match (at, self.settings.leaf) {
            (CodeAddress::Return(address), _) => Err(UnwindError::NoTable(address)),
            (_, Leaf::LinkRegister) => Ok(Rule::leaf(self.arch, Method::Leaf)),
            (_, Leaf::Stack) => {
                let cfa = Value::register_plus(self.arch.stack_pointer(), 8);
                Ok(Rule::new(cfa, Value::At(Base::Cfa, -8), Method::Leaf))
            }
        }
    }
}
