//! Builds processes that have one module, with tables given byte by byte.

use unwind_core::{Arch, Module, Os, Process, Section};

use crate::thread::SIGNATURE_MASK;

/// The addresses of three functions, of 0x100 bytes each. The module's base is zero.
pub const F: u64 = 0x1000;
pub const G: u64 = 0x1100;
pub const ROOT: u64 = 0x1200;
pub const XDATA: u32 = 0x2000;

pub fn process(arch: Arch, os: Os, sections: &[(&str, u64, &[u8])]) -> Process {
    let section = |&(name, address, data): &(&str, u64, &[u8])| Section {
        name: name.into(),
        address,
        data: data.into(),
    };
    let mut process = Process::new(arch, os);
    process.modules.push(Module::new("test", 0..0x5000, sections.iter().map(section).collect()));
    if arch == Arch::Aarch64 {
        process.signature_mask = SIGNATURE_MASK;
    }
    process
}

pub fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A call frame section. The CIEs have the ABI's initial rules, a code alignment of 1 and a data
/// alignment of -8.
pub struct CallFrames {
    arch: Arch,
    is_debug_frame: bool,
    pub bytes: Vec<u8>,
}

impl CallFrames {
    pub fn eh_frame(arch: Arch) -> Self {
        Self { arch, is_debug_frame: false, bytes: Vec::new() }
    }

    pub fn debug_frame(arch: Arch) -> Self {
        Self { is_debug_frame: true, ..Self::eh_frame(arch) }
    }

    pub fn function(self, start: u64, instructions: &[u8]) -> Self {
        self.entry(b"\0", start, instructions)
    }

    pub fn signal_trampoline(self, start: u64, instructions: &[u8]) -> Self {
        self.entry(b"zS\0", start, instructions)
    }

    /// Adds [`ROOT`], whose return address is undefined.
    pub fn root(self) -> Self {
        let column = self.return_column();
        self.function(ROOT, &[0x07, column])
    }

    pub fn process(&self) -> Process {
        let (name, at) =
            if self.is_debug_frame { (".debug_frame", 0) } else { (".eh_frame", 0x3000) };
        process(self.arch, Os::Linux, &[(name, at, &self.bytes)])
    }

    fn return_column(&self) -> u8 {
        if self.arch == Arch::X86_64 { 16 } else { 30 }
    }

    pub fn entry(mut self, augmentation: &[u8], start: u64, instructions: &[u8]) -> Self {
        let initial: &[u8] =
            if self.arch == Arch::X86_64 { &[0x0c, 7, 8, 0x90, 1] } else { &[0x0c, 31, 0] };
        let data_length: &[u8] = if augmentation[0] == b'z' { &[0] } else { &[] };
        let cie = self.bytes.len() as u32;
        let id = if self.is_debug_frame { u32::MAX } else { 0 };
        self.record(
            id,
            &[&[1], augmentation, &[1, 0x78, self.return_column()], data_length, initial],
        );
        let pointer = if self.is_debug_frame { cie } else { self.bytes.len() as u32 + 4 - cie };
        self.record(
            pointer,
            &[&start.to_le_bytes(), &0x100_u64.to_le_bytes(), data_length, instructions],
        );
        self
    }

    fn record(&mut self, id: u32, parts: &[&[u8]]) {
        let body = parts.concat();
        self.bytes.extend(words(&[body.len() as u32 + 4, id]));
        self.bytes.extend(body);
    }
}

/// A Windows process with code at [`F`] and records at [`XDATA`].
pub fn windows(arch: Arch, pdata: &[u32], xdata: &[u8], code: &[u8]) -> Process {
    let mut text = code.to_vec();
    text.resize(0x300, 0x90);
    let pdata = words(pdata);
    let sections =
        [(".text", F, &text[..]), (".xdata", XDATA.into(), xdata), (".pdata", 0x3000, &pdata)];
    process(arch, Os::Windows, &sections)
}

/// An `__unwind_info` with one compressed page, for functions that follow each other from [`F`].
/// The first encoding is a common one, and the rest are the page's own.
pub fn unwind_info(encodings: &[u32]) -> Vec<u8> {
    let count = encodings.len() as u32;
    let header = [1, 28, 1, 0, 0, 32, 2, encodings[0]];
    let pages = [F as u32, 56, 0, F as u32 + 0x100 * count, 0, 0];
    let page = [3, 12 | count << 16, (12 + 4 * count) | (count - 1) << 16];
    let entries: Vec<u32> = (0..count).map(|index| (index << 24) | (0x100 * index)).collect();
    words(&[&header[..], &pages, &page, &entries, &encodings[1..]].concat())
}
