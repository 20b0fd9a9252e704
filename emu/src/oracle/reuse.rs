//! Memory that holds live frames, as far as the oracle knows, and that the program has used again.

use super::{
    Context, Scene,
    error::Error,
    physical::Frame,
    transfer::{link_address, return_slot, starts_function},
};
use crate::{
    code::Site,
    tracee::{SIGNATURE_MASK, Tracee},
};

/// How many frames are looked at.
const INNERMOST: usize = 4;
/// How much of a frame is searched for its return address.
const REACH: u64 = 1 << 16;

impl Context<'_> {
    /// Control has come to `to` on a stack that it has been on before. If a function starts there, on
    /// top of the place of the last call and with a caller that has never called, the old frames are
    /// dead and a new coroutine has their memory.
    pub(super) fn is_new_tenant(&self, to: &Site, scene: Scene<'_, impl Tracee>) -> bool {
        let (tracee, sp) = (scene.tracee, scene.now.sp);
        let is_overlaid = |top: &Frame| sp + return_slot(scene) >= top.caller_sp;
        let caller = || link_address(scene).or_else(|| tracee.word(sp).ok());
        self.transit.is_some_and(|transit| transit.is_switch)
            && self.stacks.is_switched()
            && starts_function(to, scene)
            && !scene.code.follows_call(to.pc)
            && self.physical.frames()[self.stacks.base()..].last().is_some_and(is_overlaid)
            && caller().is_none_or(|address| !scene.code.follows_call(address))
    }

    /// `by` has returned beneath the innermost frame. If several of the innermost have lost their return
    /// addresses, it has copied another coroutine's frames over them, as greenlet does. No call or
    /// return shows whose frames those are.
    pub(super) fn watch_for_copying(
        &mut self,
        by: &Site,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        let (tracee, has_slot) = (scene.tracee, return_slot(scene) > 0);
        let (mut bottom, mut lost, mut has_garbage) = (scene.now.sp, 0, false);
        for frame in self.physical.frames()[self.stacks.base()..].iter().rev().take(INNERMOST) {
            if frame.caller_sp <= bottom {
                break;
            }
            let size = if has_slot { 8 } else { (frame.caller_sp - bottom).min(REACH) };
            let slots = (frame.caller_sp - size..frame.caller_sp).step_by(8);
            let mut words = slots.filter_map(|slot| tracee.word(slot).ok());
            if frame.called && words.clone().all(|it| it & !SIGNATURE_MASK != frame.return_address)
            {
                lost += 1;
                // A JIT or a probe redirects a return to other code.
                has_garbage |= !words.all(|word| tracee.is_code(word));
            }
            bottom = frame.caller_sp;
        }
        if lost > 1 && has_garbage {
            self.surprise()?;
            self.learner.iter_mut().for_each(|learner| learner.copies_stacks(by.function));
        }
        Ok(())
    }
}
