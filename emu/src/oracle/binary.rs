//! What transfers of control do to the shadow stack of a binary, where no mark helps and no symbol's
//! bounds can be trusted.

use super::{
    Context, Position, Scene, Violation,
    error::Error,
    hindsight::Lesson,
    learner::Stray,
    physical::Frame,
    transfer::{link_address, return_slot, starts_function},
};
use crate::{
    code::{Flow, Site},
    tracee::Tracee,
};

/// A second stack that is smaller is known only once control comes back from it.
const SMALLEST_STACK: u64 = 4096;

impl Context<'_> {
    /// Fails a run that counts on needing no hindsight.
    pub(super) fn surprise(&self) -> Result<(), Error> {
        if self.is_hopeful { Err(Error::NeedsHindsight) } else { Ok(()) }
    }

    /// Follows a return or an indirect jump.
    #[inline]
    pub(super) fn leave_binary(
        &mut self,
        from: &Site,
        to: &Site,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        let sp = scene.now.sp;
        if let Some(top) = self.physical.top()
            && (to.pc, sp) == (top.return_address, top.caller_sp)
            && !top.is_interrupted
        {
            return self.return_in_binary(self.depth() - 1, from, scene);
        }
        self.leave_oddly(from, to, scene)?;
        if let Some(learner) = self.learner.as_mut().filter(|_| return_slot(scene) > 0) {
            let code_at =
                |address| scene.tracee.word(address).ok().filter(|&it| scene.tracee.is_code(it));
            if let Some(frame) =
                learner.moved_on(self.physical.frames(), (sp, self.moment), code_at)
            {
                self.infer_frame(frame, scene);
            }
        }
        Ok(())
    }

    /// Adds a frame that the next pass, whose stack may differ from this one's, is to have too.
    fn infer_frame(&mut self, frame: Frame, scene: Scene<'_, impl Tracee>) {
        self.learner.iter().for_each(|learner| learner.begin(&frame, self.moment));
        self.push_frame(frame, scene);
    }

    #[inline(never)]
    fn leave_oddly(
        &mut self,
        from: &Site,
        to: &Site,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        let (sp, is_return) = (scene.now.sp, matches!(from.instruction.flow, Flow::Return(_)));
        if self.is_new_tenant(to, scene) {
            self.land(self.stacks.base())?;
            self.assume_caller(scene);
            return Ok(());
        } else if is_return && self.transit.is_none() {
            self.watch_for_copying(from, scene)?;
        }
        let is_it = |frame: &Frame| frame.return_address == to.pc && !frame.is_interrupted;
        let top = self.physical.top().filter(|top| is_it(top) && self.depth() > self.stacks.base());
        let has_slot = return_slot(scene) > 0;
        let is_twin = |top| {
            self.learner.as_ref().is_some_and(|l| l.is_twin(top, sp, has_slot, self.relinked))
        };
        // A retpoline may jump to the instruction after a recursive call.
        let is_retpoline = is_return && self.retpoline_sp == Some(sp);
        let top =
            top.filter(|top| sp >= top.caller_sp || is_return && !is_retpoline && !is_twin(top));
        if let Some(depth) = self.ended_frame(sp, is_it).or(top.map(|_| self.depth() - 1)) {
            return self.return_in_binary(depth, from, scene);
        } else if is_return
            && (self.retpoline_sp.take() == Some(sp)
                || !has_slot && self.transit.is_none() && self.return_across(scene)?)
        {
            return Ok(());
        } else if (self.stacks.is_fresh() || self.stacks.is_unseen())
            && self.depth() == self.stacks.base()
        {
            self.transit = None;
            self.assume_caller(scene);
            return Ok(());
        }

        let link = link_address(scene);
        let holds_caller = |top: &Frame| sp == top.caller_sp && link == Some(top.return_address);
        let is_tail_call = self.physical.top().is_some_and(holds_caller);
        match self.transit {
            // With no slot to pop, a tail call can leave sp just where a longjmp would.
            Some(transit) if is_tail_call && transit.peak == sp && starts_function(to, scene) => {
                self.transit = None;
            }
            Some(transit) if !is_return || transit.is_switch || transit.peak <= sp => {
                self.land_at_peak(sp, to, scene)?;
            }
            None if !is_return => self.jump(from, to, link, scene)?,
            // `ret x16` to a function is a tail call too.
            None if is_tail_call && link != Some(to.pc) => {}
            _ => self.stray_return(to, scene)?,
        }
        Ok(())
    }

    /// An indirect jump that abandons nothing, unless it is a longjmp that did not have to move sp.
    fn jump(
        &mut self,
        from: &Site,
        to: &Site,
        link: Option<u64>,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        let sp = scene.now.sp;
        let is_in_caller =
            |frame: &Frame| frame.caller == Some(to.function) && from.function != to.function;
        let ended = self.ended_frame(sp, |frame| is_in_caller(frame) || link == Some(to.pc));
        match ended.filter(|_| link.is_some() && !starts_function(to, scene)) {
            Some(depth) => return self.abandon(depth, (sp, sp), from.pc),
            None => self.note_jump(scene),
        }
        // Code that pushes the address after a call, and then jumps, has made that call by hand.
        if std::mem::take(&mut self.has_pushed)
            && (self.is_hopeful || self.learner.is_some())
            && let Ok(address) = scene.tracee.word(sp)
            && scene.code.follows_call(address)
            && self
                .physical
                .top()
                .is_none_or(|top| top.return_address != address || self.is_upset_since(top))
        {
            self.infer_frame(Frame::new(address, sp + 8), scene);
        }
        Ok(())
    }

    /// Whether control has landed in the code of `top`, or returned to it by surprise. Then that code
    /// is not the helper that was called, which might only be moving its own return address.
    fn is_upset_since(&self, top: &Frame) -> bool {
        self.upset.is_some_and(|(moment, depth)| moment > top.born && depth == self.depth())
    }

    #[inline]
    pub(super) fn note_jump(&mut self, scene: Scene<'_, impl Tracee>) {
        if let Some(learner) = &mut self.learner {
            learner.jumped(self.physical.top(), self.moment);
            if let Some(address) = link_address(scene) {
                learner.linked((address, scene.now.sp), self.moment);
            }
        }
    }

    #[inline]
    fn return_in_binary(
        &mut self,
        depth: usize,
        by: &Site,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        if self.learner.is_some() || self.keeps_all_registers || depth + 1 < self.depth() {
            self.study_return(depth, by, scene)?;
        }
        self.land(depth)
    }

    #[inline(never)]
    fn study_return(
        &mut self,
        depth: usize,
        by: &Site,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        let (frames, sp) = (&self.physical.frames()[depth..], scene.now.sp);
        let mut unowed = 0;
        if self.keeps_all_registers && frames[0].called {
            let released = if let Flow::Return(bytes) = by.instruction.flow { bytes } else { 0 };
            let moved = u64::from(sp != frames[0].caller_sp + u64::from(released));
            unowed = self.physical.changed_registers(depth, scene.tracee)
                | moved << scene.tracee.arch().stack_pointer().0;
        }
        let skips = self.transit.is_none() && frames[1..].iter().any(|frame| !frame.local);
        match &mut self.learner {
            Some(learner) => {
                learner.returned(frames, sp, self.moment, self.transit.is_some());
                if self.keeps_all_registers {
                    let sp = 1 << scene.tracee.arch().stack_pointer().0;
                    learner.excuse((by.pc, frames[0].return_address), unowed & !sp, unowed & sp);
                }
            }
            None if skips || unowed != 0 => self.surprise()?,
            None => {}
        }
        Ok(())
    }

    /// A return that no frame foretold. With hindsight, it is known to be a jump.
    #[cold]
    fn stray_return(&mut self, to: &Site, scene: Scene<'_, impl Tracee>) -> Result<(), Error> {
        if self.learner.is_none() && self.lessons.first() != Some(&(self.moment, Lesson::Jump)) {
            return Err(Error::NeedsHindsight);
        }
        let (sp, has_slot) = (scene.now.sp, return_slot(scene) > 0);
        if let Some(learner) = &mut self.learner {
            let frames = (self.physical.frames(), self.stacks.base());
            match learner.stray(frames, (to.pc, sp), self.moment, has_slot) {
                Stray::Keeps(depth) => self.physical.truncate(depth),
                Stray::Restart => return Err(Error::NeedsHindsight),
            }
        }
        self.transit = None;
        self.upset = Some((self.moment, self.depth()));
        Ok(())
    }

    /// A call is made while frames are being abandoned.
    #[cold]
    pub(super) fn call_in_transit(
        &mut self,
        before: Position,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        if self.transit.is_some_and(|transit| !transit.is_switch && before.sp < transit.peak) {
            self.surprise()?;
        }
        self.land_at_peak(before.sp, &scene.code.sites[before.site], scene)
    }

    /// Control is in the frame that owns the highest place at which sp has been.
    fn land_at_peak(
        &mut self,
        sp: u64,
        at: &Site,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        let Some(transit) = self.transit else { return Ok(()) };
        let peak = if transit.is_switch { sp } else { transit.peak };
        let is_called = matches!(at.instruction.flow, Flow::Call) || starts_function(at, scene);
        // Beyond an open end the frames are not known, but no landing is at the start of a function.
        let is_second_stack = || match self.is_open_ended && self.depth_at(peak) == 0 {
            true => starts_function(at, scene),
            false => is_called && self.is_far_inside_frame(peak, at, scene),
        };
        if !transit.is_switch && is_second_stack() {
            self.learner.iter().for_each(|learner| learner.switches(transit.pc));
            return Err(Error::NeedsHindsight);
        }
        self.note_jump(scene);
        // Where return addresses stay in registers, several frames can share that place.
        let shared = self.ended_frame(peak, |frame| frame.caller == Some(at.function));
        let depth =
            shared.filter(|_| return_slot(scene) == 0).unwrap_or_else(|| self.depth_at(peak));
        self.abandon(depth, (sp, peak), transit.pc)
    }

    /// Whether `sp` is nowhere near the last call of the frame that owns it. A function that starts there,
    /// at `at`, has a stack that was carved out of that frame.
    fn is_far_inside_frame(&self, sp: u64, at: &Site, scene: Scene<'_, impl Tracee>) -> bool {
        let is_far = |sp: u64| {
            self.physical
                .frames()
                .get(self.depth_at(sp))
                .is_some_and(|frame| sp - frame.caller_sp >= SMALLEST_STACK)
        };
        // With no return address above it, such a stack can end just where the frame does. Only the link
        // register then tells it from a landing in the caller.
        let link = link_address(scene);
        let is_planted = link.is_some_and(|link| link != at.pc && !scene.code.follows_call(link));
        is_far(sp) || is_planted && is_far(sp.saturating_sub(1))
    }

    fn abandon(&mut self, depth: usize, sps: (u64, u64), by: u64) -> Result<(), Error> {
        if let Some(learner) = &mut self.learner {
            learner.landed(&self.physical.frames()[depth..], depth, sps, (by, self.moment));
        }
        self.upset = Some((self.moment, depth));
        self.land(depth)
    }

    /// Tells the learner of a change to sp on the running stack.
    pub(super) fn study_sp(&mut self, before: Position, scene: Scene<'_, impl Tracee>) {
        let Some(learner) = &mut self.learner else { return };
        let from = &scene.code.sites[before.site];
        let (sp, adjusts) = (scene.now.sp, from.instruction.adjusts_sp);
        let is_plain = from.instruction.flow == Flow::Next;
        if !from.instruction.has_fixed_shift() {
            learner.sp_varied(from.function, self.moment);
        }
        learner.sp_moved((before.sp, sp), self.moment, !adjusts, |address| {
            is_plain.then(|| scene.tracee.word(address).ok())?
        });
        let own = self.physical.frames()[self.stacks.base()..].last();
        match own.filter(|_| self.transit.is_none() && return_slot(scene) > 0) {
            Some(top) if sp < before.sp => {
                learner.pushed(top, || scene.tracee.word(sp) == Ok(top.return_address));
            }
            Some(top) if sp >= top.caller_sp && !top.is_interrupted => {
                learner.popped(top, self.moment)
            }
            _ => {}
        }
    }

    /// Applies what an earlier run has learnt about this moment.
    #[cold]
    pub(super) fn recall(&mut self, scene: Scene<'_, impl Tracee>) -> Result<(), Violation> {
        while let Some((&(moment, lesson), rest)) = self.lessons.split_first()
            && moment <= self.moment
        {
            self.lessons = rest;
            match lesson {
                Lesson::End(born) => {
                    if let Some(depth) = self.physical.frames().iter().rposition(|f| f.born == born)
                    {
                        let depth = depth.max(self.stacks.base());
                        self.land(depth).map_err(|error| Violation::new(scene.now.site, error))?;
                        self.upset = Some((self.moment, depth));
                    }
                }
                Lesson::Begin { below_top, return_address } => {
                    let frame = Frame::new(return_address, below_top.wrapping_neg());
                    // One that was assumed, or known from its push, is there already.
                    let is_known = |top: &Frame| top.return_address == return_address;
                    let shares =
                        return_slot(scene) == 0 && !self.physical.top().is_some_and(is_known);
                    let depth = self.depth_at(frame.caller_sp.saturating_sub(shares.into()));
                    self.physical.truncate(depth);
                    self.push_frame(frame, scene);
                }
                Lesson::Doubt(until, reason) if until > self.doubt.0.max(self.moment) => {
                    self.doubt = (until, reason);
                }
                Lesson::Doubt(..) | Lesson::Jump => {}
            }
        }
        self.due = self.lessons.first().map_or(u64::MAX, |lesson| lesson.0);
        self.watch_saved_contexts(scene.tracee);
        Ok(())
    }
}
