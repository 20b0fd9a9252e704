//! An executable with no code of its own, which carries a scenario into a dynamically linked process.
//!
//! To the dynamic linker the scenario is this executable's code, with one index of all its tables.
//! So an unwinder finds them as it finds any module's.
//!
//! ```text
//! high  headers, the dynamic section, `.eh_frame_hdr`
//!       the root
//! low   the scenario's code, tables and data
//! ```

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection, constants as dw};
use object::{
    Endianness, elf,
    write::elf::{FileHeader, ProgramHeader, Writer},
};
use unwind_core::{Arch, Module, Section};

use crate::model::{PAGE, Program};

/// The largest page that Linux uses.
const ALIGNMENT: u64 = 0x1_0000;
/// The index has 32-bit offsets.
const MAX_SPAN: u64 = 1 << 30;
/// The offsets of the parts of the file.
const INTERPRETER: u64 = 0x200;
const STRINGS: u64 = 0x240;
const SYMBOLS: u64 = 0x260;
const HASH: u64 = 0x280;
const DYNAMIC: u64 = 0x2a0;
const INDEX: u64 = 0x400;

#[derive(Clone)]
pub(crate) struct Carrier {
    /// The scenario and its root. The file has no bytes for them.
    pub(crate) span: Range<u64>,
    /// Where the root lies.
    pub(crate) root: u64,
    index_size: u64,
}

/// Every `.eh_frame` that the program will ever have.
pub(crate) fn tables(program: &Program) -> impl Iterator<Item = &Section> {
    let later = program.revisions.iter().flat_map(|revision| &revision.modules);
    program.process.modules.iter().chain(later).filter_map(|module| module.section("eh_frame"))
}

/// The first address of each FDE's code, and the FDE's own.
fn entries(table: &Section) -> Vec<[u64; 2]> {
    let (section, mut found) = (EhFrame::new(&table.data, LittleEndian), Vec::new());
    let bases = BaseAddresses::default().set_eh_frame(table.address);
    let mut entries = section.entries(&bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(entry) = entry
            && let Ok(entry) = entry.parse(EhFrame::cie_from_offset)
        {
            found.push([entry.initial_address(), table.address + entry.offset() as u64]);
        }
    }
    found
}

impl Carrier {
    /// `None` if the program's parts lie too far apart.
    pub(crate) fn of(program: &Program) -> Option<Self> {
        let tables = tables(program).map(|it| it.address..it.address + it.data.len() as u64);
        let parts: Vec<_> =
            program.segments.iter().map(|it| it.range.clone()).chain(tables).collect();
        let start = parts.iter().map(|part| part.start).min()? / ALIGNMENT * ALIGNMENT;
        let root = parts.iter().map(|part| part.end).max()?.checked_next_multiple_of(ALIGNMENT)?;
        let count = 1 + self::tables(program).map(|table| entries(table).len() as u64).sum::<u64>();
        let span = start..root.checked_add(ALIGNMENT)?;
        (root - start < MAX_SPAN).then_some(Self { span, root, index_size: 12 + 8 * count })
    }

    /// The ranges of the tables that the scenario's own segments may leave out.
    pub(crate) fn table_pages(program: &Program) -> impl Iterator<Item = u64> {
        tables(program).flat_map(|table| {
            (table.address / PAGE * PAGE..table.address + table.data.len() as u64)
                .step_by(PAGE as usize)
        })
    }

