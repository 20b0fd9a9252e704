//! Which module and which function an address belongs to.

use std::{cell::OnceCell, cmp::Reverse, collections::BTreeMap, ops::Range};

use rangemap::RangeMap;
use rustc_hash::FxHashMap;
use unwind_core::{CodeAddress, KindId, LabelId, Module, Process, ScriptId};

use crate::model::{
    Program,
    program::{Function, Region},
};

/// A function's regions are searched this many at a time.
const REGIONS: usize = 64;

/// One function, for as long as the run lasts, even once its code is freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FunctionId(u32);

struct Entry {
    function: Function,
    /// Whether it is a real function, and no stand-in for code that has no symbol.
    is_named: bool,
    module: Option<ModuleId>,
    /// What each [`REGIONS`] of its regions span.
    spans: OnceCell<Vec<Range<u64>>>,
}

impl Entry {
    fn new(function: Function, is_named: bool, module: Option<ModuleId>) -> Self {
        Self { function, is_named, module, spans: OnceCell::new() }
    }
}

/// A named function that exists now.
#[derive(Clone, Copy)]
struct Live {
    id: FunctionId,
    start: u64,
    /// The furthest end of it and of those before it.
    reach: u64,
}

/// An index into the modules that there have ever been.
pub(super) type ModuleId = usize;

struct Known {
    module: Module,
    is_mapped: bool,
    /// The names of its functions that could also mean the module.
    namesakes: Vec<String>,
}

impl Known {
    fn new(module: Module) -> Self {
        Self { module, is_mapped: true, namesakes: Vec::new() }
    }

    /// A library's name may leave out its version, or all from `.so` on.
    fn could_be_called(&self, name: &str) -> bool {
        self.module.name.strip_prefix(name).is_some_and(|rest| {
            rest.is_empty()
                || rest.starts_with(".so")
                || rest.starts_with('.') && name.contains(".so")
        })
    }
}

fn is_same_module(one: &Module, other: &Module) -> bool {
    let contents = |module: &'_ Module| -> Vec<_> {
        module.sections.iter().map(|section| (section.address, section.data.clone())).collect()
    };
    (&one.name, &one.range) == (&other.name, &other.range) && contents(one) == contents(other)
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

pub(crate) struct Symbols {
    pub(super) scripts: BTreeMap<ScriptId, String>,
    pub(super) labels: BTreeMap<LabelId, String>,
    process: Process,
    /// How many times its modules have changed.
    generation: u64,
    /// In a launched program a module's name stands for all its functions, and no code is fixed.
    is_launched: bool,
    modules: Vec<Known>,
    entries: Vec<Entry>,
    /// By address.
    live: Vec<Live>,
    /// The stand-ins that exist now.
    unnamed: Vec<FunctionId>,
    /// Those that a JIT has told of. They outlast any change to their memory.
    generated: RangeMap<u64, FunctionId>,
    /// The addresses that handlers return to. No call comes before them.
    trampolines: Vec<u64>,
    /// Those that have gone, by address. One that comes back is the same function.
    gone: FxHashMap<u64, Vec<FunctionId>>,
}

impl Symbols {
    /// What a program has before its first instruction. `process` is what unwinders are told.
    pub(crate) fn new(program: &Program, process: Process) -> Self {
        let mut symbols = Self {
            modules: process.modules.iter().cloned().map(Known::new).collect(),
            is_launched: program.is_launched(),
            scripts: program.scripts.clone(),
            labels: program.labels.clone(),
            process,
            generation: 0,
            entries: Vec::new(),
            live: Vec::new(),
            unnamed: Vec::new(),
            generated: RangeMap::new(),
            trampolines: Vec::new(),
            gone: FxHashMap::default(),
        };
        symbols.add(program.functions.clone());
        for segment in program.segments.iter().filter(|segment| segment.executable) {
            symbols.add_unnamed(segment.range.clone());
        }
        symbols
    }

    pub(super) fn map(&mut self, module: Module) {
        let is_back = |known: &Known| !known.is_mapped && is_same_module(&known.module, &module);
        let id = self.modules.iter().position(is_back).unwrap_or(self.modules.len());
        if id == self.modules.len() {
            self.modules.push(Known::new(module));
        }
        let known = &mut self.modules[id];
        known.is_mapped = true;
        self.process.modules.push(known.module.clone());
        self.generation += 1;
    }

