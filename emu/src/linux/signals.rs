//! Signals can be set up, but none is delivered: one that would be ends the run.

use std::fmt;

use super::{
    Reason,
    clock::{SECOND, nanoseconds, timeval},
    guest::Call,
    reply::*,
};
use crate::model::ID;

const SIGABRT: u64 = 6;
const SIGKILL: u64 = 9;
const SIGPIPE: u64 = 13;
const SIGALRM: u64 = 14;
const SIGSTOP: u64 = 19;
const SIGVTALRM: u64 = 26;
const SIGPROF: u64 = 27;
/// SIGCHLD, SIGCONT, SIGURG and SIGWINCH.
const IGNORED_BY_DEFAULT: [u64; 4] = [17, 18, 23, 28];
const UNBLOCKABLE: u64 = bit(SIGKILL) | bit(SIGSTOP);
/// The signal of each interval timer.
const TIMERS: [u64; 3] = [SIGALRM, SIGVTALRM, SIGPROF];
const SS_DISABLE: u64 = 2;
/// A `stack_t` that says that there is no signal stack.
pub(super) const NO_STACK: [u64; 3] = [0, SS_DISABLE, 0];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Signal(u64);

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "signal {}", self.0)?;
        let names = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT \
                     CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
        names.split(' ').nth(self.0 as usize - 1).map_or(Ok(()), |name| write!(f, " (SIG{name})"))
    }
}

const fn bit(signal: u64) -> u64 {
    1 << (signal - 1)
}

pub(super) struct Signals {
    /// By number: handler, flags, restorer and mask.
    actions: [[u64; 4]; 65],
    /// When each interval timer next expires, and its interval.
    timers: [Option<(u64, u64)>; 3],
}

impl Signals {
    pub fn new() -> Self {
        Self { actions: [[0; 4]; 65], timers: [None; 3] }
    }

    fn is_ignored(&self, signal: u64) -> bool {
        const SIG_IGN: u64 = 1;
        match self.actions[signal as usize][0] {
            0 => IGNORED_BY_DEFAULT.contains(&signal),
            handler => handler == SIG_IGN,
        }
    }

    /// When a timer next sends a signal that matters.
    pub fn next_timer(&self) -> Option<(u64, Signal)> {
        let timers = self.timers.iter().zip(TIMERS).filter(|(_, signal)| !self.is_ignored(*signal));
        let armed = timers.filter_map(|(timer, signal)| Some((timer.as_ref()?.0, Signal(signal))));
        armed.min_by_key(|timer| timer.0)
    }
}

impl Call<'_> {
    pub fn rt_sigaction(&mut self, signal: u64, new: u64, old: u64, size: u64) -> Reply {
        let signal = u64::from(signal as u32);
        require(size == 8 && (1..=64).contains(&signal), EINVAL)?;
        let before = self.kernel.signals.actions[signal as usize];
        if let Some([handler, flags, restorer, mask]) = self.optional_words(new)? {
            require(bit(signal) & UNBLOCKABLE == 0, EINVAL)?;
            self.kernel.signals.actions[signal as usize] =
                [handler, flags, restorer, mask & !UNBLOCKABLE];
        }
        self.offer_words(old, &before)
    }

    pub fn rt_sigprocmask(&mut self, how: u64, new: u64, old: u64, size: u64) -> Reply {
        require(size == 8, EINVAL)?;
        let before = self.kernel.threads.current().mask;
        if let Some([set]) = self.optional_words(new)? {
            let masks = [before | set, before & !set, set];
            let mask = masks.get(how as u32 as usize).ok_or(EINVAL)?;
            self.kernel.threads.current_mut().mask = mask & !UNBLOCKABLE;
        }
        self.offer_words(old, &[before])
    }

    pub fn sigaltstack(&mut self, new: u64, old: u64) -> Reply {
        const SS_AUTODISARM: u32 = 1 << 31;
        const SMALLEST: u64 = 2048;
        let before = self.kernel.threads.current().signal_stack;
        if let Some([start, flags, size]) = self.optional_words(new)? {
            self.kernel.threads.current_mut().signal_stack = match flags as u32 & !SS_AUTODISARM {
                0 | 1 if size < SMALLEST => return Err(ENOMEM),
                0 | 1 => [start, flags & u64::from(SS_AUTODISARM), size],
                2 => NO_STACK,
                _ => return Err(EINVAL),
            };
        }
        self.offer_words(old, &before)
    }

    pub fn kill(&mut self, process: u64, signal: u64) -> Reply {
        require([0, ID as i32, -(ID as i32)].contains(&(process as i32)), ESRCH)?;
        self.send(signal)
    }

    pub fn tgkill(&mut self, process: u64, thread: u64, signal: u64) -> Reply {
        require(process as i32 > 0 && thread as i32 > 0, EINVAL)?;
        require(process as u32 == ID as u32 && self.kernel.threads.has(thread as u32), ESRCH)?;
        self.send(signal)
    }

    fn send(&mut self, signal: u64) -> Reply {
        match u64::from(signal as u32) {
            0 => Ok(0),
            65.. => Err(EINVAL),
            signal if self.kernel.signals.is_ignored(signal) => Ok(0),
            SIGABRT => Err(Reason::Aborts.into()),
            signal => Err(Reason::Signal(Signal(signal)).into()),
        }
    }

    /// What a write to a pipe with no reader comes to.
    pub fn broken_pipe(&mut self) -> Break {
        match self.kernel.threads.current().mask & bit(SIGPIPE) {
            0 => self.send(SIGPIPE).err().unwrap_or(EPIPE),
            _ => EPIPE,
        }
    }

    /// Sets a timer if `new` is given. Returns the interval and the time left that it had.
    fn timer(&mut self, which: u64, new: Option<[u64; 2]>) -> Reply<[u64; 2]> {
        let now = self.now();
        let timer = self.kernel.signals.timers.get_mut(which as u32 as usize).ok_or(EINVAL)?;
        let before =
            timer.map_or([0; 2], |(expiry, interval)| [interval, expiry.saturating_sub(now)]);
        if let Some([interval, left]) = new {
            *timer = (left > 0).then_some((now.saturating_add(left), interval));
        }
        Ok(before)
    }

    pub fn setitimer(&mut self, which: u64, new: Option<u64>, old: u64) -> Reply {
        let new = new.map(|address| {
            let [a, b, c, d] = self.optional_words(address)?.unwrap_or_default();
            Reply::Ok([nanoseconds([a, b], 1000)?, nanoseconds([c, d], 1000)?])
        });
        let before = self.timer(which, new.transpose()?)?;
        self.offer_words(old, before.map(timeval).as_flattened())
    }

    pub fn alarm(&mut self, seconds: u64) -> Reply {
        let [_, left] = self.timer(0, Some([0, u64::from(seconds as u32) * SECOND]))?;
        Ok(left.div_ceil(SECOND))
    }
}
