//! What the process is told of itself and of its machine, which has one processor.

use unwind_core::Os;

use super::{
    clock::SECOND,
    files::MAX_DESCRIPTORS,
    guest::{Call, pair},
    reply::*,
};
use crate::{
    model::ID,
    tracee::unicorn::{MAX_MEMORY, STACK},
};

const RLIMIT_STACK: usize = 3;
const RLIMIT_NOFILE: usize = 7;

/// The soft and the hard value of each resource limit. Only that on descriptors has an effect.
#[derive(Clone)]
pub(super) struct Limits([[u64; 2]; 16]);

impl Limits {
    pub fn new() -> Self {
        let mut limits = [[u64::MAX; 2]; 16];
        limits[RLIMIT_STACK][0] = STACK.end - STACK.start;
        limits[RLIMIT_NOFILE] = [MAX_DESCRIPTORS; 2];
        Self(limits)
    }

    pub fn descriptors(&self) -> u64 {
        self.0[RLIMIT_NOFILE][0]
    }
}

/// The same bytes in every run.
#[derive(Clone)]
pub(super) struct Random(u64);

impl Random {
    pub fn new() -> Self {
        Self(1)
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        let next = |_| {
            self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            (self.0 >> 56) as u8
        };
        (0..count).map(next).collect()
    }
}

impl Call<'_> {
    /// Fails unless `id` is zero or that of one of the process's threads.
    pub fn own(&self, id: u64) -> Reply {
        require(id as u32 == 0 || self.kernel.threads.has(id as u32), ESRCH)
    }

    pub fn user(&self) -> Reply {
        Ok(self.kernel.files.tree.owner.0.into())
    }

    pub fn group(&self) -> Reply {
        Ok(self.kernel.files.tree.owner.1.into())
    }

    /// The real, the effective and the saved id are one.
    pub fn put_ids(&mut self, id: u64, addresses: [u64; 3]) -> Reply {
        addresses.into_iter().try_fold(0, |_, address| self.put_int(address, id as u32))
    }

    pub fn uname(&mut self, to: u64) -> Reply {
        let fields = ["Linux", "stepwind", "6.1.0", "", self.arch().name(), ""];
        self.put(to, fields.map(|field| format!("{field:\0<65}")).concat().as_bytes())
    }

    pub fn sysinfo(&mut self, to: u64) -> Reply {
        let (uptime, memory, processes, unit) = (self.now() / SECOND, MAX_MEMORY, 1, 1);
        self.put_words(to, &[uptime, 0, 0, 0, memory, memory, 0, 0, 0, 0, processes, 0, 0, unit])
    }

    pub fn prlimit(&mut self, process: u64, resource: u64, new: u64, old: u64) -> Reply {
        self.own(process)?;
        let new = self.optional_words(new)?;
        let limit = self.kernel.limits.0.get_mut(resource as u32 as usize).ok_or(EINVAL)?;
        let before = *limit;
        if let Some([soft, hard]) = new {
            require(soft <= hard, EINVAL)?;
            require(hard <= before[1], EPERM)?;
            *limit = [soft, hard];
        }
        self.offer_words(old, &before)
    }

    pub fn getrandom(&mut self, to: u64, length: u64, flags: u64) -> Reply {
        require(flags as u32 & !7 == 0, EINVAL)?;
        let bytes = self.kernel.random.bytes(length.min(1 << 20) as usize);
        self.put(to, &bytes).and(Ok(bytes.len() as u64))
    }

    pub fn sched_getaffinity(&mut self, thread: u64, size: u64, to: u64) -> Reply {
        require(size as u32 > 0 && size.is_multiple_of(8), EINVAL)?;
        self.own(thread)?;
        self.put_words(to, &[1]).and(Ok(8))
    }

    pub fn getcpu(&mut self, processor: u64, node: u64) -> Reply {
        [processor, node].into_iter().filter(|&to| to != 0).try_fold(0, |_, to| self.put_int(to, 0))
    }

    pub fn capget(&mut self, header: u64, to: u64) -> Reply {
        const VERSION_3: u32 = 0x2008_0522;
        if self.int(header)? != VERSION_3 {
            self.put_words(header, &[pair(VERSION_3, 0)])?;
            return require(to == 0, EINVAL);
        }
        self.offer_words(to, &[0; 3])
    }

    pub fn prctl(&mut self, option: u64, argument: u64) -> Reply {
        const PR_SET_PDEATHSIG: u32 = 1;
        const PR_GET_DUMPABLE: u32 = 3;
        const PR_SET_DUMPABLE: u32 = 4;
        const PR_SET_NAME: u32 = 15;
        const PR_GET_NAME: u32 = 16;
        const PR_SET_TIMERSLACK: u32 = 29;
        const PR_SET_NO_NEW_PRIVS: u32 = 38;
        match option as u32 {
            PR_SET_NAME => {
                let name = self.string(argument, 15)?;
                self.kernel.threads.current_mut().set_name(&name);
                Ok(0)
            }
            PR_GET_NAME => self.put(argument, &{ self.kernel.threads.current().name }),
            PR_GET_DUMPABLE => Ok(1),
            PR_SET_PDEATHSIG | PR_SET_DUMPABLE | PR_SET_TIMERSLACK | PR_SET_NO_NEW_PRIVS => Ok(0),
            _ => Err(EINVAL),
        }
    }

    pub fn arch_prctl(&mut self, option: u64, argument: u64) -> Reply {
        const ARCH_SET_FS: u32 = 0x1002;
        const ARCH_GET_FS: u32 = 0x1003;
        let machine = &mut self.stepper.machine;
        match option as u32 {
            ARCH_SET_FS => Ok(machine.set_thread_pointer(Os::Linux, argument).map(|()| 0)?),
            ARCH_GET_FS => {
                let pointer = machine.thread_pointer(Os::Linux)?;
                self.put_words(argument, &[pointer])
            }
            _ => Err(EINVAL),
        }
    }

    /// The process leads its own group and session.
    pub fn leader(&self, process: u64) -> Reply {
        self.own(process).and(Ok(ID))
    }
}
