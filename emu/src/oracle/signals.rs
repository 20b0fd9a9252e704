//! What the delivery of a signal, and the return from its handler, do to the shadow stack.
//!
//! ```text
//! the handler          the pc
//! the trampoline       a frame that returns there
//! the interrupted pc   a frame that only `sigreturn` ends
//! its callers
//! ```

use std::ops::Range;

use unwind_core::Register;

use super::{Context, Position, Scene, Violation, physical::Frame, transfer::return_slot};
use crate::{model::report::Doubt, tracee::Tracee};

/// The words in which the kernel has saved the registers that say where a thread was.
#[derive(Clone)]
pub(super) struct SavedContext {
    /// The depth and the moment of the interruption.
    frame: (usize, u64),
    /// Each address, and what the kernel put there.
    words: Vec<(u64, u64)>,
}

impl Context<'_> {
    /// Once a handler has changed such a word, the thread was in one place and will go on in another.
    pub(super) fn watch_saved_contexts(&mut self, tracee: &impl Tracee) {
        let frames = self.physical.frames();
        self.saved_contexts.retain(|saved| {
            frames.get(saved.frame.0).is_some_and(|frame| frame.born == saved.frame.1)
        });
        let mut words = self.saved_contexts.iter().flat_map(|saved| &saved.words);
        if self.doubt.0 <= self.moment
            && words.any(|&(address, value)| tracee.word(address) != Ok(value))
        {
            self.doubt = (self.moment + 1, Doubt::EditedContext);
        }
        if !self.saved_contexts.is_empty() {
            self.due = self.moment;
        }
    }

    /// A signal interrupts the thread before the instruction of `scene`. The oracle has seen the
    /// thread there already if that instruction `has_faulted`.
    pub(crate) fn interrupt(
        &mut self,
        scene: Scene<'_, impl Tracee>,
        has_faulted: bool,
    ) -> Result<(), Violation> {
        if !has_faulted {
            self.step(scene)?;
        }
        let site = &scene.code.sites[scene.now.site];
        if let Some(transit) = self.transit.take() {
            self.held.get_or_insert((self.depth(), transit));
        }
        self.moment += 1;
        let frame = Frame {
            caller: Some(site.function),
            caller_is_native: site.native,
            called: true,
            is_interrupted: true,
            born: self.moment,
            ..Frame::new(site.pc, scene.now.sp)
        };
        self.physical.push(frame, scene.tracee);
        self.previous = None;
        Ok(())
    }

    /// The kernel has made its frame, and the thread is at the handler's first instruction. `slots` says
    /// where each register is saved, with the pc under a number that is no register's.
    pub(crate) fn enter_handler(
        &mut self,
        scene: Scene<'_, impl Tracee>,
        trampoline: u64,
        stack: Option<Range<u64>>,
        slots: &[(Register, u64)],
    ) {
        let arch = scene.tracee.arch();
        let matters = |register| {
            [Some(arch.stack_pointer()), arch.link_register()].contains(&Some(register))
                || self.physical.keeps(register)
                || scene.tracee.get(register).is_none()
        };
        let addresses = slots.iter().filter(|slot| matters(slot.0)).map(|slot| slot.1);
        let words = addresses
            .filter_map(|address| Some((address, scene.tracee.word(address).ok()?)))
            .collect();
        self.saved_contexts.push(SavedContext { frame: (self.depth() - 1, self.moment), words });
        self.due = self.moment;
        if let Some(bounds) = stack {
            self.enter_signal_stack(bounds, self.physical.top().map_or(0, |top| top.caller_sp));
        }
        self.moment += 1;
        let frame = Frame::new(trampoline, scene.now.sp + return_slot(scene));
        self.push_frame(Frame { caller_is_native: true, ..frame }, scene);
    }

    /// A `sigreturn` has brought the thread to `scene`. A handler that edits the context
    /// makes a jump from the interrupted instruction.
    pub(crate) fn resume(&mut self, scene: Scene<'_, impl Tracee>) -> Result<(), Violation> {
        let by = self.previous.unwrap_or(scene.now).site;
        let fail = |error| Violation::new(by, error);
        let mut sp = self.previous.take().map_or(scene.now.sp, |previous| previous.sp);
        if let Some(depth) = self.physical.frames().iter().rposition(|frame| frame.is_interrupted) {
            sp = self.physical.frames()[depth].caller_sp;
            let held = self.held.take_if(|held| held.0 == depth);
            self.leave_stacks_above(depth).and_then(|()| self.land(depth)).map_err(fail)?;
            self.transit = held.map(|held| held.1);
        }
        let (to, top) = (scene.code.sites[scene.now.site].pc, self.physical.top());
        if top.is_some_and(|top| {
            top.return_address == to && top.caller_sp <= scene.now.sp && !top.is_interrupted
        }) {
            return self.land(self.depth() - 1).map_err(fail);
        } else if sp != scene.now.sp {
            self.watch_sp(Position { site: by, sp }, scene)?;
            if self.transit.is_some() {
                self.land(self.depth_at(scene.now.sp)).map_err(fail)?;
            }
            self.note_jump(scene);
        }
        Ok(())
    }
}
