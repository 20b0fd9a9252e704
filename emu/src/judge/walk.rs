//! What a guest unwinder has said at a stop. The session asks it, since that takes the machine.

use indexmap::IndexMap;
use unwind_core::{Answer, Ending, Frame, UnwindError};

use super::{Moment, tiers::Tiers};
use crate::model::{Run, report::Hazard};

#[derive(Default)]
pub(crate) struct Walk {
    pub(crate) frames: Vec<Frame>,
    /// `None` if no answer was to be had, through no fault of the unwinder's.
    pub(crate) ending: Option<Result<Ending, UnwindError>>,
    /// The calls by which it first reached the allocator, innermost first.
    pub(crate) allocation: Option<Vec<String>>,
    hazards: IndexMap<Vec<String>, (u64, u64)>,
    tiers: Tiers,
}

impl Walk {
    pub(super) fn answer(
        &mut self,
        answer: &mut Answer,
        moment: &Moment<'_>,
    ) -> Option<Result<Ending, UnwindError>> {
        if let Some(calls) = self.allocation.take() {
            self.hazards.entry(calls).or_insert((0, moment.number)).0 += 1;
        }
        if moment.context.region().is_some() && matches!(self.ending, Some(Ok(Ending::Root))) {
            self.tiers.note(&self.frames, moment);
        }
        let pushed = self.frames.iter().try_for_each(|&frame| answer.push(frame));
        self.ending.take().map(|ending| pushed.and(ending))
    }

    pub(super) fn report(self, run: &mut Run) {
        let hazard = |(calls, (stops, first_stop))| Hazard { calls, stops, first_stop };
        run.hazards = self.hazards.into_iter().map(hazard).collect();
        self.tiers.report(run);
    }
}
