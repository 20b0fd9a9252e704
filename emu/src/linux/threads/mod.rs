//! Threads, which take turns in the order in which they were started.

mod child;
mod clone;
mod futex;

use std::{collections::BTreeMap, fmt, rc::Rc};

use super::{Error, Event, Kernel, Turn, clock::CENTURY, signals::ThreadSignals};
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

    pub(super) fn new(argument: u64) -> Self {
        Self(argument as u32)
    }

    /// The thread with this place among the threads, from 1.
    pub(crate) fn nth(number: u32) -> Self {
        Self(Self::MAIN.0 + number - 1)
    }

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

    /// The parent of `vfork` takes no signal until its child has ended.
    pub fn is_interruptible(&self) -> bool {
        !matches!(self.awaited, Awaited::End(_))
    }

    /// Whether the call is made again after a handler, which `may_restart` it. See signal(7).
    pub fn restarts(&self, call: &str, may_restart: bool) -> bool {
        match self.awaited {
            Awaited::Lock(..) => true,
            Awaited::Futex { .. } => may_restart && self.deadline.is_none(),
            Awaited::Descriptors(_) => {
                may_restart && !call.contains("poll") && !call.contains("select")
            }
            _ => false,
        }
    }
}

#[derive(Clone)]
pub(super) struct Thread {
    /// Its registers and its pc, while another thread has the processor.
    saved: Option<(Rc<Context>, u64)>,
    wait: Option<Wait>,
    /// The word to zero and wake when it ends.
    pub clear_on_exit: u64,
    pub robust_list: u64,
    pub signals: ThreadSignals,
    pub name: [u8; 16],
    /// How many instructions it had run when its latest turn began or ended.
    instructions: u64,
    child: Option<child::Child>,
}

impl Thread {
    fn new(signals: ThreadSignals, name: [u8; 16]) -> Self {
        let (saved, wait, clear_on_exit, robust_list, instructions, child) = Default::default();
        Self { saved, wait, clear_on_exit, robust_list, signals, name, instructions, child }
    }

    /// Whether it is the child of `vfork`.
    pub fn is_process(&self) -> bool {
        self.child.is_some()
    }

    pub fn set_name(&mut self, name: &[u8]) {
        self.name = std::array::from_fn(|at| *name.get(at).filter(|_| at < 15).unwrap_or(&0));
    }

    fn can_run(&self, now: u64) -> bool {
        let is_over = |wait: &Wait| wait.is_woken || wait.deadline.is_some_and(|end| end <= now);
        let is_interrupted = |wait: &Wait| wait.is_interruptible() && self.signals.has_news();
        self.wait.as_ref().is_none_or(|wait| is_over(wait) || is_interrupted(wait))
    }
}

#[derive(Clone)]
pub(super) struct Threads {
    live: BTreeMap<ThreadId, Thread>,
    /// The one whose registers the processor holds. It may have ended.
    pub running: ThreadId,
    newest: ThreadId,
    /// What the first thread gave to `exit`.
    status: u8,
    tickets: u64,
    sleeps: u64,
    /// The process's count of instructions when the running thread took over.
    turn_start: u64,
    /// The children that nobody has waited for, and their statuses.
    exited: Vec<(ThreadId, u8)>,
}

impl Threads {
    pub fn new() -> Self {
        let (main, (status, tickets, sleeps, turn_start, exited)) =
            (ThreadId::MAIN, Default::default());
        let live = [(main, Thread::new(ThreadSignals::new(), [0; 16]))].into();
        Self { live, running: main, newest: main, status, tickets, sleeps, turn_start, exited }
    }

    pub fn get(&self, id: ThreadId) -> Option<&Thread> {
        self.live.get(&id)
    }

    pub fn get_mut(&mut self, id: ThreadId) -> Option<&mut Thread> {
        self.live.get_mut(&id)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Thread> {
        self.live.values_mut()
    }

    /// Those of the process itself.
    pub fn own_ids(&self) -> impl Iterator<Item = ThreadId> {
        self.live.iter().filter(|(_, thread)| !thread.is_process()).map(|(id, _)| *id)
    }

    pub fn process_of(&self, id: ThreadId) -> Option<u32> {
        Some(if self.get(id)?.is_process() { id.0 } else { ThreadId::MAIN.0 })
    }

    /// How many of the process's `total` instructions a thread has run.
    pub fn instructions(&self, id: ThreadId, total: u64) -> u64 {
        let this_turn = if id == self.running { total - self.turn_start } else { 0 };
        self.get(id).map_or(0, |thread| thread.instructions + this_turn)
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
                let saved = (Rc::new(stepper.machine.save()?), stepper.pc);
                let (last, total) = (self.threads.running, stepper.instructions);
                let instructions = self.threads.instructions(last, total);
                if let Some(thread) = self.threads.get_mut(last) {
                    (thread.saved, thread.instructions) = (Some(saved), instructions);
                }
                self.exchange(last);
                self.exchange(next);
                (self.threads.running, self.threads.turn_start) = (next, total);
                self.events.push(Event::Switched(next));
            }
            let thread = self.threads.current_mut();
            if let Some((context, pc)) = thread.saved.take() {
                stepper.machine.restore(&context)?;
                stepper.pc = pc;
            }
            stepper.turn_end = stepper.instructions + TURN;
            let wait = thread.wait.take();
            self.fire_timers(stepper);
            let Some(wait) = wait else { return Ok(None) };
            match self.dispatch(stepper, Some(wait))? {
                Turn::GoesOn => return Ok(None),
                Turn::IsOver => {}
                Turn::Exits(status) => return Ok(Some(status)),
            }
        }
    }

    pub(crate) fn running(&self) -> ThreadId {
        self.threads.running
    }

    pub(crate) fn has_thread(&self, id: ThreadId) -> bool {
        self.threads.has(id.0)
    }

    /// What a thread waits for, if it does.
    pub(crate) fn awaited_by(&self, id: ThreadId, stepper: &Stepper) -> Option<Awaited> {
        let wait = self.threads.get(id)?.wait.as_ref().filter(|wait| !wait.is_woken)?;
        wait.deadline.is_none().then(|| self.threads.explain(&wait.awaited, &stepper.machine))
    }

    /// Leaves the process with only the running thread.
    pub(crate) fn end_other_threads(&mut self) {
        self.threads.live.retain(|id, _| *id == self.threads.running);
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
            self.fire_timers(stepper);
            let now = stepper.now();
            if let Some(next) = self.threads.next(now) {
                return Ok(next);
            }
            let waits = self.threads.live.values().filter_map(|thread| thread.wait.as_ref());
            let lengths = waits.filter_map(|wait| Some(wait.deadline? - now));
            let Some(length) = lengths
                .chain(self.time_to_alarm(stepper))
                .min()
                .filter(|&it| now.saturating_add(it) < CENTURY)
            else {
                return Err(Error::Deadlock(self.endless_waits(stepper)));
            };
            self.threads.sleeps += 1;
            if self.threads.sleeps > MAX_SLEEPS {
                return Err(Error::Restless(MAX_SLEEPS, self.endless_waits(stepper)));
            }
            stepper.idle += length;
        }
    }

    fn endless_waits(&self, stepper: &Stepper) -> Vec<(ThreadId, Awaited)> {
        let waits = self.threads.live.iter().filter_map(|(id, thread)| {
            let wait = thread.wait.as_ref().filter(|wait| wait.deadline.is_none())?;
            Some((*id, self.threads.explain(&wait.awaited, &stepper.machine)))
        });
        waits.collect()
    }
}
