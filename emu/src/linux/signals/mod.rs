//! Signals: who gets one, and what is pending.

mod calls;
mod delivery;
mod faults;
mod frame;
mod sample;
mod timers;
mod vdso;

use std::{collections::BTreeMap, fmt, rc::Rc};

pub(crate) use frame::X86_64_ORDER;
use timers::Timer;
pub(crate) use vdso::trampoline_code;

use super::{Kernel, ThreadId, guest::pair};
use crate::tracee::unicorn::Context;

const SIGILL: Signal = Signal(4);
const SIGTRAP: Signal = Signal(5);
const SIGABRT: Signal = Signal(6);
const SIGBUS: Signal = Signal(7);
const SIGFPE: Signal = Signal(8);
const SIGKILL: Signal = Signal(9);
const SIGUSR1: Signal = Signal(10);
const SIGSEGV: Signal = Signal(11);
const SIGPIPE: Signal = Signal(13);
const SIGALRM: Signal = Signal(14);
pub(super) const SIGCHLD: Signal = Signal(17);
const SIGCONT: Signal = Signal(18);
const SIGSTOP: Signal = Signal(19);
const SIGURG: Signal = Signal(23);
const SIGVTALRM: Signal = Signal(26);
const SIGPROF: Signal = Signal(27);
const SIGWINCH: Signal = Signal(28);
/// From this one on, each that is sent is queued.
const SIGRTMIN: Signal = Signal(32);

const UNBLOCKABLE: u64 = SIGKILL.bit() | SIGSTOP.bit();

const SA_SIGINFO: u64 = 4;
const SA_RESTORER: u64 = 0x400_0000;
const SA_ONSTACK: u64 = 0x800_0000;
const SA_RESTART: u64 = 0x1000_0000;
const SA_NODEFER: u64 = 0x4000_0000;
const SA_RESETHAND: u64 = 0x8000_0000;

const SI_USER: i32 = 0;
const SI_TIMER: i32 = -2;
const SI_TKILL: i32 = -6;
const SI_KERNEL: i32 = 0x80;

const SS_ONSTACK: u64 = 1;
const SS_DISABLE: u64 = 2;
const SS_AUTODISARM: u64 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Signal(u8);

impl Signal {
    pub(crate) fn new(number: u64) -> Option<Self> {
        (1..=64).contains(&(number as u32)).then_some(Self(number as u8))
    }

    const fn bit(self) -> u64 {
        1 << (self.0 - 1)
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "signal {}", self.0)?;
        let names = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT \
                     CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
        names.split(' ').nth(self.0 as usize - 1).map_or(Ok(()), |name| write!(f, " (SIG{name})"))
    }
}

/// A `siginfo_t`.
#[derive(Clone, Copy)]
pub(super) struct Info {
    pub signal: Signal,
    pub code: i32,
    /// The start of its union.
    pub fields: [u64; 4],
    /// The error code of an x86-64 page fault, which goes beside the registers.
    error: u8,
}

impl Info {
    pub fn new(signal: Signal, code: i32, [first, second]: [u64; 2]) -> Self {
        Self { signal, code, fields: [first, second, 0, 0], error: 0 }
    }

    pub fn words(&self) -> [u64; 16] {
        let mut words = [0; 16];
        (words[0], words[1]) = (self.signal.0.into(), pair(self.code as u32, 0));
        words[2..6].copy_from_slice(&self.fields);
        words
    }
}

/// The kernel's `struct sigaction`.
#[derive(Clone, Copy, Default)]
pub(super) struct Action {
    handler: u64,
    flags: u64,
    restorer: u64,
    mask: u64,
}

impl Action {
    const DEFAULT: u64 = 0;
    const IGNORE: u64 = 1;
}

/// By the signal's number.
pub(super) type Actions = [Action; 65];

/// What each thread has of its own.
#[derive(Clone)]
pub(super) struct ThreadSignals {
    mask: u64,
    /// The mask to go back to, while a call such as `sigsuspend` has set another.
    saved_mask: Option<u64>,
    /// Those that it waits for in `sigtimedwait`.
    awaited: u64,
    pending: Vec<Info>,
    /// A `stack_t`.
    stack: [u64; 3],
}

impl ThreadSignals {
    const NO_STACK: [u64; 3] = [0, SS_DISABLE, 0];

    pub fn new() -> Self {
        Self { mask: 0, saved_mask: None, awaited: 0, pending: Vec::new(), stack: Self::NO_STACK }
    }

    /// Those of a thread that this one starts.
    pub fn inherited(&self) -> Self {
        Self { mask: self.mask, ..Self::new() }
    }

    fn wants(&self, signal: Signal) -> bool {
        (!self.mask | self.awaited) & signal.bit() != 0
    }

    /// Whether a signal would end its wait.
    pub fn has_news(&self) -> bool {
        self.pending.iter().any(|info| self.wants(info.signal))
    }

