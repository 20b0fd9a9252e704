//! A program that runs on the host's processor, under ptrace.
//!
//! A thread is *stepped*, and stops before every instruction, or it is *free*, and stops only at
//! breakpoints and system calls. A process that it forks runs unwatched. All of them are killed
//! when the [`Traced`] is dropped, or when the thread that made it dies.

mod calls;
mod edge;
mod signals;
mod space;
mod steps;
mod tasks;
mod thread;

use std::{
    collections::{BTreeSet, VecDeque},
    fs, io,
    ops::Range,
    path::{Path, PathBuf},
    process::Command,
};

use edge::{Request, Status};
pub(crate) use nix::unistd::Pid;
use nix::{
    errno::Errno,
    libc,
    sys::ptrace::{self, Options},
};
use space::Space;
pub(crate) use space::Text;
use tasks::{Task, Tasks};
pub(crate) use thread::Thread;

use super::TraceError as Error;

const TRAP_FLAG: u64 = 1 << 8;

/// What has happened to a thread.
pub(crate) enum Event {
    /// It is before an instruction, and waits for [`Traced::resume`].
    Stopped,
    /// The kernel has made a signal frame. The next event has it at the handler.
    InHandler,
    /// It has made a `sigreturn`.
    Resumed,
    /// It has started this thread, whose first stop comes next. `clone3` says where its stack starts.
    Started(Pid, Option<u64>),
    /// What was in this range is gone.
    Unmapped(Range<u64>),
    /// This range has new rights, and can be run if true.
    Protected(Range<u64>, bool),
    /// It has tried to open this path, and has got this file to read.
    Opened(PathBuf, Option<PathBuf>),
    Ended,
    /// The process is over, or about to be.
    Exited(u8),
    Killed(i32),
}

pub(crate) struct Traced {
    tasks: Tasks,
    space: Space,
    events: VecDeque<(Pid, Event)>,
}

impl Traced {
    /// Starts a program. Its first event is a stop before its first instruction.
    pub(crate) fn spawn(mut command: Command) -> Result<Self, Error> {
        edge::trace_from_start(&mut command);
        let child = command
            .spawn()
            .map_err(|error| edge::refusal(&error).map_or(Error::Start(error), Error::Denied))?;
        let process = Pid::from_raw(child.id() as i32);
        let mut tasks = Tasks::new(process);
        if !matches!(tasks.next()?.1, Status::Signal(libc::SIGTRAP)) {
            return Err(Error::Start(io::Error::other(
                "it has ended before its first instruction",
            )));
        }
        let options = Options::PTRACE_O_EXITKILL
            | Options::PTRACE_O_TRACESYSGOOD
            | Options::PTRACE_O_TRACECLONE
            | Options::PTRACE_O_TRACEFORK
            | Options::PTRACE_O_TRACEVFORK
            | Options::PTRACE_O_TRACEEXEC;
        ptrace::setoptions(process, options).map_err(|errno| Error::Denied(errno.into()))?;
        let space = Space::open(process).map_err(Error::Denied)?;
        let mut traced = Self { tasks, space, events: VecDeque::new() };
        traced.tell_of_stop(process)?;
        Ok(traced)
    }

    /// Its first thread.
    pub(crate) fn process(&self) -> Pid {
        self.tasks.process
    }

    /// The program's entry point.
    pub(crate) fn entry(&self) -> Result<u64, Error> {
        let vector = fs::read(format!("/proc/{}/auxv", self.process()))?;
        let words: Vec<_> = vector.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let entry = words.chunks_exact(2).find(|pair| pair[0] == libc::AT_ENTRY);
        Ok(entry.ok_or_else(|| io::Error::other("the process has no entry point"))?[1])
    }

