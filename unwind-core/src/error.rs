//! Why a walk ends early.

use alloc::string::String;

use crate::Register;

/// The reason an unwinder stopped before the root.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UnwindError {
    /// The sampler cannot read this address.
    #[error("cannot read memory at {0:#x}")]
    Unreadable(u64),
    /// The walk needs a register that it has no value for.
    #[error("no value for DWARF register {}", .0.0)]
    UnknownRegister(Register),
    /// No unwind table covers this code address.
    #[error("no unwind table covers {0:#x}")]
    NoTable(u64),
    /// The table that covers this code address breaks the rules of its format.
    #[error("the unwind table for {0:#x} is malformed: {1}")]
    MalformedTable(u64, String),
    /// The table that covers this code address uses a part of its format that is not implemented.
    #[error("the unwind table for {0:#x} uses {1}, which is not supported")]
    UnsupportedTable(u64, &'static str),
    /// The walk reached this address in the JIT's region, where it was told to stop.
    #[error("{0:#x} is in JIT code")]
    InJitCode(u64),
    /// A caller's stack pointer came out as this address, which is not in the thread's stack.
    #[error("{0:#x} is outside the stack")]
    OutsideStack(u64),
    /// The walk came back to a code address and stack pointer that it had already reported.
    #[error("the walk goes round in a circle")]
    Circle,
    /// This frame pointer is misaligned, outside the stack, or not above the one before it.
    #[error("{0:#x} is not a usable frame pointer")]
    BadFramePointer(u64),
    /// The answer is full, so the walk is probably going round in a circle.
    #[error("too many frames")]
    TooManyFrames,
    /// The unwinder itself died, timed out or replied with nonsense: it gave no answer at all.
    #[error("{0}")]
    Crashed(String),
    /// A reason of the unwinder's own.
    #[error("{0}")]
    Other(String),
}
