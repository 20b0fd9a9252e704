//! Gathers inexact stops into one finding for each instruction and verdict.

use std::{mem, rc::Rc, sync::Arc};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use unwind_core::{CodeAddress, Frame, Location, UnwindError};

use super::{
    Moment, Outcome,
    blame::{Explain, blame},
    causes::Causes,
    faults::{Account, Faults, Inexact},
};
use crate::{
    code::{FunctionId, SiteId, cycles::Cycles},
    model::{
        Finding, Keep, Run, Verdict,
        report::{SharedStacks, StackId, StackTable},
    },
};

/// How many frames past the true stack's length a finding keeps of an answer.
const MAX_SURPLUS: usize = 8;

struct Entry {
    /// The faults that name its place.
    candidates: Vec<usize>,
    gathered: Option<Box<Gathered>>,
}

struct Gathered {
    finding: Finding,
    /// Those of its example, if they are in the table.
    stacks: Option<[StackId; 2]>,
    /// What accounts for its example.
    account: Account,
    order: (u64, FunctionId, SiteId),
    cycles: Cycles,
}

pub(super) struct Findings {
    /// On a real engine the same code serves every script, so the scripts' region counts too.
    entries: FxHashMap<(SiteId, Verdict, Option<Rc<str>>), Entry>,
    pub(super) faults: Faults,
    causes: Causes,
    keep: Keep,
    stacks: StackTable,
    pub(super) has_unexpected: bool,
}

impl Findings {
    pub(super) fn new(faults: Faults, causes: Causes, keep: Keep) -> Self {
        let (entries, stacks, has_unexpected) = Default::default();
        Self { entries, faults, causes, keep, stacks, has_unexpected }
    }

    /// Adds an inexact stop, and says what accounts for it.
    pub(super) fn record(
        &mut self,
        outcome: &Outcome,
        moment: &Moment<'_>,
        explain: Explain<'_>,
    ) -> Account {
        let site = &moment.code.sites[moment.site];
        let key = (moment.site, outcome.verdict, moment.context.region().cloned());
        let entry = self.entries.entry(key).or_insert_with(|| Entry {
            candidates: self.faults.candidates(site, &moment.code.symbols),
            gathered: None,
        });
        let (verdict, view, has_false_register) =
            (outcome.verdict, outcome.view, outcome.mismatch.is_some());
        let stop = Inexact { verdict, answer: outcome.frames(), view, has_false_register };
        let is_kept = self.keep != Keep::Verdicts;
        let is_in_baseline =
            (is_kept || self.causes.has_baseline()) && self.causes.record(outcome, moment, explain);
        let account = match self.faults.account_for(&entry.candidates, &stop, moment) {
            Account::Unexpected if is_in_baseline => Account::Baseline,
            account => account,
        };
        self.has_unexpected |= !account.is_expected();
        if !is_kept {
            return account;
        }
        self.causes.settle(moment.number, account.is_expected(), self.faults.is_known(account));

        let mut example = || {
            let mut finding = example(outcome, moment, explain);
            let Finding { expected, actual, .. } = &mut finding;
            let share = || [expected, actual].map(|frames| self.stacks.insert(mem::take(frames)));
            let stacks = (self.keep == Keep::Renderable).then(share);
            (finding, stacks)
        };
        let gathered = entry.gathered.get_or_insert_with(|| {
            let ((finding, stacks), order) = (example(), (site.pc, site.function, moment.site));
            Box::new(Gathered { finding, stacks, account, order, cycles: Cycles::ZERO })
        });
        if !account.is_expected() && gathered.account.is_expected() {
            let (Finding { count, first_stop, .. }, (finding, stacks)) =
                (&gathered.finding, example());
            gathered.finding = Finding { count: *count, first_stop: *first_stop, ..finding };
            (gathered.stacks, gathered.account) = (stacks, account);
        }
        gathered.finding.count += 1;
        gathered.finding.unexpected += u64::from(!account.is_expected());
        gathered.cycles += moment.cycles;
        account
    }