    /// A thread as it was at its latest event.
    pub(crate) fn thread(&self, id: Pid) -> Thread<'_> {
        Thread::new(id, self.tasks.all.get(&id).and_then(|task| task.state.as_ref()), &self.space)
    }

    /// What of `range` can be run, and is a file or the vDSO. `thread` is any that is alive.
    pub(crate) fn texts(&self, thread: Pid, range: &Range<u64>) -> Result<Vec<Text>, Error> {
        Ok(space::texts(thread, range)?)
    }

    /// A path at which a file that the process has open can be read, even if it has been deleted.
    pub(crate) fn descriptor_of(&self, thread: Pid, file: &Path) -> Option<PathBuf> {
        let mut links =
            fs::read_dir(format!("/proc/{thread}/fd")).ok()?.flatten().map(|it| it.path());
        links.find(|link| fs::read_link(link).is_ok_and(|target| target == file))
    }

    /// Has free threads stop at these instructions, and at no others.
    pub(crate) fn set_breakpoints(&mut self, addresses: &BTreeSet<u64>) -> Result<(), Error> {
        Ok(self.space.set_breakpoints(addresses)?)
    }

    /// Waits for something to happen.
    pub(crate) fn next(&mut self) -> Result<(Pid, Event), Error> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            let (id, status) = self.tasks.next()?;
            self.space.expire();
            let followed = match self.tasks.all[&id].is_forked {
                true => self.follow_forked(id, status),
                false => self.follow(id, status),
            };
            unless_killed(followed)?;
        }
    }

    /// Kills the program. Its memory is then empty.
    pub(crate) fn kill(&mut self) {
        self.tasks.kill();
        self.space.expire();
        self.space.remap(&(0..u64::MAX));
    }

    fn follow(&mut self, id: Pid, status: Status) -> Result<(), Error> {
        let event = match status {
            Status::Signal(signal) => return self.take_signal(id, signal),
            Status::AtSystemCall => return self.pass_system_call(id),
            Status::Event(libc::PTRACE_EVENT_EXEC) => {
                return Err(Error::Executes(fs::read_link(format!("/proc/{id}/exe"))?));
            }
            Status::Event(_) => return self.adopt(id, Request::ToSystemCall),
            Status::Exited(status) if id == self.process() => Event::Exited(status),
            Status::Exited(_) => Event::Ended,
            Status::Killed(signal) => Event::Killed(signal),
        };
        self.tasks.all.remove(&id);
        self.events.push_back((id, event));
        Ok(())
    }

    /// Another process only has to be kept clear of the breakpoints that it has inherited.
    fn follow_forked(&mut self, id: Pid, status: Status) -> Result<(), Error> {
        let signal = match status {
            Status::Exited(_) | Status::Killed(_) => {
                self.tasks.all.remove(&id);
                return Ok(());
            }
            Status::Event(libc::PTRACE_EVENT_EXEC) => {
                // A thread that is not the first takes the first one's number.
                let former = Pid::from_raw(ptrace::getevent(id)? as i32);
                self.tasks.all.retain(|other, _| *other == id || *other != former);
                0
            }
            Status::Event(_) => return self.adopt(id, Request::Continue),
            Status::Signal(signal) => match self.hit_breakpoint(id, &ptrace::getsiginfo(id)?)? {
                Some((address, byte)) => {
                    let at = address as ptrace::AddressType;
                    ptrace::write(id, at, ptrace::read(id, at)? & !0xff | i64::from(byte))?;
                    0
                }
                None => signals::passed_on(signal),
            },
            Status::AtSystemCall => 0,
        };
        Ok(self.tasks.resume(id, Request::Continue, signal)?)
    }

    /// `parent` has made a thread or a process, and goes on as `request` says.
    fn adopt(&mut self, parent: Pid, request: Request) -> Result<(), Error> {
        let id = Pid::from_raw(ptrace::getevent(parent)? as i32);
        let is_forked = !fs::exists(format!("/proc/{}/task/{id}", self.process()))?;
        let stack = self.stack_of_child(parent);
        self.tasks.resume(parent, request, 0)?;
        if !self.tasks.add(id, Task { is_forked, ..Task::default() })? {
            Ok(())
        } else if is_forked {
            Ok(self.tasks.resume(id, Request::Continue, 0)?)
        } else {
            self.events.push_back((parent, Event::Started(id, stack)));
            self.tell_of_stop(id)
        }
    }

    fn tell_of_stop(&mut self, id: Pid) -> Result<(), Error> {
        let mut state = ptrace::getregs(id)?;
        // After `popf`, the kernel takes the flag that it sets for each step to be the program's own.
        if state.eflags & TRAP_FLAG != 0 {
            state.eflags &= !TRAP_FLAG;
            ptrace::setregs(id, state)?;
        }
        self.tasks.get(id).state = Some(state);
        self.events.push_back((id, Event::Stopped));
        Ok(())
    }
}

/// A stopped thread can be killed at any time, and `waitpid` then says so.
fn unless_killed(result: Result<(), Error>) -> Result<(), Error> {
    match result {
        Err(Error::Call(Errno::ESRCH)) => Ok(()),
        result => result,
    }
}