    /// What to write where, for unwinders to find the tables of these modules.
    pub(crate) fn publish(&self, modules: &[Module]) -> Vec<(u64, Vec<u8>)> {
        let own = modules.iter().filter(|module| self.span.contains(&module.range.start));
        let tables: Vec<_> = own.filter_map(|module| module.section("eh_frame")).collect();
        let mut entries: Vec<_> = tables.iter().flat_map(|table| entries(table)).collect();
        entries.sort_unstable();

        let address = self.span.end + INDEX;
        let relative = |target: u64| target.wrapping_sub(address) as u32;
        let first = tables.first().map_or(0, |table| relative(table.address - 4));
        let words = [first, entries.len() as u32].into_iter();
        let words = words.chain(entries.into_iter().flatten().map(relative));
        let [own, data] =
            [dw::DW_EH_PE_pcrel, dw::DW_EH_PE_datarel].map(|it| it | dw::DW_EH_PE_sdata4);
        let head = [1, own.0, dw::DW_EH_PE_udata4.0, data.0];
        let index = (address, head.into_iter().chain(words.flat_map(u32::to_le_bytes)).collect());
        tables.iter().map(|table| (table.address, table.data.to_vec())).chain([index]).collect()
    }

    /// The file. It needs the C library, and starts at `entry`.
    pub(crate) fn file(&self, arch: Arch, entry: u64) -> Vec<u8> {
        let (e_machine, interpreter) = match arch {
            Arch::X86_64 => (elf::EM_X86_64, "/lib64/ld-linux-x86-64.so.2\0"),
            Arch::Aarch64 => (elf::EM_AARCH64, "/lib/ld-linux-aarch64.so.1\0"),
        };
        let (base, strings) = (self.span.end, b"\0libc.so.6\0");
        let dynamic = [
            (elf::DT_NEEDED, 1),
            (elf::DT_STRTAB, base + STRINGS),
            (elf::DT_STRSZ, strings.len() as u64),
            (elf::DT_SYMTAB, base + SYMBOLS),
            (elf::DT_SYMENT, 24),
            (elf::DT_HASH, base + HASH),
            (elf::DT_DEBUG, 0),
            (elf::DT_NULL, 0),
        ];
        let part = |p_type, p_flags, p_offset, size| ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr: base + p_offset,
            p_paddr: 0,
            p_filesz: size,
            p_memsz: size,
            p_align: if p_type == elf::PT_LOAD { PAGE } else { 8 },
        };
        let (read, data) = (elf::PF_R, elf::PF_R | elf::PF_W);
        let code = part(elf::PT_LOAD, read | elf::PF_X, 0, 0);
        let headers = [
            part(elf::PT_PHDR, read, 64, 7 * 56),
            part(elf::PT_INTERP, read, INTERPRETER, interpreter.len() as u64),
            ProgramHeader { p_vaddr: self.span.start, p_memsz: base - self.span.start, ..code },
            part(elf::PT_LOAD, data, 0, INDEX + self.index_size),
            part(elf::PT_DYNAMIC, data, DYNAMIC, 16 * dynamic.len() as u64),
            part(elf::PT_GNU_EH_FRAME, read, INDEX, self.index_size),
            part(elf::PT_GNU_STACK, data, 0, 0),
        ];

        let mut file = Vec::new();
        let mut writer = Writer::new(Endianness::Little, true, &mut file);
        writer.reserve_file_header();
        writer.reserve_program_headers(headers.len() as u32);
        let (os_abi, e_type) = (elf::ELFOSABI_NONE, elf::ET_EXEC);
        let header = FileHeader {
            os_abi,
            abi_version: 0,
            e_type,
            e_machine,
            e_entry: entry,
            e_flags: Default::default(),
        };
        writer.write_file_header(&header).expect("a vector has room");
        headers.iter().for_each(|header| writer.write_program_header(header));
        // The hash table has one bucket and one chain, for the null symbol.
        let parts =
            [(INTERPRETER, interpreter.as_bytes()), (STRINGS, strings), (HASH, &[1, 0, 0, 0, 1])];
        for (offset, bytes) in parts {
            writer.pad_until(offset);
            writer.write(bytes);
        }
        writer.pad_until(DYNAMIC);
        let words = dynamic.into_iter().flat_map(|(tag, value)| [tag.0 as u64, value]);
        words.for_each(|word| writer.write(&word.to_le_bytes()));
        writer.pad_until(INDEX + self.index_size);
        file
    }
}
