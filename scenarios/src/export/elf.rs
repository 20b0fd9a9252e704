//! Lays out an ELF executable in which each section is a segment of its own.
//!
//! ```text
//! file header, program headers, the parts, .symtab, .strtab, .shstrtab, section headers
//! ```

use object::{
    Endianness, elf,
    write::{
        self,
        elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer},
    },
};
use stepwind_emu::program::{Function, Segment};
use unwind_core::Arch;

/// The largest page that Linux uses on either architecture.
pub(super) const PAGE: u64 = 0x1_0000;

pub(super) struct Part {
    pub name: String,
    pub segment: Segment,
}

/// `parts` are in address order.
pub(super) fn write(
    arch: Arch,
    entry: u64,
    parts: &[Part],
    functions: &[&Function],
) -> write::Result<Vec<u8>> {
    let (e_machine, page) = match arch {
        Arch::X86_64 => (elf::EM_X86_64, 0x1000),
        Arch::Aarch64 => (elf::EM_AARCH64, PAGE),
    };
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    writer.reserve_file_header();
    let indexes = parts.iter().filter_map(Part::table_type).count();
    writer.reserve_program_headers((parts.len() + indexes + 1) as u32);
    let mut sections = Vec::new();
    for Part { name, segment } in parts {
        // The kernel maps whole pages, so a part lies as far into one in the file as in memory.
        let end = writer.reserved_len();
        writer.reserve_until(end + segment.range.start.wrapping_sub(end) % page);
        let offset = writer.reserve(segment.data.len() as u64, 1);
        sections.push((
            writer.reserve_section_index(),
            writer.add_section_name(name.as_bytes()),
            offset,
        ));
    }
    let mut symbols = Vec::new();
    for Function { name, range, .. } in functions {
        let part = parts.iter().position(|part| part.segment.range.contains(&range.start));
        let section = part.map(|part| sections[part].0);
        writer.reserve_symbol_index(section);
        // A symbol's name ends at its first zero byte.
        let name = name.split('\0').next().unwrap_or_default();
        symbols.push((writer.add_string(name.as_bytes()), section, range));
    }
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab()?;
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();

    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine,
        e_entry: entry,
        e_flags: Default::default(),
    })?;
    for (part, &(.., offset)) in parts.iter().zip(&sections) {
        let load = part.program_header(offset, page);
        writer.write_program_header(&load);
        if let Some(p_type) = part.table_type() {
            writer.write_program_header(&ProgramHeader { p_type, p_align: 4, ..load });
        }
    }
    let stack = Part { name: String::new(), segment: Segment::data(0, Vec::new()) };
    writer.write_program_header(&ProgramHeader {
        p_type: elf::PT_GNU_STACK,
        ..stack.program_header(0, 0)
    });
    for (part, &(.., offset)) in parts.iter().zip(&sections) {
        writer.pad_until(offset);
        writer.write(&part.segment.data);
    }
    writer.write_null_symbol();
    for (name, section, range) in symbols {
        writer.write_symbol(&Sym {
            section: section.map(|index| index.0),
            st_name: writer.string_offset(Some(name)),
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
            st_other: Default::default(),
            st_shndx: elf::SHN_UNDEF,
            st_value: range.start,
            st_size: range.end - range.start,
        });
    }
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    for (part, &(_, name, offset)) in parts.iter().zip(&sections) {
        writer.write_section_header(
            &part.section_header(writer.section_name_offset(Some(name)), offset),
        );
    }
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(file)
}

impl Part {
    /// The type of the program header by which unwinders find it.
    fn table_type(&self) -> Option<elf::ProgramType> {
        match self.name.as_str() {
            ".eh_frame_hdr" => Some(elf::PT_GNU_EH_FRAME),
            ".sframe" => Some(elf::PT_GNU_SFRAME),
            _ => None,
        }
    }

    fn flags<F: Copy + Default + std::ops::BitOr<Output = F>>(
        &self,
        [read, write, execute]: [F; 3],
    ) -> F {
        let when = |is_set, flag| if is_set { flag } else { F::default() };
        read | when(self.segment.writable, write) | when(self.segment.executable, execute)
    }

    fn program_header(&self, offset: u64, page: u64) -> ProgramHeader {
        let (address, size) = (self.segment.range.start, self.segment.data.len() as u64);
        ProgramHeader {
            p_type: elf::PT_LOAD,
            p_flags: self.flags([elf::PF_R, elf::PF_W, elf::PF_X]),
            p_offset: offset,
            p_vaddr: address,
            p_paddr: address,
            p_filesz: size,
            p_memsz: size,
            p_align: page,
        }
    }

    fn section_header(&self, name: u32, offset: u64) -> SectionHeader {
        SectionHeader {
            sh_name: name,
            sh_type: elf::SHT_PROGBITS,
            sh_flags: self.flags([elf::SHF_ALLOC, elf::SHF_WRITE, elf::SHF_EXECINSTR]),
            sh_addr: self.segment.range.start,
            sh_offset: offset,
            sh_size: self.segment.data.len() as u64,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: 4,
            sh_entsize: 0,
        }
    }
}
