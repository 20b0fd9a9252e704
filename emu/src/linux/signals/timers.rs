//! Interval timers and POSIX timers.

use super::*;
use crate::{
    code::Stepper,
    linux::{
        clock::{Clock, SECOND, nanoseconds, timespec, timeval},
        guest::Call,
        reply::*,
    },
};

/// The clock and the signal of each interval timer. Their ids are negative.
const INTERVAL_TIMERS: [(Clock, Signal); 3] =
    [(Clock::Wall(0), SIGALRM), (Clock::Process, SIGVTALRM), (Clock::Process, SIGPROF)];
const MAX_TIMERS: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Timer {
    clock: Clock,
    /// What it sends, and to which thread if not to the process.
    info: Option<Info>,
    thread: Option<ThreadId>,
    expiry: Option<u64>,
    interval: u64,
    /// How many expiries the last signal stood for, less one.
    overrun: u64,
}

impl Timer {
    fn new(clock: Clock, info: Option<Info>, thread: Option<ThreadId>) -> Self {
        Self { clock, info, thread, expiry: None, interval: 0, overrun: 0 }
    }
}

impl Kernel {
    fn target(&self, timer: &Timer) -> Target {
        let is_wall = matches!(timer.clock, Clock::Wall(_));
        let first = if is_wall { ThreadId::MAIN } else { self.threads.running };
        timer.thread.map_or(Target::Process(first), Target::Thread)
    }

    /// Sends the signals of the timers that have expired, and ends the turn in time for the next.
    pub(in crate::linux) fn fire_timers(&mut self, stepper: &mut Stepper) {
        for (id, mut timer) in self.signals.timers.clone() {
            let now = self.read_clock(timer.clock, stepper);
            if let Some(late) = timer.expiry.and_then(|expiry| now.checked_sub(expiry)) {
                timer.overrun = late.checked_div(timer.interval).unwrap_or(0).min(i32::MAX as u64);
                timer.expiry = late
                    .checked_rem(timer.interval)
                    .map(|rest| (now - rest).saturating_add(timer.interval));
                self.signals.timers.insert(id, timer);
                if let Some(mut info) = timer.info {
                    info.fields[0] |= if id < 0 { 0 } else { timer.overrun << 32 };
                    self.send(info, self.target(&timer));
                }
            }
            let runs = !matches!(timer.clock, Clock::Thread(id) if id != self.threads.running);
            if let Some(expiry) = timer.expiry.filter(|_| runs) {
                let end = stepper.instructions + (expiry - now).div_ceil(Stepper::TICK);
                stepper.turn_end = stepper.turn_end.min(end);
            }
        }
    }

    /// How long it is until a timer wakes a thread, if no instruction runs.
    pub(in crate::linux) fn time_to_alarm(&self, stepper: &Stepper) -> Option<u64> {
        let left = self.signals.timers.values().filter_map(|timer| {
            let (Clock::Wall(_), Some(Info { signal, .. })) = (timer.clock, timer.info) else {
                return None;
            };
            let taker = self.threads.get(self.taker(signal, self.target(timer))?)?;
            let matters =
                !self.signals.is_ignored(signal) || taker.signals.awaited & signal.bit() != 0;
            timer.expiry.filter(|_| matters)?.checked_sub(self.read_clock(timer.clock, stepper))
        });
        left.min()
    }
}

