//! What the kernel remembers of the process, and how it takes a system call.

use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
    rc::Rc,
};

use unwind_core::{Arch, Register};

use super::{
    Awaited, Error, Reason, ThreadId,
    files::Files,
    guest::Call,
    memory::BREAK,
    reply::{Break, EINTR, ENOSYS},
    signals::Signals,
    system::{Limits, Random},
    table,
    threads::{Threads, Wait},
};
use crate::{
    code::{CodeLog, Stepper},
    model::Launch,
    tracee::{
        Tracee,
        unicorn::{Machine, MappedFile},
    },
};

pub(crate) struct Kernel {
    /// A process that is there only for one call of a function is sealed. It has one thread and an
    /// empty file system, and a call that the kernel does not know ends the run.
    pub(super) is_sealed: bool,
    pub(super) files: Files,
    pub(super) threads: Threads,
    pub(super) signals: Signals,
    pub(super) limits: Limits,
    pub(super) random: Random,
    pub(super) program_break: u64,
    pub(super) events: Vec<Event>,
    unknown: BTreeSet<String>,
}

/// What the session needs to know of.
pub(crate) enum Event {
    /// The part of a file that starts at `offset` can now be run at `address`.
    Executable { file: Rc<MappedFile>, offset: u64, address: u64 },
    /// What was in this range is gone, and whether any of it could be run.
    Unmapped(Range<u64>, bool),
    /// The running thread has started another.
    Started { thread: ThreadId, stack: Range<u64> },
    /// It has started one that goes on from where it is, on the same stack.
    Forked(ThreadId),
    /// It has returned from a signal's handler.
    Resumed,
    /// The running thread has ended.
    Ended,
    /// This thread is the running one now.
    Switched(ThreadId),
}

/// What the running thread does after a system call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Turn {
    GoesOn,
    /// It waits, or has ended.
    IsOver,
    /// The process exits with this status.
    Exits(u8),
}

/// What a program has asked of its system that may explain how it ended.
pub(crate) struct Record<'a> {
    pub(crate) output: &'a super::Output,
    /// The paths of the latest calls of `open`, and whether each succeeded.
    pub(crate) tried: Vec<(&'a Path, bool)>,
    /// The files of the host's that it has opened or run.
    pub(crate) opened: Vec<&'a Path>,
    pub(crate) unknown_calls: Vec<String>,
}

impl Kernel {
    /// With no `launch`, the process is sealed.
    pub(crate) fn new(machine: &Machine, launch: Option<&Launch>) -> Result<Self, Error> {
        Ok(Self {
            is_sealed: launch.is_none(),
            files: Files::new(machine, launch)?,
            threads: Threads::new(),
            signals: Signals::new(machine.save()?),
            limits: Limits::new(),
            random: Random::new(),
            program_break: BREAK,
            events: Vec::new(),
            unknown: BTreeSet::new(),
        })
    }

    /// Carries out `syscall` or `svc`.
    pub(crate) fn system_call(&mut self, stepper: &mut Stepper) -> Result<Turn, Error> {
        self.dispatch(stepper, None)
    }

    pub(super) fn dispatch(
        &mut self,
        stepper: &mut Stepper,
        resumed: Option<Wait>,
    ) -> Result<Turn, Error> {
        let arch = stepper.machine.arch();
        let registers = match arch {
            Arch::X86_64 => [0, 5, 4, 1, 10, 8, 9],
            Arch::Aarch64 => [8, 0, 1, 2, 3, 4, 5],
        };
        let [number, arguments @ ..] = registers.map(|n| stepper.machine.register(Register(n)));
        let done_before = resumed.as_ref().map_or(0, |wait| wait.done);
        let (name, reply) = match table::find(arch, number) {
            Ok((name, handler)) => {
                (name, handler(&mut Call { kernel: self, stepper, resumed }, arguments))
            }
            Err(_) if self.is_sealed => return Err(Error::Unknown(number)),
            Err(name) => {
                self.note_unknown(name);
                ("", Err(ENOSYS))
            }
        };
        if !matches!(&reply, Err(Break::Wait(wait)) if wait.done == done_before) {
            self.threads.wake_watchers();
        }
        self.fire_timers(stepper);
        let reply = match reply {
            Err(Break::Wait(wait)) => match self.interruption() {
                Some(_) if wait.done > 0 => Ok(wait.done),
                Some(may_restart) if wait.restarts(name, may_restart) => {
                    stepper.pc -= if arch == Arch::X86_64 { 2 } else { 4 };
                    return Ok(Turn::GoesOn);
                }
                Some(_) if wait.is_interruptible() => Err(EINTR),
                _ => Err(Break::Wait(wait)),
            },
            reply => {
                self.threads.current_mut().signals.end_call();
                reply
            }
        };
        let value = match reply {
            Ok(value) => value,
            Err(Break::Errno(errno)) => u64::from(errno).wrapping_neg(),
            Err(Break::Wait(Wait { awaited: Awaited::Futex { .. }, deadline: None, .. }))
                if self.is_sealed && self.time_to_alarm(stepper).is_none() =>
            {
                return Err(Error::Refused { name, reason: Reason::WaitsAlone });
            }
            Err(Break::Wait(wait)) => {
                self.threads.suspend(wait);
                return Ok(Turn::IsOver);
            }
            Err(Break::ExitThread(status)) => {
                self.events.push(Event::Ended);
                return Ok(self.threads.end(status).map_or(Turn::IsOver, Turn::Exits));
            }
            Err(Break::ExitProcess(status)) => return Ok(Turn::Exits(status)),
            Err(Break::Refused(reason)) => return Err(Error::Refused { name, reason }),
        };
        stepper.machine.set_register(Register(0), value)?;
        Ok(Turn::GoesOn)
    }

    fn note_unknown(&mut self, name: String) {
        // More than Linux has.
        const MOST: usize = 512;
        if self.unknown.len() < MOST {
            self.unknown.insert(name);
        }
    }

    /// What has happened since the last call, in order.
    pub(crate) fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// The names, or else the numbers, of the calls that got `ENOSYS` for being unknown.
    pub(crate) fn unknown_calls(&self) -> Vec<String> {
        self.unknown.iter().cloned().collect()
    }

    /// How many threads there have been.
    pub(crate) fn thread_count(&self) -> u32 {
        self.threads.count()
    }

    pub(crate) fn record(&self) -> Record<'_> {
        Record {
            output: &self.files.output,
            tried: self.files.tried.iter().map(|tried| (tried.0.as_ref(), tried.1)).collect(),
            opened: self.opened_files().map(PathBuf::as_path).collect(),
            unknown_calls: self.unknown_calls(),
        }
    }

    /// The files of the host's that the guest has opened or run.
    pub(crate) fn opened_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.opened_files()
    }

    /// The files in which the guest has named its generated code.
    pub(crate) fn code_logs(&self) -> impl Iterator<Item = &CodeLog> {
        self.files.code_logs.iter().map(|log| &log.1)
    }

    /// A regular file of the guest's.
    pub(crate) fn file(&self, path: &Path) -> Option<Rc<MappedFile>> {
        self.files.find(path).ok()?.mapped(path, false)
    }
}
