//! Tells the signals that tracing causes from the program's own, and passes those on.

use std::{fs, io};

use nix::{libc, sys::ptrace, unistd::Pid};
use procfs_core::{FromRead, process::Status};

use super::{Error, Traced, edge, tasks::Errand};

/// How many instructions a thread gets to run between two signals of a timer.
const RESPITE: u32 = 1000;

/// A stepped handler can take longer than the period of its timer, and would then be all that runs.
/// So the signals of timers stay blocked for a while after any handler, though never in a system call.
#[derive(Default)]
pub(super) struct Respite {
    /// The signals of timers that the thread has ever taken.
    taken: u64,
    /// Those that are blocked on our account, and for how many more steps.
    blocked: u64,
    left: u32,
}

fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// Zero for SIGSTOP, which is how threads are paused. A process that obeyed it would never end.
pub(super) fn passed_on(signal: i32) -> i32 {
    if signal == libc::SIGSTOP { 0 } else { signal }
}

fn has_handler(id: Pid, signal: i32) -> io::Result<bool> {
    let bytes = fs::read(format!("/proc/{id}/status"))?;
    let status = Status::from_read(String::from_utf8_lossy(&bytes).as_bytes());
    Ok(status.map_err(io::Error::other)?.sigcgt & bit(signal) != 0)
}

impl Traced {
    pub(super) fn take_signal(&mut self, id: Pid, signal: i32) -> Result<(), Error> {
        let (errand, is_stepped) = (self.tasks.all[&id].errand, self.tasks.all[&id].is_stepped);
        // There is none if the thread is only obeying a signal that stops its process.
        let info = ptrace::getsiginfo(id).ok();
        let (signal, code) = info.map_or((0, 0), |info| (passed_on(signal), info.si_code));
        let is_step = !matches!(errand, Errand::Run | Errand::SystemCall);
        if is_step && signal == libc::SIGTRAP && (1..libc::SI_KERNEL).contains(&code) {
            return self.end_step(id);
        } else if info.map(|info| self.hit_breakpoint(id, &info)).transpose()?.flatten().is_some() {
            return self.tell_of_stop(id);
        } else if !is_stepped {
            return self.send(id, Errand::Run, signal);
        } else if signal != 0 && has_handler(id, signal)? {
            self.end_respite(id)?;
            let is_alarm = matches!(signal, libc::SIGALRM | libc::SIGVTALRM | libc::SIGPROF);
            if code == libc::SI_TIMER || code == libc::SI_KERNEL && is_alarm {
                self.tasks.get(id).respite.taken |= bit(signal);
            }
            self.tasks.get(id).may_restart = false;
            return self.send(id, Errand::EnterHandler, signal);
        }
        match self.tasks.all[&id].may_restart {
            true => self.send(id, Errand::SystemCall, signal),
            false => self.go_on(id, signal),
        }
    }

    /// A step while SIGTRAP is blocked would make the kernel drop the program's handler for it.
    pub(super) fn admit_traps(&self, id: Pid) -> Result<(), Error> {
        Ok(edge::change_mask(id, |mask| mask & !bit(libc::SIGTRAP)).map(drop)?)
    }

    /// A handler has returned.
    pub(super) fn begin_respite(&mut self, id: Pid) -> Result<(), Error> {
        let respite = &mut self.tasks.get(id).respite;
        let taken = respite.taken;
        let blocked = taken & !edge::change_mask(id, |mask| mask | taken)?;
        (respite.blocked, respite.left) = (blocked, RESPITE);
        Ok(())
    }

    pub(super) fn count_respite(&mut self, id: Pid) -> Result<(), Error> {
        let task = self.tasks.get(id);
        task.respite.left = task.respite.left.saturating_sub(1);
        let goes_on = task.is_stepped && task.respite.left > 0;
        if goes_on { Ok(()) } else { self.end_respite(id) }
    }

    pub(super) fn end_respite(&mut self, id: Pid) -> Result<(), Error> {
        match std::mem::take(&mut self.tasks.get(id).respite.blocked) {
            0 => Ok(()),
            blocked => Ok(edge::change_mask(id, |mask| mask & !blocked).map(drop)?),
        }
    }
}