    /// Brings back a module that has gone, with its functions, in place of whatever is there.
    pub(super) fn revive(&mut self, id: ModuleId) {
        let module = self.modules[id].module.clone();
        let overlaps = |other: &&Module| overlap(&other.range, &module.range);
        let others: Vec<_> = self.process.modules.iter().filter(overlaps).cloned().collect();
        for other in others {
            self.unmap(&other.range);
        }
        self.map(module);
        let own = self.entries.iter().filter(|entry| entry.module == Some(id) && entry.is_named);
        self.add(own.map(|entry| entry.function.clone()).collect());
    }

    /// Returns the addresses that what has gone covered.
    pub(super) fn unmap(&mut self, freed: &Range<u64>) -> Range<u64> {
        let count = self.process.modules.len();
        self.process.modules.retain(|module| !freed.contains(&module.range.start));
        self.generation += u64::from(self.process.modules.len() < count);
        for known in &mut self.modules {
            known.is_mapped &= !freed.contains(&known.module.range.start);
        }

        let range = |id: FunctionId| &self.entries[id.0 as usize].function.range;
        let index = |address| self.live.partition_point(|live| live.start < address);
        let first = index(freed.start);
        let mut gone: Vec<_> =
            self.live.drain(first..first.max(index(freed.end))).map(|live| live.id).collect();
        let needs_sorting = !gone.is_empty();
        let is_within = |range: &Range<u64>| freed.start <= range.start && range.end <= freed.end;
        let goes = |range| is_within(range) || self.is_launched && overlap(range, freed);
        gone.extend(self.unnamed.extract_if(.., |id| goes(range(*id))));
        let mut covered = freed.clone();
        for id in gone {
            covered = covered.start.min(range(id).start)..covered.end.max(range(id).end);
            self.gone.entry(range(id).start).or_default().push(id);
        }
        if needs_sorting {
            self.sort();
        }
        covered
    }

    pub(super) fn add(&mut self, functions: Vec<Function>) {
        for function in functions {
            let (start, id) = (function.range.start, self.enter(function, true));
            self.live.push(Live { id, start, reach: 0 });
        }
        self.sort();
    }

    pub(super) fn name_generated(&mut self, function: Function) {
        let range = function.range.clone();
        self.entries.push(Entry::new(function, true, None));
        self.generated.insert(range, FunctionId(self.entries.len() as u32 - 1));
    }

    /// The kind with this name, which a real engine may be the first to use.
    pub(crate) fn kind_named(&mut self, name: &str) -> KindId {
        const MOST: usize = 64;
        let kinds = &mut self.process.kinds;
        let index = kinds.iter().position(|kind| kind == name).unwrap_or(kinds.len());
        kinds.extend((index == kinds.len() && index < MOST).then(|| name.into()));
        KindId(index as u16)
    }

    pub(crate) fn name_script(&mut self, id: ScriptId, name: &str) {
        if self.scripts.get(&id).is_none_or(|known| known != name) {
            self.scripts.insert(id, name.into());
        }
    }

    pub(crate) fn note_trampoline(&mut self, address: u64) {
        if !self.trampolines.contains(&address) {
            self.trampolines.push(address);
        }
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
        let holds =
            |known: &Known| known.is_mapped && known.module.range.contains(&function.range.start);
        let module = self.modules.iter().position(holds);
        let is_same = |id: &FunctionId| {
            let entry = &self.entries[id.0 as usize];
            entry.module == module && entry.function == function
        };
        if let Some(gone) = self.gone.get_mut(&function.range.start)
            && let Some(index) = gone.iter().position(is_same)
        {
            return gone.swap_remove(index);
        }
        if let Some(known) = module.map(|id| &mut self.modules[id]) {
            known.namesakes.extend(
                (is_named && known.could_be_called(&function.name)).then(|| function.name.clone()),
            );
        }
        self.entries.push(Entry::new(function, is_named, module));
        FunctionId(self.entries.len() as u32 - 1)
    }

