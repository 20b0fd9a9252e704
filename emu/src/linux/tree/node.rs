//! Anything that a descriptor can stand for.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
    rc::{Rc, Weak},
};

use crate::{
    linux::files::{Counter, Pipe, Watches},
    tracee::unicorn::{MappedFile, Store},
};

pub(in crate::linux) struct Node {
    pub inode: u64,
    pub kind: Kind,
    pub attributes: Cell<Attributes>,
    /// The folder that it is in and its name there. With no folder, the name is its whole path.
    pub home: RefCell<(Weak<Node>, OsString)>,
}

#[derive(Clone, Copy)]
pub(in crate::linux) struct Attributes {
    /// Its type and permissions.
    pub mode: u32,
    /// Its user and group.
    pub owner: (u32, u32),
    pub links: u32,
    pub size: u64,
    /// The blocks that the host gives a file that has not changed.
    pub blocks: Option<u64>,
    pub device: u64,
    pub accessed: [u64; 2],
    pub modified: [u64; 2],
}

#[derive(Clone)]
pub(in crate::linux) enum Kind {
    File(Rc<Store>),
    Folder(Folder),
    Link(PathBuf),
    /// A link in `/proc`, which leads to a node and not to a path.
    Shortcut(Rc<Node>),
    /// `/proc/self/fd`.
    Descriptors,
    /// A file whose text is made when it is opened.
    Generated(Generated),
    Device(Device),
    /// A device, a named pipe or a socket of the host's. It cannot be opened.
    Forbidden,
    Pipe(Pipe),
    Counter(Counter),
    Epoll(Watches),
    /// The standard output, or if false the standard error.
    Output(bool),
}

#[derive(Clone, Default)]
pub(in crate::linux) struct Folder {
    /// The host's folders that lie beneath it. The first that has a name decides.
    pub hosts: Vec<PathBuf>,
    /// The names that have been looked up or changed. `None` is one that is not there.
    pub entries: RefCell<BTreeMap<OsString, Option<Rc<Node>>>>,
}

#[derive(Clone)]
pub(in crate::linux) enum Generated {
    Maps,
    Fixed(Vec<u8>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::linux) enum Device {
    Null,
    Zero,
    Full,
    Random,
}

impl Kind {
    /// The type bits of its mode.
    pub(super) fn mode(&self) -> u32 {
        match self {
            Self::File(_) | Self::Generated(_) => 0o10_0000,
            Self::Folder(_) | Self::Descriptors => 0o4_0000,
            Self::Link(_) | Self::Shortcut(_) => 0o12_0000,
            Self::Device(_) => 0o2_0000,
            Self::Pipe(_) | Self::Output(_) => 0o1_0000,
            Self::Forbidden | Self::Counter(_) | Self::Epoll(_) => 0,
        }
    }
}

impl Node {
    pub fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder(_) | Kind::Descriptors)
    }

    pub fn size(&self) -> u64 {
        self.attributes.get().size
    }

    pub fn is_deleted(&self) -> bool {
        self.attributes.get().links == 0
    }

    pub fn change(&self, edit: impl FnOnce(&mut Attributes)) {
        let mut attributes = self.attributes.get();
        edit(&mut attributes);
        self.attributes.set(attributes);
    }

    pub fn parent(&self) -> Option<Rc<Node>> {
        self.home.borrow().0.upgrade()
    }

    pub fn path(&self) -> PathBuf {
        let ancestors = std::iter::successors(self.parent(), |node| node.parent());
        let mut names: Vec<_> = ancestors.map(|node| node.home.borrow().1.clone()).collect();
        names.reverse();
        names.into_iter().chain([self.home.borrow().1.clone()]).collect()
    }

    /// Its path as `/proc` shows it.
    pub fn shown_path(&self) -> PathBuf {
        let mut path = self.path().into_os_string();
        path.extend(self.is_deleted().then(|| OsString::from(" (deleted)")));
        path.into()
    }

    /// A regular file, as a mapping keeps it.
    pub fn mapped(&self, opened_as: &Path, is_writable: bool) -> Option<Rc<MappedFile>> {
        let Kind::File(contents) = &self.kind else { return None };
        Some(Rc::new(MappedFile {
            path: self.shown_path(),
            name: opened_as.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            inode: self.inode,
            contents: contents.clone(),
            length: self.size(),
            is_writable,
        }))
    }
}
