//! Writes an ELF file that has only program headers, and parts at fixed offsets.

use object::{
    Endianness, elf,
    write::elf::{FileHeader, ProgramHeader, Writer},
};
use unwind_core::Arch;

use super::PAGE;

pub(crate) struct SmallElf {
    pub(crate) arch: Arch,
    /// The address of the file's first byte.
    pub(crate) base: u64,
    /// Only an executable has one.
    pub(crate) entry: Option<u64>,
}

impl SmallElf {
    /// A program header for `size` bytes of the file.
    pub(crate) fn header(
        &self,
        kind: (elf::ProgramType, elf::ProgramFlags),
        offset: u64,
        size: u64,
    ) -> ProgramHeader {
        ProgramHeader {
            p_type: kind.0,
            p_flags: kind.1,
            p_offset: offset,
            p_vaddr: self.base + offset,
            p_paddr: 0,
            p_filesz: size,
            p_memsz: size,
            p_align: if kind.0 == elf::PT_LOAD { PAGE } else { 8 },
        }
    }

    /// The entries of a dynamic section, with the null one that ends it.
    pub(crate) fn dynamic(entries: &[(elf::DynamicTag, u64)]) -> Vec<u8> {
        let words = entries.iter().flat_map(|(tag, value)| [tag.0 as u64, *value]);
        words.chain([0, 0]).flat_map(u64::to_le_bytes).collect()
    }

    /// `parts` are in the order of their offsets.
    pub(crate) fn write(&self, headers: &[ProgramHeader], parts: &[(u64, &[u8])]) -> Vec<u8> {
        let mut file = Vec::new();
        let mut writer = Writer::new(Endianness::Little, true, &mut file);
        writer.reserve_file_header();
        writer.reserve_program_headers(headers.len() as u32);
        let header = FileHeader {
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            e_type: if self.entry.is_some() { elf::ET_EXEC } else { elf::ET_DYN },
            e_machine: if self.arch == Arch::X86_64 { elf::EM_X86_64 } else { elf::EM_AARCH64 },
            e_entry: self.entry.unwrap_or(0),
            e_flags: Default::default(),
        };
        writer.write_file_header(&header).expect("a vector has room");
        headers.iter().for_each(|header| writer.write_program_header(header));
        for &(offset, bytes) in parts {
            writer.pad_until(offset);
            writer.write(bytes);
        }
        file
    }
}
