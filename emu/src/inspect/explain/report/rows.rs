//! Gathers, for each instruction of one function that runs, its table's row and a right one.

use std::collections::{BTreeMap, HashMap, hash_map::Entry};

use unwind_core::{Arch, View};

use super::{habits::Habits, right_row::RightRow};
use crate::{model::report::TableDiagnosis, session::Stop};

/// An instruction that has run.
pub(super) struct Visited {
    pub(super) text: String,
    pub(super) length: u64,
    /// If its row has been wrong or missing: that row, and a right one.
    pub(super) correction: Option<(Option<String>, String)>,
}

/// The same, while the run goes on.
struct Tried {
    text: String,
    length: u64,
    /// Its row, or the lack of one, once that has been found wanting.
    wrong: Option<Option<String>>,
    right: RightRow,
}

#[derive(Default)]
pub(super) struct Rows {
    all_registers: bool,
    /// By thread and depth, with the call that they are of.
    habits: HashMap<(u32, usize), (Option<u64>, Habits)>,
    /// By offset in the function.
    tried: BTreeMap<u64, Tried>,
}

impl Rows {
    /// `all_registers` is whether a row can be wrong in any register.
    pub(super) fn new(all_registers: bool) -> Self {
        Self { all_registers, ..Self::default() }
    }

    /// `stop` is in the function.
    pub(super) fn visit(&mut self, stop: &Stop<'_>) {
        let key = (stop.thread(), stop.truth(View::Physical).len());
        let habits = match self.habits.entry(key) {
            Entry::Occupied(entry) if entry.get().0 == stop.call() => {
                let habits = &mut entry.into_mut().1;
                habits.follow(stop);
                habits
            }
            entry => &mut entry.insert_entry((stop.call(), Habits::new(stop))).into_mut().1,
        };
        if !stop.is_judged() {
            return;
        }
        let first = || Tried {
            text: stop.instruction(),
            length: stop.instruction_at(stop.pc()).map_or(0, |it| it.1.into()),
            wrong: None,
            right: RightRow::new(stop, habits),
        };
        let offset = stop.pc() - stop.function().range.start;
        self.tried.entry(offset).and_modify(|it| it.right.narrow(stop)).or_insert_with(first);
        self.try_row(stop, 0, offset);
    }

    /// Tries the row of the true frame with this index, which is in the instruction at `offset`.
    pub(super) fn try_row(&mut self, stop: &Stop<'_>, index: usize, offset: u64) {
        let Some((start, tried)) = self.tried.range_mut(..=offset).next_back() else { return };
        if tried.wrong.is_some() || offset >= start + tried.length.max(1) {
            return;
        }
        let arch = stop.process().arch;
        let is_flaw = |diagnosis: &TableDiagnosis| match diagnosis {
            TableDiagnosis::WrongRegister { register } => {
                self.all_registers || register == arch.frame_pointer().name(arch)
            }
            _ => diagnosis.calls_for_new_row(),
        };
        let row = stop.judgements().next().and_then(|judgement| judgement.row(index));
        tried.wrong = row.filter(|row| is_flaw(&row.1)).map(|row| row.0);
    }

    pub(super) fn finish(self, arch: Arch) -> Vec<(u64, Visited)> {
        let visited = |(offset, Tried { text, length, wrong, right })| {
            let correction = wrong.map(|row| (row.clone(), right.describe(row.as_deref(), arch)));
            (offset, Visited { text, length, correction })
        };
        self.tried.into_iter().map(visited).collect()
    }
}
