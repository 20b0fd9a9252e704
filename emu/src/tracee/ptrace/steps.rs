//! Lets a thread go on, by one instruction or at full speed.

use nix::{libc, sys::ptrace, unistd::Pid};

use super::{Error, Event, Traced, edge::Request, tasks::Errand, unless_killed};

const SYSCALL: [u8; 2] = [0x0f, 0x05];
const PUSHF: u8 = 0x9c;

impl Traced {
    /// Answers an [`Event::Stopped`].
    pub(crate) fn resume(&mut self, id: Pid, is_stepped: bool) -> Result<(), Error> {
        let begins = !std::mem::replace(&mut self.tasks.get(id).is_stepped, is_stepped);
        let ready = if is_stepped && begins { self.admit_traps(id) } else { Ok(()) };
        unless_killed(ready.and_then(|()| self.go_on(id, 0)))
    }

    /// Runs the instruction that the thread was last seen at, even if that has a breakpoint.
    pub(super) fn go_on(&mut self, id: Pid, signal: i32) -> Result<(), Error> {
        let pc = self.thread(id).pc;
        let has_breakpoint = self.space.has_breakpoint(pc);
        let errand = match self.space.read_some(pc, &mut [0; 2]) {
            _ if !has_breakpoint && !self.tasks.all[&id].is_stepped => Errand::Run,
            bytes if *bytes == SYSCALL => Errand::SystemCall,
            [PUSHF, ..] => Errand::PushFlags,
            _ => Errand::Step,
        };
        self.count_respite(id)?;
        if !has_breakpoint {
            return self.send(id, errand, signal);
        }
        self.tasks.pause_free_threads()?;
        self.space.lift(pc)?;
        self.send(id, errand, signal)?;
        self.tasks.await_stop(id)?;
        Ok(self.space.replant()?)
    }

    pub(super) fn send(&mut self, id: Pid, errand: Errand, signal: i32) -> Result<(), Error> {
        self.tasks.get(id).errand = errand;
        let request = match errand {
            Errand::Run | Errand::SystemCall => Request::ToSystemCall,
            Errand::Step | Errand::PushFlags | Errand::EnterHandler => Request::Step,
        };
        Ok(self.tasks.resume(id, request, signal)?)
    }

    /// The processor has taken the step that the thread was sent on.
    pub(super) fn end_step(&mut self, id: Pid) -> Result<(), Error> {
        match self.tasks.all[&id].errand {
            Errand::PushFlags => {
                // The trap flag is the lowest bit of the second byte.
                let at = ptrace::getregs(id)?.rsp + 1;
                let byte = self.space.read_some(at, &mut [0]).first().copied();
                byte.map(|byte| self.space.write(at, byte & !1)).transpose()?;
                self.space.expire();
            }
            Errand::EnterHandler => {
                self.admit_traps(id)?;
                self.events.push_back((id, Event::InHandler));
            }
            _ => {}
        }
        match self.tasks.all[&id].is_stepped {
            true => self.tell_of_stop(id),
            false => self.send(id, Errand::Run, 0),
        }
    }

    /// If the signal is from one of our breakpoints, puts the task back before it. Gives its address
    /// and the byte that belongs there.
    pub(super) fn hit_breakpoint(
        &self,
        id: Pid,
        info: &libc::siginfo_t,
    ) -> Result<Option<(u64, u8)>, Error> {
        if (info.si_signo, info.si_code) != (libc::SIGTRAP, libc::SI_KERNEL) {
            return Ok(None);
        }
        let mut state = ptrace::getregs(id)?;
        state.rip = state.rip.wrapping_sub(1);
        let Some(byte) = self.space.displaced(state.rip) else { return Ok(None) };
        ptrace::setregs(id, state)?;
        Ok(Some((state.rip, byte)))
    }
}
