//! What a real JIT tells of its code: names for `perf`, and tables for the C++ runtime.

use std::{collections::BTreeMap, ops::Range};

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use rangemap::RangeSet;
use unwind_core::{Module, Os, Section};

use crate::{
    code::{Code, CodeName, Event},
    model::program::Function,
    tracee::Tracee,
};

/// The functions of libgcc and of LLVM's libunwind that take a table as their first argument, and
/// whether each adds it.
const REGISTRARS: [(&str, bool); 8] = [
    ("__register_frame", true),
    ("__register_frame_info", true),
    ("__register_frame_info_bases", true),
    ("__unw_add_dynamic_eh_frame_section", true),
    ("__deregister_frame", false),
    ("__deregister_frame_info", false),
    ("__deregister_frame_info_bases", false),
    ("__unw_remove_dynamic_eh_frame_section", false),
];
const MAX_TABLE: usize = 64 << 20;
/// Functions of one table that are no further apart make one module.
const GAP: u64 = 64;

pub(super) struct Generated<'p> {
    /// The names that have yet to take effect.
    names: &'p [CodeName],
    registrars: BTreeMap<u64, bool>,
    /// By the address that was registered, the modules that it made.
    tables: BTreeMap<u64, Vec<Range<u64>>>,
}

/// Puts names in the order in which they take effect. The first for an address holds from the start,
/// since a JIT may tell of it late.
pub(super) fn schedule(mut names: Vec<CodeName>) -> Vec<CodeName> {
    names.sort_by_key(|name| name.time);
    let mut named = RangeSet::new();
    for name in &mut names {
        name.time = if named.overlaps(&name.range) { name.time } else { 0 };
        named.insert(name.range.clone());
    }
    names.sort_by_key(|name| name.time);
    names
}

impl<'p> Generated<'p> {
    /// `names` are from [`schedule`].
    pub(super) fn new(names: &'p [CodeName]) -> Self {
        Self { names, registrars: BTreeMap::new(), tables: BTreeMap::new() }
    }

    pub(super) fn give_names(&mut self, now: u64, code: &mut Code) {
        let due = self.names.iter().take_while(|name| name.time <= now).count();
        for CodeName { range, name, .. } in self.names.split_off(..due).unwrap_or_default() {
            let known = code.symbols.find(range.start).map(|id| code.symbols.function(id));
            if known.is_none_or(|known| (&known.name, &known.range) != (name, range)) {
                code.apply(Event::Named(Function::new(name, range.clone())));
            }
        }
    }

    /// Watches those of `functions` that register tables.
    pub(super) fn watch(&mut self, functions: &[Function], code: &mut Code) {
        for function in functions {
            if let Some(&(_, adds)) = REGISTRARS.iter().find(|known| known.0 == function.name) {
                self.registrars.insert(function.range.start, adds);
                code.watch(function.range.start);
            }
        }
    }

    pub(super) fn watched(&self) -> impl Iterator<Item = u64> {
        self.registrars.keys().copied()
    }

    pub(super) fn unmap(&mut self, range: &Range<u64>) {
        self.registrars.retain(|pc, _| !range.contains(pc));
        self.tables
            .retain(|_, modules| modules.iter().any(|module| !range.contains(&module.start)));
    }

    /// Control has come to a watched instruction.
    pub(super) fn arrive(&mut self, pc: u64, tracee: &dyn Tracee, code: &mut Code) {
        let Some(&adds) = self.registrars.get(&pc) else { return };
        let address = tracee.register(tracee.arch().argument_registers(Os::Linux)[0]);
        if !adds {
            for range in self.tables.remove(&address).unwrap_or_default() {
                code.apply(Event::Unmapped(range));
            }
        } else if !self.tables.contains_key(&address)
            && !is_own_table(address, code)
            && let Some(table) = read_table(address, tracee)
        {
            let mut ranges = covered(&table, address);
            ranges.retain(|range| code.symbols.module_at(range.start).is_none());
            for range in &ranges {
                code.apply(Event::Mapped(Module::new(
                    "<code>",
                    range.clone(),
                    vec![table.clone()],
                )));
            }
            self.tables.insert(address, ranges);
        }
    }
}

/// A static program registers its own `.eh_frame` as it starts.
fn is_own_table(address: u64, code: &Code) -> bool {
    let own = code.symbols.module_at(address).and_then(|module| module.section("eh_frame"));
    own.is_some_and(|own| address.wrapping_sub(own.address) < own.data.len() as u64)
}

/// libgcc is given a whole `.eh_frame`. LLVM's libunwind is given one FDE, which comes after its CIE.
fn read_table(address: u64, tracee: &dyn Tracee) -> Option<Section> {
    let int = |at: u64| Some(u32::from_le_bytes(*tracee.read_some(at, &mut [0; 4]).first_chunk()?));
    let to_cie = u64::from(int(address.checked_add(4)?)?);
    let (start, mut end) =
        (if to_cie == 0 { address } else { (address + 4).checked_sub(to_cie)? }, address);
    while let Some(length) =
        int(end).filter(|&length| length > 0 && (to_cie == 0 || end == address))
    {
        end = Some(end + 4 + u64::from(length)).filter(|end| end - start <= MAX_TABLE as u64)?;
    }
    let mut bytes = vec![0; (end - start) as usize];
    tracee.read(start, &mut bytes).ok()?;
    bytes.extend([0; 4]);
    Some(Section { name: ".eh_frame".into(), address: start, data: bytes.into() })
}

/// The code that the entries from the address `first` on describe.
fn covered(table: &Section, first: u64) -> Vec<Range<u64>> {
    let (section, mut all) = (EhFrame::new(&table.data, LittleEndian), RangeSet::new());
    let bases = BaseAddresses::default().set_eh_frame(table.address);
    let mut entries = section.entries(&bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(entry) = entry
            && let Ok(entry) = entry.parse(EhFrame::cie_from_offset)
            && table.address + entry.offset() as u64 >= first
            && entry.initial_address() < entry.end_address()
        {
            all.insert(entry.initial_address()..entry.end_address());
        }
    }
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for range in all {
        match ranges.last_mut().filter(|last| range.start - last.end <= GAP) {
            Some(last) => last.end = range.end,
            None => ranges.push(range),
        }
    }
    ranges
}
