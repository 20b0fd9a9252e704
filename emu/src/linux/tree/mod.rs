//! The guest's file system: a tree in memory, which takes each name from the host when it is first
//! asked for. The host's links are read and never followed, so no path leads out of the root.

mod journal;
mod node;
mod system;
mod walk;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    rc::{Rc, Weak},
};

use journal::Journal;
pub(super) use node::{Attributes, Device, Folder, Generated, Kind, Node};
pub(super) use walk::{Found, Walker};

use super::{Reason, reply::*};
use crate::tracee::unicorn::{Pool, Source, Store};

/// The most names that the guest may make.
const MAX_NAMES: u64 = 1_000_000;

pub(super) struct Tree {
    pub root: Rc<Node>,
    /// The user and the group of the process.
    pub owner: (u32, u32),
    pub pool: Rc<Pool>,
    /// Nodes are numbered as they are met, so that the host's numbers have no say in a run.
    inodes: Cell<u64>,
    names: Cell<u64>,
    pub journal: Journal,
}

/// The host's path for the regular file at `path` in `root`, with its links followed inside that.
pub(crate) fn locate(root: &Path, path: &Path) -> Option<PathBuf> {
    let tree = Tree::new(vec![root.into()], (0, 0), Rc::default());
    let node = Walker::new(&tree, &[]).find(tree.root.clone(), path, true).ok()?.node?;
    let Kind::File(contents) = &node.kind else { return None };
    let Source::Host(path, _) = contents.source() else { return None };
    Some(path.clone())
}

pub(super) fn host_error(error: &io::Error) -> Break {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ENOENT,
        io::ErrorKind::PermissionDenied => EACCES,
        io::ErrorKind::InvalidFilename => ENAMETOOLONG,
        _ => EIO,
    }
}

/// A time of last access would differ between runs.
fn attributes(metadata: &Metadata) -> Attributes {
    let modified = [metadata.mtime() as u64, metadata.mtime_nsec() as u64];
    Attributes {
        mode: metadata.mode(),
        owner: (metadata.uid(), metadata.gid()),
        links: metadata.nlink().max(1) as u32,
        size: metadata.size(),
        blocks: Some(metadata.blocks()),
        device: metadata.rdev(),
        accessed: modified,
        modified,
    }
}

impl Tree {
    /// The root shows each of `hosts`. Only the last of several may hold links to folders.
    pub fn new(hosts: Vec<PathBuf>, owner: (u32, u32), pool: Rc<Pool>) -> Self {
        let kind = Kind::Folder(Folder { hosts, ..Folder::default() });
        let attributes = Cell::new(Self::fresh(&kind, 0o755, owner));
        let root =
            Rc::new(Node { inode: 1, kind, attributes, home: (Weak::new(), "/".into()).into() });
        Self {
            root,
            owner,
            pool,
            inodes: Cell::new(1),
            names: Cell::new(0),
            journal: Journal::default(),
        }
    }

    fn fresh(kind: &Kind, permissions: u32, owner: (u32, u32)) -> Attributes {
        Attributes {
            mode: kind.mode() | permissions,
            owner,
            links: 1 + u32::from(matches!(kind, Kind::Folder(_))),
            size: if let Kind::Link(target) = kind { target.as_os_str().len() as u64 } else { 0 },
            blocks: None,
            device: 0,
            accessed: [0; 2],
            modified: [0; 2],
        }
    }

    /// A node that is in no folder yet.
    pub fn node(&self, kind: Kind, permissions: u32, name: impl Into<OsString>) -> Rc<Node> {
        self.inodes.set(self.inodes.get() + 1);
        let attributes = Cell::new(Self::fresh(&kind, permissions, self.owner));
        let home = RefCell::new((Weak::new(), name.into()));
        Rc::new(Node { inode: self.inodes.get(), kind, attributes, home })
    }