    /// A system call has ended, and no signal has interrupted it.
    pub fn end_call(&mut self) {
        (self.mask, self.awaited) = (self.saved_mask.take().unwrap_or(self.mask), 0);
    }

    fn is_on_stack(&self, sp: u64) -> bool {
        let [start, flags, size] = self.stack;
        flags & SS_AUTODISARM == 0 && sp > start && sp - start <= size
    }
}

#[derive(Clone)]
pub(super) struct Signals {
    pub actions: Box<Actions>,
    /// Those for the process, which every thread blocked when they came.
    pending: Vec<Info>,
    /// One that goes to the running thread before any other.
    forced: Option<(Info, Action)>,
    timers: BTreeMap<i32, Timer>,
    next_timer: i32,
    /// The address of the kernel's own trampoline, once a handler has needed it.
    trampoline: Option<u64>,
    /// The processor as a process finds it.
    clean: Rc<Context>,
}

impl Signals {
    pub fn new(clean: Context) -> Self {
        let (pending, forced, timers, next_timer, trampoline) = Default::default();
        let actions = Box::new([Action::default(); 65]);
        Self { actions, pending, forced, timers, next_timer, trampoline, clean: Rc::new(clean) }
    }

    fn action(&self, signal: Signal) -> Action {
        self.actions[usize::from(signal.0)]
    }

    fn is_ignored(&self, signal: Signal) -> bool {
        match self.action(signal).handler {
            Action::DEFAULT => [SIGCHLD, SIGCONT, SIGURG, SIGWINCH].contains(&signal),
            handler => handler == Action::IGNORE,
        }
    }

    fn is_fatal(&self, signal: Signal) -> bool {
        self.action(signal).handler == Action::DEFAULT && !self.is_ignored(signal)
    }
}

/// Whom a signal is for.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Thread(ThreadId),
    /// Any thread that takes it, and this one if it does.
    Process(ThreadId),
}

impl Kernel {
    /// The thread that would take a signal at once.
    fn taker(&self, signal: Signal, target: Target) -> Option<ThreadId> {
        let wants = |id: &ThreadId| self.threads.get(*id).is_some_and(|t| t.signals.wants(signal));
        match target {
            Target::Thread(id) => Some(id).filter(wants),
            Target::Process(id) => [id].into_iter().chain(self.threads.own_ids()).find(wants),
        }
    }

    /// Returns whether there was room for it.
    pub(super) fn send(&mut self, info: Info, target: Target) -> bool {
        // A usual `ulimit -i` is no lower.
        const MOST_QUEUED: usize = 4096;
        let (taker, signal) = (self.taker(info.signal, target), info.signal);
        let own = if let Target::Thread(id) = target { Some(id) } else { taker };
        let is_ignored = taker.is_some() && self.signals.is_ignored(signal);
        let queue = match own.map(|id| self.threads.get_mut(id)) {
            Some(Some(thread)) if !is_ignored || thread.signals.awaited & signal.bit() != 0 => {
                &mut thread.signals.pending
            }
            Some(_) => return true,
            None => &mut self.signals.pending,
        };
        if signal < SIGRTMIN && queue.iter().any(|other| other.signal == signal) {
            return true;
        }
        let has_room = signal < SIGRTMIN || queue.len() < MOST_QUEUED;
        queue.extend(has_room.then_some(info));
        has_room
    }

    /// Those that are pending for the running thread, as a set.
    fn pending(&self) -> u64 {
        let all = self.threads.current().signals.pending.iter().chain(&self.signals.pending);
        all.fold(0, |set, info| set | info.signal.bit())
    }

    /// Takes the lowest that is pending among `set`.
    fn take_signal(&mut self, set: u64) -> Option<Info> {
        let signal = Signal::new(u64::from((self.pending() & set).trailing_zeros()) + 1)?;
        let queues = [&mut self.threads.current_mut().signals.pending, &mut self.signals.pending];
        queues.into_iter().find_map(|queue| {
            Some(queue.remove(queue.iter().position(|info| info.signal == signal)?))
        })
    }

    /// The action of the signal that the running thread is about to get.
    fn next_action(&mut self) -> Option<Action> {
        loop {
            let ready = self.pending() & !self.threads.current().signals.mask;
            let signal = Signal::new(u64::from(ready.trailing_zeros()) + 1)?;
            if !self.signals.is_ignored(signal) {
                return Some(self.signals.action(signal));
            }
            self.take_signal(signal.bit());
        }
    }

    /// If a signal interrupts the running thread's wait, whether its handler asks for a restart.
    pub(super) fn interruption(&mut self) -> Option<bool> {
        self.next_action().map(|action| action.flags & SA_RESTART != 0)
    }

    /// Whether the running thread must be given a signal before its next instruction.
    pub(crate) fn has_signal(&mut self) -> bool {
        self.signals.forced.is_some() || self.next_action().is_some()
    }

    /// Whether the program would see a bad access.
    pub(crate) fn handles_bad_access(&self) -> bool {
        self.signals.action(SIGSEGV).handler > Action::IGNORE
    }
}
