//! Matches inexact stops with the faults of an expectation.

use unwind_core::{Frame, Location, Process, View};

use super::{Moment, difference::Difference};
use crate::{
    Expectation, Fault, Finding, Sampler, Verdict,
    code::Symbols,
    expectation::{Selector, split_offset},
    oracle::TrueStack,
    program::Function,
};

/// The faults that apply to one run.
pub(super) struct Faults {
    /// Those that must occur, then the known ones.
    faults: Vec<Fault>,
    /// For each that must occur, whether it has.
    occurred: Vec<bool>,
    difference: Difference,
}

impl Faults {
    pub(super) fn new(expectation: &Expectation, process: &Process, sampler: Sampler) -> Self {
        let applies = |fault: &&Fault| fault.applies_to(process.arch, process.os, sampler);
        let mut faults: Vec<_> = expectation.faults.iter().filter(applies).cloned().collect();
        let occurred = vec![false; faults.len()];
        faults.extend(expectation.known.iter().filter(applies).cloned());
        Self { faults, occurred, difference: Difference::default() }
    }

    /// Says in `finding` that the fault with this index accounts for it.
    pub(super) fn attribute(&self, index: usize, finding: &mut Finding) {
        let fault = &self.faults[index];
        (finding.fault, finding.reason) = (Some(fault.to_string()), fault.reason.clone());
        finding.known = index >= self.occurred.len();
    }

    pub(super) fn absent(&self) -> impl Iterator<Item = &Fault> {
        self.faults.iter().zip(&self.occurred).filter(|(_, seen)| !**seen).map(|(fault, _)| fault)
    }

    /// The faults that name this instruction, whatever the verdict and the stacks are.
    pub(super) fn candidates(&self, function: &Function, pc: u64) -> Vec<usize> {
        let fits = |fault: &Fault| {
            any_or_empty(&fault.places, |place| is_in(place, function, pc, pc))
                && any_or_empty(&fault.function, |name| function.is_called(name))
        };
        (0..self.faults.len()).filter(|&index| fits(&self.faults[index])).collect()
    }

    /// The first of `candidates` that this stop matches. Every one that it matches has occurred.
    pub(super) fn account_for(
        &mut self,
        candidates: &[usize],
        stop: &Inexact<'_>,
        moment: &Moment<'_, '_>,
    ) -> Option<usize> {
        let mut first = None;
        for &index in candidates {
            let is_awaited = self.occurred.get(index) == Some(&false);
            let fault = &self.faults[index];
            if (first.is_none() || is_awaited)
                && fault.verdict.contains(&stop.verdict)
                && is_under(fault, moment)
                && stop.differs_only_by(fault, &mut self.difference, moment)
            {
                first.get_or_insert(index);
                if is_awaited {
                    self.occurred[index] = true;
                }
            }
        }
        first.or_else(|| self.coincidence(candidates, stop, moment))
    }

    /// An engine's known faults are independent, so several can strike at one stop. Then each frame
    /// that differs must be the work of one that strikes. Gives the one with this verdict.
    fn coincidence(
        &mut self,
        candidates: &[usize],
        stop: &Inexact<'_>,
        moment: &Moment<'_, '_>,
    ) -> Option<usize> {
        let present = candidates.iter().map(|&index| (index, &self.faults[index]));
        let present: Vec<_> = present.filter(|(_, fault)| is_under(fault, moment)).collect();
        let first_known = self.occurred.len();
        present.iter().find(|(index, _)| *index >= first_known)?;
        PREFIX_LIMITS.into_iter().find_map(|limit| {
            let reading = Reading::new(stop, limit, &mut self.difference, moment);
            let striking: Vec<_> = present.iter().filter(|(_, f)| reading.shows(f)).collect();
            striking.iter().find(|(index, _)| *index >= first_known)?;
            let &&(index, _) = striking.iter().find(|(_, f)| f.verdict.contains(&stop.verdict))?;
            let faults = || striking.iter().map(|(_, fault)| fault);
            let inventing = || faults().filter(|fault| fault.verdict.contains(&Verdict::Wrong));
            let Difference { missing, extra } = reading.difference;
            (missing.iter().all(|&at| faults().any(|f| reading.is_missing(&f.missing, at)))
                && extra.iter().all(|&at| inventing().any(|f| reading.is_extra(&f.extra, at))))
            .then_some(index)
        })
    }
}

/// In recursion, one gap can be read as lying at several depths. `top` and `caller` must get the
/// reading that they fit.
const PREFIX_LIMITS: [usize; 3] = [usize::MAX, 0, 1];

/// An answer that is not the true stack.
pub(super) struct Inexact<'a> {
    pub(super) verdict: Verdict,
    pub(super) answer: &'a [Frame],
    pub(super) view: View,
}

impl Inexact<'_> {
    fn differs_only_by(
        &self,
        fault: &Fault,
        difference: &mut Difference,
        moment: &Moment<'_, '_>,
    ) -> bool {
        let Fault { missing, extra, .. } = fault;
        if missing.is_empty() && extra.is_empty() {
            return true;
        }
        PREFIX_LIMITS.into_iter().any(|limit| {
            let reading = Reading::new(self, limit, difference, moment);
            let Difference { missing: lost, extra: gained } = reading.difference;
            (missing.is_empty() || lost.iter().all(|&at| reading.is_missing(missing, at)))
                && (extra.is_empty() || gained.iter().all(|&at| reading.is_extra(extra, at)))
        })
    }
}

