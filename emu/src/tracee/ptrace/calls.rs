//! What a thread's system calls say about its process.

use std::{ffi::OsStr, fs, ops::Range, os::unix::ffi::OsStrExt, path::PathBuf};

use nix::{
    libc::{self, user_regs_struct},
    sys::ptrace,
    unistd::Pid,
};

use unwind_core::Memory;

use super::{Error, Event, Traced, edge::Request, tasks::Errand};
use crate::model::PAGE;

/// The results with which the kernel tells itself that a signal has interrupted a call.
const RESTARTS: Range<i64> = -516..-511;
/// The one of them that makes the call again unless a handler runs.
const RESTART_UNLESS_HANDLED: i64 = -514;
/// The calls that give up for any signal. Under a tracer, even one that is ignored gets that far.
const IMPATIENT: [i64; 10] = [
    libc::SYS_epoll_wait,
    libc::SYS_epoll_pwait,
    libc::SYS_epoll_pwait2,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_rt_sigtimedwait,
    libc::SYS_accept,
    libc::SYS_accept4,
    libc::SYS_recvfrom,
    libc::SYS_recvmsg,
];
/// Where `struct clone_args` has the lowest address of the stack.
const CLONE_STACK: u64 = 40;

fn pages(start: u64, length: u64) -> Range<u64> {
    start..start.saturating_add(length.div_ceil(PAGE).saturating_mul(PAGE))
}

impl Traced {
    /// The thread is on its way into a call, or out of one.
    pub(super) fn pass_system_call(&mut self, id: Pid) -> Result<(), Error> {
        let (mut state, task) = (ptrace::getregs(id)?, self.tasks.get(id));
        let Some(call) = task.call.take() else {
            // Once that call is made, the other threads die in the middle of being looked at.
            if state.orig_rax == libc::SYS_exit_group as u64 {
                self.events.push_back((id, Event::Exited(state.rdi as u8)));
                return Ok(());
            }
            task.call = Some(state);
            self.end_respite(id)?;
            return Ok(self.tasks.resume(id, Request::ToSystemCall, 0)?);
        };
        if state.rax as i64 == -i64::from(libc::EINTR)
            && IMPATIENT.contains(&(call.orig_rax as i64))
        {
            state.rax = RESTART_UNLESS_HANDLED as u64;
            ptrace::setregs(id, state)?;
        }
        let is_sigreturn = call.orig_rax == libc::SYS_rt_sigreturn as u64;
        task.may_restart = !is_sigreturn && RESTARTS.contains(&(state.rax as i64));
        let is_stepped = task.is_stepped;
        if task.may_restart {
            return self.send(id, if is_stepped { Errand::SystemCall } else { Errand::Run }, 0);
        }
        let events = self.effects(id, &call, state.rax)?;
        if !is_stepped && events.is_empty() {
            return self.send(id, Errand::Run, 0);
        }
        self.events.extend(events.into_iter().map(|event| (id, event)));
        if is_stepped {
            self.admit_traps(id)?;
        }
        if is_stepped && is_sigreturn {
            self.begin_respite(id)?;
            self.events.push_back((id, Event::Resumed));
        }
        self.tell_of_stop(id)
    }

    fn effects(
        &mut self,
        id: Pid,
        call: &user_regs_struct,
        result: u64,
    ) -> Result<Vec<Event>, Error> {
        let has_failed = (-4095..0).contains(&(result as i64));
        let protected = |range| Event::Protected(range, call.rdx & libc::PROT_EXEC as u64 != 0);
        let (given, made) = (pages(call.rdi, call.rsi), pages(result, call.rsi));
        let events = match call.orig_rax as i64 {
            libc::SYS_open => vec![self.opened(id, (call.rdi, call.rsi), result)],
            libc::SYS_openat => vec![self.opened(id, (call.rsi, call.rdx), result)],
            _ if has_failed => vec![],
            libc::SYS_mmap => vec![Event::Unmapped(made.clone()), protected(made)],
            libc::SYS_mprotect | libc::SYS_pkey_mprotect => vec![protected(given)],
            libc::SYS_munmap => vec![Event::Unmapped(given)],
            libc::SYS_mremap => [given, pages(result, call.rdx)].map(Event::Unmapped).into(),
            // A child that has shared this memory may have taken breakpoints out.
            libc::SYS_vfork | libc::SYS_clone | libc::SYS_clone3 => {
                self.space.replant()?;
                vec![]
            }
            _ => vec![],
        };
        for event in &events {
            match event {
                Event::Unmapped(range) => self.space.remap(range),
                Event::Protected(..) => self.space.remap(&(0..0)),
                _ => {}
            }
        }
        Ok(events)
    }

    /// The lowest address of the stack that `parent` is giving to a new thread, if its call says.
    pub(super) fn stack_of_child(&self, parent: Pid) -> Option<u64> {
        let call =
            self.tasks.all[&parent].call.filter(|it| it.orig_rax == libc::SYS_clone3 as u64)?;
        self.thread(parent).word(call.rdi.wrapping_add(CLONE_STACK)).ok().filter(|&it| it != 0)
    }

    fn opened(&self, id: Pid, (path, flags): (u64, u64), descriptor: u64) -> Event {
        let mut buffer = [0; libc::PATH_MAX as usize];
        let path = self.space.read_some(path, &mut buffer).split(|&byte| byte == 0).next();
        let is_read = flags as i32 & libc::O_ACCMODE != libc::O_WRONLY;
        let file = fs::read_link(format!("/proc/{id}/fd/{descriptor}")).ok().filter(|_| is_read);
        Event::Opened(PathBuf::from(OsStr::from_bytes(path.unwrap_or_default())), file)
    }
}
