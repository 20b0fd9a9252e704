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
    #[error("the program has slept {0} times, and may be waiting for ever")]
    Restless(u64),
    #[error("a timer sends {0}: a signal cannot be followed")]
    Timer(Signal),
}

/// Why a system call cannot be carried out.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Reason {
    #[error("sends SIGABRT: the program aborts")]
    Aborts,
    #[error("sends {0}: a signal cannot be followed")]
    Signal(Signal),
    #[error("expects a signal: a signal cannot be followed")]
    ExpectsSignal,
    #[error("starts a thread or process: a second stack cannot be followed")]
    Spawns,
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