    /// A search runs backwards, so of overlapping functions the innermost and then the first wins.
    fn sort(&mut self) {
        let range = |id: FunctionId| &self.entries[id.0 as usize].function.range;
        self.live.sort_by_key(|live| (live.start, Reverse((range(live.id).end, live.id))));
        let mut furthest = 0;
        for Live { id, reach, .. } in &mut self.live {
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

    /// The module that a function is in, or was.
    pub(super) fn module_of(&self, id: FunctionId) -> Option<&Module> {
        Some(&self.modules[self.entries[id.0 as usize].module?].module)
    }

    /// Its name, in a launched program. Any other has too few modules for reports to name them.
    pub(crate) fn module_label(&self, id: FunctionId) -> Option<&str> {
        self.module_of(id).filter(|_| self.is_launched).map(|module| module.name.as_str())
    }

    /// The name of a function's module, unless that is the program itself.
    pub(crate) fn library_of(&self, id: FunctionId) -> Option<&str> {
        self.module_label(id).filter(|_| self.entries[id.0 as usize].module != Some(0))
    }

    /// The module of a function, if that module has gone.
    pub(super) fn former_module(&self, id: FunctionId) -> Option<ModuleId> {
        self.entries[id.0 as usize].module.filter(|&id| !self.modules[id].is_mapped)
    }

    /// Whether `name` is that of a function, of its kind or of its module. A function wins over
    /// its own module.
    pub(crate) fn answers_to(&self, id: FunctionId, name: &str) -> bool {
        let Entry { function, module, .. } = &self.entries[id.0 as usize];
        let is_module = |known: &Known| {
            known.could_be_called(name) && !known.namesakes.iter().any(|n| n == name)
        };
        function.is_called(name)
            || self.is_launched && module.is_some_and(|id| is_module(&self.modules[id]))
    }

    /// Every function that there has ever been.
    pub(crate) fn all(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.entries.len() as u32).map(FunctionId)
    }

    /// The named functions that exist now, by address.
    pub(crate) fn live(&self) -> impl Iterator<Item = &Function> {
        self.live.iter().map(|live| self.function(live.id))
    }

    /// Whether it is a real function, whose bounds mean something.
    pub(crate) fn is_named(&self, id: FunctionId) -> bool {
        self.entries[id.0 as usize].is_named
    }

    pub(crate) fn find(&self, address: u64) -> Option<FunctionId> {
        let after = self.live.partition_point(|live| live.start <= address);
        let near = self.live[..after].iter().rev().take_while(|live| live.reach > address);
        let holds = |&id: &FunctionId| self.function(id).range.contains(&address);
        let others = || self.generated.get(&address).into_iter().chain(&self.unnamed).copied();
        near.map(|live| live.id).find(holds).or_else(|| others().find(holds))
    }

    /// The regions of a function that hold `address`, in their order.
    pub(crate) fn regions_at(&self, id: FunctionId, address: u64) -> impl Iterator<Item = &Region> {
        let Entry { function, spans, .. } = &self.entries[id.0 as usize];
        let span = |some: &[Region]| {
            let ranges = some.iter().map(|region| region.range.clone());
            ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
        };
        let mut near = &function.regions[..];
        if near.len() > REGIONS {
            let spans = spans.get_or_init(|| near.chunks(REGIONS).map(span).collect());
            let holds = |span: &Range<u64>| span.contains(&address);
            let ends = spans.iter().position(holds).zip(spans.iter().rposition(holds));
            let (first, last) = ends.unwrap_or_default();
            near = &near[first * REGIONS..near.len().min((last + 1) * REGIONS)];
        }
        near.iter().filter(move |region| region.range.contains(&address))
    }

    /// The function that a frame at `address` is in.
    pub(crate) fn function_at(&self, address: CodeAddress) -> Option<&Function> {
        self.find_frame(address).map(|id| self.function(id))
    }

    /// A return address that no call made may be a function's first byte.
    pub(crate) fn find_frame(&self, at: CodeAddress) -> Option<FunctionId> {
        let before = self.find(at.for_lookup());
        if before.is_some_and(|id| self.is_named(id)) && !self.trampolines.contains(&at.address()) {
            return before;
        }
        let starts =
            |id: &FunctionId| self.is_named(*id) && self.function(*id).range.start == at.address();
        self.find(at.address()).filter(starts).or(before)
    }
}
