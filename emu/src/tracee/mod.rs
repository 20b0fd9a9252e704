//! The thread that is being watched.
//!
//! The code map, the oracle and the judge know it only as a [`Tracee`]. Whatever runs at every stop
//! is generic over that, and only what builds a finding or a name takes a `dyn`.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) mod ptrace;
pub(crate) mod unicorn;

use std::{io, ops::Range, path::PathBuf};

use unwind_core::{Arch, Memory, Register, Registers, UnwindError};

/// The bits that a signature fills, with 48-bit addresses and no tag in the top byte.
pub(crate) const SIGNATURE_MASK: u64 = 0xff7f << 48;

/// A thread that has stopped before an instruction, and the memory of its process.
pub(crate) trait Tracee: Registers + Memory {
    fn arch(&self) -> Arch;

    /// Fills `buffer` as far as memory can be read, and returns that part.
    fn read_some<'a>(&self, address: u64, buffer: &'a mut [u8]) -> &'a [u8];

    /// Fills all of `buffer`, or fails.
    #[inline]
    fn read_all(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError> {
        let is_whole = buffer.len() == self.read_some(address, buffer).len();
        if is_whole { Ok(()) } else { Err(UnwindError::Unreadable(address)) }
    }

    /// The readable mapping that holds `address`.
    fn mapping(&self, address: u64) -> Option<Mapping>;

    /// Whether `address` is in memory that can be run.
    fn is_code(&self, address: u64) -> bool {
        self.mapping(address).is_some_and(|mapping| mapping.is_code)
    }

    /// The value of a register, or zero if the architecture has no such register.
    #[inline]
    fn register(&self, register: Register) -> u64 {
        self.get(register).unwrap_or(0)
    }

    #[inline]
    fn sp(&self) -> u64 {
        self.register(self.arch().stack_pointer())
    }
}

/// A stretch of memory that is all of one kind.
pub(crate) struct Mapping {
    pub(crate) range: Range<u64>,
    /// Whether the program can change its bytes with no system call.
    pub(crate) is_mutable: bool,
    pub(crate) is_code: bool,
    pub(crate) is_stack: bool,
}

/// Why a program cannot be run on the host's processor.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TraceError {
    #[error(
        "--native needs ptrace, which is not allowed here: {0}. A container may need \
         `--cap-add SYS_PTRACE`, `kernel.yama.ptrace_scope` must be 0 or 1, and no debugger may \
         be following Stepwind's children"
    )]
    Denied(io::Error),
    #[error("the program cannot be started: {0}")]
    Start(io::Error),
    #[error("the program replaces itself with `{}`: give that one to --run", .0.display())]
    Executes(PathBuf),
    #[error("cannot trace the program: {0}")]
    Call(#[from] nix::errno::Errno),
    #[error("cannot inspect the program: {0}")]
    Inspect(#[from] io::Error),
}
