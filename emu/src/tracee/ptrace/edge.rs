//! The system calls that `nix` lacks, or has only for signals that are not real-time.

#![allow(unsafe_code)]

use std::{io, os::unix::process::CommandExt, process::Command, ptr};

use nix::{
    errno::Errno,
    libc,
    sys::{
        personality::{self, Persona},
        prctl, ptrace,
        signal::{SigSet, Signal},
    },
    unistd::Pid,
};

/// Added to the number of an error of `PTRACE_TRACEME`, to tell it from one of `execve`.
const REFUSED: i32 = 1 << 16;

/// What `waitpid` says of a task.
#[derive(Clone, Copy)]
pub(super) enum Status {
    Exited(u8),
    Killed(i32),
    AtSystemCall,
    Event(i32),
    Signal(i32),
}

#[derive(Clone, Copy)]
pub(super) enum Request {
    Continue = libc::PTRACE_CONT as isize,
    Step = libc::PTRACE_SINGLESTEP as isize,
    ToSystemCall = libc::PTRACE_SYSCALL as isize,
}

/// Has the program stop for this thread before its first instruction, and die with it.
pub(super) fn trace_from_start(command: &mut Command) {
    let prepare = || {
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        SigSet::empty().thread_set_mask()?;
        // A container may forbid this, and then only the addresses differ from run to run.
        let _ = personality::get().and_then(|it| personality::set(it | Persona::ADDR_NO_RANDOMIZE));
        ptrace::traceme().map_err(|errno| io::Error::from_raw_os_error(REFUSED + errno as i32))
    };
    // SAFETY: the closure makes system calls and nothing else: it allocates nothing, and takes no lock.
    unsafe { command.pre_exec(prepare) };
}

/// Why tracing was refused, if that is why such a command did not start.
pub(super) fn refusal(error: &io::Error) -> Option<io::Error> {
    let number = error.raw_os_error().filter(|&number| number > REFUSED)?;
    Some(io::Error::from_raw_os_error(number - REFUSED))
}

/// The next news of a task that this thread traces. Its ordinary children are left alone.
pub(super) fn wait(blocks: bool) -> nix::Result<Option<(Pid, Status)>> {
    let flags = libc::__WCLONE | libc::__WNOTHREAD | if blocks { 0 } else { libc::WNOHANG };
    let mut raw = 0;
    // SAFETY: `raw` is an `int` that outlives the call.
    let task = match Errno::result(unsafe { libc::waitpid(-1, &raw mut raw, flags) }) {
        Ok(0) | Err(Errno::EINTR) => return Ok(None),
        result => Pid::from_raw(result?),
    };
    let status = match (libc::WSTOPSIG(raw), raw >> 16) {
        _ if libc::WIFEXITED(raw) => Status::Exited(libc::WEXITSTATUS(raw) as u8),
        _ if libc::WIFSIGNALED(raw) => Status::Killed(libc::WTERMSIG(raw)),
        (signal, _) if signal == libc::SIGTRAP | 0x80 => Status::AtSystemCall,
        (signal, 0) => Status::Signal(signal),
        (_, event) => Status::Event(event),
    };
    Ok(Some((task, status)))
}

/// Lets a stopped task go on, with a signal unless that is zero.
pub(super) fn resume(task: Pid, request: Request, signal: i32) -> nix::Result<()> {
    let (none, signal) = (ptr::null_mut::<()>(), libc::c_long::from(signal));
    // SAFETY: these requests take a number, and touch no memory of ours.
    Errno::result(unsafe { libc::ptrace(request as _, task.as_raw(), none, signal) }).map(drop)
}

/// Sends SIGSTOP to one thread.
pub(super) fn interrupt(process: Pid, thread: Pid) -> nix::Result<()> {
    let (process, thread) = (process.as_raw(), thread.as_raw());
    // SAFETY: `tgkill` takes three numbers.
    Errno::result(unsafe { libc::syscall(libc::SYS_tgkill, process, thread, libc::SIGSTOP) })
        .map(drop)
}

/// Changes the signals that a stopped thread blocks, and gives those that it did.
pub(super) fn change_mask(thread: Pid, change: impl FnOnce(u64) -> u64) -> nix::Result<u64> {
    let ask = |request, mask: &mut u64| {
        // SAFETY: both requests read or write as many bytes as they are told, which is one `u64`.
        let result = unsafe {
            libc::ptrace(request, thread.as_raw(), size_of::<u64>(), ptr::from_mut(mask))
        };
        Errno::result(result)
    };
    let mut old = 0;
    ask(libc::PTRACE_GETSIGMASK, &mut old)?;
    let mut new = change(old);
    if new != old {
        ask(libc::PTRACE_SETSIGMASK, &mut new)?;
    }
    Ok(old)
}