    pub(super) fn report(self, run: &mut Run) {
        if self.keep == Keep::Verdicts {
            return;
        }
        let mut all: Vec<_> = self.entries.into_values().filter_map(|it| it.gathered).collect();
        all.sort_by_key(|each| (each.order, each.finding.verdict, each.finding.first_stop));
        let table = Arc::new(self.stacks);
        let mut sums = [Cycles::ZERO; Verdict::ALL.len()];
        let finish = |each: Box<Gathered>| {
            let Gathered { mut finding, stacks, cycles, account, .. } = *each;
            self.faults.attribute(account, &mut finding);
            let shared = stacks.map(|stacks| SharedStacks(table.clone(), stacks));
            let cycles = cycles.whole_after(&mut sums[finding.verdict as usize], run.cycle_model);
            Finding { cycles, shared, ..finding }
        };
        run.findings = all.into_iter().map(finish).collect();
        run.causes = self.causes.into_sorted();
    }
}

/// This stop as a finding that has counted nothing yet.
pub(super) fn example(outcome: &Outcome, moment: &Moment<'_>, explain: Explain<'_>) -> Finding {
    let (code, site) = (moment.code, &moment.code.sites[moment.site]);
    let function = code.symbols.function(site.function);
    let expected = moment.named_truth(outcome.view);
    let frames = outcome.answer.frames();
    let (kept, omitted) = frames.split_at(frames.len().min(expected.len() + MAX_SURPLUS));
    let regions = code.symbols.regions_at(site.function, site.pc).map(|region| &*region.name);
    let regions: IndexSet<_, FxBuildHasher> =
        regions.chain(moment.context.region().map(|it| &**it)).collect();
    Finding {
        function: function.name.clone(),
        module: code.symbols.module_label(site.function).map(String::from),
        offset: code.offset(site),
        instruction: code.text(site, moment.tracee),
        verdict: outcome.verdict,
        count: 0,
        first_stop: moment.number,
        expected,
        actual: moment.named_answer(kept),
        actual_omitted: omitted.len(),
        example_stop: moment.number,
        size: site.instruction.length,
        kind: function.kind.clone(),
        regions: regions.into_iter().map(String::from).collect(),
        cycles: 0,
        unexpected: 0,
        fault: None,
        reason: None,
        known: false,
        too_long: None,
        ended: outcome.error.as_ref().map(|error| describe(error, outcome.frames(), moment)),
        register: outcome.mismatch.map(|mismatch| mismatch.describe(moment)),
        blame: blame(outcome, moment, explain),
        shared: None,
    }
}

/// The error's message, with names in place of addresses.
pub(super) fn describe(error: &UnwindError, frames: &[Frame], moment: &Moment<'_>) -> String {
    let (symbols, memory) = (&moment.code.symbols, moment.tracee);
    // Tables are searched for a return address at minus one, but reports show the address itself.
    let last = frames.last().and_then(|frame| match frame.location {
        Location::Code(at) => Some(at),
        _ => None,
    });
    let name = |address: u64| {
        let frame = last.filter(|at| at.address() == address || at.for_lookup() == address);
        let at = frame.unwrap_or(CodeAddress::Interrupted(address));
        symbols.name(Location::Code(at), memory).to_string()
    };
    let message = match error {
        UnwindError::UnknownRegister(register) => {
            return format!("no value for {}", register.name(moment.tracee.arch()));
        }
        error => error.to_string(),
    };
    let mut pieces = message.split("0x");
    let mut named = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let length = piece.find(|c: char| !c.is_ascii_hexdigit()).unwrap_or(piece.len());
        let (digits, rest) = piece.split_at(length);
        // A short number is an opcode or an offset, and a long one that is not mapped may be the
        // remains of an address.
        match u64::from_str_radix(digits, 16) {
            Ok(value) if value > u32::MAX.into() || memory.mapping(value).is_some() => {
                named.extend([&name(value), rest]);
            }
            _ => named.extend(["0x", piece]),
        }
    }
    named
}
