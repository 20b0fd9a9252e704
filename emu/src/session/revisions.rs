//! Code that a scenario's JIT frees or replaces, as events for the code map.

use std::borrow::Cow;

use unwind_core::CodeTable;

use crate::{
    code::{Code, Event},
    model::{Program, program::Revision},
};

pub(super) struct Revisions<'p> {
    all: &'p [Revision],
    /// The JIT's code table as it stands now.
    pub(super) code_table: Cow<'p, CodeTable>,
}

impl<'p> Revisions<'p> {
    pub(super) fn new(program: &'p Program, code: &mut Code) -> Self {
        program.revisions.iter().for_each(|revision| code.watch(revision.at));
        Self { all: &program.revisions, code_table: Cow::Borrowed(&program.code_table) }
    }

    /// Applies those that take effect at `pc`.
    pub(super) fn apply(&mut self, pc: u64, code: &mut Code) {
        for revision in self.all.iter().filter(|revision| revision.at == pc) {
            code.apply(Event::Unmapped(revision.range.clone()));
            revision.modules.iter().for_each(|module| code.apply(Event::Mapped(module.clone())));
            code.apply(Event::Added(revision.functions.clone()));

            let table = self.code_table.to_mut();
            let ranges = table.entries().iter().map(|entry| entry.range.clone());
            let freed: Vec<_> = ranges.filter(|r| revision.range.contains(&r.start)).collect();
            freed.iter().for_each(|range| table.remove(range));
            revision.entries.iter().for_each(|entry| table.insert(entry.clone()));
        }
    }
}
