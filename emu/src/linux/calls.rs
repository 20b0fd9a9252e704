//! The system calls that the guest may make, and their numbers.

use unwind_core::Arch;

use crate::model::ID;

const ENOENT: i64 = 2;
pub(super) const EBADF: i64 = 9;
pub(super) const EAGAIN: i64 = 11;
pub(super) const ENOMEM: i64 = 12;
const EACCES: i64 = 13;
pub(super) const EFAULT: i64 = 14;
pub(super) const EINVAL: i64 = 22;
const ENOTTY: i64 = 25;
const ESPIPE: i64 = 29;
const ENOSYS: i64 = 38;
pub(super) const ETIMEDOUT: i64 = 110;

/// A call's value, or its `errno`.
pub(super) type Reply = Result<u64, i64>;

/// What the kernel does for a call. `at` is the index of the argument that matters.
#[derive(Clone, Copy)]
pub(super) enum Call {
    Succeed(u64),
    Fail(i64),
    Read,
    Write,
    WriteVector,
    Status,
    Poll,
    OnStream,
    Break,
    Map,
    Unmap,
    Protect,
    Advise,
    Futex,
    Exit,
    ArchControl,
    SignalAction,
    SignalMask,
    SignalStack,
    Limit { at: usize },
    Random,
    SystemName,
    SystemInfo,
    Affinity,
    Clock,
    TimeOfDay,
    Time,
    Signal { at: usize },
    AwaitSignal,
    Spawn,
}

use Call::*;

/// Name, number on x86-64, number on aarch64.
const CALLS: &[(&str, u16, Option<u16>, Call)] = &[
    ("read", 0, Some(63), Read),
    ("readv", 19, Some(65), Read),
    ("write", 1, Some(64), Write),
    ("writev", 20, Some(66), WriteVector),
    ("fstat", 5, Some(80), Status),
    ("poll", 7, None, Poll),
    ("ppoll", 271, Some(73), Poll),
    ("close", 3, Some(57), OnStream),
    ("fcntl", 72, Some(25), OnStream),
    ("lseek", 8, Some(62), Fail(ESPIPE)),
    ("ioctl", 16, Some(29), Fail(ENOTTY)),
    ("open", 2, None, Fail(ENOENT)),
    ("openat", 257, Some(56), Fail(ENOENT)),
    ("stat", 4, None, Fail(ENOENT)),
    ("lstat", 6, None, Fail(ENOENT)),
    ("newfstatat", 262, Some(79), Fail(ENOENT)),
    ("statx", 332, Some(291), Fail(ENOENT)),
    ("statfs", 137, Some(43), Fail(ENOENT)),
    ("access", 21, None, Fail(ENOENT)),
    ("faccessat", 269, Some(48), Fail(ENOENT)),
    ("faccessat2", 439, Some(439), Fail(ENOENT)),
    ("readlink", 89, None, Fail(ENOENT)),
    ("readlinkat", 267, Some(78), Fail(ENOENT)),
    ("getcwd", 79, Some(17), Fail(ENOENT)),
    ("chdir", 80, Some(49), Fail(ENOENT)),
    ("mkdir", 83, None, Fail(ENOENT)),
    ("mkdirat", 258, Some(34), Fail(ENOENT)),
    ("unlink", 87, None, Fail(ENOENT)),
    ("unlinkat", 263, Some(35), Fail(ENOENT)),
    ("execve", 59, Some(221), Fail(ENOENT)),
    ("socket", 41, Some(198), Fail(EACCES)),
    ("socketpair", 53, Some(199), Fail(EACCES)),
    ("rseq", 334, Some(293), Fail(ENOSYS)),
    ("memfd_create", 319, Some(279), Fail(ENOSYS)),
    ("prctl", 157, Some(167), Fail(ENOSYS)),
    ("mremap", 25, Some(216), Fail(ENOMEM)),
    ("brk", 12, Some(214), Break),
    ("mmap", 9, Some(222), Map),
    ("munmap", 11, Some(215), Unmap),
    ("mprotect", 10, Some(226), Protect),
    ("madvise", 28, Some(233), Advise),
    ("set_robust_list", 273, Some(99), Succeed(0)),
    ("sched_yield", 24, Some(124), Succeed(0)),
    ("nanosleep", 35, Some(101), Succeed(0)),
    ("clock_nanosleep", 230, Some(115), Succeed(0)),
    ("set_tid_address", 218, Some(96), Succeed(ID)),
    ("getpid", 39, Some(172), Succeed(ID)),
    ("gettid", 186, Some(178), Succeed(ID)),
    ("getppid", 110, Some(173), Succeed(ID)),
    ("getuid", 102, Some(174), Succeed(ID)),
    ("geteuid", 107, Some(175), Succeed(ID)),
    ("getgid", 104, Some(176), Succeed(ID)),
    ("getegid", 108, Some(177), Succeed(ID)),
    ("futex", 202, Some(98), Futex),
    ("exit", 60, Some(93), Exit),
    ("exit_group", 231, Some(94), Exit),
    ("arch_prctl", 158, None, ArchControl),
    ("rt_sigaction", 13, Some(134), SignalAction),
    ("rt_sigprocmask", 14, Some(135), SignalMask),
    ("sigaltstack", 131, Some(132), SignalStack),
    ("getrlimit", 97, Some(163), Limit { at: 1 }),
    ("prlimit64", 302, Some(261), Limit { at: 3 }),
    ("getrandom", 318, Some(278), Random),
    ("uname", 63, Some(160), SystemName),
    ("sysinfo", 99, Some(179), SystemInfo),
    ("sched_getaffinity", 204, Some(123), Affinity),
    ("clock_gettime", 228, Some(113), Clock),
    ("gettimeofday", 96, Some(169), TimeOfDay),
    ("time", 201, None, Time),
    ("kill", 62, Some(129), Signal { at: 1 }),
    ("tkill", 200, Some(130), Signal { at: 1 }),
    ("tgkill", 234, Some(131), Signal { at: 2 }),
    ("alarm", 37, None, AwaitSignal),
    ("setitimer", 38, Some(103), AwaitSignal),
    ("timer_create", 222, Some(107), AwaitSignal),
    ("pause", 34, None, AwaitSignal),
    ("rt_sigsuspend", 130, Some(133), AwaitSignal),
    ("rt_sigreturn", 15, Some(139), AwaitSignal),
    ("clone", 56, Some(220), Spawn),
    ("clone3", 435, Some(435), Spawn),
    ("fork", 57, None, Spawn),
    ("vfork", 58, None, Spawn),
];

pub(super) fn find(arch: Arch, number: u64) -> Option<(&'static str, Call)> {
    let number = u16::try_from(number).ok()?;
    let found = CALLS.iter().find(|&&(_, x86_64, aarch64, _)| match arch {
        Arch::X86_64 => x86_64 == number,
        Arch::Aarch64 => aarch64 == Some(number),
    });
    found.map(|&(name, _, _, call)| (name, call))
}
