//! Follows a thread that is not being judged, from less than every instruction.
//!
//! It is told of each branch at once. Of the instructions between two branches it is told afterwards,
//! and only of those that write sp or the link register. It comes to the same as [`Context::step`],
//! provided that it needs no look at the machine on the way.

use super::{Context, Position, Scene, Violation, transfer::is_local_call};
use crate::{
    code::{Code, Drift, Flow, Follower, SiteId},
    tracee::Tracee,
};

impl Context<'_> {
    /// Whether it may start to.
    pub(crate) fn can_stride(&self) -> bool {
        self.learner.is_none() && self.physical.frames().iter().all(|frame| !frame.local)
    }

    /// Brings the true stacks up to date, which strides do not.
    pub(crate) fn end_strides(&mut self, code: &Code) {
        if let Some(now) = self.previous {
            self.update_views(code, now);
        }
    }
}

impl Follower for Context<'_> {
    type Error = Violation;

    /// A lesson and a signal's saved context need such a look. So might a stack that is parked.
    #[inline(always)]
    fn allows(&self, count: u64) -> bool {
        self.moment + count < self.due && !self.stacks.has_parked()
    }

    /// A local call needs one at each instruction.
    #[inline(always)]
    fn allows_arrival(&self, code: &Code, site: SiteId) -> bool {
        self.previous.is_none_or(|before| {
            let from = &code.sites[before.site];
            from.instruction.flow != Flow::Call || !is_local_call(from, &code.sites[site], code)
        })
    }

    #[inline(always)]
    fn arrive(
        &mut self,
        tracee: &impl Tracee,
        code: &Code,
        site: SiteId,
        sp: u64,
    ) -> Result<(), Violation> {
        self.advance(Scene { tracee, code, now: Position { site, sp } })
    }

    /// While sp is moved by amounts and stays in the top frame, [`Context::watch_sp`] sees nothing.
    #[inline(always)]
    fn drifts(&mut self, drift: Drift, sp: u64) -> bool {
        let [lowest, highest] =
            [drift.lowest, drift.highest].map(|it| sp.wrapping_add_signed(it.into()));
        let is_quiet = self.transit.is_none()
            && !self.has_switchers
            && self.stacks.is_plain(lowest)
            && self.stacks.is_plain(highest)
            && self.physical.top().is_some_and(|top| highest <= top.caller_sp);
        if is_quiet {
            drift.pushes.into_iter().for_each(|it| (self.has_pushed, self.has_leapt) = (it, false));
            self.relinked =
                drift.relinks.map_or(self.relinked, |it| self.moment + u64::from(it.get()));
        }
        is_quiet
    }

    #[inline(always)]
    fn skip(&mut self, count: u64, site: SiteId, sp: u64) {
        (self.moment, self.previous) = (self.moment + count, Some(Position { site, sp }));
    }
}
