//! What a system call comes to. The error numbers are the same on both architectures.

use super::{Reason, threads::Wait};
use crate::tracee::unicorn::MachineError;

pub(super) type Reply<T = u64> = Result<T, Break>;

/// Why a call gives no value.
#[derive(Debug)]
pub(super) enum Break {
    Errno(u16),
    /// The call is made again once the wait is over.
    Wait(Wait),
    ExitThread(u8),
    ExitProcess(u8),
    Refused(Reason),
}

impl From<Reason> for Break {
    fn from(reason: Reason) -> Self {
        Self::Refused(reason)
    }
}

impl From<MachineError> for Break {
    fn from(error: MachineError) -> Self {
        Reason::Machine(error).into()
    }
}

impl Break {
    pub fn is(&self, errno: &Self) -> bool {
        matches!((self, errno), (Self::Errno(one), Self::Errno(other)) if one == other)
    }
}

/// Fails with `error` unless the condition holds.
pub(super) fn require(condition: bool, error: Break) -> Reply {
    if condition { Ok(0) } else { Err(error) }
}

macro_rules! errors {
    ($($name:ident $number:literal)*) => { $(pub(super) const $name: Break = Break::Errno($number);)* };
}

errors! {
    EPERM 1 ENOENT 2 ESRCH 3 EINTR 4 EIO 5 ENXIO 6 E2BIG 7 EBADF 9 ECHILD 10 EAGAIN 11 ENOMEM 12 EACCES 13
    EFAULT 14 EBUSY 16 EEXIST 17 ENODEV 19 ENOTDIR 20 EISDIR 21 EINVAL 22 EMFILE 24 ENOTTY 25
    EFBIG 27 ENOSPC 28 ESPIPE 29 EPIPE 32 ERANGE 34 EDEADLK 35 ENAMETOOLONG 36 ENOSYS 38
    ENOTEMPTY 39 ELOOP 40 EOVERFLOW 75 ENOTSOCK 88 EOPNOTSUPP 95 ETIMEDOUT 110
}
