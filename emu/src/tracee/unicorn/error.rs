//! Why the machine cannot be set up, or cannot go on.

use std::{io, ops::Range, path::PathBuf};

use unicorn_engine::uc_error;

use super::pool::MAX_MEMORY;

/// A message with no subject continues a sentence that begins with the instruction.
#[derive(Debug, thiserror::Error)]
pub(crate) enum MachineError {
    #[error("cannot map {:#x}..{:#x}: {reason}", .range.start, .range.end)]
    Map { range: Range<u64>, reason: &'static str },
    #[error("reads unmapped memory near {0:#x}")]
    Read(u64),
    #[error("writes to unmapped memory near {0:#x}")]
    Write(u64),
    #[error("writes to read-only memory near {0:#x}")]
    ReadOnly(u64),
    #[error("sends control to {0:#x}, which is not code")]
    Fetch(u64),
    #[error("is not an instruction that the emulator can run")]
    Invalid,
    #[error("traps")]
    Trap,
    #[error("passes the limit of {} GiB of memory, written files included", MAX_MEMORY >> 30)]
    TooMuchMemory,
    #[error("needs more than the {} MiB of memory that the host would give: {}", .0 >> 20, .1)]
    HostMemory(u64, io::Error),
    #[error("needs `{}`, which cannot be read: {}", .0.display(), .1)]
    HostFile(PathBuf, io::Error),
    #[error("the emulator failed: {0:?}")]
    Emulator(uc_error),
}

impl From<uc_error> for MachineError {
    fn from(error: uc_error) -> Self {
        Self::Emulator(error)
    }
}
