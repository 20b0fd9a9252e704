//! Takes back the effects of system calls, apart from those on memory and on the contents of files.

use std::mem;

use super::{
    Event, Kernel,
    files::FilesBefore,
    signals::Signals,
    system::{Limits, Random},
    threads::Threads,
};

/// The kernel as it was.
pub(crate) struct Checkpoint {
    files: FilesBefore,
    threads: Threads,
    signals: Signals,
    limits: Limits,
    random: Random,
    program_break: u64,
    events: Vec<Event>,
}

impl Kernel {
    pub(crate) fn checkpoint(&mut self) -> Checkpoint {
        Checkpoint {
            files: self.files.checkpoint(),
            threads: self.threads.clone(),
            signals: self.signals.clone(),
            limits: self.limits.clone(),
            random: self.random.clone(),
            program_break: self.program_break,
            events: mem::take(&mut self.events),
        }
    }

    pub(crate) fn roll_back(&mut self, checkpoint: Checkpoint) {
        let Checkpoint { files, threads, signals, limits, random, program_break, events } =
            checkpoint;
        (self.threads, self.signals, self.limits) = (threads, signals, limits);
        (self.random, self.program_break, self.events) = (random, program_break, events);
        self.files.roll_back(files);
    }
}
