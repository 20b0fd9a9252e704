//! Keeps up with a launched program: its modules, its threads, and which of them are judged.

use std::{collections::BTreeMap, mem};

use super::{
    error::Error,
    guest::Guest,
    modules::Modules,
    window::{Thread, Window},
};
use crate::{
    linux::{Event, ThreadId},
    model::Launch,
    oracle::Oracle,
};

pub(super) struct Process<'p> {
    pub(super) launch: &'p Launch,
    pub(super) window: Window<'p>,
    pub(super) modules: Modules,
    /// The threads that are not running.
    pub(super) waiting: BTreeMap<ThreadId, Thread<'p>>,
    /// The program's entry point, and whether the dynamic linker has got there.
    pub(super) entry: u64,
    pub(super) has_entered: bool,
    running_has_ended: bool,
}

impl<'p> Process<'p> {
    /// The guest is at its first instruction.
    pub(super) fn new(launch: &'p Launch, guest: &mut Guest<'_>) -> Self {
        let mut modules = Modules::default();
        modules.has_interpreter = guest.stepper.pc != guest.entry;
        guest.stepper.code.watch(guest.entry);
        Self {
            launch,
            window: Window::new(launch.from.as_deref()),
            modules,
            waiting: BTreeMap::new(),
            entry: guest.entry,
            has_entered: false,
            running_has_ended: false,
        }
    }

    /// Takes account of what the kernel has done. `running` becomes the thread that now runs.
    pub(super) fn catch_up(
        &mut self,
        running: &mut Thread<'p>,
        guest: &mut Guest<'_>,
        oracle: &Oracle<'p>,
    ) -> Result<(), Error> {
        let Guest { stepper, kernel: Some(kernel), .. } = guest else { return Ok(()) };
        for event in kernel.take_events() {
            match event {
                Event::Executable { file, offset, address } => {
                    let (mapping, code) = ((&*file, offset, address), &mut stepper.code);
                    if let Some((module, is_program)) =
                        self.modules.map(mapping, (kernel, self.launch), code)?
                    {
                        self.window.map(module, is_program.then_some(self.entry), code);
                    }
                }
                Event::Unmapped(range) => {
                    let gone = self.modules.unmap(range, &mut stepper.code);
                    gone.iter().for_each(|range| self.window.unmap(range));
                }
                Event::Started { thread, stack } => {
                    self.waiting.insert(thread, running.child(thread, oracle.context(stack)));
                }
                Event::Ended => {
                    self.window.leave(None, running);
                    self.running_has_ended = true;
                }
                Event::Switched(id) => {
                    let next = self.waiting.remove(&id).expect("the kernel tells of each thread");
                    let previous = mem::replace(running, next);
                    if !mem::take(&mut self.running_has_ended) {
                        self.waiting.insert(previous.id, previous);
                    }
                    running.refresh();
                    stepper.machine.lend_stack(&running.context.bounds());
                }
            }
        }
        Ok(())
    }
}
