//! Takes back changes to nodes. Each is remembered when a call first reaches it.

use std::{
    any::Any,
    cell::RefCell,
    rc::{Rc, Weak},
};

use rustc_hash::FxHashMap;

use super::{Kind, Node, Tree};
use crate::tracee::unicorn::Source;

type Undo = Box<dyn FnOnce()>;

#[derive(Default)]
pub(in crate::linux) struct Journal(RefCell<Option<Entries>>);

struct Entries {
    /// By the address of what each is for, which the weak pointer keeps from being used again.
    undos: FxHashMap<*const (), (Weak<dyn Any>, Undo)>,
    inodes: u64,
    names: u64,
}

impl Journal {
    /// If the journal is open, and has nothing for `thing` yet, it keeps what `undo` makes.
    pub fn keep<T: Any>(&self, thing: &Rc<T>, undo: impl FnOnce() -> Undo) {
        if let Some(entries) = &mut *self.0.borrow_mut() {
            let entry = entries.undos.entry(Rc::as_ptr(thing).cast());
            entry.or_insert_with(|| (Rc::downgrade(thing) as Weak<T>, undo()));
        }
    }
}

impl Tree {
    pub fn open_journal(&self) {
        let (inodes, names) = (self.inodes.get(), self.names.get());
        self.journal.0.replace(Some(Entries { undos: FxHashMap::default(), inodes, names }));
    }

    pub fn undo(&self) {
        if let Some(Entries { undos, inodes, names }) = self.journal.0.take() {
            undos.into_values().for_each(|(_, undo)| undo());
            self.inodes.set(inodes);
            self.names.set(names);
        }
    }

    pub fn remember(&self, node: &Rc<Node>) {
        self.journal.keep(node, || {
            let (node, kind) = (node.clone(), node.kind.clone());
            let (attributes, home) = (node.attributes.get(), node.home.borrow().clone());
            let length = counted_length(&kind).map(|length| length.get());
            Box::new(move || {
                node.attributes.set(attributes);
                node.home.replace(home);
                counted_length(&kind).zip(length).into_iter().for_each(|(it, old)| it.set(old));
                match (&node.kind, &kind) {
                    (Kind::Folder(now), Kind::Folder(old)) => now.entries.swap(&old.entries),
                    (Kind::Pipe(now), Kind::Pipe(old)) => now.restore(old),
                    (Kind::Counter(now), Kind::Counter(old)) => now.restore(old),
                    (Kind::Epoll(now), Kind::Epoll(old)) => now.restore(old),
                    _ => {}
                }
            })
        });
    }
}

/// How much of a file of the host's still shows.
fn counted_length(kind: &Kind) -> Option<&std::cell::Cell<u64>> {
    let Kind::File(contents) = kind else { return None };
    if let Source::Host(_, length) = contents.source() { Some(length) } else { None }
}
