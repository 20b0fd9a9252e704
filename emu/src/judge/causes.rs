//! Sorts inexact stops by what causes them.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use unwind_core::{CodeAddress, Location, Register, View};

use super::{
    Moment, Outcome,
    blame::{self, Explain},
    breaks::{self, Break},
    naming::{self, Affected, Sort},
    streak::Streak,
};
use crate::{
    code::{FunctionId, SiteId},
    model::{
        Verdict,
        baseline::{self, Causes as Listed},
        report::{Cause, Identity},
    },
};

struct Entry {
    cause: Cause,
    streak: Streak,
    is_in_baseline: bool,
}

/// What is cheap to learn of a break. Breaks that agree in it have one cause.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Symptom {
    /// The physical frame after which it happens.
    place: (Option<FunctionId>, Option<CodeAddress>),
    verdict: Verdict,
    affected: Affected,
    register: Option<Register>,
    /// The pc, if the table of an inner frame may be to blame.
    site: Option<SiteId>,
    /// Where a script that marks itself says that it is.
    region: Option<Rc<str>>,
}

#[derive(Default)]
pub(super) struct Causes {
    baseline: Listed,
    entries: Vec<Entry>,
    by_identity: FxHashMap<Identity, usize>,
    /// The entry, and whether it is the pc's own. `None` if that depends on the site.
    by_symptom: FxHashMap<Symptom, Option<(usize, bool)>>,
    /// The functions with no name that have had each cause.
    unnamed: FxHashMap<Identity, IndexSet<Option<FunctionId>>>,
    /// Those of the latest stop.
    current: Vec<usize>,
    breaks: Vec<Break>,
    affected: Affected,
}

impl Causes {
    pub(super) fn new(baseline: Listed) -> Self {
        Self { baseline, ..Self::default() }
    }

    pub(super) fn has_baseline(&self) -> bool {
        !self.baseline.is_empty()
    }

    /// Adds an inexact stop, and says whether the baseline has all its causes.
    pub(super) fn record(
        &mut self,
        outcome: &Outcome,
        moment: &Moment<'_>,
        explain: Explain<'_>,
    ) -> bool {
        let mut breaks = std::mem::take(&mut self.breaks);
        all_breaks(outcome, moment, &mut breaks);
        self.current.clear();
        for (number, found) in breaks.iter().enumerate() {
            let (index, at_pc) = self.entry(Trace { outcome, moment, found, number }, explain);
            let entry = &mut self.entries[index];
            entry.cause.at_pc &= at_pc;
            if entry.streak.add(moment.number) {
                self.current.push(index);
            }
        }
        self.breaks = breaks;
        self.current.iter().all(|&index| self.entries[index].is_in_baseline)
    }

    /// Counts that stop, once it is known what accounts for it.
    pub(super) fn settle(&mut self, stop: u64, is_expected: bool, is_known: bool) {
        for &index in &self.current {
            let cause = &mut self.entries[index].cause;
            if cause.stops == 0 || !is_expected && cause.unexpected == 0 {
                (cause.example_stop, cause.known) = (stop, is_known);
            }
            cause.stops += 1;
            cause.unexpected += u64::from(!is_expected);
        }
    }

    pub(super) fn into_sorted(self) -> Vec<Cause> {
        let finish = |entry: Entry| Cause { in_a_row: entry.streak.longest, ..entry.cause };
        let mut causes: Vec<_> = self.entries.into_iter().map(finish).collect();
        causes.sort_by_cached_key(Cause::identity);
        causes
    }