/// One way to pair an answer's frames with the true ones.
struct Reading<'a, 'p> {
    answer: &'a [Frame],
    truth: &'a TrueStack,
    difference: &'a Difference,
    symbols: &'a Symbols<'p>,
}

impl<'a, 'p> Reading<'a, 'p> {
    fn new(
        stop: &Inexact<'a>,
        limit: usize,
        difference: &'a mut Difference,
        moment: &Moment<'a, 'p>,
    ) -> Self {
        let truth = moment.oracle.stack(stop.view);
        difference.find(stop.answer, truth, limit);
        Self { answer: stop.answer, truth, difference, symbols: &moment.code.symbols }
    }

    fn is_missing(&self, selectors: &[Selector], index: usize) -> bool {
        let frames = self.truth.frames().map(|frame| (frame.location, frame.optional));
        is_selected(selectors, index, frames, self.symbols)
    }

    fn is_extra(&self, selectors: &[Selector], index: usize) -> bool {
        let frames = self.answer.iter().map(|frame| (frame.location, false));
        is_selected(selectors, index, frames, self.symbols)
    }

    /// Whether the frames that `fault` names would by themselves give one of its verdicts. One that
    /// puts a false frame in a true one's place thus cannot excuse the mere loss of that frame.
    fn shows(&self, fault: &Fault) -> bool {
        let Difference { missing, extra } = self.difference;
        let lost = missing.iter().copied().filter(|&at| self.is_missing(&fault.missing, at));
        let root = self.truth.frames().rposition(|frame| !frame.optional);
        fault.verdict.iter().any(|verdict| match verdict {
            Verdict::Wrong => extra.iter().any(|&at| self.is_extra(&fault.extra, at)),
            Verdict::Skipped => lost.clone().next().is_some(),
            Verdict::Truncated => root.is_some() && lost.clone().next_back() == root,
            _ => false,
        })
    }
}

fn is_under(fault: &Fault, moment: &Moment<'_, '_>) -> bool {
    any_or_empty(&fault.under, |place| {
        let mut frames = moment.oracle.stack(View::Physical).frames();
        frames.any(|frame| is_at(place, frame.location, &moment.code.symbols))
    })
}

fn is_at(place: &str, location: Location, symbols: &Symbols<'_>) -> bool {
    let Location::Code(at) = location else { return false };
    symbols.function_at(at).is_some_and(|f| is_in(place, f, at.for_lookup(), at.address()))
}

fn any_or_empty<T>(list: &[T], fits: impl FnMut(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(fits)
}

/// Whether `place` holds the instruction around `inside`, which a report would put at `shown`.
fn is_in(place: &str, function: &Function, inside: u64, shown: u64) -> bool {
    let at_offset = |(name, offset): (&str, Option<u64>)| {
        name == function.name && offset == Some(shown - function.range.start)
    };
    function.is_called(place)
        || function.regions_at(inside).any(|region| region == place)
        || at_offset(split_offset(place))
}

/// Whether the frame at `index` fits a selector. `stack` gives each frame's location and
/// whether it is optional; an optional frame does not push another one down.
fn is_selected(
    selectors: &[Selector],
    index: usize,
    stack: impl Iterator<Item = (Location, bool)> + Clone,
    symbols: &Symbols<'_>,
) -> bool {
    let has_own_frame = |location| matches!(location, Location::Script(s) if s.inline_depth == 0);
    let fits = |selector: &Selector, location: Location| {
        let mut above = stack.clone().take(index).filter(|frame| !frame.1).map(|frame| frame.0);
        let function = || match location {
            Location::Code(address) => symbols.function_at(address),
            _ => None,
        };
        match (selector, location) {
            (Selector::Any, _) | (Selector::Label, Location::Label(_)) => true,
            (Selector::Top, _) => above.next().is_none(),
            (Selector::Caller, _) => index > 0 && above.nth(1).is_none(),
            (Selector::CallerOf(place), _) => {
                let callee = stack.clone().take(index).last();
                callee.is_some_and(|callee| is_at(place, callee.0, symbols))
            }
            (Selector::TopScript, Location::Script(_)) => !above.any(has_own_frame),
            (Selector::Inlined, Location::Script(script)) => script.inline_depth > 0,
            (Selector::Native, _) => function().is_some_and(|function| function.native),
            (Selector::Glue, _) => function().is_some_and(|function| !function.native),
            (Selector::Garbage, _) => {
                function().is_none() && symbols.logical_name(location).is_none()
            }
            (Selector::Named(name), _) => {
                function().is_some_and(|function| function.is_called(name))
                    || symbols.logical_name(location) == Some(name)
                    || matches!(location, Location::Script(s) if symbols.kind(s.tier) == name)
            }
            _ => false,
        }
    };
    let frame = stack.clone().nth(index);
    frame.is_some_and(|(location, _)| selectors.iter().any(|selector| fits(selector, location)))
}
