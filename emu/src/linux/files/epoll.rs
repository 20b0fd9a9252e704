//! `epoll`.

use std::{
    cell::{Cell, RefCell},
    path::PathBuf,
    rc::{Rc, Weak},
};

use super::{
    O_CLOEXEC, O_RDWR, Open,
    poll::milliseconds,
    streams::{POLLERR, POLLHUP},
};
use crate::linux::{guest::Call, reply::*, tree::Kind};

const EPOLLONESHOT: u32 = 1 << 30;
const EPOLLET: u32 = 1 << 31;

/// What one instance watches. Those that were reported last are at the end. Then, whether another
/// has ever watched it.
#[derive(Clone, Default)]
pub(in crate::linux) struct Watches(RefCell<Vec<Watch>>, Cell<bool>);

#[derive(Clone)]
struct Watch {
    descriptor: u32,
    /// A watch lasts until the last descriptor of its file closes.
    open: Weak<Open>,
    events: u32,
    data: u64,
    /// The file's count of edges when the watch was last reported.
    reported: Option<u64>,
}

impl Watch {
    /// The events to report, and the file's count of edges.
    fn news(&self) -> Option<(u32, u64)> {
        let open = self.open.upgrade()?;
        let (events, edges) = (open.readiness() & self.events, open.edges(self.events));
        let is_spent = self.events & EPOLLONESHOT != 0 && self.reported.is_some()
            || self.events & EPOLLET != 0 && self.reported == Some(edges);
        (events != 0 && !is_spent).then_some((events, edges))
    }
}

impl Watches {
    pub(in crate::linux) fn restore(&self, old: &Self) {
        self.0.swap(&old.0);
        self.1.set(old.1.get());
    }

    pub(super) fn has_news(&self) -> bool {
        self.0.borrow().iter().any(|watch| watch.news().is_some())
    }

    pub(super) fn edges(&self) -> u64 {
        let watches = self.0.borrow();
        watches.iter().filter_map(|watch| Some(watch.open.upgrade()?.edges(watch.events))).sum()
    }

    /// Whether it watches another instance.
    fn is_nested(&self) -> bool {
        let is_instance = |open: Rc<Open>| matches!(open.node.kind, Kind::Epoll(_));
        self.0.borrow().iter().filter_map(|watch| watch.open.upgrade()).any(is_instance)
    }
}

impl Call<'_> {
    /// Where the data lies in a `struct epoll_event`, which is packed on x86-64 alone.
    fn data_offset(&self) -> u64 {
        if self.is_x86_64() { 4 } else { 8 }
    }

    pub fn epoll_create1(&mut self, flags: u64) -> Reply {
        require(flags as u32 & !O_CLOEXEC == 0, EINVAL)?;
        let kind = Kind::Epoll(Watches::default());
        let node = self.kernel.files.tree.node(kind, 0o600, "anon_inode:[eventpoll]");
        self.install(node, PathBuf::new(), flags as u32 | O_RDWR)
    }

    pub fn epoll_ctl(
        &mut self,
        instance: u64,
        operation: u64,
        descriptor: u64,
        event: u64,
    ) -> Reply {
        const ADD: u32 = 1;
        const DELETE: u32 = 2;
        const MODIFY: u32 = 3;
        let (instance, open) = (self.opened(instance)?, self.opened(descriptor)?);
        require(
            !matches!(open.node.kind, Kind::File(_) | Kind::Folder(_) | Kind::Device(_)),
            EPERM,
        )?;
        let Kind::Epoll(watches) = &instance.node.kind else { return Err(EINVAL) };
        require(!Rc::ptr_eq(&instance, &open), EINVAL)?;
        // Only an instance that watches no other can be watched, so there is never a circle.
        require(!matches!(&open.node.kind, Kind::Epoll(inner) if inner.is_nested()), ELOOP)?;

        // Nor can one that is watched come to watch another, so no chain is longer than two.
        if let (ADD, Kind::Epoll(inner)) = (operation as u32, &open.node.kind) {
            require(!watches.1.get(), ELOOP)?;
            inner.1.set(true);
        }

        let (descriptor, open) = (descriptor as u32, Rc::downgrade(&open));
        let watch = || {
            let [data] = self.words(event.wrapping_add(self.data_offset()))?;
            let events = self.int(event)? | POLLERR | POLLHUP;
            Reply::Ok(Watch { descriptor, open: open.clone(), events, data, reported: None })
        };
        let watches = &mut *watches.0.borrow_mut();
        watches.retain(|watch| watch.open.strong_count() > 0);
        let is_same = |watch: &Watch| watch.descriptor == descriptor && watch.open.ptr_eq(&open);
        match (operation as u32, watches.iter().position(is_same)) {
            (ADD, None) => watches.push(watch()?),
            (ADD, Some(_)) => return Err(EEXIST),
            (DELETE, Some(index)) => drop(watches.remove(index)),
            (MODIFY, Some(index)) => watches[index] = watch()?,
            (DELETE | MODIFY, None) => return Err(ENOENT),
            _ => return Err(EINVAL),
        }
        Ok(0)
    }

    pub fn epoll_wait(&mut self, instance: u64, to: u64, most: u64, timeout: u64) -> Reply {
        self.epoll_wait_for(instance, to, most, milliseconds(timeout))
    }

    pub fn epoll_wait_for(
        &mut self,
        instance: u64,
        to: u64,
        most: u64,
        timeout: Option<u64>,
    ) -> Reply {
        let instance = self.opened(instance)?;
        let (Kind::Epoll(watches), 1..) = (&instance.node.kind, most as i32) else {
            return Err(EINVAL);
        };
        let mut bytes = Vec::new();
        let mut reported = Vec::new();
        let watches = &mut *watches.0.borrow_mut();
        for (index, watch) in watches.iter().enumerate() {
            if let Some((events, edges)) =
                watch.news().filter(|_| reported.len() < most as u32 as usize)
            {
                bytes.extend(&u64::from(events).to_le_bytes()[..self.data_offset() as usize]);
                bytes.extend(watch.data.to_le_bytes());
                reported.push((index, edges));
            }
        }
        if reported.is_empty() {
            return self.watch("epoll_wait", self.deadline(timeout));
        }
        self.put(to, &bytes)?;
        for (moved, &(index, edges)) in reported.iter().enumerate() {
            let watch = watches.remove(index - moved);
            watches.push(Watch { reported: Some(edges), ..watch });
        }
        Ok(reported.len() as u64)
    }
}