impl Call<'_> {
    /// Sets a timer if `new` is given. Returns the interval and the time left that it had.
    fn set_timer(&mut self, id: i32, new: Option<[u64; 2]>, is_absolute: bool) -> Reply<[u64; 2]> {
        let mut timer = *self.kernel.signals.timers.get(&id).ok_or(EINVAL)?;
        let now = self.kernel.read_clock(timer.clock, self.stepper);
        let before =
            timer.expiry.map_or([0; 2], |end| [timer.interval, end.saturating_sub(now).max(1)]);
        if let Some([interval, value]) = new {
            timer.expiry =
                (value > 0).then(|| value.saturating_add(if is_absolute { 0 } else { now }));
            self.kernel.signals.timers.insert(id, Timer { interval, ..timer });
        }
        Ok(before)
    }

    fn set_interval_timer(&mut self, which: u64, new: Option<[u64; 2]>) -> Reply<[u64; 2]> {
        let &(clock, signal) = INTERVAL_TIMERS.get(which as u32 as usize).ok_or(EINVAL)?;
        let timer = Timer::new(clock, Some(Info::new(signal, SI_KERNEL, [0; 2])), None);
        self.kernel.signals.timers.entry(!(which as i32)).or_insert(timer);
        self.set_timer(!(which as i32), new, false)
    }

    /// An `itimerval` or an `itimerspec`, whose second words count in `unit` nanoseconds.
    fn setting(&self, address: u64, unit: u64) -> Reply<[u64; 2]> {
        let [a, b, c, d] = self.optional_words(address)?.unwrap_or_default();
        Ok([nanoseconds([a, b], unit)?, nanoseconds([c, d], unit)?])
    }

    pub fn setitimer(&mut self, which: u64, new: Option<u64>, old: u64) -> Reply {
        let new = new.map(|address| self.setting(address, 1000)).transpose()?;
        let before = self.set_interval_timer(which, new)?;
        self.offer_words(old, before.map(timeval).as_flattened())
    }

    pub fn alarm(&mut self, seconds: u64) -> Reply {
        let [_, left] =
            self.set_interval_timer(0, Some([0, u64::from(seconds as u32) * SECOND]))?;
        Ok(left.div_ceil(SECOND))
    }

    pub fn timer_create(&mut self, clock: u64, event: u64, to: u64) -> Reply {
        const SIGEV_SIGNAL: u64 = 0;
        const SIGEV_NONE: u64 = 1;
        const SIGEV_THREAD_ID: u64 = 4;
        let (clock, id) = (self.clock(clock)?, self.kernel.signals.next_timer);
        let usual = [id as u64, SIGALRM.0.into(), 0];
        let [value, how, thread] = self.optional_words(event)?.unwrap_or(usual);
        let info =
            || Signal::new(how).map(|signal| Info::new(signal, SI_TIMER, [id as u64, value]));
        let timer = match how >> 32 {
            SIGEV_NONE => Timer::new(clock, None, None),
            SIGEV_SIGNAL => Timer::new(clock, Some(info().ok_or(EINVAL)?), None),
            SIGEV_THREAD_ID if self.kernel.threads.has(thread as u32) => {
                Timer::new(clock, Some(info().ok_or(EINVAL)?), Some(ThreadId::new(thread)))
            }
            _ => return Err(EINVAL),
        };
        require(self.kernel.signals.timers.len() < MAX_TIMERS && id < i32::MAX, EAGAIN)?;
        self.put_int(to, id as u32)?;
        self.kernel.signals.timers.insert(id, timer);
        self.kernel.signals.next_timer += 1;
        Ok(0)
    }

    fn timer(&self, id: u64) -> Reply<(i32, Timer)> {
        let timer = self.kernel.signals.timers.get(&(id as i32)).filter(|_| id as i32 >= 0);
        Ok((id as i32, *timer.ok_or(EINVAL)?))
    }

    pub fn timer_settime(&mut self, id: u64, flags: u64, new: Option<u64>, old: u64) -> Reply {
        require(new != Some(0), EINVAL)?;
        let new = new.map(|address| self.setting(address, 1)).transpose()?;
        let before = self.set_timer(self.timer(id)?.0, new, flags & 1 == 1)?;
        self.offer_words(old, before.map(timespec).as_flattened())
    }

    pub fn timer_getoverrun(&self, id: u64) -> Reply {
        Ok(self.timer(id)?.1.overrun)
    }

    pub fn timer_delete(&mut self, id: u64) -> Reply {
        self.kernel.signals.timers.remove(&self.timer(id)?.0);
        Ok(0)
    }
}
