//! Works out a row that is true of an instruction, from where the caller's values really are.

use unwind_core::{Arch, Location, Register, View};

use super::habits::{Habits, all_registers};
use crate::session::Stop;

/// How much of a frame is searched for a value that it was not seen to store.
const REACH: u64 = 1 << 16;

/// What a row gives a rule for.
#[derive(Clone, Copy, PartialEq)]
enum Column {
    Cfa,
    ReturnAddress,
    Register(Register),
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Sum(Register, i64),
    /// The word at a sum, plus a number.
    Loaded(Register, i64, i64),
    In(Register),
    AtCfa(i64),
    At(Register, i64),
}

/// The rules that have held each time that an instruction ran, the best first. Each says whether
/// it follows from the code.
pub(super) struct RightRow {
    columns: Vec<(Column, Vec<(Rule, bool)>)>,
    is_signed: bool,
}

/// A stop, and the CFA of its innermost frame.
#[derive(Clone, Copy)]
struct Frame<'a>(&'a Stop<'a>, u64);

impl RightRow {
    /// At the first time. A frame with no caller on its stack has no columns.
    pub(super) fn new(stop: &Stop<'_>, habits: &Habits) -> Self {
        let Some(frame) = Frame::of(stop) else {
            return Self { columns: Vec::new(), is_signed: false };
        };
        let process = stop.process();
        let saved = process.arch.callee_saved(process.os).iter().copied().map(Column::Register);
        let columns = [Column::Cfa, Column::ReturnAddress].into_iter().chain(saved);
        let columns = columns.filter(|&column| frame.truth(column).is_some());
        let columns: Vec<_> = columns.map(|it| (it, frame.rules(it, habits))).collect();
        let returns = columns.iter().find(|column| column.0 == Column::ReturnAddress);
        let value = returns.and_then(|column| frame.apply(column.1.first()?.0));
        Self { is_signed: value.is_some_and(|value| value & process.signature_mask != 0), columns }
    }

    /// At each later time.
    pub(super) fn narrow(&mut self, stop: &Stop<'_>) {
        let Some(frame) = Frame::of(stop) else { return };
        for (column, rules) in &mut self.columns {
            rules.retain(|rule| frame.truth(*column).is_none() || frame.holds(*column, rule.0));
        }
    }

    /// In the words of a table's row. Whatever is right in the `present` one stays.
    pub(super) fn describe(&self, present: Option<&str>, arch: Arch) -> String {
        if self.columns.is_empty() {
            return "return address undefined, since the frame is the first of its stack".into();
        }
        let is_present =
            |text: &String| present.is_some_and(|row| row.split(", ").any(|it| it == text));
        let (mut parts, mut is_sure) = (Vec::new(), true);
        for (column, rules) in &self.columns {
            let name = match column {
                Column::Cfa => "CFA",
                Column::ReturnAddress if self.is_signed => "signed return address",
                Column::ReturnAddress => "return address",
                Column::Register(register) => register.name(arch),
            };
            let text = |rule: Rule| format!("{name} {}", rule.describe(arch));
            let kept = rules.iter().find(|rule| is_present(&text(rule.0)));
            match (column, kept.or(rules.first())) {
                (Column::Register(own), Some((Rule::In(other), _))) if own == other => {}
                (_, Some(&(rule, follows))) => {
                    is_sure &= follows || kept.is_some();
                    parts.push(text(rule));
                }
                (_, None) => parts.push(format!("{name} nowhere to be found")),
            }
        }
        parts.join(", ") + if is_sure { "" } else { " (true of this run, and maybe not of others)" }
    }
}

impl Rule {
    fn describe(self, arch: Arch) -> String {
        match self {
            Self::Sum(base, offset) => format!("= {}{offset:+}", base.name(arch)),
            Self::Loaded(base, offset, 0) => format!("= ({}{offset:+} deref)", base.name(arch)),
            Self::Loaded(base, offset, more) => {
                format!("= ({}{offset:+} deref {more} plus)", base.name(arch))
            }
            Self::In(register) => format!("in {}", register.name(arch)),
            Self::AtCfa(offset) => format!("at CFA{offset:+}"),
            Self::At(base, offset) => format!("at ({}{offset:+})", base.name(arch)),
        }
    }
}

impl<'a> Frame<'a> {
    fn of(stop: &'a Stop<'a>) -> Option<Self> {
        Some(Self(stop, stop.true_cfa()?))
    }

