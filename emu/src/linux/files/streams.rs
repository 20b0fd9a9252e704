//! Pipes and event counters, and whether a descriptor is ready.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    path::PathBuf,
};

use super::{O_CLOEXEC, O_NONBLOCK, O_RDWR, O_WRONLY, Open};
use crate::linux::{
    guest::{Call, pair},
    reply::*,
    tree::Kind,
};

pub(super) const PIPE_CAPACITY: usize = 64 << 10;
/// A write of no more than this is never split.
const PIPE_BUF: usize = 4096;

/// `POLLIN` and `POLLRDNORM`.
pub(super) const READABLE: u32 = 0x1 | 0x40;
/// `POLLOUT` and `POLLWRNORM`.
pub(super) const WRITABLE: u32 = 0x4 | 0x100;
pub(super) const POLLERR: u32 = 0x8;
pub(super) const POLLHUP: u32 = 0x10;

#[derive(Clone, Default)]
pub(in crate::linux) struct Pipe {
    bytes: RefCell<VecDeque<u8>>,
    readers: Cell<i32>,
    writers: Cell<i32>,
    edges: Edges,
}

#[derive(Clone)]
pub(in crate::linux) struct Counter {
    value: Cell<u64>,
    is_semaphore: bool,
    edges: Edges,
}

/// How often there has been news for readers, and for writers.
#[derive(Clone, Default)]
struct Edges([Cell<u64>; 2]);

impl Edges {
    fn restore(&self, old: &Self) {
        self.0.iter().zip(&old.0).for_each(|(count, old)| count.set(old.get()));
    }

    fn note(&self, for_readers: bool) {
        let count = &self.0[usize::from(!for_readers)];
        count.set(count.get() + 1);
    }
}

impl Pipe {
    /// Its ends count themselves.
    pub(in crate::linux) fn restore(&self, old: &Self) {
        self.bytes.swap(&old.bytes);
        self.edges.restore(&old.edges);
    }

    pub(super) fn count_ends(&self, readers: i32, writers: i32) {
        self.readers.set(self.readers.get() + readers);
        self.writers.set(self.writers.get() + writers);
        self.edges.note(writers != 0);
    }

    pub(super) fn queued(&self) -> usize {
        self.bytes.borrow().len()
    }

    pub(super) fn is_broken(&self) -> bool {
        self.readers.get() == 0
    }

    pub(super) fn take(&self, most: usize) -> Reply<Vec<u8>> {
        let queued = self.queued();
        require(queued > 0 || self.writers.get() == 0, EAGAIN)?;
        self.edges.note(false);
        Ok(self.bytes.borrow_mut().drain(..most.min(queued)).collect())
    }

    pub(super) fn give(&self, bytes: &[u8]) -> Reply {
        let count = bytes.len().min(PIPE_CAPACITY - self.queued());
        require(count > 0 && (count == bytes.len() || bytes.len() > PIPE_BUF), EAGAIN)?;
        self.bytes.borrow_mut().extend(&bytes[..count]);
        self.edges.note(true);
        Ok(count as u64)
    }
}

impl Counter {
    pub(in crate::linux) fn restore(&self, old: &Self) {
        self.value.set(old.value.get());
        self.edges.restore(&old.edges);
    }

    pub(super) fn take(&self, most: usize) -> Reply<Vec<u8>> {
        require(most >= 8, EINVAL)?;
        require(self.value.get() > 0, EAGAIN)?;
        let taken = if self.is_semaphore { 1 } else { self.value.get() };
        self.value.set(self.value.get() - taken);
        self.edges.note(false);
        Ok(taken.to_le_bytes().into())
    }

    pub(super) fn give(&self, bytes: &[u8]) -> Reply {
        let added = u64::from_le_bytes(*bytes.first_chunk().ok_or(EINVAL)?);
        require(added < u64::MAX, EINVAL)?;
        require(added < u64::MAX - self.value.get(), EAGAIN)?;
        self.value.set(self.value.get() + added);
        self.edges.note(true);
        Ok(8)
    }
}

impl Open {
    /// The `POLL` events that hold for it.
    pub(super) fn readiness(&self) -> u32 {
        let when = |condition: bool, events| if condition { events } else { 0 };
        match &self.node.kind {
            Kind::Pipe(pipe) if self.can_write() => {
                let has_room = pipe.queued() + PIPE_BUF <= PIPE_CAPACITY;
                when(has_room, WRITABLE) | when(pipe.is_broken(), POLLERR)
            }
            Kind::Pipe(pipe) => {
                when(pipe.queued() > 0, READABLE) | when(pipe.writers.get() == 0, POLLHUP)
            }
            Kind::Counter(Counter { value, .. }) => {
                when(value.get() > 0, READABLE) | when(value.get() < u64::MAX - 1, WRITABLE)
            }
            Kind::Epoll(watches) => when(watches.has_news(), READABLE),
            Kind::Output(_) => WRITABLE,
            _ => READABLE | WRITABLE,
        }
    }

    /// A count that grows whenever there is news for one who waits for these events.
    pub(super) fn edges(&self, events: u32) -> u64 {
        match &self.node.kind {
            Kind::Pipe(Pipe { edges, .. }) | Kind::Counter(Counter { edges, .. }) => {
                let wanted = edges.0.iter().zip([READABLE, WRITABLE]).filter(|e| events & e.1 != 0);
                wanted.map(|(count, _)| count.get()).sum()
            }
            Kind::Epoll(watches) => watches.edges(),
            _ => 0,
        }
    }
}

impl Call<'_> {
    pub fn pipe2(&mut self, to: u64, flags: u64) -> Reply {
        let flags = flags as u32;
        require(flags & !(O_CLOEXEC | O_NONBLOCK) == 0, EINVAL)?;
        require(self.room(to, 8) == 8, EFAULT)?;
        self.free_descriptor(self.free_descriptor(0)? + 1)?;
        let node = self.kernel.files.tree.node(Kind::Pipe(Pipe::default()), 0o600, "");
        node.home.borrow_mut().1 = format!("pipe:[{}]", node.inode).into();
        let reader = self.install(node.clone(), PathBuf::new(), flags)?;
        let writer = self.install(node, PathBuf::new(), flags | O_WRONLY)?;
        self.put_words(to, &[pair(reader as u32, writer as u32)])
    }

    pub fn eventfd2(&mut self, value: u64, flags: u64) -> Reply {
        const EFD_SEMAPHORE: u32 = 1;
        let (value, flags) = (Cell::new(u64::from(value as u32)), flags as u32);
        require(flags & !(O_CLOEXEC | O_NONBLOCK | EFD_SEMAPHORE) == 0, EINVAL)?;
        let counter =
            Counter { value, is_semaphore: flags & EFD_SEMAPHORE != 0, edges: Edges::default() };
        let node =
            self.kernel.files.tree.node(Kind::Counter(counter), 0o600, "anon_inode:[eventfd]");
        self.install(node, PathBuf::new(), flags & !EFD_SEMAPHORE | O_RDWR)
    }
}
