//! What a guest unwinder has said at a stop. The session asks it, since that takes the machine.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use unwind_core::{Answer, Ending, Frame, Location, Method, ScriptFrame, UnwindError, View};

use super::Moment;
use crate::model::{Run, report::Hazard};

#[derive(Default)]
pub(crate) struct Walk {
    pub(crate) frames: Vec<Frame>,
    /// `None` if no answer was to be had, through no fault of the unwinder's.
    pub(crate) ending: Option<Result<Ending, UnwindError>>,
    /// The calls by which it first reached the allocator, innermost first.
    pub(crate) allocation: Option<Vec<String>>,
    hazards: IndexMap<Vec<String>, (u64, u64)>,
    tiers: BTreeMap<String, BTreeSet<String>>,
    /// The script in whose code the pc last was.
    running: Option<ScriptFrame>,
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
        // Only the answer for a frame that is surely the innermost says where it runs.
        let top = moment.context.stack(View::Script).get(0).filter(|top| !top.optional);
        if let Some(
            frame @ Frame { location: Location::Script(script), method: Method::Registers, .. },
        ) = self.frames.first()
            && top.is_some_and(|top| top.is(&frame.location))
            && self.running.replace(*script) != Some(*script)
            && let Some(name) = moment.code.symbols.logical_name(frame.location)
        {
            let inlined = if script.inline_depth > 0 { " (inlined)" } else { "" };
            let tier = format!("{}{inlined}", moment.code.symbols.kind(script.tier));
            self.tiers.entry(name.into()).or_default().insert(tier);
        }
        let pushed = self.frames.iter().try_for_each(|&frame| answer.push(frame));
        self.ending.take().map(|ending| pushed.and(ending))
    }

    pub(super) fn report(self, run: &mut Run) {
        let hazard = |(calls, (stops, first_stop))| Hazard { calls, stops, first_stop };
        (run.hazards, run.tiers) = (self.hazards.into_iter().map(hazard).collect(), self.tiers);
    }
}
