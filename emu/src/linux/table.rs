//! Every system call that the guest can make, by subject. The manual's list is made from this.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use unwind_core::Arch;

use super::{
    Reason,
    clock::MONOTONIC,
    files::{AT_FDCWD, AT_REMOVEDIR, AT_SYMLINK_NOFOLLOW, CREAT},
    guest::Call,
    reply::*,
};
use crate::model::ID;

type Handler = fn(&mut Call<'_>, [u64; 6]) -> Reply;

/// A subject, and its calls. Those that share a row are separated by spaces.
type Subject = (&'static str, &'static [(&'static str, Handler)]);

#[rustfmt::skip]
const SUBJECTS: &[Subject] = &[
    ("Memory", &[
        ("brk", |c, [end, ..]| c.brk(end)),
        ("mmap", |c, all| c.mmap(all)),
        ("munmap", |c, [at, size, ..]| c.munmap(at, size)),
        ("mprotect", |c, [at, size, protection, ..]| c.mprotect(at, size, protection)),
        ("mremap", |c, [at, old, new, flags, to, _]| c.mremap(at, old, new, flags, to)),
        ("madvise", |c, [at, size, advice, ..]| c.madvise(at, size, advice)),
        ("msync", |c, [at, size, flags, ..]| c.msync(at, size, flags)),
        ("mincore", |c, [at, size, to, ..]| c.mincore(at, size, to)),
        ("mlock mlock2 munlock", |c, [at, size, ..]| c.mlock(at, size)),
        ("memfd_create", |c, [name, flags, ..]| c.memfd_create(name, flags)),
    ]),
    ("Descriptors", &[
        ("openat", |c, [at, path, flags, mode, ..]| c.openat(at, path, flags, mode)),
        ("open", |c, [path, flags, mode, ..]| c.openat(AT_FDCWD, path, flags, mode)),
        ("creat", |c, [path, mode, ..]| c.openat(AT_FDCWD, path, CREAT, mode)),
        ("close", |c, [fd, ..]| c.close(fd)),
        ("close_range", |c, [first, last, flags, ..]| c.close_range(first, last, flags)),
        ("dup", |c, [fd, ..]| c.dup(fd, 0, false)),
        ("dup2", |c, [old, new, ..]| c.dup2(old, new)),
        ("dup3", |c, [old, new, flags, ..]| c.dup3(old, new, flags)),
        ("fcntl", |c, [fd, command, argument, ..]| c.fcntl(fd, command, argument)),
        ("flock", |c, [fd, operation, ..]| c.flock(fd, operation)),
        ("ioctl", |c, [fd, request, argument, ..]| c.ioctl(fd, request, argument)),
    ]),
    ("Contents", &[
        ("read", |c, [fd, to, size, ..]| c.read(fd, vec![[to, size]], None)),
        ("pread64", |c, [fd, to, size, at, ..]| c.read(fd, vec![[to, size]], Some(at))),
        ("readv", |c, [fd, list, count, ..]| c.read(fd, c.vector(list, count)?, None)),
        ("preadv", |c, [fd, list, count, at, ..]| c.read(fd, c.vector(list, count)?, Some(at))),
        ("write", |c, [fd, from, size, ..]| c.write(fd, vec![[from, size]], None)),
        ("pwrite64", |c, [fd, from, size, at, ..]| c.write(fd, vec![[from, size]], Some(at))),
        ("writev", |c, [fd, list, count, ..]| c.write(fd, c.vector(list, count)?, None)),
        ("pwritev", |c, [fd, list, count, at, ..]| c.write(fd, c.vector(list, count)?, Some(at))),
        ("lseek", |c, [fd, offset, whence, ..]| c.lseek(fd, offset, whence)),
        ("truncate", |c, [path, size, ..]| c.truncate(path, size)),
        ("ftruncate", |c, [fd, size, ..]| c.ftruncate(fd, size)),
        ("fallocate", |c, [fd, mode, at, size, ..]| c.fallocate(fd, mode, at, size)),
        ("fsync fdatasync", |c, [fd, ..]| c.fsync(fd)),
        ("fadvise64 syncfs", |c, [fd, ..]| c.opened(fd).and(Ok(0))),
        ("sync", |_, _| Ok(0)),
    ]),
    ("Names", &[
        ("getdents64", |c, [fd, to, size, ..]| c.getdents64(fd, to, size)),
        ("mkdirat", |c, [at, path, mode, ..]| c.mkdirat(at, path, mode)),
        ("mkdir", |c, [path, mode, ..]| c.mkdirat(AT_FDCWD, path, mode)),
        ("unlinkat", |c, [at, path, flags, ..]| c.unlinkat(at, path, flags)),
        ("unlink", |c, [path, ..]| c.unlinkat(AT_FDCWD, path, 0)),
        ("rmdir", |c, [path, ..]| c.unlinkat(AT_FDCWD, path, AT_REMOVEDIR)),
        ("renameat2", |c, all| c.renameat2(all)),
        ("renameat", |c, [from, old, to, new, ..]| c.renameat2([from, old, to, new, 0, 0])),
        ("rename", |c, [old, new, ..]| c.renameat2([AT_FDCWD, old, AT_FDCWD, new, 0, 0])),
        ("linkat", |c, all| c.linkat(all)),
        ("link", |c, [old, new, ..]| c.linkat([AT_FDCWD, old, AT_FDCWD, new, 0, 0])),
        ("symlinkat", |c, [target, at, path, ..]| c.symlinkat(target, at, path)),
        ("symlink", |c, [target, path, ..]| c.symlinkat(target, AT_FDCWD, path)),
        ("readlinkat", |c, [at, path, to, size, ..]| c.readlinkat(at, path, to, size)),
        ("readlink", |c, [path, to, size, ..]| c.readlinkat(AT_FDCWD, path, to, size)),
        ("getcwd", |c, [to, size, ..]| c.getcwd(to, size)),
        ("chdir", |c, [path, ..]| c.chdir(path)),
        ("fchdir", |c, [fd, ..]| c.fchdir(fd)),
        ("umask", |c, [mask, ..]| c.umask(mask)),
    ]),
    ("Status", &[
        ("fstat", |c, [fd, to, ..]| c.fstat(fd, to)),
        ("newfstatat", |c, [at, path, to, flags, ..]| c.fstatat(at, path, to, flags)),
        ("stat", |c, [path, to, ..]| c.fstatat(AT_FDCWD, path, to, 0)),
        ("lstat", |c, [path, to, ..]| c.fstatat(AT_FDCWD, path, to, AT_SYMLINK_NOFOLLOW)),
        ("statx", |c, [at, path, flags, _, to, _]| c.statx(at, path, flags, to)),
        ("statfs", |c, [path, to, ..]| c.exists(path).and_then(|_| c.statfs(to))),
        ("fstatfs", |c, [fd, to, ..]| c.opened(fd).and_then(|_| c.statfs(to))),
        ("faccessat2", |c, [at, path, mode, flags, ..]| c.faccessat2(at, path, mode, flags)),
        ("faccessat", |c, [at, path, mode, ..]| c.faccessat2(at, path, mode, 0)),
        ("access", |c, [path, mode, ..]| c.faccessat2(AT_FDCWD, path, mode, 0)),
        ("fchmodat", |c, [at, path, mode, ..]| c.chmod(at, Some(path), mode)),
        ("fchmod", |c, [fd, mode, ..]| c.chmod(fd, None, mode)),
        ("chmod", |c, [path, mode, ..]| c.chmod(AT_FDCWD, Some(path), mode)),
        ("fchownat", |c, [at, path, u, g, flags, _]| c.chown(at, Some(path), [u, g], flags)),
        ("fchown", |c, [fd, u, g, ..]| c.chown(fd, None, [u, g], 0)),
        ("chown", |c, [path, u, g, ..]| c.chown(AT_FDCWD, Some(path), [u, g], 0)),
        ("lchown", |c, [path, u, g, ..]| c.chown(AT_FDCWD, Some(path), [u, g], AT_SYMLINK_NOFOLLOW)),
        ("utimensat", |c, [at, path, times, flags, ..]| c.utimensat(at, path, times, flags)),
    ]),
    ("Pipes and polling", &[
        ("pipe2", |c, [to, flags, ..]| c.pipe2(to, flags)),
        ("pipe", |c, [to, ..]| c.pipe2(to, 0)),
        ("eventfd2", |c, [value, flags, ..]| c.eventfd2(value, flags)),
        ("eventfd", |c, [value, ..]| c.eventfd2(value, 0)),
        ("poll", |c, [list, count, timeout, ..]| c.poll(list, count, timeout)),
        ("ppoll", |c, [list, count, timeout, mask, size, _]| c.mask_for_call(mask, size)?.ppoll(list, count, timeout)),
        ("select", |c, all| c.select(all, 1000)),
        ("pselect6", |c, all| c.pselect6(all)),
        ("epoll_create1", |c, [flags, ..]| c.epoll_create1(flags)),
        ("epoll_create", |c, [size, ..]| require(size as i32 > 0, EINVAL).and_then(|_| c.epoll_create1(0))),
        ("epoll_ctl", |c, [fd, operation, other, event, ..]| c.epoll_ctl(fd, operation, other, event)),
        ("epoll_wait", |c, [fd, to, most, timeout, ..]| c.epoll_wait(fd, to, most, timeout)),
        ("epoll_pwait", |c, [fd, to, most, timeout, mask, size]| c.mask_for_call(mask, size)?.epoll_wait(fd, to, most, timeout)),
        ("epoll_pwait2", |c, [fd, to, most, at, mask, size]| c.timeout(at).and_then(|timeout| c.mask_for_call(mask, size)?.epoll_wait_for(fd, to, most, timeout))),
    ]),
    ("Threads", &[
        ("clone", |c, all| c.clone(all)),
        ("clone3", |c, [arguments, size, ..]| c.clone3(arguments, size)),
        ("exit", |c, [status, ..]| c.exit(status)),
        ("exit_group", |c, [status, ..]| c.exit_group(status)),
        ("futex", |c, all| c.futex(all)),
        ("gettid", |c, _| c.gettid()),
        ("set_tid_address", |c, [at, ..]| c.set_tid_address(at)),
        ("set_robust_list", |c, [head, size, ..]| c.set_robust_list(head, size)),
        ("arch_prctl", |c, [option, argument, ..]| c.arch_prctl(option, argument)),
        ("sched_yield", |c, _| c.sched_yield()),
        ("sched_getaffinity", |c, [id, size, to, ..]| c.sched_getaffinity(id, size, to)),
        ("sched_setaffinity sched_getscheduler", |c, [id, ..]| c.own(id)),
        ("sched_getparam", |c, [id, to, ..]| c.own(id).and_then(|_| c.put_int(to, 0))),
        ("sched_get_priority_min sched_get_priority_max", |_, _| Ok(0)),
        ("getcpu", |c, [processor, node, ..]| c.getcpu(processor, node)),
    ]),
    ("Time", &[
        ("clock_gettime", |c, [clock, to, ..]| c.clock_gettime(clock, to)),
        ("clock_getres", |c, [clock, to, ..]| c.clock_getres(clock, to)),
        ("gettimeofday", |c, [to, zone, ..]| c.gettimeofday(to, zone)),
        ("time", |c, [to, ..]| c.time(to)),
        ("clock_nanosleep", |c, [clock, flags, request, left, ..]| c.clock_nanosleep(clock, flags, request, left)),
        ("nanosleep", |c, [request, left, ..]| c.clock_nanosleep(MONOTONIC, 0, request, left)),
        ("times", |c, [to, ..]| c.times(to)),
        ("getrusage", |c, [who, to, ..]| c.getrusage(who, to)),
    ]),
    ("Signals", &[
        ("rt_sigaction", |c, [signal, new, old, size, ..]| c.rt_sigaction(signal, new, old, size)),
        ("rt_sigprocmask", |c, [how, new, old, size, ..]| c.rt_sigprocmask(how, new, old, size)),
        ("rt_sigpending", |c, [to, size, ..]| c.rt_sigpending(to, size)),
        ("sigaltstack", |c, [new, old, ..]| c.sigaltstack(new, old)),
        ("rt_sigreturn", |c, _| c.rt_sigreturn()),
        ("kill", |c, [process, signal, ..]| c.kill(process, signal, None)),
        ("tgkill", |c, [process, thread, signal, ..]| c.tgkill(process, thread, signal, None)),
        ("tkill", |c, [thread, signal, ..]| c.tgkill(c.getpid()?, thread, signal, None)),
        ("rt_sigqueueinfo", |c, [process, signal, info, ..]| c.kill(process, signal, Some(info))),
        ("rt_tgsigqueueinfo", |c, [process, thread, signal, info, ..]| c.tgkill(process, thread, signal, Some(info))),
        ("pause", |c, _| c.pause()),
        ("rt_sigsuspend", |c, [mask, size, ..]| c.rt_sigsuspend(mask, size)),
        ("rt_sigtimedwait", |c, [set, to, timeout, size, ..]| c.rt_sigtimedwait(set, to, timeout, size)),
    ]),
    ("Timers", &[
        ("setitimer", |c, [which, new, old, ..]| c.setitimer(which, Some(new), old)),
        ("getitimer", |c, [which, to, ..]| c.setitimer(which, None, to)),
        ("alarm", |c, [seconds, ..]| c.alarm(seconds)),
        ("timer_create", |c, [clock, event, to, ..]| c.timer_create(clock, event, to)),
        ("timer_settime", |c, [id, flags, new, old, ..]| c.timer_settime(id, flags, Some(new), old)),
        ("timer_gettime", |c, [id, to, ..]| c.timer_settime(id, 0, None, to)),
        ("timer_getoverrun", |c, [id, ..]| c.timer_getoverrun(id)),
        ("timer_delete", |c, [id, ..]| c.timer_delete(id)),
    ]),
    ("The process", &[
        ("getpid", |c, _| c.getpid()),
        ("getppid", |c, _| c.getppid()),
        ("getpgrp", |_, _| Ok(ID)),
        ("vfork", |c, _| c.vfork()),
        ("wait4", |c, [child, to, options, usage, ..]| c.wait4(child, to, options, usage)),
        ("waitid", |c, [kind, child, to, options, ..]| c.waitid(kind, child, to, options)),
        ("getpgid getsid", |c, [process, ..]| c.leader(process)),
        ("getuid geteuid", |c, _| c.user()),
        ("getgid getegid", |c, _| c.group()),
        ("getresuid", |c, [real, effective, saved, ..]| c.put_ids(c.user()?, [real, effective, saved])),
        ("getresgid", |c, [real, effective, saved, ..]| c.put_ids(c.group()?, [real, effective, saved])),
        ("getgroups", |_, _| Ok(0)),
        ("getpriority", |_, _| Ok(20)),
        ("capget", |c, [header, to, ..]| c.capget(header, to)),
        ("prlimit64", |c, [process, resource, new, old, ..]| c.prlimit(process, resource, new, old)),
        ("getrlimit", |c, [resource, to, ..]| c.prlimit(0, resource, 0, to)),
        ("setrlimit", |c, [resource, new, ..]| c.prlimit(0, resource, new, 0)),
        ("prctl", |c, [option, argument, ..]| c.prctl(option, argument)),
        ("uname", |c, [to, ..]| c.uname(to)),
        ("sysinfo", |c, [to, ..]| c.sysinfo(to)),
        ("getrandom", |c, [to, size, flags, ..]| c.getrandom(to, size, flags)),
    ]),
    ("Always fail", &[
        ("socket socketpair", |_, _| Err(EACCES)),
        ("getsockname getpeername getsockopt", |c, [fd, ..]| c.opened(fd).and(Err(ENOTSOCK))),
        ("getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr", |_, _| Err(EOPNOTSUPP)),
        // The C library does without.
        ("rseq", |_, _| Err(ENOSYS)),
    ]),
    ("End the run", &[
        ("fork", |c, _| c.fork()),
        ("execve", |c, [path, ..]| c.execve(path)),
        ("execveat", |c, [_, path, ..]| Err(Reason::Executes(c.path(path)?.display().to_string()).into())),
    ]),
];

/// The name of a call, as x86-64 spells it.
fn name(arch: Arch, number: u64) -> Option<&'static str> {
    let number = number as u32 as usize;
    match arch {
        Arch::X86_64 => syscalls::x86_64::Sysno::new(number).map(|call| call.name()),
        Arch::Aarch64 => syscalls::aarch64::Sysno::new(number).map(|call| match call.name() {
            "fstatat" => "newfstatat",
            name => name,
        }),
    }
}

/// The error is the name of an unknown call, or its number if it has none.
pub(super) fn find(arch: Arch, number: u64) -> Result<(&'static str, Handler), String> {
    static HANDLERS: LazyLock<FxHashMap<&str, Handler>> = LazyLock::new(|| {
        let rows = SUBJECTS.iter().flat_map(|subject| subject.1);
        rows.flat_map(|&(names, handler)| names.split(' ').map(move |name| (name, handler)))
            .collect()
    });
    let name = name(arch, number).ok_or_else(|| (number as i32).to_string())?;
    HANDLERS.get(name).map(|handler| (name, *handler)).ok_or_else(|| name.into())
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;

    fn names(subject: &Subject) -> impl Iterator<Item = &'static str> {
        subject.1.iter().flat_map(|row| row.0.split(' '))
    }

    #[test]
    fn each_name_is_a_call_of_linux_and_is_listed_once() {
        let mut listed: Vec<_> = SUBJECTS.iter().flat_map(names).collect();
        let found = (0..1000).filter_map(|number| find(Arch::X86_64, number).ok());
        let mut found: Vec<_> = found.map(|call| call.0).collect();
        listed.sort_unstable();
        found.sort_unstable();
        assert_eq!(listed, found);
    }

    /// With `UPDATE_MANUAL=1` it rewrites the list.
    #[test]
    fn the_manual_lists_every_call() {
        const HEADING: &str = "| Subject | Calls |\n| --- | --- |\n";
        let row = |subject: &Subject| {
            format!("| {} | `{}` |\n", subject.0, names(subject).collect::<Vec<_>>().join("` `"))
        };
        let list: String = SUBJECTS.iter().map(row).collect();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/system-calls.md");
        let manual = fs::read_to_string(path).unwrap();
        let (before, rest) = manual.split_once(HEADING).unwrap();
        let (listed, after) = rest.split_at(rest.find("\n\n").map_or(rest.len(), |end| end + 1));
        if env::var_os("UPDATE_MANUAL").is_some() {
            fs::write(path, [before, HEADING, &list, after].concat()).unwrap();
        } else {
            assert_eq!(listed, list, "run this test with UPDATE_MANUAL=1");
        }
    }
}
