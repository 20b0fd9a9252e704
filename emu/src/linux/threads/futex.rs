//! Futexes. A futex is known by its address, and its waiters are woken in the order in which they came.

use std::rc::Rc;

use unwind_core::Memory;

use super::{Awaited, ThreadId, Threads, Wait};
use crate::linux::{
    clock::{MONOTONIC, REALTIME},
    guest::Call,
    reply::*,
};

const WAIT: u32 = 0;
const WAKE: u32 = 1;
const REQUEUE: u32 = 3;
const CMP_REQUEUE: u32 = 4;
const WAKE_OP: u32 = 5;
const LOCK_PI: u32 = 6;
const UNLOCK_PI: u32 = 7;
const TRYLOCK_PI: u32 = 8;
const WAIT_BITSET: u32 = 9;
const WAKE_BITSET: u32 = 10;
const LOCK_PI2: u32 = 13;
const PRIVATE_FLAG: u32 = 128;
const CLOCK_REALTIME: u32 = 256;

/// The parts of a word that holds its owner's id.
const WAITERS: u32 = 1 << 31;
const OWNER_DIED: u32 = 1 << 30;
const OWNER: u32 = OWNER_DIED - 1;

impl Threads {
    /// The waits on the futex at `address` that have any of these bits, the oldest first.
    fn queue(&mut self, address: u64, bits: u32) -> Vec<(ThreadId, &mut Wait)> {
        let waits =
            self.live.iter_mut().filter_map(|(id, thread)| Some((*id, thread.wait.as_mut()?)));
        let is_here = |(_, wait): &(_, &mut Wait)| match wait.awaited {
            Awaited::Futex { address: at, bits: own } => at == address && own & bits != 0,
            Awaited::Lock(at, _) => at == address,
            _ => false,
        };
        let mut queue: Vec<_> = waits.filter(|(_, wait)| !wait.is_woken).filter(is_here).collect();
        queue.sort_by_key(|(_, wait)| wait.ticket);
        queue
    }

    /// Returns how many it woke.
    pub(super) fn wake(&mut self, address: u64, most: usize, bits: u32) -> u64 {
        let queue = self.queue(address, bits).into_iter().take(most);
        queue.fold(0, |count, (_, wait)| {
            wait.is_woken = true;
            count + 1
        })
    }

    /// Says more about a wait, where the futex is a thread's id or looks like a mutex.
    pub(super) fn explain(&self, awaited: &Awaited, memory: &impl Memory) -> Awaited {
        // glibc's mutex has its owner's id at this offset.
        const MUTEX_OWNER: u64 = 8;
        let owner = |address| {
            let id = ThreadId(memory.word(address).ok()? as u32 & OWNER);
            (ThreadId::MAIN..=self.newest).contains(&id).then_some(id)
        };
        match *awaited {
            Awaited::Futex { address, .. } => {
                match self.live.iter().find(|(_, thread)| thread.clear_on_exit == address) {
                    Some((id, _)) => Awaited::End(*id),
                    None => Awaited::Lock(address, owner(address.wrapping_add(MUTEX_OWNER))),
                }
            }
            Awaited::Lock(address, _) => Awaited::Lock(address, owner(address)),
            _ => awaited.clone(),
        }
    }
}

