//! Works out a row that is true of an instruction, from where the caller's values really are.

use unwind_core::{Arch, Location, Register, View};

use super::habits::{Habits, STEADY, Spill, all_registers};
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
    fn register(self) -> Option<Register> {
        match self {
            Self::Sum(it, _) | Self::Loaded(it, ..) | Self::In(it) | Self::At(it, _) => Some(it),
            Self::AtCfa(_) => None,
        }
    }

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
        // The row of a call also serves for as long as the callee runs.
        if self.0.is_call() {
            let link = self.0.process().arch.link_register();
            rules.retain(|rule| link.is_none() || rule.0.register() != link);
            for (rule, follows) in &mut rules {
                *follows &=
                    rule.register().is_none_or(|it| self.lasting().any(|other| other == it));
            }
        }
        rules.sort_by_key(|rule| !rule.1);
        rules
    }

    /// The registers that a call leaves alone, the likeliest to point into the stack first.
    fn lasting(&self) -> impl Iterator<Item = Register> {
        let (arch, os) = (self.0.process().arch, self.0.process().os);
        [arch.stack_pointer(), arch.frame_pointer()]
            .into_iter()
            .chain(arch.callee_saved(os).iter().copied())
    }

    /// Each register that points into the stack, and how far above it `address` is.
    fn bases(&self, address: u64) -> impl Iterator<Item = (Register, i64)> {
        let stop = self.0;
        self.lasting().chain(all_registers(stop.process().arch)).filter_map(move |register| {
            let value =
                stop.registers().get(register).filter(|it| stop.stack_bounds().contains(it))?;
            Some((register, address.wrapping_sub(value) as i64))
        })
    }

    fn for_cfa(&self, habits: &Habits) -> Vec<(Rule, bool)> {
        let sum = |(base, offset)| (Rule::Sum(base, offset), habits.family(base) == STEADY);
        let is_lasting = |base: &(Register, i64)| self.lasting().any(|it| it == base.0);
        let mut rules: Vec<_> = self.bases(self.1).filter(is_lasting).map(sum).collect();
        for spill in
            habits.spills.iter().filter(|it| it.value_family == STEADY && self.is_kept(it.address))
        {
            let more = self.1.wrapping_sub(spill.value) as i64;
            rules.extend(self.bases(spill.address).map(|(base, offset)| {
                (Rule::Loaded(base, offset, more), habits.family(base) == spill.address_family)
            }));
        }
        rules.extend(self.bases(self.1).map(sum));
        rules
    }

    /// `home` is the register that had the value at the call. x86-64's return address has none.
    fn for_saved(&self, home: Option<Register>, habits: &Habits) -> Vec<(Rule, bool)> {
        let (Self(stop, cfa), arch) = (*self, self.0.process().arch);
        let at_cfa = |address: u64| Rule::AtCfa(address.wrapping_sub(cfa) as i64);
        let places = |spill: &Spill| {
            let family = spill.address_family;
            let at = move |(base, offset)| (Rule::At(base, offset), habits.family(base) == family);
            let others = self.bases(spill.address).map(at);
            [(at_cfa(spill.address), family == STEADY)].into_iter().chain(others)
        };
        let mut rules = Vec::new();
        if home.is_none() && self.is_kept(cfa.wrapping_sub(8)) {
            rules.push((Rule::AtCfa(-8), true));
        }
        let spills = habits.spills.iter().filter(|spill| Some(spill.of) == home);
        let (above, below): (Vec<_>, _) =
            spills.filter(|it| self.is_kept(it.address)).partition(|it| it.address >= stop.sp());
        rules.extend(above.into_iter().flat_map(places));
        rules.extend(home.map(|home| (Rule::In(home), true)));
        rules.extend(below.into_iter().flat_map(places));
        // Only a return address is unlike any other value.
        let is_unique = home == arch.link_register();
        rules.extend(all_registers(arch).map(|register| (Rule::In(register), is_unique)));
        let slots = (1..=cfa.saturating_sub(stop.sp()).min(REACH) / 8).map(|word| cfa - 8 * word);
        let is_fixed = habits.family(arch.stack_pointer()) == STEADY;
        rules.extend(slots.map(|address| (at_cfa(address), is_unique && is_fixed)));
        rules
    }

    /// Whether a signal's handler would leave the word at `address` alone.
    fn is_kept(&self, address: u64) -> bool {
        address >= self.0.sp().saturating_sub(self.0.process().red_zone)
    }
}