    fn entry(&mut self, trace: Trace<'_, '_>, explain: Explain<'_>) -> (usize, bool) {
        let mut symptom = trace.symptom(std::mem::take(&mut self.affected));
        let mut known = self.by_symptom.get(&symptom).copied();
        if known == Some(None) {
            symptom.site = Some(trace.moment.site);
            known = self.by_symptom.get(&symptom).copied();
        }
        let found = known.flatten().unwrap_or_else(|| {
            let (mut cause, blamed, depends_on_site) = trace.cause(&symptom, explain);
            self.number_if_unnamed(&mut cause, blamed);
            let at_pc = cause.at_pc;
            let found = (self.enter(cause), at_pc);
            if depends_on_site && symptom.site.is_none() {
                self.by_symptom.insert(symptom.clone(), None);
                symptom.site = Some(trace.moment.site);
            }
            self.by_symptom.insert(symptom.clone(), Some(found));
            found
        });
        self.affected = symptom.affected;
        found
    }

    /// In a stripped binary, only their number tells one more bad function from the known ones.
    fn number_if_unnamed(&mut self, cause: &mut Cause, blamed: Option<FunctionId>) {
        if cause.function == naming::NO_SYMBOL {
            let (index, _) = self.unnamed.entry(cause.identity()).or_default().insert_full(blamed);
            if index > 0 {
                cause.function += &format!(" #{}", index + 1);
            }
        }
    }

    fn enter(&mut self, cause: Cause) -> usize {
        let identity = cause.identity();
        let is_in_baseline = baseline::covers(&self.baseline, &cause);
        let index = *self.by_identity.entry(identity).or_insert(self.entries.len());
        match self.entries.get_mut(index) {
            None => self.entries.push(Entry { cause, streak: Streak::default(), is_in_baseline }),
            Some(Entry { cause: old, .. }) if old.verdict < cause.verdict => {
                (old.verdict, old.frames) = (cause.verdict, cause.frames);
            }
            Some(_) => {}
        }
        index
    }
}

/// At least one. An answer that never came, or that has a false register, has just one.
fn all_breaks(outcome: &Outcome, moment: &Moment<'_>, breaks: &mut Vec<Break>) {
    let (truth, tail) = (moment.context.stack(outcome.view), moment.context.optional_tail());
    let bare = |after| Break { after, lost: 0..0, invented: 0..0, is_final: true };
    breaks::find(outcome.answer.frames(), truth, tail, breaks);
    breaks.iter_mut().for_each(|found| found.is_final &= !outcome.passes_end);
    if matches!(outcome.verdict, Verdict::Declined | Verdict::Crashed) {
        *breaks = vec![bare(breaks.first().and_then(|first| first.after))];
    } else if let Some(mismatch) = outcome.mismatch {
        let right = &outcome.answer.frames()[..mismatch.index];
        let (answered, true_frames) = super::difference::common_prefix(right, truth, usize::MAX);
        breaks.insert(0, bare(true_frames.checked_sub(1).zip(answered.checked_sub(1))));
    } else if breaks.is_empty() {
        breaks.push(bare(None));
    }
}

/// One break of one stop.
#[derive(Clone, Copy)]
struct Trace<'a, 'm> {
    outcome: &'a Outcome,
    moment: &'a Moment<'m>,
    found: &'a Break,
    /// Its place among the breaks, from the innermost.
    number: usize,
}

impl Trace<'_, '_> {
    fn symptom(self, mut affected: Affected) -> Symptom {
        let Self { outcome, moment, found, number } = self;
        let truth = moment.context.stack(outcome.view);
        let lost = truth.frames().take(found.lost.end).skip(found.lost.start);
        let lost = lost.filter(|frame| !frame.optional).map(|frame| Sort::of(frame.location));
        let invented = outcome.answer.frames()[found.invented.clone()].iter();
        let is_physical = outcome.view == View::Physical;
        // Where it goes on to the root, a physical answer is lost at its first false frame.
        affected.loses_rest = found.is_final && is_physical;
        let most = if is_physical { 2 } else { usize::MAX };
        let count = distinct(&mut affected.lost, lost.take(most));
        affected.loses_several = count > 1 && is_physical && !affected.loses_rest;
        distinct(&mut affected.invented, invented.take(most).map(|f| Sort::of(f.location)));
        let is_bare = found.lost.is_empty() && found.invented.is_empty();
        Symptom {
            place: self.place(self.blamed()),
            verdict: if is_bare { outcome.verdict } else { found.verdict() },
            affected,
            register: outcome.mismatch.filter(|_| number == 0).map(|it| it.register),
            site: None,
            region: moment.context.region().cloned(),
        }
    }

