//! Has the oracle follow a launched program by strides, for as long as nothing is judged.

use super::Session;
use crate::session::{
    error::Error,
    guest::{End, Guest},
};

/// The instructions that must run with no stop before strides are tried again.
const LEAST_PATIENCE: u64 = 50_000;
/// Strides that last this many have paid for themselves.
const WORTHWHILE: u64 = 20_000_000;

/// Each change of pace throws away all that Unicorn has translated, so it must stay rare.
#[derive(Default)]
pub(super) struct Gait {
    /// Whether anything rules strides out for the whole run.
    pub(super) is_fixed: bool,
    is_striding: bool,
    /// The count of instructions at the last change of pace, or the last pause that followed a stop.
    since: u64,
    stops: u64,
    patience: u64,
}

impl Gait {
    /// `is_idle` is whether the running thread has no stop ahead of it, as far as is known.
    fn strides(&mut self, is_idle: bool, (instructions, stops): (u64, u64)) -> bool {
        if self.is_striding && !is_idle {
            self.slow_down(instructions);
        } else if !is_idle || std::mem::replace(&mut self.stops, stops) != stops {
            self.since = instructions;
        } else if !self.is_striding && instructions - self.since >= self.patience {
            (self.is_striding, self.since) = (true, instructions);
        }
        self.is_striding
    }

    fn slow_down(&mut self, instructions: u64) {
        let longer = if instructions - self.since < WORTHWHILE { 4 * self.patience } else { 0 };
        (self.is_striding, self.since) = (false, instructions);
        self.patience = longer.max(LEAST_PATIENCE);
    }
}

impl<'p> Session<'_, '_, 'p> {
    /// Gives `None` if the rest of the turn has to run an instruction at a time.
    pub(super) fn stride(&mut self, guest: &mut Guest<'p>) -> Result<Option<End>, Error> {
        let thread = &mut self.threads.running;
        let is_idle = !self.gait.is_fixed && thread.is_idle() && thread.context.can_stride();
        if !self.gait.strides(is_idle, (guest.stepper.instructions, self.budget.stops)) {
            return Ok(None);
        }
        let end = guest.stride(&mut thread.context);
        if let Ok(End::Stopped) = end {
            self.gait.slow_down(guest.stepper.instructions);
            return Ok(None);
        }
        end.map(Some)
    }
}
