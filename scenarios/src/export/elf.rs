//! Lays out an ELF executable in which each section is a segment of its own.
//!
//! ```text
//! file header, program headers, the parts, .symtab, .strtab, section headers
//! ```

use goblin::elf::{
    header::{EM_AARCH64, EM_X86_64, ET_EXEC},
    program_header::{PF_R, PF_W, PF_X, PT_GNU_EH_FRAME, PT_GNU_STACK, PT_LOAD},
    section_header::{SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE, SHT_PROGBITS, SHT_STRTAB, SHT_SYMTAB},
    sym::{STB_GLOBAL, STT_FUNC},
};
use stepwind_emu::program::{Function, Segment};
use unwind_core::Arch;

/// The largest page that Linux uses on either architecture.
pub(super) const PAGE: u64 = 0x1_0000;

const FILE_HEADER_SIZE: u16 = 64;
const PROGRAM_HEADER_SIZE: u16 = 56;
const SECTION_HEADER_SIZE: u16 = 64;
const SYMBOL_SIZE: u64 = 24;

pub(super) struct Part {
    pub name: String,
    pub segment: Segment,
}

/// Appends integers, each little-endian and as wide as its type.
macro_rules! put {
    ($bytes:expr; $($value:expr),*) => {{ $($bytes.extend($value.to_le_bytes());)* }};
}

struct Writer {
    file: Vec<u8>,
    program_headers: Vec<u8>,
    section_headers: Vec<u8>,
    /// The names of both sections and symbols.
    names: Vec<u8>,
}

/// `parts` are in address order.
pub(super) fn write(arch: Arch, entry: u64, parts: &[Part], functions: &[&Function]) -> Vec<u8> {
    let (machine, page) = match arch {
        Arch::X86_64 => (EM_X86_64, 0x1000),
        Arch::Aarch64 => (EM_AARCH64, PAGE),
    };
    let most_headers = usize::from(PROGRAM_HEADER_SIZE) * (2 * parts.len() + 1);
    let mut writer = Writer {
        file: vec![0; usize::from(FILE_HEADER_SIZE) + most_headers],
        program_headers: Vec::new(),
        section_headers: vec![0; SECTION_HEADER_SIZE.into()],
        names: vec![0],
    };
    parts.iter().for_each(|part| writer.add_part(part, page));
    put!(writer.program_headers; PT_GNU_STACK, PF_R | PF_W, 0_u128, 0_u128, 0_u128);
    let names_index = parts.len() as u16 + 2;
    writer.add_symbols(parts, functions, names_index);

    let Writer { mut file, program_headers, section_headers, .. } = writer;
    file.resize(file.len().next_multiple_of(8), 0);
    let mut header = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    put!(header; ET_EXEC, machine, 1_u32, entry, u64::from(FILE_HEADER_SIZE), file.len() as u64, 0_u32);
    let count = program_headers.len() as u16 / PROGRAM_HEADER_SIZE;
    put!(header; FILE_HEADER_SIZE, PROGRAM_HEADER_SIZE, count);
    put!(header; SECTION_HEADER_SIZE, names_index + 1, names_index);
    header.extend(program_headers);
    file[..header.len()].copy_from_slice(&header);
    file.extend(section_headers);
    file
}

impl Writer {
    fn add_part(&mut self, Part { name, segment }: &Part, page: u64) {
        let (address, size) = (segment.range.start, segment.data.len() as u64);
        // The kernel maps whole pages, so a part lies as far into one in the file as in memory.
        let end = self.file.len() as u64;
        let offset = end + address.wrapping_sub(end) % page;
        self.file.resize(offset as usize, 0);
        self.file.extend(&segment.data);

        let flags = |read, write, execute| {
            read | (write * u32::from(segment.writable)) | (execute * u32::from(segment.executable))
        };
        let index = (name == ".eh_frame_hdr").then_some((PT_GNU_EH_FRAME, 4));
        for (kind, align) in [(PT_LOAD, page)].into_iter().chain(index) {
            let flags = flags(PF_R, PF_W, PF_X);
            put!(self.program_headers; kind, flags, offset, address, address, size, size, align);
        }
        let (name, flags) =
            (self.name(name), u64::from(flags(SHF_ALLOC, SHF_WRITE, SHF_EXECINSTR)));
        put!(self.section_headers; name, SHT_PROGBITS, flags, address, offset, size, 0_u64, 4_u64, 0_u64);
    }

    fn add_symbols(&mut self, parts: &[Part], functions: &[&Function], names_index: u16) {
        let mut symbols = vec![0; SYMBOL_SIZE as usize];
        for Function { name, range, .. } in functions {
            let part = parts.iter().position(|part| part.segment.range.contains(&range.start));
            let (name, section) = (self.name(name), part.map_or(0, |index| index as u16 + 1));
            let kind = STB_GLOBAL << 4 | STT_FUNC;
            put!(symbols; name, kind, 0_u8, section, range.start, range.end - range.start);
        }
        let (symbols_name, names_name) = (self.name(".symtab"), self.name(".strtab"));
        let names = std::mem::take(&mut self.names);
        let first_global = 1_u32;
        for (name, kind, data, link, info, entry_size) in [
            (symbols_name, SHT_SYMTAB, symbols, u32::from(names_index), first_global, SYMBOL_SIZE),
            (names_name, SHT_STRTAB, names, 0, 0, 0),
        ] {
            self.file.resize(self.file.len().next_multiple_of(8), 0);
            let (offset, size) = (self.file.len() as u64, data.len() as u64);
            put!(self.section_headers; name, kind, 0_u128, offset, size, link, info, 8_u64, entry_size);
            self.file.extend(data);
        }
    }

    fn name(&mut self, name: &str) -> u32 {
        let offset = self.names.len() as u32;
        self.names.extend(name.bytes().chain([0]));
        offset
    }
}
