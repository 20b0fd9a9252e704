//! Matches inexact stops with the faults of an expectation.

use std::{cell::OnceCell, rc::Rc};

use unwind_core::{Frame, Process, View};

use super::{
    Moment,
    difference::Difference,
    places::{Places, is_in, is_marked},
    reading::{Present, Reading},
    streak::Streak,
};
use crate::{
    code::{Code, Site, Symbols},
    model::{Baseline, Expectation, Fault, Finding, Sampler, Verdict},
};

/// In recursion, one gap can be read as lying at several depths. `top` and `caller` must get the
/// reading that they fit.
const PREFIX_LIMITS: [usize; 3] = [usize::MAX, 0, 1];

/// An answer that is not the true stack.
pub(super) struct Inexact<'a> {
    pub(super) verdict: Verdict,
    pub(super) answer: &'a [Frame],
    pub(super) view: View,
    /// Whether its frames are true, and only a register makes it wrong.
    pub(super) has_false_register: bool,
}

/// What the expectation and the baseline make of an inexact stop. A number is a fault's index.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Account {
    #[default]
    Unexpected,
    /// It is unexpected only because this fault has gone on for too long.
    TooLong(usize),
    Fault(usize),
    Baseline,
}

impl Account {
    pub(super) fn is_expected(self) -> bool {
        matches!(self, Self::Fault(_) | Self::Baseline)
    }
}

/// How far a run has got, as one fault counts it.
#[derive(Clone, Copy, Default)]
struct Progress {
    reached_after: bool,
    reached_until: bool,
    /// The stops that it would cover if it had no `at-most`.
    streak: Streak,
}

/// The faults that apply to one run.
pub(super) struct Faults {
    /// Those that must occur, then the known ones.
    faults: Vec<Fault>,
    /// Each as a finding quotes it.
    texts: Vec<OnceCell<String>>,
    /// For each that must occur, whether it has.
    occurred: Vec<bool>,
    /// For each, as of the first `sites_seen` sites.
    progress: Vec<Progress>,
    sites_seen: usize,
    difference: Difference,
    /// Those that have a part in the latest stop.
    striking: Vec<usize>,
}

impl Faults {
    pub(super) fn new(expectation: &Expectation, process: &Process, sampler: Sampler) -> Self {
        let applies = |fault: &&Fault| fault.applies_to(process.arch, process.os, sampler);
        let mut faults: Vec<_> = expectation.faults.iter().filter(applies).cloned().collect();
        let occurred = vec![false; faults.len()];
        faults.extend(expectation.known.iter().filter(applies).cloned());
        let texts = vec![OnceCell::new(); faults.len()];
        let progress = vec![Progress::default(); faults.len()];
        let (difference, striking) = Default::default();
        Self { faults, texts, occurred, progress, sites_seen: 0, difference, striking }
    }

    /// Says in `finding` what accounts for it.
    pub(super) fn attribute(&self, account: Account, finding: &mut Finding) {
        let text = |index: usize| self.texts[index].get_or_init(|| self.faults[index].to_string());
        match account {
            Account::Unexpected => {}
            Account::Baseline => Baseline::attribute(finding),
            Account::TooLong(index) => {
                let stops = self.progress[index].streak.longest;
                finding.too_long = Some(format!("{stops} stops in a row fit {}", text(index)));
            }
            Account::Fault(index) => {
                finding.fault = Some(text(index).clone());
                finding.reason.clone_from(&self.faults[index].reason);
                finding.known = self.is_known(account);
            }
        }
    }

    pub(super) fn is_known(&self, account: Account) -> bool {
        matches!(account, Account::Fault(index) if index >= self.occurred.len())
    }

    /// The faults that must occur and did not. One whose `until` never came was not what it says.
    pub(super) fn absent(&self) -> impl Iterator<Item = &Fault> {
        let all = self.faults.iter().zip(&self.occurred).zip(&self.progress);
        all.filter_map(|((fault, &occurred), progress)| {
            let has_ended = fault.until.is_empty() || progress.reached_until;
            (!occurred || !has_ended).then_some(fault)
        })
    }

    /// The faults that name this instruction, whatever the verdict and the stacks are.
    pub(super) fn candidates(&self, site: &Site, symbols: &Symbols) -> Vec<usize> {
        let function = symbols.function(site.function);
        let fits = |fault: &Fault| {
            any_or_empty(&fault.places, |place| is_in(place, site, symbols))
                && any_or_empty(&fault.function, |name| function.is_called(name))
        };
        (0..self.faults.len()).filter(|&index| fits(&self.faults[index])).collect()
    }

    /// The first of `candidates` that this stop matches. Every one that it matches has occurred.
    pub(super) fn account_for(
        &mut self,
        candidates: &[usize],
        stop: &Inexact<'_>,
        moment: &Moment<'_>,
    ) -> Account {
        if candidates.is_empty() {
            return Account::Unexpected;
        }
        self.note_progress(moment.code);
        let Some(first) = self.first_match(candidates, stop, moment) else {
            return Account::Unexpected;
        };
        let Self { faults, progress, striking, occurred, .. } = self;
        striking.retain(|&index| {
            let streak = &mut progress[index].streak;
            streak.add(moment.number);
            faults[index].at_most.is_some_and(|most| streak.current > most.get())
        });
        let Some(&overlong) = striking.first() else { return Account::Fault(first) };
        // A scenario that bounds a fault means it, although the engine allows a longer one.
        let first_known = occurred.len();
        let may_excuse =
            |i: &usize| !striking.contains(i) && (overlong >= first_known || *i < first_known);
        let rest: Vec<_> = candidates.iter().copied().filter(may_excuse).collect();
        self.first_match(&rest, stop, moment).map_or(Account::TooLong(overlong), Account::Fault)
    }

