//! What each transfer of control, and each write to sp, does to the shadow stack.

use unwind_core::{CodeAddress, Location};

use super::{Context, Position, Scene, Transit, Violation, error::Error, physical::Frame};
use crate::{
    code::{Code, Flow, Site},
    model::program::Mark,
    tracee::{SIGNATURE_MASK, Tracee},
};

/// How far below its caller's sp a local subroutine's copy of the link register is looked for.
const MAX_SPILL_DISTANCE: u64 = 0x1000;

impl Context<'_> {
    /// Follows the instruction at `before`. Returns whether control has arrived somewhere, which it
    /// has not between two rounds of a repeated instruction.
    #[inline(always)]
    pub(super) fn follow(
        &mut self,
        before: Position,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<bool, Violation> {
        let from = &scene.code.sites[before.site].instruction;
        if from.flow == Flow::Next
            && !from.sets_link
            && self.physical.top().is_none_or(|top| !top.local)
        {
            return Ok(true);
        }
        self.follow_closely(before, scene)
    }

    #[inline(never)]
    fn follow_closely(
        &mut self,
        before: Position,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<bool, Violation> {
        let sites = &scene.code.sites;
        let (from, to) = (&sites[before.site], &sites[scene.now.site]);
        let fail = |error| Violation::new(before.site, error);
        match from.instruction.flow {
            Flow::Jump | Flow::IndirectJump if from.marks.contains(&Mark::PopAfterJump) => {
                self.logical.pop().map_err(fail)?;
            }
            Flow::Next if from.instruction.sets_link => self.relinked = self.moment,
            Flow::Next => {}
            Flow::Repeat if before.site == scene.now.site => return Ok(false),
            Flow::Repeat => {}
            Flow::Call => self.call(before, scene)?,
            Flow::Jump if from.function == to.function => {}
            Flow::Jump if self.is_binary => self.note_jump(scene),
            _ if self.is_binary => self.leave_binary(from, to, scene).map_err(fail)?,
            _ if self.transit.is_some() => self.try_to_land(before, scene)?,
            Flow::Jump => {}
            Flow::IndirectJump | Flow::Return(_) => self.leave(from, to, scene).map_err(fail)?,
        }
        if self.physical.top().is_some_and(|top| top.local) {
            self.watch_local_call(to, scene);
        }
        Ok(true)
    }

    fn call(&mut self, before: Position, scene: Scene<'_, impl Tracee>) -> Result<(), Violation> {
        let Scene { code, tracee, now } = scene;
        let (from, to) = (&code.sites[before.site], &code.sites[now.site]);
        if self.transit.is_some() {
            self.settle_by_call(before, scene)?;
        }
        let return_address = from.pc.wrapping_add(from.instruction.length.into());
        let frame = Frame {
            caller: Some(from.function),
            caller_is_native: from.native,
            local: is_local_call(from, to, code),
            called: true,
            born: self.moment,
            ..Frame::new(return_address, before.sp)
        };
        self.physical.push(frame, tracee);
        Ok(())
    }

    /// A call is made before control has landed.
    #[cold]
    fn settle_by_call(
        &mut self,
        before: Position,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Violation> {
        let (Some(transit), sites) = (self.transit, &scene.code.sites) else { return Ok(()) };
        // A function that has only moved sp into its caller's frame, and goes on, is no longjmp.
        let goes_on = !transit.is_switch
            && self.is_within_caller(transit.peak)
            && sites[transit.by].function == sites[before.site].function;
        let settled = match self.physical.top_mut() {
            Some(top) if goes_on => {
                (top.borrows_callers_stack, self.transit) = (true, None);
                Ok(())
            }
            _ if self.is_binary => self.call_in_transit(before, scene),
            _ if transit.is_switch => self.land(self.depth_at(before.sp)),
            _ => Err(Error::NoLanding),
        };
        settled.map_err(|error| Violation::new(transit.by, error))
    }

    /// Adds a frame that no call has made.
    pub(super) fn push_frame(&mut self, frame: Frame, scene: Scene<'_, impl Tracee>) {
        let symbols = &scene.code.symbols;
        let caller = symbols.find(frame.return_address.wrapping_sub(1));
        let is_native =
            frame.caller_is_native || caller.is_some_and(|id| symbols.function(id).native);
        self.physical.push(
            Frame { caller, caller_is_native: is_native, born: self.moment, ..frame },
            scene.tracee,
        );
    }

    /// How many frames are left once those of the running stack whose callers' stack reaches down
    /// to `sp` are gone.
    pub(super) fn depth_at(&self, sp: u64) -> usize {
        let (base, frames) = (self.stacks.base(), self.physical.frames());
        base + frames[base..]
            .iter()
            .rposition(|frame| frame.caller_sp > sp)
            .map_or(0, |index| index + 1)
    }

    /// An indirect transfer is a return, a jump into an ancestor, or a jump that keeps the frame.
    fn leave(
        &mut self,
        from: &Site,
        to: &Site,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        let sp = scene.now.sp;
        let Some(top) = self.physical.top() else { return Ok(()) };
        if to.pc == top.return_address && sp >= top.caller_sp {
            return self.return_from(self.depth() - 1, from, scene);
        }
        let is_return = matches!(from.instruction.flow, Flow::Return(_));
        if is_return && self.retpoline_sp.take() == Some(sp) {
            return Ok(());
        }
        if let Some(depth) = self.ended_frame(sp, |frame| frame.return_address == to.pc) {
            return self.return_from(depth, from, scene);
        }
        let leaves = from.function != to.function;
        if to.pc == top.return_address && (is_return || leaves) {
            return Err(Error::Unbalanced(sp.wrapping_sub(top.caller_sp) as i64));
        }
        if !is_return {
            // A longjmp to the direct caller moves sp no further than a return would.
            // One that has dropped its return address unread may land under any symbol.
            let is_dropped = self.has_leapt && return_slot(scene) > 0;
            let depth =
                self.ended_frame(sp, |frame| frame.caller == Some(to.function) || is_dropped);
            return match depth.filter(|_| leaves && !starts_function(to, scene)) {
                Some(depth) => self.land(depth),
                None => Ok(()),
            };
        }
        // `push rax; ret` and `ret x16` are jumps, if they leave the frame's own return address be.
        let keeps_frame = sp + return_slot(scene) <= top.caller_sp;
        // One to the place of an earlier call is not: that is a link register that nobody restored.
        let is_jump = starts_function(to, scene) || !leaves && !scene.code.follows_call(to.pc);
        if keeps_frame && is_jump || to.has_landing_mark() {
            return Ok(());
        }
        let name = |at| scene.code.symbols.name(Location::Code(at), scene.tracee);
        Err(Error::WrongReturn {
            actual: name(CodeAddress::Interrupted(to.pc)).to_string(),
            expected: name(CodeAddress::Return(top.return_address)).to_string(),
        })
    }

    /// The depth that is left if the code at `sp` is the caller of a frame that `fits`.
    ///
    /// That frame is the outermost one that sp has passed. Where return addresses stay in registers,
    /// several can share that stack pointer, and then it is the innermost of those that fits.
    pub(super) fn ended_frame(&self, sp: u64, fits: impl Fn(&Frame) -> bool) -> Option<usize> {
        let depth = self.depth_at(sp);
        let passed = &self.physical.frames()[depth..];
        let level =
            passed.iter().take_while(|frame| frame.caller_sp == passed[0].caller_sp).count();
        passed[..level].iter().rposition(fits).map(|index| depth + index)
    }

    /// The frame at `depth` returns, and any above it are abandoned.
    fn return_from(
        &mut self,
        depth: usize,
        by: &Site,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        let frames = &self.physical.frames()[depth..];
        if self.prediction.is_some() {
            let released = if let Flow::Return(bytes) = by.instruction.flow { bytes } else { 0 };
            let predicted = frames[0].caller_sp + frames[0].pops + u64::from(released);
            if scene.now.sp != predicted {
                return Err(Error::Unbalanced(scene.now.sp.wrapping_sub(predicted) as i64));
            }
        }
        if self.transit.is_none() && frames[1..].iter().all(|frame| frame.local) {
            self.logical.check_leaving(depth)?;
        }
        self.land(depth)
    }

    /// Control is in the code that runs `depth` calls from the root. Every frame above it is over.
    #[inline]
    pub(super) fn land(&mut self, depth: usize) -> Result<(), Error> {
        if depth < self.stacks.base() {
            self.leave_stacks_above(depth)?;
        }
        self.transit = None;
        self.held.take_if(|held| held.0 >= depth);
        self.physical.truncate(depth);
        self.logical.pop_above(depth)
    }

    /// Follows a transfer while frames are abandoned. Until it lands, it may pass through glue.
    #[cold]
    fn try_to_land(
        &mut self,
        before: Position,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Violation> {
        let Scene { code, now, .. } = scene;
        let (from, to) = (&code.sites[before.site], &code.sites[now.site]);
        let fail = |error| Violation::new(before.site, error);
        let flow = from.instruction.flow;
        let leaves = from.function != to.function;
        let returned = self.ended_frame(now.sp, |frame| frame.return_address == to.pc);
        if let (Some(depth), Flow::Return(_)) = (returned, flow) {
            return self.return_from(depth, from, scene).map_err(fail);
        }
        if self.transit.is_some_and(|transit| transit.is_switch) {
            let is_fresh = self.stacks.is_fresh() && self.depth() == self.stacks.base();
            self.land(self.depth_at(now.sp)).map_err(fail)?;
            if is_fresh {
                self.assume_caller(scene);
            }
            return Ok(());
        }
        let is_inside = !starts_function(to, scene);
        let in_caller = self.ended_frame(now.sp, |frame| frame.caller == Some(to.function));
        // A compiler may put a call and its landing pad in two symbols, such as `f` and `f.cold`.
        let is_far = self.prediction.is_none() && flow != Flow::Jump && leaves;
        let by_sp = is_far.then(|| self.depth_at(now.sp));
        match (
            returned.or(in_caller.or(by_sp).filter(|_| is_inside)),
            self.transit.map(|transit| transit.by),
        ) {
            (Some(depth), _) => self.land(depth).map_err(fail),
            (None, Some(write)) if matches!(flow, Flow::Return(_)) && !to.has_landing_mark() => {
                Err(Violation::new(write, Error::NoLanding))
            }
            (None, _) => Ok(()),
        }
    }

    /// A local call's frame ends when its return address is popped or overwritten, and becomes a
    /// firm one when control leaves the function.
    #[cold]
    fn watch_local_call(&mut self, at: &Site, scene: Scene<'_, impl Tracee>) {
        while let Some(top) =
            self.physical.top().filter(|top| top.local && self.depth() > self.stacks.base())
        {
            if holds_return_address(top, scene) {
                if top.caller != Some(at.function) {
                    self.make_top_firm();
                }
                return;
            }
            let is_popped = scene.now.sp + return_slot(scene) > top.caller_sp;
            self.retpoline_sp = (!is_popped).then_some(top.caller_sp);
            let depth = self.depth() - 1;
            self.physical.truncate(depth);
            self.logical.rehost_above(depth);
        }
    }

    pub(super) fn make_top_firm(&mut self) {
        if let Some(top) = self.physical.top_mut() {
            top.local = false;
        }
    }

    /// Notices a write to sp that switches stacks or abandons frames.
    #[inline]
    pub(super) fn watch_sp(
        &mut self,
        before: Position,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Violation> {
        let (sp, from) = (scene.now.sp, &scene.code.sites[before.site]);
        (self.has_pushed, self.has_leapt) = (from.instruction.pushes, !from.instruction.adjusts_sp);
        if (!self.stacks.is_plain(sp) || self.has_switchers)
            && self
                .watch_stacks(before, scene)
                .map_err(|error| Violation::new(before.site, error))?
        {
            return Ok(());
        }
        if let Some(transit) = &mut self.transit {
            transit.peak = transit.peak.max(sp);
        } else if let Some(top) = self.physical.top()
            && sp >= top.caller_sp
            && self.depth() > self.stacks.base()
        {
            let adjusts = from.instruction.adjusts_sp || top.borrows_callers_stack;
            // A leap to just where a return would leave sp is a longjmp to the direct caller.
            let passes =
                sp > top.caller_sp + top.pops || self.is_binary && !adjusts && sp > before.sp;
            // Popping one's own arguments, like popping one's own return address, abandons nothing.
            if passes && !(adjusts && self.is_within_caller(sp)) {
                self.transit =
                    Some(Transit { by: before.site, pc: from.pc, peak: sp, is_switch: false });
            }
        }
        if self.learner.is_some() {
            self.study_sp(before, scene);
        }
        Ok(())
    }

    /// Whether `sp` has passed no frame but the top one.
    fn is_within_caller(&self, sp: u64) -> bool {
        self.physical.frames()[self.stacks.base()..]
            .iter()
            .rev()
            .nth(1)
            .is_none_or(|caller| sp < caller.caller_sp)
    }
}

/// Whether a call goes to a point inside its own function.
#[inline]
pub(super) fn is_local_call(from: &Site, to: &Site, code: &Code) -> bool {
    from.function == to.function
        && code.offset(to) != 0
        && (to.pc == from.pc.wrapping_add(from.instruction.length.into())
            || code.symbols.is_named(to.function))
}

/// How many bytes a call pushes.
pub(super) fn return_slot(scene: Scene<'_, impl Tracee>) -> u64 {
    if scene.tracee.arch().link_register().is_some() { 0 } else { 8 }
}

/// The address in the link register, if there is such a register.
#[inline]
pub(super) fn link_address(scene: Scene<'_, impl Tracee>) -> Option<u64> {
    scene.tracee.arch().link_register().map(|link| scene.tracee.register(link) & !SIGNATURE_MASK)
}

pub(super) fn starts_function(site: &Site, scene: Scene<'_, impl Tracee>) -> bool {
    scene.code.offset(site) == 0
}

/// Whether the return address of a local call is still where the call put it, or, if that was the
/// link register, has been pushed from there.
fn holds_return_address(frame: &Frame, scene: Scene<'_, impl Tracee>) -> bool {
    let (tracee, sp) = (scene.tracee, scene.now.sp);
    let is_it = |value: u64| value & !SIGNATURE_MASK == frame.return_address & !SIGNATURE_MASK;
    let is_at = |address| tracee.word(address).is_ok_and(is_it);
    match tracee.arch().link_register() {
        None => sp < frame.caller_sp && is_at(frame.caller_sp - 8),
        Some(_) if sp > frame.caller_sp => false,
        Some(link) => {
            let lowest = sp.max(frame.caller_sp.saturating_sub(MAX_SPILL_DISTANCE));
            is_it(tracee.register(link)) || (lowest..frame.caller_sp).step_by(8).any(is_at)
        }
    }
}
