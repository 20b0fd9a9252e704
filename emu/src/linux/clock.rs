//! Time, which is a count of instructions.

use super::{Awaited, Kernel, ThreadId, guest::Call, reply::*, threads::Wait};
use crate::code::Stepper;

pub(super) const SECOND: u64 = 1_000_000_000;
/// The real time at which every process starts.
pub(super) const EPOCH: u64 = 1_000_000_000 * SECOND;
/// A wait that is longer has no end.
pub(super) const CENTURY: u64 = 100 * 365 * 24 * 60 * 60 * SECOND;

pub(super) const REALTIME: u64 = 0;
pub(super) const MONOTONIC: u64 = 1;

pub(super) fn timespec(nanoseconds: u64) -> [u64; 2] {
    [nanoseconds / SECOND, nanoseconds % SECOND]
}

pub(super) fn timeval(nanoseconds: u64) -> [u64; 2] {
    [nanoseconds / SECOND, nanoseconds % SECOND / 1000]
}

/// `unit` is that of the second word, in nanoseconds.
pub(super) fn nanoseconds([seconds, rest]: [u64; 2], unit: u64) -> Reply {
    require(seconds as i64 >= 0 && rest < SECOND / unit, EINVAL)?;
    Ok(seconds.saturating_mul(SECOND).saturating_add(rest * unit))
}

#[derive(Clone, Copy)]
pub(super) enum Clock {
    /// It shows this when the process starts.
    Wall(u64),
    /// The processor time of all threads, or of one.
    Process,
    Thread(ThreadId),
}

impl Kernel {
    pub(super) fn read_clock(&self, clock: Clock, stepper: &Stepper) -> u64 {
        match clock {
            Clock::Wall(origin) => origin + stepper.now(),
            Clock::Process => stepper.instructions * Stepper::TICK,
            Clock::Thread(id) => {
                self.threads.instructions(id, stepper.instructions) * Stepper::TICK
            }
        }
    }
}

impl Call<'_> {
    pub fn clock(&self, id: u64) -> Reply<Clock> {
        // A negative id holds that of a process or a thread, inverted, above three bits.
        const PER_THREAD: i32 = 4;
        match (id as i32, !(id as i32 >> 3) as u64) {
            // Real, coarse, alarm and atomic time.
            (0 | 5 | 8 | 11, _) => Ok(Clock::Wall(EPOCH)),
            // Monotonic, raw, coarse, boot and boot alarm.
            (1 | 4 | 6 | 7 | 9, _) => Ok(Clock::Wall(0)),
            (id @ (..0 | 2), _) if id & PER_THREAD == 0 => Ok(Clock::Process),
            (3, _) | (..0, 0) => Ok(Clock::Thread(self.kernel.threads.running)),
            (..0, thread) if self.kernel.threads.has(thread as u32) => {
                Ok(Clock::Thread(ThreadId::new(thread)))
            }
            _ => Err(EINVAL),
        }
    }

    pub fn now(&self) -> u64 {
        self.stepper.now()
    }

    pub fn real_time(&self) -> [u64; 2] {
        timespec(EPOCH + self.now())
    }

    fn processor_time(&self) -> u64 {
        self.kernel.read_clock(Clock::Process, self.stepper)
    }

    fn look(&mut self, clock: u64) -> Reply {
        // Each look takes time, so that a busy wait soon ends.
        self.stepper.idle += if self.kernel.is_sealed { 1_000_000 } else { 10_000 };
        Ok(self.kernel.read_clock(self.clock(clock)?, self.stepper))
    }

    /// When a wait of this long ends, counted from the first time that the call was made.
    pub fn deadline(&self, timeout: Option<u64>) -> Option<u64> {
        match &self.resumed {
            Some(wait) => wait.deadline,
            None => timeout.map(|timeout| self.now().saturating_add(timeout)),
        }
        .filter(|&deadline| deadline < CENTURY)
    }

    /// The duration in the `timespec` at `address`, unless that is null.
    pub fn timeout(&self, address: u64) -> Reply<Option<u64>> {
        self.optional_words(address)?.map(|words| nanoseconds(words, 1)).transpose()
    }

    /// How long it is until `clock` shows the `timespec` at `address`, unless that is null.
    pub fn timeout_at(&self, clock: u64, address: u64) -> Reply<Option<u64>> {
        let Clock::Wall(origin) = self.clock(clock)? else { return Err(EINVAL) };
        let now = origin + self.now();
        Ok(self.timeout(address)?.map(|instant| instant.saturating_sub(now)))
    }

    /// Suspends the thread, or gives `expired` if the deadline has come.
    pub fn wait(&self, awaited: Awaited, deadline: Option<u64>, expired: Reply) -> Reply {
        match deadline {
            Some(deadline) if deadline <= self.now() => expired,
            _ => Err(Break::Wait(Wait::new(awaited, deadline))),
        }
    }

    pub fn clock_gettime(&mut self, clock: u64, to: u64) -> Reply {
        let now = self.look(clock)?;
        self.put_words(to, &timespec(now))
    }

    pub fn clock_getres(&mut self, clock: u64, to: u64) -> Reply {
        self.clock(clock)?;
        self.offer_words(to, &timespec(1))
    }

    pub fn gettimeofday(&mut self, to: u64, zone: u64) -> Reply {
        let now = self.look(REALTIME)?;
        self.offer_words(to, &timeval(now))?;
        self.offer_words(zone, &[0])
    }

    pub fn time(&mut self, to: u64) -> Reply {
        let seconds = self.look(REALTIME)? / SECOND;
        self.offer_words(to, &[seconds]).and(Ok(seconds))
    }

    pub fn clock_nanosleep(&mut self, clock: u64, flags: u64, request: u64, left: u64) -> Reply {
        const TIMER_ABSTIME: u64 = 1;
        require(
            matches!(self.clock(clock)?, Clock::Wall(_)) && !matches!(clock as i32, 4..=6),
            EOPNOTSUPP,
        )?;
        let timeout = match flags & TIMER_ABSTIME {
            0 => self.timeout(request)?,
            _ => self.timeout_at(clock, request)?,
        };
        let deadline = self.deadline(Some(timeout.ok_or(EFAULT)?));
        if flags & TIMER_ABSTIME == 0 && self.kernel.interruption().is_some() {
            let rest = deadline.map(|deadline| deadline.saturating_sub(self.now()));
            self.offer_words(left, &timespec(rest.or(timeout).unwrap_or(0)))?;
        }
        self.wait(Awaited::Time, deadline, Ok(0))
    }

    pub fn times(&mut self, to: u64) -> Reply {
        const TICK: u64 = SECOND / 100;
        self.offer_words(to, &[self.processor_time() / TICK, 0, 0, 0])?;
        Ok(self.look(MONOTONIC)? / TICK)
    }

    pub fn getrusage(&mut self, who: u64, to: u64) -> Reply {
        const RUSAGE_CHILDREN: i32 = -1;
        let mut usage = [0; 18];
        match who as i32 {
            RUSAGE_CHILDREN => {}
            0 => usage[..2].copy_from_slice(&timeval(self.processor_time())),
            1 => usage[..2].copy_from_slice(&timeval(
                self.kernel.read_clock(Clock::Thread(self.kernel.threads.running), self.stepper),
            )),
            _ => return Err(EINVAL),
        }
        self.put_words(to, &usage)
    }
}
