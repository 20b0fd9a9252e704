//! Which selectors fit the frames in which an answer differs from the truth.

use unwind_core::{Frame, Location};

use super::{
    difference::Difference,
    places::{Places, is_at},
};
use crate::{
    code::Symbols,
    model::{Fault, Verdict, expectation::Selector},
    oracle::TrueStack,
};

/// One way to pair an answer's frames with the true ones.
pub(super) struct Reading<'a> {
    pub(super) answer: &'a [Frame],
    pub(super) truth: &'a TrueStack,
    pub(super) difference: &'a Difference,
    pub(super) places: &'a Places<'a>,
    pub(super) symbols: &'a Symbols,
}

/// A fault whose place fits the stop.
#[derive(Clone, Copy)]
pub(super) struct Present<'a> {
    pub(super) index: usize,
    pub(super) fault: &'a Fault,
    /// The lowest depth of the frames that it can lose.
    pub(super) floor: usize,
}

impl Reading<'_> {
    /// Whether `fault` admits each frame that differs. With no selectors it admits any.
    pub(super) fn differs_only_by(&self, present: Present<'_>) -> bool {
        let (Difference { missing, extra }, fault) = (self.difference, present.fault);
        let admits_loss = |&at: &usize| match fault.missing.is_empty() {
            true => self.truth.get(at).is_some_and(|frame| frame.depth >= present.floor),
            false => self.loses(present, at),
        };
        missing.iter().all(admits_loss)
            && (fault.extra.is_empty() || extra.iter().all(|&at| self.invents(fault, at)))
    }

    /// Whether the frames that a fault names would by themselves give one of its verdicts. One that
    /// puts a false frame in a true one's place thus cannot excuse the mere loss of that frame.
    pub(super) fn shows(&self, present: Present<'_>) -> bool {
        let Difference { missing, extra } = self.difference;
        let lost = missing.iter().copied().filter(|&at| self.loses(present, at));
        let root = self.truth.frames().rposition(|frame| !frame.optional);
        present.fault.verdict.iter().any(|verdict| match verdict {
            Verdict::Wrong => extra.iter().any(|&at| self.invents(present.fault, at)),
            Verdict::Skipped => lost.clone().next().is_some(),
            Verdict::Truncated => root.is_some() && lost.clone().next_back() == root,
            _ => false,
        })
    }

    /// Whether a fault's `missing` names the true frame at `index`.
    pub(super) fn loses(&self, Present { fault, floor, .. }: Present<'_>, index: usize) -> bool {
        let Some(frame) = self.truth.get(index).filter(|frame| frame.depth >= floor) else {
            return false;
        };
        let stack = self.truth.frames().map(|frame| (frame.location, frame.optional));
        // The physical stack has the hosts and the glue that other views hide.
        fault.missing.iter().any(|selector| match (selector, frame.location) {
            (Selector::In(place), _) => self.places.is_at(frame.depth, place),
            (Selector::CallerOf(place), Location::Code(_)) => {
                self.places.is_at(frame.depth + 1, place)
            }
            (Selector::CallerOf(_), _) => false,
            _ => self.selects(selector, index, stack.clone()),
        })
    }

    /// Whether a fault's `extra` names the answer's frame at `index`.
    pub(super) fn invents(&self, fault: &Fault, index: usize) -> bool {
        let stack = self.answer.iter().map(|frame| (frame.location, false));
        fault.extra.iter().any(|selector| self.selects(selector, index, stack.clone()))
    }

    /// Whether the frame at `index` fits `selector`. `stack` gives each frame's location and
    /// whether it is optional; an optional frame does not push another one down.
    fn selects(
        &self,
        selector: &Selector,
        index: usize,
        stack: impl Iterator<Item = (Location, bool)> + Clone,
    ) -> bool {
        let Some((location, _)) = stack.clone().nth(index) else { return false };
        let symbols = self.symbols;
        let has_own_frame = |at| matches!(at, Location::Script(s) if s.inline_depth == 0);
        let mut above = stack.clone().take(index).filter(|frame| !frame.1).map(|frame| frame.0);
        let function = || match location {
            Location::Code(address) => symbols.function_at(address),
            _ => None,
        };
        match (selector, location) {
            (Selector::Any, _) | (Selector::Label, Location::Label(_)) => true,
            (Selector::Top, _) => above.next().is_none(),
            (Selector::Caller, _) => index > 0 && above.nth(1).is_none(),
            (Selector::In(place), _) => is_at(place, location, symbols),
            (Selector::CallerOf(place), _) => {
                stack.take(index).last().is_some_and(|callee| is_at(place, callee.0, symbols))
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
    }
}
