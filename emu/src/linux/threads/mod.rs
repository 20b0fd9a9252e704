//! Threads, which take turns in the order in which they were started.

mod clone;
mod futex;

use std::{collections::BTreeMap, fmt};

use super::{Error, Event, Kernel, Turn, signals::NO_STACK};
use crate::{code::Stepper, model::ID, tracee::unicorn::Context};

/// A turn ends at the first branch after this many instructions.
const TURN: u64 = 20_000;
/// A process whose threads have all been asleep this often is taken to wait for ever.
const MAX_SLEEPS: u64 = 100_000;

/// What `gettid` gives. It displays as its place among the threads, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ThreadId(pub(super) u32);

impl ThreadId {
    pub(crate) const MAIN: Self = Self(ID as u32);

    pub(crate) fn number(self) -> u32 {
        self.0 - Self::MAIN.0 + 1
    }
}

impl fmt::Display for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "thread {}", self.number())
    }
}

/// What a thread waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Awaited {
    Futex {
        address: u64,
        bits: u32,
    },
    /// The lock at an address, and its holder if that is known.
    Lock(u64, Option<ThreadId>),
    /// The end of another thread.
    End(ThreadId),
    /// To read or write. The words finish "waits ...".
    Descriptors(String),
    Time,
    Signal,
}

#[derive(Clone, Debug)]
pub(super) struct Wait {
    pub awaited: Awaited,
    pub deadline: Option<u64>,
    /// How many bytes the call has moved so far.
    pub done: u64,
    is_woken: bool,
    /// Its place in the order in which waits began.
    ticket: u64,
}

impl Wait {
    pub fn new(awaited: Awaited, deadline: Option<u64>) -> Self {
        Self { awaited, deadline, done: 0, is_woken: false, ticket: 0 }
    }
}

pub(super) struct Thread {
    /// Its registers and its pc, while another thread has the processor.
    saved: Option<(Context, u64)>,
    wait: Option<Wait>,
    /// The word to zero and wake when it ends.
    pub clear_on_exit: u64,
    pub robust_list: u64,
    pub mask: u64,
    pub signal_stack: [u64; 3],
    pub name: [u8; 16],
}

impl Thread {
    fn new(mask: u64, name: [u8; 16]) -> Self {
        let (saved, wait) = (None, None);
        Self { saved, wait, clear_on_exit: 0, robust_list: 0, mask, signal_stack: NO_STACK, name }
    }

    pub fn set_name(&mut self, name: &[u8]) {
        self.name = std::array::from_fn(|at| *name.get(at).filter(|_| at < 15).unwrap_or(&0));
    }

    fn can_run(&self, now: u64) -> bool {
        let is_over = |wait: &Wait| wait.is_woken || wait.deadline.is_some_and(|end| end <= now);
        self.wait.as_ref().is_none_or(is_over)
    }
}

pub(super) struct Threads {
    live: BTreeMap<ThreadId, Thread>,
    /// The one whose registers the processor holds. It may have ended.
    pub running: ThreadId,
    newest: ThreadId,
    /// What the first thread gave to `exit`.
    status: u8,
    tickets: u64,
    sleeps: u64,
}

impl Threads {
    pub fn new() -> Self {
        let (main, live) = (ThreadId::MAIN, [(ThreadId::MAIN, Thread::new(0, [0; 16]))].into());
        Self { live, running: main, newest: main, status: 0, tickets: 0, sleeps: 0 }
    }

    pub fn current(&self) -> &Thread {
        &self.live[&self.running]
    }

    pub fn current_mut(&mut self) -> &mut Thread {
        self.live.get_mut(&self.running).expect("a thread that has ended makes no call")
    }

    pub fn has(&self, id: u32) -> bool {
        self.live.contains_key(&ThreadId(id))
    }

    pub fn count(&self) -> u32 {
        self.newest.number()
    }

    pub fn suspend(&mut self, wait: Wait) {
        self.tickets += 1;
        self.current_mut().wait = Some(Wait { ticket: self.tickets, ..wait });
    }

    /// Has each thread that waits for descriptors look at them again.
    pub fn wake_watchers(&mut self) {
        for wait in self.live.values_mut().filter_map(|thread| thread.wait.as_mut()) {
            wait.is_woken |= matches!(wait.awaited, Awaited::Descriptors(_));
        }
    }

    /// Removes the running thread. Gives the process's status if that was the last.
    pub fn end(&mut self, status: u8) -> Option<u8> {
        self.live.remove(&self.running);
        if self.running == ThreadId::MAIN {
            self.status = status;
        }
        self.live.is_empty().then_some(self.status)
    }

    /// The next after the running one that can run. That one itself comes last.
    fn next(&self, now: u64) -> Option<ThreadId> {
        let later = self.live.range(ThreadId(self.running.0 + 1)..);
        let mut all = later.chain(self.live.range(..=self.running));
        all.find(|(_, thread)| thread.can_run(now)).map(|(id, _)| *id)
    }
}

impl Kernel {
    /// Gives the processor to the next thread that can run. Returns the process's status if it
    /// exits instead.
    pub(crate) fn next_turn(&mut self, stepper: &mut Stepper) -> Result<Option<u8>, Error> {
        loop {
            let next = self.next_thread(stepper)?;
            if next != self.threads.running {
                let saved = (stepper.machine.save()?, stepper.pc);
                if let Some(thread) = self.threads.live.get_mut(&self.threads.running) {
                    thread.saved = Some(saved);
                }
                self.threads.running = next;
                self.events.push(Event::Switched(next));
            }
            let thread = self.threads.current_mut();
            if let Some((context, pc)) = thread.saved.take() {
                stepper.machine.restore(&context)?;
                stepper.pc = pc;
            }
            stepper.turn_end = stepper.instructions + TURN;
            let Some(wait) = thread.wait.take() else { return Ok(None) };
            match self.dispatch(stepper, Some(wait))? {
                Turn::GoesOn => return Ok(None),
                Turn::IsOver => {}
                Turn::Exits(status) => return Ok(Some(status)),
            }
        }
    }

    /// A thread that gives up its turn is taken to have used it, so that it need not spin through
    /// all the time for which another sleeps.
    pub(crate) fn yield_turn(stepper: &mut Stepper) {
        stepper.idle += TURN * Stepper::TICK;
        stepper.turn_end = 0;
    }

    /// If every thread waits, moves the clock on to the first deadline.
    fn next_thread(&mut self, stepper: &mut Stepper) -> Result<ThreadId, Error> {
        loop {
            let (now, timer) = (stepper.now(), self.signals.next_timer());
            if let Some((_, signal)) = timer.filter(|timer| timer.0 <= now) {
                return Err(Error::Timer(signal));
            } else if let Some(next) = self.threads.next(now) {
                return Ok(next);
            }
            let waits = self.threads.live.values().filter_map(|thread| thread.wait.as_ref());
            let Some(end) = waits.filter_map(|wait| wait.deadline).min() else {
                return Err(timer.map_or_else(|| self.deadlock(stepper), |t| Error::Timer(t.1)));
            };
            self.threads.sleeps += 1;
            if self.threads.sleeps > MAX_SLEEPS {
                return Err(Error::Restless(MAX_SLEEPS));
            }
            stepper.idle += end - now;
        }
    }

    fn deadlock(&self, stepper: &Stepper) -> Error {
        let waits = self.threads.live.iter().filter_map(|(id, thread)| {
            Some((*id, self.threads.explain(&thread.wait.as_ref()?.awaited, &stepper.machine)))
        });
        Error::Deadlock(waits.collect())
    }
}
