//! Builds an `.sframe` section, with rows given byte by byte.

use unwind_core::{Arch, Os, Process};

use crate::tables::{process, words};

pub const PC_RELATIVE: u8 = 4;
const ADDRESS: u64 = 0x3000;

/// A function of 0x100 bytes.
pub struct Entry {
    pub start: u64,
    pub info: u8,
    /// 1 is flexible.
    pub kind: u8,
    pub block_size: u8,
    pub rows: Vec<Vec<u8>>,
}

pub struct Table {
    arch: Arch,
    version: u8,
    pub flags: u8,
    pub auxiliary: Vec<u8>,
    entries: Vec<Entry>,
}

impl Entry {
    pub fn new(start: u64, rows: &[&[u8]]) -> Self {
        let rows = rows.iter().map(|row| row.to_vec()).collect();
        Self { start, info: 0, kind: 0, block_size: 16, rows }
    }
}

impl Table {
    pub fn new(arch: Arch, version: u8, entries: impl IntoIterator<Item = Entry>) -> Self {
        let entries = entries.into_iter().collect();
        Self { arch, version, flags: 0, auxiliary: Vec::new(), entries }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (mut index, mut rows) = (Vec::new(), Vec::new());
        for entry in &self.entries {
            let field = (28 + self.auxiliary.len() + index.len()) as u64;
            let origin = ADDRESS + if self.flags & PC_RELATIVE == 0 { 0 } else { field };
            let (start, count) = (entry.start.wrapping_sub(origin), entry.rows.len());
            if self.version == 3 {
                index.extend(start.to_le_bytes());
                index.extend(words(&[0x100, rows.len() as u32]));
                rows.extend([count as u8, 0, entry.info, entry.kind, entry.block_size]);
            } else {
                index.extend(words(&[start as u32, 0x100, rows.len() as u32, count as u32]));
                index.extend(
                    &[entry.info, entry.block_size, 0, 0][..[1, 4][self.version as usize - 1]],
                );
            }
            rows.extend(entry.rows.concat());
        }
        let (abi, return_address) = if self.arch == Arch::X86_64 { (3, 0xf8) } else { (2, 0) };
        let auxiliary = self.auxiliary.len() as u8;
        let start = [0xe2, 0xde, self.version, self.flags, abi, 0, return_address, auxiliary];
        let row_count = self.entries.iter().map(|entry| entry.rows.len()).sum();
        let numbers = [self.entries.len(), row_count, rows.len(), 0, index.len()];
        [&start[..], &words(&numbers.map(|it| it as u32)), &self.auxiliary, &index, &rows].concat()
    }

    pub fn process(&self) -> Process {
        with_section(self.arch, &self.bytes())
    }
}

pub fn with_section(arch: Arch, bytes: &[u8]) -> Process {
    process(arch, Os::Linux, &[(".sframe", ADDRESS, bytes)])
}
