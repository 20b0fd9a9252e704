//! Which module and which function an address belongs to.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use rustc_hash::FxHashMap;
use unwind_core::{CodeAddress, LabelId, Module, Process, ScriptId};

use crate::model::{Program, program::Function};

/// One function, for as long as the run lasts, even once its code is freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FunctionId(u32);

struct Entry {
    function: Function,
    /// Whether it is a real function, and no stand-in for code that has no symbol.
    is_named: bool,
}

pub(crate) struct Symbols {
    pub(super) scripts: BTreeMap<ScriptId, String>,
    pub(super) labels: BTreeMap<LabelId, String>,
    process: Process,
    /// How many times its modules have changed.
    generation: u64,
    entries: Vec<Entry>,
    /// The named ones that exist now, by address, each with the furthest end of it and of those
    /// before it.
    live: Vec<(FunctionId, u64)>,
    /// The stand-ins that exist now.
    unnamed: Vec<FunctionId>,
    /// Those that have gone, by address. One that comes back is the same function.
    gone: FxHashMap<u64, Vec<FunctionId>>,
}

impl Symbols {
    /// What a program has before its first instruction. `process` is what unwinders are told.
    pub(crate) fn new(program: &Program, process: Process) -> Self {
        let mut symbols = Self {
            scripts: program.scripts.clone(),
            labels: program.labels.clone(),
            process,
            generation: 0,
            entries: Vec::new(),
            live: Vec::new(),
            unnamed: Vec::new(),
            gone: FxHashMap::default(),
        };
        symbols.add(program.functions.clone());
        for segment in program.segments.iter().filter(|segment| segment.executable) {
            symbols.add_unnamed(segment.range.clone());
        }
        symbols
    }

    pub(super) fn map(&mut self, module: Module) {
        self.process.modules.push(module);
        self.generation += 1;
    }

    /// Returns how far what has gone reached.
    pub(super) fn unmap(&mut self, freed: &Range<u64>) -> u64 {
        let count = self.process.modules.len();
        self.process.modules.retain(|module| !freed.contains(&module.range.start));
        self.generation += u64::from(self.process.modules.len() < count);

        let range = |id: FunctionId| &self.entries[id.0 as usize].function.range;
        let named = self.live.extract_if(.., |(id, _)| freed.contains(&range(*id).start));
        let is_within = |range: &Range<u64>| freed.start <= range.start && range.end <= freed.end;
        let unnamed = self.unnamed.extract_if(.., |id| is_within(range(*id)));
        let mut reach = freed.end;
        for id in named.map(|entry| entry.0).chain(unnamed) {
            reach = reach.max(range(id).end);
            self.gone.entry(range(id).start).or_default().push(id);
        }
        self.sort();
        reach
    }

    pub(super) fn add(&mut self, functions: Vec<Function>) {
        for function in functions {
            let id = self.enter(function, true);
            self.live.push((id, 0));
        }
        self.sort();
    }

    /// Names whatever has no symbol in `range` after the module that holds it.
    pub(super) fn add_unnamed(&mut self, range: Range<u64>) -> FunctionId {
        let mut function = match self.module_at(range.start) {
            Some(module) => Function::new(&module.name, module.base.min(range.start)..range.end),
            None => Function::new("<code>", range.clone()),
        };
        function.native = !self.process.jit_region.contains(&range.start);
        let id = self.enter(function, false);
        self.unnamed.push(id);
        id
    }

    fn enter(&mut self, function: Function, is_named: bool) -> FunctionId {
        let is_same = |id: &FunctionId| self.entries[id.0 as usize].function == function;
        if let Some(gone) = self.gone.get_mut(&function.range.start)
            && let Some(index) = gone.iter().position(is_same)
        {
            return gone.swap_remove(index);
        }
        self.entries.push(Entry { function, is_named });
        FunctionId(self.entries.len() as u32 - 1)
    }

    /// A search runs backwards, so of overlapping functions the innermost and then the first wins.
    fn sort(&mut self) {
        let range = |id: FunctionId| &self.entries[id.0 as usize].function.range;
        self.live.sort_by_key(|&(id, _)| (range(id).start, Reverse((range(id).end, id))));
        let mut furthest = 0;
        for (id, reach) in &mut self.live {
            furthest = furthest.max(range(*id).end);
            *reach = furthest;
        }
    }

    #[inline]
    pub(crate) fn process(&self) -> &Process {
        &self.process
    }

    /// It changes whenever a module comes or goes.
    #[inline]
    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }

    pub(crate) fn module_at(&self, address: u64) -> Option<&Module> {
        self.process.modules.iter().find(|module| module.range.contains(&address))
    }

    #[inline]
    pub(crate) fn function(&self, id: FunctionId) -> &Function {
        &self.entries[id.0 as usize].function
    }

    /// Whether it is a real function, whose bounds mean something.
    pub(crate) fn is_named(&self, id: FunctionId) -> bool {
        self.entries[id.0 as usize].is_named
    }

    pub(crate) fn find(&self, address: u64) -> Option<FunctionId> {
        let after = self.live.partition_point(|&(id, _)| self.function(id).range.start <= address);
        let near = self.live[..after].iter().rev().take_while(|&&(_, reach)| reach > address);
        let mut candidates = near.map(|&(id, _)| id).chain(self.unnamed.iter().copied());
        candidates.find(|&id| self.function(id).range.contains(&address))
    }

    /// The function that a frame at `address` is in.
    pub(crate) fn function_at(&self, address: CodeAddress) -> Option<&Function> {
        self.find(address.for_lookup()).map(|id| self.function(id))
    }
}
