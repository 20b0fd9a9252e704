//! Which function an address belongs to, and what a report calls it.

use std::{borrow::Cow, cmp::Reverse, ops::Range};

use unwind_core::{CodeAddress, KindId, Location};

use crate::{
    model::{Program, program::Function, report::FrameName},
    tracee::unicorn::{Memory, STACK},
};

const GARBAGE: &str = "<garbage>";

/// One function, for as long as the run lasts, even once its code is freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FunctionId(u32);

pub(crate) struct Symbols<'p> {
    program: &'p Program,
    functions: Vec<Cow<'p, Function>>,
    /// The functions that each revision brings.
    revised: Vec<Range<u32>>,
    /// Those that exist now, by address, each with the furthest end of it and of those before it.
    live: Vec<(FunctionId, u64)>,
    /// Stand-ins for code that has no symbol.
    unnamed: Vec<FunctionId>,
}

impl<'p> Symbols<'p> {
    pub(crate) fn new(program: &'p Program, root: Function) -> Self {
        let mut functions: Vec<_> = program.functions.iter().map(Cow::Borrowed).collect();
        functions.push(Cow::Owned(root));
        let live = (0..functions.len() as u32).map(|id| (FunctionId(id), 0)).collect();
        let mut revised = Vec::new();
        for revision in &program.revisions {
            let first = functions.len() as u32;
            functions.extend(revision.functions.iter().map(Cow::Borrowed));
            revised.push(first..functions.len() as u32);
        }
        let mut symbols = Self { program, functions, revised, live, unnamed: Vec::new() };
        symbols.sort();
        for segment in program.segments.iter().filter(|segment| segment.executable) {
            symbols.add_unnamed(segment.range.clone());
        }
        symbols
    }

    /// A search runs backwards, so of overlapping functions the innermost and then the first wins.
    fn sort(&mut self) {
        let range = |id: FunctionId| &self.functions[id.0 as usize].range;
        self.live.sort_by_key(|&(id, _)| (range(id).start, Reverse((range(id).end, id))));
        self.live.dedup_by_key(|entry| entry.0);
        let mut furthest = 0;
        for (id, reach) in &mut self.live {
            furthest = furthest.max(range(*id).end);
            *reach = furthest;
        }
    }

    /// Applies the program's revision with this index.
    pub(super) fn revise(&mut self, index: usize) {
        let freed = &self.program.revisions[index].range;
        self.live.retain(|(id, _)| !freed.contains(&self.functions[id.0 as usize].range.start));
        self.live.extend(self.revised[index].clone().map(|id| (FunctionId(id), 0)));
        self.sort();
    }

    /// Names whatever has no symbol in `range` after the module that holds it.
    pub(super) fn add_unnamed(&mut self, range: Range<u64>) -> FunctionId {
        let process = &self.program.process;
        let mut function = match process.modules.iter().find(|m| m.range.contains(&range.start)) {
            Some(module) => Function::new(&module.name, module.base.min(range.start)..range.end),
            None => Function::new("<code>", range.clone()),
        };
        function.native = !process.jit_region.contains(&range.start);
        let id = FunctionId(self.functions.len() as u32);
        self.functions.push(Cow::Owned(function));
        self.unnamed.push(id);
        id
    }

    pub(crate) fn program(&self) -> &'p Program {
        self.program
    }

    #[inline]
    pub(crate) fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }

    /// Whether it is a real function, whose bounds mean something.
    pub(crate) fn is_named(&self, id: FunctionId) -> bool {
        !self.unnamed.contains(&id)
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

    pub(crate) fn kind(&self, kind: KindId) -> &'p str {
        self.program.process.kinds.get(usize::from(kind.0)).map_or(GARBAGE, String::as_str)
    }

    /// The name of a script or a label, if the program has it.
    pub(crate) fn logical_name(&self, location: Location) -> Option<&'p str> {
        match location {
            Location::Script(frame) => self.program.scripts.get(&frame.script),
            Location::Label(label) => self.program.labels.get(&label),
            _ => None,
        }
        .map(String::as_str)
    }

    pub(crate) fn name(&self, location: Location, memory: &Memory) -> FrameName {
        let logical = || self.logical_name(location).unwrap_or(GARBAGE).to_owned();
        match location {
            Location::Script(frame) => FrameName::Script {
                script: logical(),
                tier: self.kind(frame.tier).into(),
                inline_depth: frame.inline_depth,
            },
            Location::Code(at) => match (self.function_at(at), at.address()) {
                (Some(function), address) => FrameName::Code {
                    function: function.name.clone(),
                    offset: address - function.range.start,
                },
                (None, address) => {
                    FrameName::Stray { points_to: self.stray(address, memory).into() }
                }
            },
            _ => FrameName::Label { label: logical() },
        }
    }

    /// `main+12`, for any address.
    pub(crate) fn describe(&self, address: u64, memory: &Memory) -> String {
        self.name(Location::Code(CodeAddress::Interrupted(address)), memory).to_string()
    }

    fn stray(&self, address: u64, memory: &Memory) -> &'static str {
        let modules = &self.program.process.modules;
        match memory.block(address) {
            Some(STACK) => "<stack>",
            Some(_) if modules.iter().any(|module| module.range.contains(&address)) => "<data>",
            Some(_) => "<heap>",
            None => GARBAGE,
        }
    }
}
