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
use object::elf;
use unwind_core::{Arch, Module, Section};

use crate::model::{PAGE, Program, SmallElf};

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
fn tables(program: &Program) -> impl Iterator<Item = &Section> {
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
        let interpreter = match arch {
            Arch::X86_64 => "/lib64/ld-linux-x86-64.so.2\0",
            Arch::Aarch64 => "/lib/ld-linux-aarch64.so.1\0",
        };
        let (base, strings) = (self.span.end, b"\0libc.so.6\0");
        let dynamic = SmallElf::dynamic(&[
            (elf::DT_NEEDED, 1),
            (elf::DT_STRTAB, base + STRINGS),
            (elf::DT_STRSZ, strings.len() as u64),
            (elf::DT_SYMTAB, base + SYMBOLS),
            (elf::DT_SYMENT, 24),
            (elf::DT_HASH, base + HASH),
            (elf::DT_DEBUG, 0),
        ]);
        let file = SmallElf { arch, base, entry: Some(entry) };
        let (read, data, size) = (elf::PF_R, elf::PF_R | elf::PF_W, INDEX + self.index_size);
        let mut scenario = file.header((elf::PT_LOAD, read | elf::PF_X), 0, 0);
        (scenario.p_vaddr, scenario.p_memsz) = (self.span.start, base - self.span.start);
        let headers = [
            file.header((elf::PT_PHDR, read), 64, 7 * 56),
            file.header((elf::PT_INTERP, read), INTERPRETER, interpreter.len() as u64),
            scenario,
            file.header((elf::PT_LOAD, data), 0, size),
            file.header((elf::PT_DYNAMIC, data), DYNAMIC, dynamic.len() as u64),
            file.header((elf::PT_GNU_EH_FRAME, read), INDEX, self.index_size),
            file.header((elf::PT_GNU_STACK, data), 0, 0),
        ];
        // One bucket and one chain, for the null symbol.
        let hash = [1, 0, 0, 0, 1];
        let parts = [
            (INTERPRETER, interpreter.as_bytes()),
            (STRINGS, strings),
            (HASH, &hash),
            (DYNAMIC, &dynamic),
            (size, &[]),
        ];
        file.write(&headers, &parts)
    }
}