    /// A regular file with these contents, in no folder yet.
    pub fn file(
        &self,
        bytes: &[u8],
        permissions: u32,
        name: impl Into<OsString>,
    ) -> Reply<Rc<Node>> {
        let contents = Store::new(&self.pool, Source::Zeros);
        contents.write(0, bytes)?;
        let node = self.node(Kind::File(contents), permissions, name);
        node.change(|attributes| attributes.size = bytes.len() as u64);
        Ok(node)
    }

    /// What is at the first of these paths that the host has, in no folder yet.
    pub fn take_from_host(&self, paths: &[PathBuf]) -> Reply<Option<Rc<Node>>> {
        for (index, path) in paths.iter().enumerate() {
            let metadata = match fs::symlink_metadata(path).map_err(|error| host_error(&error)) {
                Err(error) if error.is(&ENOENT) => continue,
                found => found?,
            };
            let kind = if metadata.is_dir() {
                let hosts = paths[index..].iter().filter(|path| path.is_dir()).cloned().collect();
                Kind::Folder(Folder { hosts, ..Folder::default() })
            } else if metadata.is_symlink() {
                Kind::Link(fs::read_link(path).map_err(|error| host_error(&error))?)
            } else if metadata.is_file() {
                Kind::File(Store::new(
                    &self.pool,
                    Source::Host(path.clone(), metadata.size().into()),
                ))
            } else {
                Kind::Forbidden
            };
            let node = self.node(kind, 0, path);
            node.attributes.set(attributes(&metadata));
            return Ok(Some(node));
        }
        Ok(None)
    }

    pub fn child(&self, parent: &Rc<Node>, name: &OsStr) -> Reply<Option<Rc<Node>>> {
        let Kind::Folder(folder) = &parent.kind else { return Err(ENOTDIR) };
        if let Some(known) = folder.entries.borrow().get(name) {
            return Ok(known.clone());
        }
        let paths: Vec<_> = folder.hosts.iter().map(|host| host.join(name)).collect();
        let node = self.take_from_host(&paths)?;
        node.iter().for_each(|node| Self::set(parent, name, Some(node)));
        Ok(node)
    }

    /// The names in a folder, in order.
    pub fn children(&self, parent: &Rc<Node>) -> Reply<Vec<(OsString, Rc<Node>)>> {
        let Kind::Folder(folder) = &parent.kind else { return Err(ENOTDIR) };
        let mut names: BTreeSet<_> = folder.entries.borrow().keys().cloned().collect();
        for host in &folder.hosts {
            for entry in fs::read_dir(host).map_err(|error| host_error(&error))? {
                names.insert(entry.map_err(|error| host_error(&error))?.file_name());
            }
        }
        let child = |name: OsString| Some((name.clone(), self.child(parent, &name).ok()??));
        Ok(names.into_iter().filter_map(child).collect())
    }

    /// Gives a name to a node, or to nothing.
    pub fn set(parent: &Rc<Node>, name: &OsStr, node: Option<&Rc<Node>>) {
        if let Kind::Folder(folder) = &parent.kind {
            folder.entries.borrow_mut().insert(name.into(), node.cloned());
            node.iter()
                .for_each(|node| *node.home.borrow_mut() = (Rc::downgrade(parent), name.into()));
        }
    }

    /// Gives a node a name that the guest has chosen.
    pub fn add(&self, parent: &Rc<Node>, name: &OsStr, node: &Rc<Node>) -> Reply {
        require(!parent.is_deleted(), ENOENT)?;
        require(matches!(parent.kind, Kind::Folder(_)), EACCES)?;
        self.names.set(self.names.get() + 1);
        require(self.names.get() <= MAX_NAMES, Reason::Limit(MAX_NAMES, "new file names").into())?;
        Self::set(parent, name, Some(node));
        Ok(0)
    }
}

impl Drop for Tree {
    /// The guest decides how deep the tree is, so it is taken apart with no recursion.
    fn drop(&mut self) {
        let mut nodes = vec![self.root.clone()];
        while let Some(node) = nodes.pop() {
            if let Kind::Folder(folder) = &node.kind {
                nodes.extend(folder.entries.take().into_values().flatten());
            }
        }
    }
}