    /// The same, however long a fault has gone on. It fills `striking`.
    fn first_match(
        &mut self,
        candidates: &[usize],
        stop: &Inexact<'_>,
        moment: &Moment<'_>,
    ) -> Option<usize> {
        let Self { faults, occurred, progress, difference, striking, .. } = self;
        let places = Places::of(moment);
        let present = |&index: &usize| {
            let (fault, Progress { reached_after, reached_until, .. }) =
                (&faults[index], progress[index]);
            let is_time = (reached_after || fault.after.is_empty()) && !reached_until;
            let fault = is_time.then_some(fault)?;
            Some(Present { index, fault, floor: places.floor(fault)? })
        };
        let mut readings = Readings { stop, moment, places: &places, difference };

        striking.clear();
        let mut first = None;
        for index in candidates {
            let is_awaited = occurred.get(*index) == Some(&false);
            if (first.is_none() || is_awaited || faults[*index].at_most.is_some())
                && faults[*index].verdict.contains(&stop.verdict)
                && present(index).is_some_and(|present| readings.any_fits(present))
            {
                first.get_or_insert(*index);
                striking.push(*index);
                if is_awaited {
                    occurred[*index] = true;
                }
            }
        }
        first.or_else(|| {
            let present: Vec<_> = candidates.iter().filter_map(present).collect();
            let (chief, all) = readings.coincidence(&present, occurred.len())?;
            striking.extend(all.iter().map(|present| present.index));
            Some(chief)
        })
    }

    /// Sites are listed in the order in which control first reached them.
    pub(super) fn note_progress(&mut self, code: &Code) {
        let new_sites = &code.sites[std::mem::replace(&mut self.sites_seen, code.sites.len())..];
        if !new_sites.is_empty() {
            self.reach(|place| new_sites.iter().any(|site| is_in(place, site, &code.symbols)));
        }
    }

    /// A script that marks itself says that it is in this region.
    pub(super) fn note_region(&mut self, region: Option<&Rc<str>>) {
        region.inspect(|region| self.reach(|place| is_marked(place, region)));
    }

    fn reach(&mut self, is_reached: impl Fn(&String) -> bool + Copy) {
        for (fault, progress) in self.faults.iter().zip(&mut self.progress) {
            progress.reached_after = progress.reached_after || fault.after.iter().any(is_reached);
            progress.reached_until = progress.reached_until || fault.until.iter().any(is_reached);
        }
    }
}

/// The ways to read one stop.
struct Readings<'a, 'm> {
    stop: &'a Inexact<'a>,
    moment: &'a Moment<'m>,
    places: &'a Places<'a>,
    difference: &'a mut Difference,
}

impl Readings<'_, '_> {
    /// The one that takes no more than `limit` frames to be right from the top.
    fn get(&mut self, limit: usize) -> Reading<'_> {
        let Self { stop, moment, places, difference } = self;
        let truth = moment.context.stack(stop.view);
        difference.find(stop.answer, truth, limit);
        Reading { answer: stop.answer, truth, difference, places, symbols: &moment.code.symbols }
    }

    /// Whether in one of them the fault admits each frame that differs.
    fn any_fits(&mut self, present: Present<'_>) -> bool {
        let Present { fault, floor, .. } = present;
        if self.stop.has_false_register && fault.names_frames() {
            return false;
        }
        let gave_no_answer = matches!(self.stop.verdict, Verdict::Declined | Verdict::Crashed);
        fault.missing.is_empty() && fault.extra.is_empty() && (floor == 0 || gave_no_answer)
            || PREFIX_LIMITS.into_iter().any(|limit| self.get(limit).differs_only_by(present))
    }

    /// An engine's known faults are independent, so several can strike at one stop. Then each frame
    /// that differs must be the work of one that strikes. Gives the one with this verdict, and all.
    fn coincidence<'f>(
        &mut self,
        present: &[Present<'f>],
        first_known: usize,
    ) -> Option<(usize, Vec<Present<'f>>)> {
        let (verdict, is_known) = (self.stop.verdict, |p: &Present<'_>| p.index >= first_known);
        if self.stop.has_false_register || !present.iter().any(is_known) {
            return None;
        }
        PREFIX_LIMITS.into_iter().find_map(|limit| {
            let reading = self.get(limit);
            let striking: Vec<_> = present.iter().copied().filter(|&p| reading.shows(p)).collect();
            let striking = || striking.iter().copied();
            striking().find(is_known)?;
            let chief = striking().find(|p| p.fault.verdict.contains(&verdict))?;
            let inventing = || striking().filter(|p| p.fault.verdict.contains(&Verdict::Wrong));
            let Difference { missing, extra } = reading.difference;
            (missing.iter().all(|&at| striking().any(|p| reading.loses(p, at)))
                && extra.iter().all(|&at| inventing().any(|p| reading.invents(p.fault, at))))
            .then(|| (chief.index, striking().collect()))
        })
    }
}

fn any_or_empty<T>(list: &[T], fits: impl FnMut(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(fits)
}