    fn truth(&self, column: Column) -> Option<u64> {
        let Self(stop, cfa) = *self;
        let caller = stop.truth(View::Physical).frames().skip(1).find(|it| it.sp == Some(cfa))?;
        match (column, caller.location) {
            (Column::Cfa, _) => Some(cfa),
            (Column::ReturnAddress, Location::Code(at)) => Some(at.address()),
            (Column::ReturnAddress, _) => None,
            (Column::Register(register), _) => stop.true_register(caller, register),
        }
    }

    fn apply(&self, rule: Rule) -> Option<u64> {
        let sum = |base, offset| Some(self.0.registers().get(base)?.wrapping_add_signed(offset));
        let word = |address| self.0.memory().word(address).ok();
        match rule {
            Rule::Sum(base, offset) => sum(base, offset),
            Rule::Loaded(base, offset, more) => {
                Some(word(sum(base, offset)?)?.wrapping_add_signed(more))
            }
            Rule::In(register) => sum(register, 0),
            Rule::AtCfa(offset) => word(self.1.wrapping_add_signed(offset)),
            Rule::At(base, offset) => word(sum(base, offset)?),
        }
    }

    fn holds(&self, column: Column, rule: Rule) -> bool {
        let mask =
            if column == Column::ReturnAddress { self.0.process().signature_mask } else { 0 };
        self.apply(rule).map(|value| value & !mask) == self.truth(column)
    }

    fn rules(&self, column: Column, habits: &Habits) -> Vec<(Rule, bool)> {
        let mut rules = match column {
            Column::Cfa => self.for_cfa(habits),
            Column::ReturnAddress => self.for_saved(self.0.process().arch.link_register(), habits),
            Column::Register(register) => self.for_saved(Some(register), habits),
        };
        rules.retain(|rule| self.holds(column, rule.0));
        rules.sort_by_key(|rule| !rule.1);
        rules
    }

    fn for_cfa(&self, habits: &Habits) -> Vec<(Rule, bool)> {
        let (Self(stop, cfa), process) = (*self, self.0.process());
        let (arch, sp) = (process.arch, process.arch.stack_pointer());
        let sum = |register| {
            let value = stop.registers().get(register)?;
            let rule = Rule::Sum(register, cfa.wrapping_sub(value) as i64);
            stop.stack_bounds().contains(&value).then_some((rule, habits.is_steady(register)))
        };
        let spills = habits.spills.iter().filter(|it| it.is_steady && self.is_kept(it.address));
        let loaded = spills.map(|spill| {
            let offset = spill.address.wrapping_sub(stop.sp()) as i64;
            (Rule::Loaded(sp, offset, cfa.wrapping_sub(spill.value) as i64), true)
        });
        // A register that a call may change comes last.
        let lasting = [sp, arch.frame_pointer()].into_iter();
        let lasting = lasting.chain(arch.callee_saved(process.os).iter().copied());
        lasting.filter_map(sum).chain(loaded).chain(all_registers(arch).filter_map(sum)).collect()
    }

    /// `home` is the register that had the value at the call. x86-64's return address has none.
    fn for_saved(&self, home: Option<Register>, habits: &Habits) -> Vec<(Rule, bool)> {
        let (Self(stop, cfa), arch) = (*self, self.0.process().arch);
        let at_cfa = |address: u64| Rule::AtCfa(address.wrapping_sub(cfa) as i64);
        let at_sp =
            |address: u64| Rule::At(arch.stack_pointer(), address.wrapping_sub(stop.sp()) as i64);
        let mut rules = Vec::new();
        if home.is_none() && self.is_kept(cfa.wrapping_sub(8)) {
            rules.push((Rule::AtCfa(-8), true));
        }
        let spills = habits.spills.iter().filter(|spill| Some(spill.of) == home);
        let (above, below): (Vec<_>, _) = spills
            .filter(|spill| self.is_kept(spill.address))
            .map(|it| {
                (
                    it.address,
                    if it.has_steady_address { at_cfa(it.address) } else { at_sp(it.address) },
                )
            })
            .partition(|spill| spill.0 >= stop.sp());
        rules.extend(above.iter().map(|spill| (spill.1, true)));
        rules.extend(home.map(|home| (Rule::In(home), true)));
        rules.extend(below.iter().map(|spill| (spill.1, true)));
        // Only a return address is unlike any other value.
        let is_unique = home == arch.link_register();
        rules.extend(all_registers(arch).map(|register| (Rule::In(register), is_unique)));
        let slots = (1..=cfa.saturating_sub(stop.sp()).min(REACH) / 8).map(|word| cfa - 8 * word);
        rules.extend(slots.map(|address| (at_cfa(address), is_unique)));
        rules
    }

    /// Whether a signal's handler would leave the word at `address` alone.
    fn is_kept(&self, address: u64) -> bool {
        address >= self.0.sp().saturating_sub(self.0.process().red_zone)
    }
}
