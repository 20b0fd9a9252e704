//! Adds up the stops of each function, and finds its instructions that never ran.

use std::ops::Range;

use super::{Code, Site};
use crate::{
    code::cycles::Cycles,
    model::{
        program::Function,
        report::{FunctionCoverage, Instruction, RegionCoverage},
    },
    tracee::Tracee,
};

/// Bounds the work on a symbol whose size is absurd.
const MAX_GAP: u64 = 1 << 20;

impl Code {
    /// Every function that has a stop, in address order.
    pub(crate) fn coverage(&self, tracee: &dyn Tracee) -> Vec<FunctionCoverage> {
        let mut sites: Vec<_> = self.sites.iter().filter(|site| site.stops > 0).collect();
        sites.sort_by_key(|s| (self.symbols.function(s.function).range.start, s.function, s.pc));
        let by_function = sites.chunk_by(|a, b| a.function == b.function);
        by_function.map(|sites| self.function_coverage(sites, tracee)).collect()
    }

    fn function_coverage(&self, sites: &[&Site], tracee: &dyn Tracee) -> FunctionCoverage {
        let function = self.symbols.function(sites[0].function);
        let mut never_ran = Vec::new();
        if self.symbols.is_named(sites[0].function) {
            let ends = sites.iter().map(|site| site.pc + u64::from(site.instruction.length));
            let starts = sites.iter().map(|site| site.pc).chain([function.range.end]);
            for (from, to) in [function.range.start].into_iter().chain(ends).zip(starts) {
                self.list(
                    from..to.min(from.saturating_add(MAX_GAP)),
                    function,
                    tracee,
                    &mut never_ran,
                );
            }
        }
        let mut regions: Vec<RegionCoverage> = Vec::new();
        for name in function.regions.iter().map(|region| &region.name) {
            if regions.iter().all(|region| region.name != *name) {
                let inside = sites.iter().filter(|s| function.regions_at(s.pc).any(|r| r == name));
                let (stops, cycles) = total(inside);
                regions.push(RegionCoverage { name: name.clone(), stops, cycles });
            }
        }
        let (stops, cycles) = total(sites.iter());
        let (name, kind) = (function.name.clone(), function.kind.clone());
        let instructions_run = sites.chunk_by(|a, b| a.pc == b.pc).count() as u64;
        FunctionCoverage { name, kind, stops, cycles, instructions_run, never_ran, regions }
    }

    /// Lists the instructions in `gap`, up to the first bytes that do not decode.
    fn list(
        &self,
        gap: Range<u64>,
        function: &Function,
        tracee: &dyn Tracee,
        list: &mut Vec<Instruction>,
    ) {
        let mut buffer = vec![0; gap.end.saturating_sub(gap.start) as usize];
        let (mut bytes, mut pc) = (tracee.read_some(gap.start, &mut buffer), gap.start);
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
