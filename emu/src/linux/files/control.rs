//! Copying, closing and locking descriptors, and their flags.

use std::rc::Rc;

use super::{O_APPEND, O_CLOEXEC, O_NONBLOCK, Open, streams::PIPE_CAPACITY};
use crate::linux::{Awaited, guest::Call, reply::*, tree::Kind};

impl Open {
    fn set_flags(&self, mask: u32, flags: u32) -> Reply {
        self.flags.set(self.flags.get() & !mask | flags & mask);
        Ok(0)
    }
}

impl Call<'_> {
    pub fn close(&mut self, descriptor: u64) -> Reply {
        self.kernel.files.descriptor(descriptor)?;
        self.kernel.files.descriptors[descriptor as u32 as usize] = None;
        Ok(0)
    }

    pub fn close_range(&mut self, first: u64, last: u64, flags: u64) -> Reply {
        const CLOSE_RANGE_CLOEXEC: u64 = 4;
        let (first, last) = (first as u32 as usize, last as u32 as usize);
        require(first <= last && flags as u32 & !6 == 0, EINVAL)?;
        for slot in self.kernel.files.descriptors.iter_mut().take(last + 1).skip(first) {
            match slot {
                Some(descriptor) if flags & CLOSE_RANGE_CLOEXEC != 0 => {
                    descriptor.closes_on_exec = true
                }
                _ => *slot = None,
            }
        }
        Ok(0)
    }

    /// Copies a descriptor to the lowest free one from `first` on.
    pub fn dup(&mut self, descriptor: u64, first: u64, closes_on_exec: bool) -> Reply {
        let (open, first) = (self.kernel.files.any_open(descriptor)?, u64::from(first as u32));
        require(first == 0 || first < self.kernel.limits.descriptors(), EINVAL)?;
        self.kernel.files.set(self.free_descriptor(first)?, open, closes_on_exec)
    }

    pub fn dup2(&mut self, old: u64, new: u64) -> Reply {
        match old as u32 == new as u32 {
            true => self.kernel.files.any_open(old).and(Ok(u64::from(new as u32))),
            false => self.dup3(old, new, 0),
        }
    }

    pub fn dup3(&mut self, old: u64, new: u64, flags: u64) -> Reply {
        let (new, flags) = (u64::from(new as u32), flags as u32);
        require(flags & !O_CLOEXEC == 0 && u64::from(old as u32) != new, EINVAL)?;
        require(new < self.kernel.limits.descriptors(), EBADF)?;
        self.kernel.files.set(new, self.kernel.files.any_open(old)?, flags != 0)
    }

    pub fn fcntl(&mut self, number: u64, command: u64, argument: u64) -> Reply {
        const F_DUPFD: u32 = 0;
        const F_GETFD: u32 = 1;
        const F_SETFD: u32 = 2;
        const F_GETFL: u32 = 3;
        const F_SETFL: u32 = 4;
        const F_GETLK: u32 = 5;
        const F_SETLK: u32 = 6;
        const F_SETLKW: u32 = 7;
        const F_DUPFD_CLOEXEC: u32 = 1030;
        const F_GETPIPE_SZ: u32 = 1032;
        // The values of `l_type`, which starts a `struct flock`.
        const F_UNLCK: u16 = 2;
        let descriptor = self.kernel.files.descriptor(number)?;
        let open = descriptor.open.clone();
        match command as u32 {
            F_DUPFD => self.dup(number, argument, false),
            F_DUPFD_CLOEXEC => self.dup(number, argument, true),
            F_GETFD => Ok(descriptor.closes_on_exec.into()),
            F_SETFD => {
                descriptor.closes_on_exec = argument & 1 == 1;
                Ok(0)
            }
            F_GETFL => Ok(open.flags.get().into()),
            F_SETFL => open.set_flags(O_APPEND | O_NONBLOCK, argument as u32),
            // A record lock belongs to the process, and there is no other.
            F_GETLK => self.put(argument, &F_UNLCK.to_le_bytes()),
            F_SETLK | F_SETLKW => match u16::from_le_bytes(self.get(argument)?) {
                0 => require(open.can_read(), EBADF),
                1 => require(open.can_write(), EBADF),
                kind => require(kind == F_UNLCK, EINVAL),
            },
            F_GETPIPE_SZ if matches!(open.node.kind, Kind::Pipe(_) | Kind::Output(_)) => {
                Ok(PIPE_CAPACITY as u64)
            }
            _ => Err(EINVAL),
        }
    }

    pub fn flock(&mut self, descriptor: u64, operation: u64) -> Reply {
        const LOCK_SH: u32 = 1;
        const LOCK_EX: u32 = 2;
        const LOCK_NB: u32 = 4;
        const LOCK_UN: u32 = 8;
        let (open, wanted) = (self.opened(descriptor)?, operation as u32 & !LOCK_NB);
        require(matches!(wanted, LOCK_SH | LOCK_EX | LOCK_UN), EINVAL)?;
        open.lock.set(0);
        if wanted != LOCK_UN {
            let others = self.kernel.files.descriptors.iter().flatten().map(|other| &other.open);
            let held = others.filter(|other| Rc::ptr_eq(&other.node, &open.node));
            let held = held.map(|other| other.lock.get()).max().unwrap_or(0);
            if held != 0 && held.max(wanted) == LOCK_EX {
                require(operation as u32 & LOCK_NB == 0, EAGAIN)?;
                let what = format!("to lock `{}`", open.node.path().display());
                return self.wait(Awaited::Descriptors(what), None, Ok(0));
            }
            open.lock.set(wanted);
        }
        Ok(0)
    }

    pub fn ioctl(&mut self, descriptor: u64, request: u64, argument: u64) -> Reply {
        const FIONREAD: u32 = 0x541b;
        const FIONBIO: u32 = 0x5421;
        const FIONCLEX: u32 = 0x5450;
        const FIOCLEX: u32 = 0x5451;
        let open = self.opened(descriptor)?;
        match (request as u32, &open.node.kind) {
            (FIONREAD, Kind::Pipe(pipe)) => self.put_int(argument, pipe.queued() as u32),
            (FIONREAD, Kind::File(_)) => {
                self.put_int(argument, open.node.size().wrapping_sub(open.position.get()) as u32)
            }
            (FIONBIO, _) => {
                open.set_flags(O_NONBLOCK, if self.int(argument)? == 0 { 0 } else { !0 })
            }
            (request @ (FIOCLEX | FIONCLEX), _) => {
                self.kernel.files.descriptor(descriptor)?.closes_on_exec = request == FIOCLEX;
                Ok(0)
            }
            _ => Err(ENOTTY),
        }
    }
}
