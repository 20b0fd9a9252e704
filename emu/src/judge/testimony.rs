//! What an unwinder has said over a stretch of stops, as one thread hands it to another.

use std::collections::VecDeque;

use super::Outcome;
use crate::model::Verdict;

/// Every judged stop that it does not list was exact.
#[derive(Default)]
pub(crate) struct Testimony {
    /// With the numbers of their stops, in order.
    inexact: VecDeque<(u64, Outcome)>,
    /// Roughly, in bytes.
    pub(crate) size: usize,
}

impl Testimony {
    #[cold]
    pub(super) fn add(&mut self, stop: u64, outcome: &Outcome) {
        let answer = &outcome.answer;
        self.size +=
            size_of_val(outcome) + size_of_val(answer.frames()) + size_of_val(answer.registers());
        self.inexact.push_back((stop, outcome.clone()));
    }

    /// The verdict at the next judged stop. If it is not `exact`, `outcome` gets the rest.
    #[inline(always)]
    pub(super) fn verdict(&mut self, stop: u64, outcome: &mut Outcome) -> Verdict {
        match self.inexact.front() {
            Some((next, _)) if *next == stop => self.take(outcome),
            _ => Verdict::Exact,
        }
    }

    #[cold]
    fn take(&mut self, outcome: &mut Outcome) -> Verdict {
        self.inexact.pop_front().into_iter().for_each(|(_, heard)| *outcome = heard);
        outcome.verdict
    }
}
