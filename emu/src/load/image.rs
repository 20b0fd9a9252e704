//! A file as loaded, in terms that all three formats share.

use std::{collections::BTreeMap, ops::Range};

use unwind_core::{Arch, Os, Section};

use super::{LoadError, MAX_FILE_SIZE, stand_ins::StandIns};
use crate::model::{StartUp, program::Segment};

/// The most memory that an image may ask for.
pub(super) const MAX_SIZE: u64 = 256 << 20;
/// Images end below this. The thread's data, imports, the heap and the stack lie above it.
const ADDRESS_LIMIT: u64 = 0x6000_0000_0000;
/// Where an image goes if its file states no address, or one that is taken.
const DEFAULT_BASE: u64 = 0x5555_0000_0000;
pub(super) const THREAD_DATA: u64 = ADDRESS_LIMIT;
/// Each unresolved import gets a stretch of unmapped addresses from here on, so that a fault there
/// tells which was wanted, be it a function or a field of a structure.
const IMPORTS: u64 = 0x6100_0000_0000;
const IMPORT_SIZE: u64 = 0x10_0000;

pub(super) struct Image {
    pub arch: Arch,
    pub os: Os,
    /// The address of the file's header.
    pub base: u64,
    /// What was added to the addresses that the file states.
    pub bias: u64,
    pub segments: Vec<Segment>,
    pub sections: Vec<Section>,
    /// The parts of memory that hold instructions.
    pub code: Vec<Range<u64>>,
    pub symbols: Vec<Symbol>,
    /// The functions that unwind tables know of. An empty range gives a start alone.
    pub extents: Vec<Range<u64>>,
    /// The thread pointer and what it points into, unless the program makes its own.
    pub thread: Option<(u64, Segment)>,
    /// Words to fill with the result of an IFUNC resolver: the address of each, and its resolver.
    pub indirect: Vec<(u64, u64)>,
    /// The start-up code of a static executable.
    pub start_up: Option<StartUp>,
    pub stand_ins: StandIns,
    /// The address given to each unresolved import.
    imports: BTreeMap<String, u64>,
    /// What the file is, for the error that asks for an entry.
    pub kind: &'static str,
    /// Whether the guest has mapped it already, so that its place and its size are no concern.
    pub is_mapped: bool,
    memory_size: u64,
    sections_size: u64,
}

/// A name for an address in code.
pub(super) struct Symbol {
    /// As the source spells it, or mangled. Mach-O's leading underscore is gone.
    pub name: String,
    pub address: u64,
    /// Zero if the file does not say.
    pub size: u64,
    pub global: bool,
    /// Whether it is an IFUNC, whose address is that of its resolver.
    pub is_indirect: bool,
}

impl Symbol {
    pub fn new(name: &str, address: u64, size: u64, global: bool) -> Self {
        Self { name: name.into(), address, size, global, is_indirect: false }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub writable: bool,
    pub executable: bool,
}

impl Image {
    /// An empty image that goes where its file says if it can, as a disassembler shows it.
    pub fn new(arch: Arch, os: Os, stated_base: u64, kind: &'static str) -> Self {
        let usable = (1..ADDRESS_LIMIT - MAX_SIZE).contains(&stated_base);
        let base = if usable { stated_base } else { DEFAULT_BASE };
        Self::at(arch, os, base, base.wrapping_sub(stated_base), kind)
    }

    /// An empty image with its header at `base`.
    pub fn at(arch: Arch, os: Os, base: u64, bias: u64, kind: &'static str) -> Self {
        Self {
            arch,
            os,
            base,
            bias,
            segments: Vec::new(),
            sections: Vec::new(),
            code: Vec::new(),
            symbols: Vec::new(),
            extents: Vec::new(),
            thread: None,
            indirect: Vec::new(),
            start_up: None,
            stand_ins: StandIns::default(),
            imports: BTreeMap::new(),
            kind,
            is_mapped: false,
            memory_size: 0,
            sections_size: 0,
        }
    }

    /// Where an address that the file states is in memory.
    pub fn address(&self, stated: u64) -> u64 {
        stated.wrapping_add(self.bias)
    }

