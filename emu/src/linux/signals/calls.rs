//! The system calls that set signals up, send them and wait for them.

use super::*;
use crate::{
    linux::{Awaited, Reason, guest::Call, reply::*},
    model::ID,
    tracee::Tracee,
};

impl Call<'_> {
    pub(super) fn own_signals(&mut self) -> &mut ThreadSignals {
        &mut self.kernel.threads.current_mut().signals
    }

    pub fn rt_sigaction(&mut self, signal: u64, new: u64, old: u64, size: u64) -> Reply {
        let signal = Signal::new(signal).filter(|_| size == 8).ok_or(EINVAL)?;
        let before = self.kernel.signals.action(signal);
        if let Some([handler, flags, restorer, mask]) = self.optional_words(new)? {
            require(signal.bit() & UNBLOCKABLE == 0, EINVAL)?;
            self.kernel.signals.actions[usize::from(signal.0)] =
                Action { handler, flags, restorer, mask: mask & !UNBLOCKABLE };
            if self.kernel.signals.is_ignored(signal) {
                let own = self.kernel.threads.all_mut().map(|thread| &mut thread.signals.pending);
                for queue in own.chain([&mut self.kernel.signals.pending]) {
                    queue.retain(|info| info.signal != signal);
                }
            }
        }
        self.offer_words(old, &[before.handler, before.flags, before.restorer, before.mask])
    }

    pub fn rt_sigprocmask(&mut self, how: u64, new: u64, old: u64, size: u64) -> Reply {
        require(size == 8, EINVAL)?;
        let before = self.own_signals().mask;
        if let Some([set]) = self.optional_words(new)? {
            let masks = [before | set, before & !set, set];
            self.own_signals().mask = masks.get(how as u32 as usize).ok_or(EINVAL)? & !UNBLOCKABLE;
        }
        self.offer_words(old, &[before])
    }

    pub fn rt_sigpending(&mut self, to: u64, size: u64) -> Reply {
        require(size <= 8, EINVAL)?;
        let set = self.kernel.pending() & self.own_signals().mask;
        self.put(to, &set.to_le_bytes()[..size as usize])
    }

    pub fn sigaltstack(&mut self, new: u64, old: u64) -> Reply {
        let before = self.signal_stack();
        if let Some(stack) = self.optional_words(new)? {
            self.set_signal_stack(stack)?;
        }
        self.offer_words(old, &before)
    }

    fn signal_stack(&mut self) -> [u64; 3] {
        let sp = self.stepper.machine.sp();
        let [start, flags, size] = self.own_signals().stack;
        [start, flags | if self.own_signals().is_on_stack(sp) { SS_ONSTACK } else { 0 }, size]
    }

    pub(super) fn set_signal_stack(&mut self, [start, flags, size]: [u64; 3]) -> Reply {
        require(self.signal_stack()[1] & SS_ONSTACK == 0, EPERM)?;
        let smallest = if self.arch().link_register().is_some() { 5120 } else { 2048 };
        self.own_signals().stack = match u64::from(flags as u32) & !SS_AUTODISARM {
            0 | SS_ONSTACK if size < smallest => return Err(ENOMEM),
            0 | SS_ONSTACK => [start, flags & SS_AUTODISARM, size],
            SS_DISABLE => ThreadSignals::NO_STACK,
            _ => return Err(EINVAL),
        };
        Ok(0)
    }

    /// Sets the mask at `address`, unless that is null, for as long as the call lasts.
    pub fn mask_for_call(&mut self, address: u64, size: u64) -> Reply<&mut Self> {
        if let Some([mask]) = self.optional_words(address)?.filter(|_| self.resumed.is_none()) {
            require(size == 8, EINVAL)?;
            let own = self.own_signals();
            own.saved_mask = Some(std::mem::replace(&mut own.mask, mask & !UNBLOCKABLE));
        }
        Ok(self)
    }

    pub fn pause(&self) -> Reply {
        self.wait(Awaited::Signal, None, Ok(0))
    }

    pub fn rt_sigsuspend(&mut self, mask: u64, size: u64) -> Reply {
        require(mask != 0, EFAULT)?;
        self.mask_for_call(mask, size)?.pause()
    }

    pub fn rt_sigtimedwait(&mut self, set: u64, to: u64, timeout: u64, size: u64) -> Reply {
        require(size == 8, EINVAL)?;
        let ([set], deadline) = (self.words(set)?, self.deadline(self.timeout(timeout)?));
        self.own_signals().awaited = set & !UNBLOCKABLE;
        match self.kernel.take_signal(set & !UNBLOCKABLE) {
            Some(info) => self.offer_words(to, &info.words()).and(Ok(info.signal.0.into())),
            None => self.wait(Awaited::Signal, deadline, Err(EAGAIN)),
        }
    }

    /// `info` is the address of the caller's own `siginfo_t`, if it gives one.
    pub fn kill(&mut self, process: u64, signal: u64, info: Option<u64>) -> Reply {
        let (id, main) = (ThreadId::new(process), Target::Process(ThreadId::MAIN));
        let target = match self.kernel.threads.get(id) {
            Some(thread) if thread.is_process() => Target::Thread(id),
            _ => require([0, ID as i32, -(ID as i32)].contains(&(process as i32)), ESRCH)
                .and(Ok(main))?,
        };
        self.raise(signal, (SI_USER, info), target)
    }

    pub fn tgkill(&mut self, process: u64, thread: u64, signal: u64, info: Option<u64>) -> Reply {
        require(process as i32 > 0 && thread as i32 > 0, EINVAL)?;
        let id = ThreadId::new(thread);
        require(self.kernel.threads.process_of(id) == Some(process as u32), ESRCH)?;
        self.raise(signal, (SI_TKILL, info), Target::Thread(id))
    }

    fn raise(&mut self, signal: u64, (code, given): (i32, Option<u64>), target: Target) -> Reply {
        if signal as u32 == 0 {
            return Ok(0);
        }
        let signal = Signal::new(signal).ok_or(EINVAL)?;
        let info = match given.map(|address| self.words::<6>(address)).transpose()? {
            Some([_, code, fields @ ..]) => Info { signal, code: code as i32, fields, error: 0 },
            None => Info::new(signal, code, [pair(self.getpid()? as u32, self.user()? as u32), 0]),
        };
        let taker = self.kernel.taker(signal, target).and_then(|id| self.kernel.threads.get(id));
        if taker.is_some_and(|thread| thread.signals.awaited & signal.bit() == 0)
            && self.kernel.signals.is_fatal(signal)
        {
            return Err(
                if signal == SIGABRT { Reason::Aborts } else { Reason::Signal(signal) }.into()
            );
        }
        require(self.kernel.send(info, target), EAGAIN)
    }

    /// What a write to a pipe with no reader comes to.
    pub fn broken_pipe(&mut self) -> Break {
        let target = Target::Thread(self.kernel.threads.running);
        self.raise(SIGPIPE.0.into(), (SI_USER, None), target).err().unwrap_or(EPIPE)
    }
}
