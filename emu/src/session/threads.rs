//! Keeps up with the kernel: which thread runs, and the signals that it gets.

use std::{collections::BTreeMap, mem};

use super::{error::Error, guest::Guest, window::Thread};
use crate::{
    code::Stepper,
    linux::{Event, ThreadId},
    oracle::{Oracle, Position, Scene},
    tracee::{Tracee, unicorn::Machine},
};

pub(super) struct Threads<'p> {
    pub(super) running: Thread<'p>,
    pub(super) waiting: BTreeMap<ThreadId, Thread<'p>>,
    running_has_ended: bool,
}

/// The instruction at which the guest will go on.
fn scene(stepper: &mut Stepper) -> Scene<'_, Machine> {
    let Stepper { machine, code, pc, .. } = stepper;
    let now = Position { site: code.arrive(*pc, machine), sp: machine.sp() };
    Scene { tracee: machine, code, now }
}

impl<'p> Threads<'p> {
    pub(super) fn new(running: Thread<'p>) -> Self {
        Self { running, waiting: BTreeMap::new(), running_has_ended: false }
    }

    /// Makes a waiting thread the running one.
    pub(super) fn switch(&mut self, id: ThreadId) {
        let next = self.waiting.remove(&id).expect("the kernel tells of each thread");
        let previous = mem::replace(&mut self.running, next);
        if !mem::take(&mut self.running_has_ended) {
            self.waiting.insert(previous.id, previous);
        }
        self.running.refresh();
    }

    /// The running thread has ended.
    pub(super) fn end(&mut self) {
        self.running_has_ended = true;
    }

    pub(super) fn follow(
        &mut self,
        event: Event,
        stepper: &mut Stepper,
        oracle: &Oracle<'p>,
    ) -> Result<(), Error> {
        let running = &mut self.running;
        match event {
            Event::Started { thread, stack } => {
                self.waiting
                    .insert(thread, running.child(thread, oracle.context(thread.number(), stack)));
            }
            Event::Forked(thread) => {
                let context = oracle.fork(thread.number(), &mut running.context);
                self.waiting.insert(thread, running.child(thread, context));
            }
            Event::Resumed => {
                let scene = scene(stepper);
                let resumed = running.context.resume(scene);
                resumed.map_err(|violation| Error::audit(violation, scene.code, scene.tracee))?;
            }
            Event::Ended => self.end(),
            Event::Switched(id) => {
                self.switch(id);
                stepper.machine.lend_stack(&self.running.context.first_bounds());
            }
            Event::Executable { .. } | Event::Unmapped(..) => {}
        }
        Ok(())
    }

    /// Enters the handler of each signal that the running thread has to take now.
    pub(super) fn take_signals(&mut self, guest: &mut Guest<'_>) -> Result<(), Error> {
        let Guest { stepper, kernel: Some(kernel), has_faulted, .. } = guest else { return Ok(()) };
        let context = &mut self.running.context;
        context.may_overflow = kernel.handles_bad_access();
        while kernel.has_signal() {
            let before = scene(stepper);
            let interrupted = context.interrupt(before, mem::take(has_faulted));
            interrupted.map_err(|violation| Error::audit(violation, before.code, before.tracee))?;
            let delivery = kernel.deliver(stepper)?;
            context.enter_handler(
                scene(stepper),
                delivery.trampoline,
                delivery.stack,
                &delivery.slots,
            );
        }
        Ok(())
    }
}
