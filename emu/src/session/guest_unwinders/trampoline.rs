//! Where a handler returns to, which decides how an unwinder gets through the signal frame.

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use unwind_core::{Arch, Module};

use crate::{code::Symbols, linux::trampoline_code};

/// On x86-64 it is the C library's `__restore_rt`, which has a table. Otherwise it is the kernel's.
#[derive(Default)]
pub(super) struct Trampoline {
    found: Option<u64>,
    /// The generation of the modules that were last searched.
    searched: Option<u64>,
}

impl Trampoline {
    pub(super) fn of_library(&mut self, symbols: &Symbols) -> Option<u64> {
        let (process, generation) = (symbols.process(), Some(symbols.generation()));
        if process.arch == Arch::X86_64
            && std::mem::replace(&mut self.searched, generation) != generation
            && self.found.is_none_or(|address| symbols.module_at(address).is_none())
        {
            let is_library = |module: &&Module| module.name.starts_with("libc.so");
            let mut modules =
                process.modules.iter().filter(is_library).chain(process.modules.first());
            self.found = modules.find_map(restorer);
        }
        self.found
    }
}

/// It has no name in a stripped library, but its table says that it is a signal's trampoline.
fn restorer(module: &Module) -> Option<u64> {
    let table = module.section("eh_frame")?;
    let section = EhFrame::new(&table.data, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(table.address);
    let (mut entries, [nop, code]) = (section.entries(&bases), trampoline_code(Arch::X86_64));
    while let Some(entry) = entries.next().ok()? {
        if let CieOrFde::Fde(entry) = entry
            && let Ok(entry) = entry.parse(EhFrame::cie_from_offset)
            && entry.is_signal_trampoline()
            && let start = entry.initial_address() + nop.len() as u64
            && module.bytes_from(start).is_some_and(|bytes| bytes.starts_with(code))
        {
            return Some(start);
        }
    }
    None
}
