//! A thread that has run unwatched, and is followed from the first instruction of one call.
//!
//! Its true stack ends at that call's return address. Of the frames beyond, nothing is known.

use super::{Context, Scene, physical::Frame};
use crate::tracee::Tracee;

/// The moment of the call, which is before any that the oracle has seen.
const UNSEEN: u64 = 0;

impl Context<'_> {
    /// Takes the thread to have just been called. Says whether it looks so: on x86-64, the word at
    /// sp must be an address of code.
    pub(crate) fn join_call(&mut self, scene: Scene<'_, impl Tracee>) -> bool {
        let (tracee, sp) = (scene.tracee, scene.now.sp);
        let Some(address) = tracee.word(sp).ok().filter(|&it| tracee.is_code(it)) else {
            return false;
        };
        let frame = Frame { called: true, caller_is_native: true, ..Frame::new(address, sp + 8) };
        if !self.first_bounds().contains(&sp) {
            let start = tracee.mapping(sp).map_or(sp, |mapping| mapping.range.start);
            self.stacks.start_on_second(start..frame.caller_sp);
        }
        debug_assert_eq!(self.moment, UNSEEN);
        self.push_frame(frame, scene);
        self.is_open_ended = true;
        true
    }

    /// Whether the thread has callers beyond the outermost frame of its true stack.
    #[inline]
    pub(crate) fn is_open_ended(&self) -> bool {
        self.is_open_ended
    }

    /// Whether control has left that call, for code whose frames are not known.
    pub(crate) fn has_left_call(&self) -> bool {
        let is_live = self.physical.frames().first().is_some_and(|frame| frame.born == UNSEEN);
        self.is_open_ended && (!is_live || self.is_switching() && self.stacks.began_on_second())
    }
}
