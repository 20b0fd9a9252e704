//! Why the kernel ends a run.

use super::{Awaited, ThreadId, signals::Signal};
use crate::tracee::unicorn::MachineError;

/// Up to `Machine`, each message continues a sentence that begins with the instruction.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("is system call {0}, which Stepwind does not provide")]
    Unknown(u64),
    #[error("is `{name}`, which {reason}")]
    Refused { name: &'static str, reason: Reason },
    #[error(transparent)]
    Machine(#[from] MachineError),
    /// What each thread waits for.
    #[error("the program waits for ever")]
    Deadlock(Vec<(ThreadId, Awaited)>),
    /// What each thread waits for, of those that wait with no time-out.
    #[error("the program has slept {0} times, and may be waiting for ever")]
    Restless(u64, Vec<(ThreadId, Awaited)>),
    #[error("{0} ends the program")]
    Killed(Signal),
    #[error("{0} ends the program: the stack has no room for its frame")]
    NoRoom(Signal),
    #[error("{0} ends the program: on x86-64 a handler needs SA_RESTORER")]
    NoRestorer(Signal),
}

/// Why a system call cannot be carried out.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Reason {
    #[error("sends SIGABRT: the program aborts")]
    Aborts,
    #[error("sends {0}: the program has no handler for it, and ends")]
    Signal(Signal),
    #[error("finds no signal frame at the stack pointer")]
    NoFrame,
    #[error("starts a thread or process")]
    Spawns,
    #[error("would run `{0}` in a forked process: Stepwind runs one program")]
    Starts(String),
    #[error("waits for another thread, and there is none")]
    WaitsAlone,
    #[error("forks a new process: Stepwind runs one process, so `fork` cannot be followed")]
    Forks,
    #[error("would replace the program with `{0}`: give that one to --run")]
    Executes(String),
    #[error("passes the limit of {0} {1}")]
    Limit(u64, &'static str),
    #[error(transparent)]
    Machine(MachineError),
}
