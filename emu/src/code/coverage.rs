//! Adds up the stops of each function, and finds its instructions that never ran.

use indexmap::IndexMap;
use rangemap::RangeSet;

use super::{Code, Site};
use crate::{
    code::cycles::Cycles,
    model::{
        program::{Function, Region},
        report::{FunctionCoverage, Instruction, RegionCoverage},
    },
    tracee::Tracee,
};

/// Bounds the work on a symbol whose size is absurd.
const MAX_GAP: u64 = 1 << 20;

impl Code {
    /// Every function that has a stop, in address order. The map is of no use afterwards: a module
    /// that has gone is brought back for its turn.
    pub(crate) fn into_coverage(mut self, tracee: &dyn Tracee) -> Vec<FunctionCoverage> {
        let sites = std::mem::take(&mut self.sites);
        let mut sites: Vec<_> = sites.iter().filter(|site| site.stops > 0).collect();
        sites.sort_by_key(|s| (self.symbols.function(s.function).range.start, s.function, s.pc));
        let by_function = sites.chunk_by(|a, b| a.function == b.function).enumerate();
        let mut turns: Vec<_> =
            by_function.map(|f| (self.symbols.former_module(f.1[0].function), f)).collect();
        turns.sort_by_key(|turn| turn.0);

        let mut all = Vec::new();
        for (former, (index, sites)) in turns {
            self.symbols
                .former_module(sites[0].function)
                .into_iter()
                .for_each(|id| self.symbols.revive(id));
            all.push((index, self.function_coverage(sites, former.is_some(), tracee)));
        }
        all.sort_by_key(|function| function.0);
        all.into_iter().map(|function| function.1).collect()
    }

    fn function_coverage(
        &self,
        sites: &[&Site],
        is_gone: bool,
        tracee: &dyn Tracee,
    ) -> FunctionCoverage {
        let module = self.symbols.module_of(sites[0].function);
        let function = self.symbols.function(sites[0].function);
        let mut never_ran = Vec::new();
        if self.symbols.is_named(sites[0].function) {
            let ends = sites.iter().map(|site| site.pc + u64::from(site.instruction.length));
            let starts = sites.iter().map(|site| site.pc).chain([function.range.end]);
            for (from, to) in [function.range.start].into_iter().chain(ends).zip(starts) {
                let mut buffer = vec![0; to.saturating_sub(from).min(MAX_GAP) as usize];
                let is_gone = is_gone || tracee.mapping(from).is_none();
                let bytes = match module.filter(|_| is_gone).and_then(|m| m.bytes_from(from)) {
                    Some(file) => &file[..file.len().min(buffer.len())],
                    None => tracee.read_some(from, &mut buffer),
                };
                self.list((bytes, from), function, tracee, &mut never_ran);
            }
        }
        let mut extents = IndexMap::<&str, RangeSet<u64>>::new();
        for Region { name, range } in &function.regions {
            extents.entry(name).or_default().extend((!range.is_empty()).then(|| range.clone()));
        }
        let region = |(name, ranges): (&str, RangeSet<u64>)| {
            let index = |address| sites.partition_point(|site| site.pc < address);
            let inside =
                ranges.iter().flat_map(|range| &sites[index(range.start)..index(range.end)]);
            let (stops, cycles) = total(inside);
            RegionCoverage { name: name.into(), stops, cycles }
        };
        let regions = extents.into_iter().map(region).collect();
        let (stops, cycles) = total(sites.iter());
        let (name, kind) = (function.name.clone(), function.kind.clone());
        let instructions_run = sites.chunk_by(|a, b| a.pc == b.pc).count() as u64;
        let module = self.symbols.module_label(sites[0].function).map(String::from);
        FunctionCoverage { name, module, kind, stops, cycles, instructions_run, never_ran, regions }
    }

    /// Lists the instructions in the bytes of a gap, up to the first that do not decode.
    fn list(
        &self,
        (mut bytes, mut pc): (&[u8], u64),
        function: &Function,
        tracee: &dyn Tracee,
        list: &mut Vec<Instruction>,
    ) {
        while !bytes.is_empty()
            && let Some(instruction) = self.decoder.decode(bytes, pc)
        {
            let size = instruction.length;
            if !instruction.is_padding() {
                let text = self.symbols.disassemble(&instruction, pc, tracee);
                list.push(Instruction { offset: pc - function.range.start, size, text });
            }
            (bytes, pc) = (&bytes[size.into()..], pc + u64::from(size));
        }
    }
}

fn total<'a>(sites: impl Iterator<Item = &'a &'a Site>) -> (u64, u64) {
    let add = |(stops, cycles), site: &&Site| (stops + site.stops, cycles + site.cycles);
    let (stops, cycles) = sites.fold((0, Cycles::ZERO), add);
    (stops, cycles.whole())
}
