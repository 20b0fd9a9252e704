//! How long and how deep a run may get, and telling of its progress.

use super::relay::STRETCH;
use crate::model::{Options, Program};

/// More unfinished calls than this are taken for endless recursion.
pub(super) const MAX_DEPTH: usize = 30_000;
/// A stop costs time in proportion to its depth, so judging every one on the way to [`MAX_DEPTH`]
/// would take minutes. A run that gets this deep is first rehearsed with no unwinders.
pub(super) const REHEARSAL_DEPTH: usize = 500;
/// The most instructions that may run unjudged, or twice the most stops if that is more.
pub(super) const MAX_UNJUDGED: u64 = 500_000_000;
const PROGRESS_INTERVAL: u64 = STRETCH / 4;

pub(super) struct Budget<'p> {
    options: &'p Options,
    /// Whether only the judged stops count towards the limit.
    spares_unjudged: bool,
    pub(super) stops: u64,
    pub(super) judged: u64,
    /// The stop at which to look at the limit next.
    pub(super) checkpoint: u64,
    reported: u64,
}

impl<'p> Budget<'p> {
    pub(super) fn new(program: &Program, options: &'p Options) -> Self {
        let spares_unjudged = program.is_launched();
        Self { options, spares_unjudged, stops: 0, judged: 0, checkpoint: 0, reported: 0 }
    }

    #[inline(always)]
    pub(super) fn count(&mut self, is_judged: bool) {
        (self.stops, self.judged) = (self.stops + 1, self.judged + u64::from(is_judged));
    }

    /// Whether one more stop is within the limit.
    pub(super) fn allows_stop(&mut self, is_judged: bool) -> bool {
        let counted = if self.spares_unjudged { self.judged } else { self.stops };
        let left = self.options.max_stops - counted;
        // The start of each stretch is one too.
        self.checkpoint =
            self.stops + left.clamp(1, PROGRESS_INTERVAL - self.stops % PROGRESS_INTERVAL);
        if !self.spares_unjudged {
            self.report(self.stops);
        }
        left > 0 || self.spares_unjudged && !is_judged
    }

    /// The limit on unjudged instructions, if a run of this many has passed it.
    pub(super) fn passed_limit(&mut self, instructions: u64) -> Option<u64> {
        if instructions >= self.reported + PROGRESS_INTERVAL {
            self.report(instructions);
        }
        let limit = MAX_UNJUDGED.max(self.options.max_stops.saturating_mul(2));
        (instructions - self.judged > limit).then_some(limit)
    }

    /// Tells of the progress up to this total.
    pub(super) fn report(&mut self, total: u64) {
        if let Some(progress) = self.options.progress.as_ref().filter(|_| total > self.reported) {
            progress(total - self.reported);
            self.reported = total;
        }
    }
}