    /// Maps `size` bytes that start with `data`.
    pub fn map(
        &mut self,
        start: u64,
        size: u64,
        data: &[u8],
        Access { writable, executable }: Access,
    ) -> Result<(), LoadError> {
        if size == 0 {
            return Ok(());
        }
        spend(&mut self.memory_size, size, MAX_SIZE, "the loaded image")?;
        let end = start.saturating_add(size);
        if start == 0 || end > ADDRESS_LIMIT {
            return Err(LoadError::Unsupported(format!(
                "a segment at {start:#x}: link it above 0 and below {ADDRESS_LIMIT:#x}"
            )));
        }
        if self.segments.iter().any(|other| other.range.start < end && start < other.range.end) {
            return Err(LoadError::Overlap(start));
        }
        let data = data[..data.len().min(size as usize)].to_vec();
        self.segments.push(Segment { range: start..end, data, writable, executable });
        Ok(())
    }

    /// Shows a section to unwinders.
    pub fn add_section(&mut self, name: &str, address: u64, data: &[u8]) -> Result<(), LoadError> {
        let (limit, ceiling) =
            if self.is_mapped { (MAX_FILE_SIZE, 1 << 47) } else { (MAX_SIZE, ADDRESS_LIMIT) };
        spend(&mut self.sections_size, data.len() as u64, limit, "the section data")?;
        if address.saturating_add(data.len() as u64) > ceiling {
            return Err(LoadError::Malformed(format!("section `{name}` is outside the image")));
        }
        self.sections.push(Section { name: name.into(), address, data: data.into() });
        Ok(())
    }

    /// The addresses from the lowest segment to the end of the highest.
    pub fn range(&self) -> Range<u64> {
        let ranges = || self.segments.iter().map(|segment| &segment.range);
        let start = ranges().map(|range| range.start).min().unwrap_or(0);
        start..ranges().map(|range| range.end).max().unwrap_or(0)
    }

    /// The file's bytes from `address` to the end of its segment.
    pub fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        let segment = self.segments.iter().find(|segment| segment.range.contains(&address))?;
        segment.data.get((address - segment.range.start) as usize..)
    }

    /// The word that a relocation applies to.
    pub fn word(&mut self, address: u64) -> Result<&mut [u8; 8], LoadError> {
        let outside = || LoadError::Malformed(format!("a relocation at {address:#x} is unmapped"));
        let holds = |segment: &&mut Segment| {
            segment.range.contains(&address) && segment.range.end - address >= 8
        };
        let segment = self.segments.iter_mut().find(holds).ok_or_else(outside)?;
        let offset = (address - segment.range.start) as usize;
        segment.data.resize(segment.data.len().max(offset + 8), 0);
        segment.data[offset..].first_chunk_mut().ok_or_else(outside)
    }

    pub fn write(&mut self, address: u64, value: u64) -> Result<(), LoadError> {
        *self.word(address)? = value.to_le_bytes();
        Ok(())
    }

    /// Moves the pointer at `address` along with the image.
    pub fn rebase(&mut self, address: u64) -> Result<(), LoadError> {
        let stated = u64::from_le_bytes(*self.word(address)?);
        self.write(address, self.address(stated))
    }

    /// The address of the built-in stand-in for a symbol of another library, if there is one.
    pub fn stand_in(&mut self, name: &str) -> Option<u64> {
        self.stand_ins.address(name, self.arch, self.os)
    }

    /// The unmapped address that stands for a symbol of another library.
    pub fn import(&mut self, name: &str) -> u64 {
        let next = IMPORTS + self.imports.len() as u64 * IMPORT_SIZE;
        *self.imports.entry(super::names::demangle(name)).or_insert(next)
    }

    pub fn imports(&self) -> Vec<(Range<u64>, String)> {
        let import = |(name, &start): (&String, &u64)| (start..start + IMPORT_SIZE, name.clone());
        self.imports.iter().map(import).collect()
    }
}

fn spend(total: &mut u64, size: u64, limit: u64, what: &'static str) -> Result<(), LoadError> {
    *total = total.saturating_add(size);
    if *total > limit {
        return Err(LoadError::TooLarge { what, size: *total, limit });
    }
    Ok(())
}
