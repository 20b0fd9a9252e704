//! Finds the stop to explain.

use std::ops::ControlFlow;

use super::Explainer;
use crate::{
    model::{Options, Subject, expectation::split_offset},
    page::{Page, figures::counted},
    session::{Judgement, Stop, observe},
};

/// Which stop to explain. Where several fit, it is the first unexpected one, or else the first
/// inexact one, or else the first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// Any stop.
    Anywhere,
    /// The stop with this number.
    Stop(u64),
    /// A stop at `function+offset`, or in a function, kind of frame, region or module.
    Named(String),
}

/// How much a stop is worth explaining.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Interest {
    Exact,
    Inexact,
    Unexpected,
}

impl Place {
    fn holds(&self, stop: &Stop<'_>) -> bool {
        let (function, pc) = (stop.function(), stop.pc());
        match self {
            Self::Anywhere => true,
            Self::Stop(number) => stop.number() == *number,
            Self::Named(place) => match split_offset(place) {
                (name, Some(offset)) => {
                    function.is_called(name) && pc - function.range.start == offset
                }
                (name, None) => {
                    stop.answers_to(name) || function.regions_at(pc).any(|region| region == name)
                }
            },
        }
    }
}

impl Interest {
    pub(super) fn of(judgement: Judgement<'_>) -> Self {
        match (judgement.is_expected(), judgement.verdict().is_inexact()) {
            (false, _) => Self::Unexpected,
            (true, true) => Self::Inexact,
            (true, false) => Self::Exact,
        }
    }
}

impl Explainer<'_> {
    /// Runs the program as far as `place`, and gives that stop's number and its explanation. The
    /// error says why the run never got there.
    pub fn explain(
        &mut self,
        subjects: &mut [Subject<'_>],
        options: &Options,
        place: &Place,
    ) -> Result<(u64, Page), String> {
        self.find(subjects, options, place, |explainer, stop| {
            explainer.page(stop, &stop.judgements().collect::<Vec<_>>())
        })
    }

    /// The number of that stop, and what `describe` makes of it.
    pub(super) fn find<T>(
        &mut self,
        subjects: &mut [Subject<'_>],
        options: &Options,
        place: &Place,
        describe: impl Fn(&mut Self, &Stop<'_>) -> T,
    ) -> Result<(u64, T), String> {
        let (mut best, mut stops) = (None::<(Option<Interest>, u64, T)>, 0);
        self.restart();
        let observed = observe(self.program, subjects, options, |stop| {
            stops += 1;
            if !place.holds(stop) {
                return ControlFlow::Continue(());
            }
            let interest = stop.judgements().map(Interest::of).max();
            if best.as_ref().is_none_or(|best| interest > best.0) {
                best = Some((interest, stop.number(), describe(self, stop)));
            }
            match (place, interest) {
                (Place::Stop(_), _) | (_, Some(Interest::Unexpected)) => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        });
        best.map(|(_, number, page)| (number, page)).ok_or_else(|| match (observed.error, place) {
            (Some(error), _) if stops == 0 => error,
            (Some(error), _) => format!("the run ended after {}: {error}", counted(stops, "stop")),
            (None, Place::Named(place)) => format!("no instruction that ran is at `{place}`"),
            (None, _) => format!("the run has only {}, numbered from 0", counted(stops, "stop")),
        })
    }
}