    /// The index of the physical frame that is, or hosts, the last right one. With no right frame
    /// it is the youngest JIT code, since the C++ above that only happened to be sampled.
    fn blamed(self) -> usize {
        let Moment { context, code, .. } = *self.moment;
        let physical = context.stack(View::Physical);
        let right =
            self.found.after.and_then(|after| context.stack(self.outcome.view).get(after.0));
        let is_jit = |location| match location {
            Location::Code(at) => code.symbols.function_at(at).is_some_and(|it| !it.native),
            _ => false,
        };
        match (self.outcome.view, right) {
            (View::Physical, _) => self.found.after.map_or(0, |after| after.0),
            (_, Some(right)) => physical.len().saturating_sub(right.depth + 1),
            (_, None) => physical.frames().position(|frame| is_jit(frame.location)).unwrap_or(0),
        }
    }

    fn place(self, index: usize) -> (Option<FunctionId>, Option<CodeAddress>) {
        let Moment { context, code, site, .. } = *self.moment;
        match context.stack(View::Physical).get(index).map(|frame| frame.location) {
            Some(Location::Code(at)) if index == 0 => (Some(code.sites[site].function), Some(at)),
            Some(Location::Code(at)) => (code.symbols.find_frame(at), Some(at)),
            _ => (None, None),
        }
    }

    /// The cause, the function that it blames, and whether another pc could give the same symptom for another.
    fn cause(self, symptom: &Symptom, explain: Explain<'_>) -> (Cause, Option<FunctionId>, bool) {
        let Self { outcome, moment, found, number } = self;
        let (symbols, mut index) = (&moment.code.symbols, self.blamed());
        let has_answer = !matches!(symptom.verdict, Verdict::Declined | Verdict::Crashed);
        let after = found.after.filter(|_| outcome.view == View::Physical && has_answer);
        let (mut table, mut depends_on_site) = (None, false);
        if let Some(inquest) =
            after.and_then(|after| blame::inquest(outcome, moment, (after, number == 0), explain))
        {
            table = inquest.table.as_ref().and_then(naming::flaw);
            depends_on_site =
                index > 0 && number == 0 && (table.is_none() || inquest.index != index);
            index = inquest.index;
        }

        let (id, at) = self.place(index);
        let (module, function) = naming::code(id, symbols);
        let region = id.zip(at).and_then(|(id, at)| naming::region(id, at, symbols));
        let (module, function, region) = match &symptom.region {
            Some(marked) => (None, Cause::SCRIPT.into(), Some(naming::field(marked))),
            None => (module, function, region),
        };
        let frames = match (symptom.register, symptom.affected.describe(outcome.view, symbols)) {
            (Some(register), _) => format!("loses {}", register.name(moment.tracee.arch())),
            (None, _) if !has_answer => "gives no answer".into(),
            (None, words) if words.is_empty() => "misplaces frames".into(),
            (None, words) => words,
        };
        // A function that has no table, or can have none, has none in any of its parts.
        let is_whole = matches!(table.as_deref(), Some(naming::NO_TABLE | naming::BEYOND_FORMAT));
        let cause = Cause {
            module,
            region: region.filter(|_| !is_whole),
            table,
            at_pc: index == 0,
            ..Cause::new(function, symptom.verdict, frames)
        };
        (cause, id, depends_on_site)
    }
}

/// Fills `sorts` with each sort once, and gives the number of frames.
fn distinct(sorts: &mut Vec<Sort>, frames: impl Iterator<Item = Sort>) -> usize {
    sorts.clear();
    sorts.extend(frames);
    let count = sorts.len();
    sorts.sort_unstable();
    sorts.dedup();
    count
}