impl Call<'_> {
    pub fn futex(&mut self, [address, operation, value, limit, other, extra]: [u64; 6]) -> Reply {
        let (operation, value, extra) = (operation as u32, value as u32, extra as u32);
        match &self.resumed {
            Some(wait) if wait.is_woken => return Ok(0),
            Some(wait) => return self.wait(wait.awaited.clone(), wait.deadline, Err(ETIMEDOUT)),
            None => {}
        }
        let (address, other) = (self.futex_at(address), self.futex_at(other));
        require(address.is_multiple_of(4), EINVAL)?;
        let clock = if operation & CLOCK_REALTIME == 0 { MONOTONIC } else { REALTIME };
        // Linux wakes one even if it is asked for none.
        let count = |count: u32| (count as i32).max(1) as usize;
        match operation & !(PRIVATE_FLAG | CLOCK_REALTIME) {
            WAIT => self.sleep_on(address, value, u32::MAX, self.timeout(limit)?),
            WAIT_BITSET | WAKE_BITSET if extra == 0 => Err(EINVAL),
            WAIT_BITSET => self.sleep_on(address, value, extra, self.timeout_at(clock, limit)?),
            WAKE => Ok(self.kernel.threads.wake(address, count(value), u32::MAX)),
            WAKE_BITSET => Ok(self.kernel.threads.wake(address, count(value), extra)),
            CMP_REQUEUE if self.int(address)? != extra => Err(EAGAIN),
            REQUEUE | CMP_REQUEUE => self.requeue(address, value as i32, limit as i32, other),
            WAKE_OP => {
                let most = if self.operate(other, extra)? { count(limit as u32) } else { 0 };
                let threads = &mut self.kernel.threads;
                Ok(threads.wake(address, count(value), u32::MAX)
                    + threads.wake(other, most, u32::MAX))
            }
            LOCK_PI => self.lock(address, self.timeout_at(REALTIME, limit)?, ETIMEDOUT),
            LOCK_PI2 => self.lock(address, self.timeout_at(clock, limit)?, ETIMEDOUT),
            TRYLOCK_PI => self.lock(address, Some(0), EAGAIN),
            UNLOCK_PI => {
                require(self.int(address)? & OWNER == self.kernel.threads.running.0, EPERM)?;
                self.hand_over(address, 0)
            }
            _ => Err(ENOSYS),
        }
    }

    /// The address by which a futex is known. In memory that is mapped twice, it is the lower.
    pub(super) fn futex_at(&self, address: u64) -> u64 {
        let memory = self.memory();
        let Some((_, own)) = memory.area(address).filter(|(_, area)| area.is_shared) else {
            return address;
        };
        let twin = memory.within(&(0..address)).into_iter().find_map(|(range, area)| {
            let twin = area.base.wrapping_add(own.offset(address));
            (Rc::ptr_eq(&area.store, &own.store) && area.access.write && range.contains(&twin))
                .then_some(twin)
        });
        twin.unwrap_or(address)
    }

    fn sleep_on(&mut self, address: u64, value: u32, bits: u32, timeout: Option<u64>) -> Reply {
        require(self.int(address)? == value, EAGAIN)?;
        self.wait(Awaited::Futex { address, bits }, self.deadline(timeout), Err(ETIMEDOUT))
    }

    fn requeue(&mut self, from: u64, to_wake: i32, to_move: i32, to: u64) -> Reply {
        require(to_wake >= 0 && to_move >= 0, EINVAL)?;
        let mut count = self.kernel.threads.wake(from, to_wake as usize, u32::MAX);
        for (_, wait) in
            self.kernel.threads.queue(from, u32::MAX).into_iter().take(to_move as usize)
        {
            if let Awaited::Futex { address, .. } = &mut wait.awaited {
                (*address, count) = (to, count + 1);
            }
        }
        Ok(count)
    }

    /// Changes a word as `FUTEX_WAKE_OP` says, and gives the result of its comparison.
    fn operate(&mut self, address: u64, encoded: u32) -> Reply<bool> {
        let (operand, compared) = ((encoded << 8) as i32 >> 20, (encoded << 20) as i32 >> 20);
        let operand = if encoded >> 31 == 1 { 1 << (operand & 31) } else { operand };
        let old = self.int(address)? as i32;
        let results =
            [operand, old.wrapping_add(operand), old | operand, old & !operand, old ^ operand];
        let order = old.cmp(&compared);
        let tests = [
            order.is_eq(),
            order.is_ne(),
            order.is_lt(),
            order.is_le(),
            order.is_gt(),
            order.is_ge(),
        ];
        self.put_int(address, *results.get(encoded as usize >> 28 & 7).ok_or(ENOSYS)? as u32)?;
        tests.get(encoded as usize >> 24 & 15).copied().ok_or(ENOSYS)
    }

    /// Takes a lock with priority inheritance. All threads have one priority.
    fn lock(&mut self, address: u64, timeout: Option<u64>, expired: Break) -> Reply {
        let (word, own) = (self.int(address)?, self.kernel.threads.running.0);
        if word & OWNER == 0 {
            return self.put_int(address, word & OWNER_DIED | own);
        }
        require(word & OWNER != own, EDEADLK)?;
        require(self.kernel.threads.has(word & OWNER), ESRCH)?;
        self.put_int(address, word | WAITERS)?;
        self.wait(Awaited::Lock(address, None), self.deadline(timeout), Err(expired))
    }

    /// Gives such a lock to its first waiter, or to nobody.
    fn hand_over(&mut self, address: u64, flags: u32) -> Reply {
        let heir = self.kernel.threads.queue(address, u32::MAX).first().map(|(id, _)| id.0);
        self.kernel.threads.wake(address, 1, u32::MAX);
        self.put_int(address, flags | heir.map_or(0, |id| id | WAITERS))
    }

    /// Marks each robust lock that the running thread holds as abandoned.
    pub(super) fn release_robust_locks(&mut self) -> Reply {
        // Linux's own bound on a list that may be a circle.
        const MOST: usize = 2048;
        let head = self.kernel.threads.current().robust_list;
        let [mut link, offset, _] = self.words(head)?;
        for _ in 0..MOST {
            let (entry, inherits) = (link & !1, link & 1 == 1);
            if entry == head {
                break;
            }
            let address = self.futex_at(entry.wrapping_add(offset));
            let word = self.int(address)?;
            [link] = self.words(entry)?;
            if word & OWNER != self.kernel.threads.running.0 {
                continue;
            } else if inherits {
                self.hand_over(address, OWNER_DIED)?;
            } else {
                self.put_int(address, word & WAITERS | OWNER_DIED)?;
                self.kernel.threads.wake(address, 1, u32::MAX);
            }
        }
        Ok(0)
    }
}
