//! Follows a path through the tree.

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::Path,
    rc::Rc,
};

use super::{Kind, Node, Tree};
use crate::linux::{files::Descriptor, reply::*};

const MAX_LINKS: u32 = 40;
const NAME_MAX: usize = 255;

/// Where a path ends.
pub(in crate::linux) struct Found {
    pub parent: Rc<Node>,
    /// Its last part, which may be `.` or `..`.
    pub name: OsString,
    pub node: Option<Rc<Node>>,
    /// Whether it ends in a slash.
    pub wants_folder: bool,
}

impl Found {
    /// Whether its last part is a name that can be removed.
    pub fn is_entry(&self) -> bool {
        self.name != "." && self.name != ".."
    }
}

/// One look-up.
pub(in crate::linux) struct Walker<'a> {
    tree: &'a Tree,
    descriptors: &'a [Option<Descriptor>],
    links: u32,
}

impl<'a> Walker<'a> {
    pub fn new(tree: &'a Tree, descriptors: &'a [Option<Descriptor>]) -> Self {
        Self { tree, descriptors, links: 0 }
    }

    /// Every part but the last must exist. `follows` is about a link that is the last.
    pub fn find(&mut self, start: Rc<Node>, path: &Path, follows: bool) -> Reply<Found> {
        let bytes = path.as_os_str().as_bytes();
        require(!bytes.is_empty(), ENOENT)?;
        let start = if path.has_root() { self.tree.root.clone() } else { start };
        let (node, wants_folder) = (Some(start.clone()), bytes.ends_with(b"/"));
        let mut found = Found { parent: start, name: ".".into(), node, wants_folder };
        let mut names =
            bytes.split(|&byte| byte == b'/').filter(|name| !name.is_empty()).peekable();
        while let Some(name) = names.next() {
            let (parent, name) = (found.node.ok_or(ENOENT)?, OsStr::from_bytes(name));
            self.tree.remember(&parent);
            let node = self.step(&parent, name)?;
            found = Found { parent, name: name.into(), node, wants_folder };
            if follows || wants_folder || names.peek().is_some() {
                found = self.follow(found)?;
            }
        }
        found.node.iter().for_each(|node| self.tree.remember(node));
        found.wants_folder |= wants_folder;
        require(!wants_folder || found.node.iter().all(|node| node.is_folder()), ENOTDIR)?;
        Ok(found)
    }

    fn follow(&mut self, found: Found) -> Reply<Found> {
        match found.node.as_ref().map(|node| &node.kind) {
            Some(Kind::Link(target)) => {
                self.links += 1;
                require(self.links <= MAX_LINKS, ELOOP)?;
                self.find(found.parent.clone(), target, true)
            }
            Some(Kind::Shortcut(target)) => Ok(Found { node: Some(target.clone()), ..found }),
            _ => Ok(found),
        }
    }

    fn step(&self, parent: &Rc<Node>, name: &OsStr) -> Reply<Option<Rc<Node>>> {
        require(parent.is_folder(), ENOTDIR)?;
        require(name.len() <= NAME_MAX, ENAMETOOLONG)?;
        match (name.as_bytes(), &parent.kind) {
            (b".", _) => Ok(Some(parent.clone())),
            (b"..", _) => Ok(parent.parent().or_else(|| Some(parent.clone()))),
            (_, Kind::Descriptors) => {
                Ok(name.to_str().and_then(|name| self.shortcut(name.parse().ok()?)))
            }
            _ => self.tree.child(parent, name),
        }
    }

    fn shortcut(&self, descriptor: usize) -> Option<Rc<Node>> {
        let target = self.descriptors.get(descriptor)?.as_ref()?.open.node.clone();
        Some(self.tree.node(Kind::Shortcut(target), 0o700, ""))
    }

    /// All that a folder holds, with `.` and `..`.
    pub fn list(&self, folder: &Rc<Node>) -> Reply<Vec<(OsString, Rc<Node>)>> {
        let parent = folder.parent().unwrap_or_else(|| folder.clone());
        let mut entries = vec![(".".into(), folder.clone()), ("..".into(), parent)];
        if let Kind::Descriptors = folder.kind {
            let entry = |number: usize| Some((number.to_string().into(), self.shortcut(number)?));
            entries.extend((0..self.descriptors.len()).filter_map(entry));
        } else {
            entries.extend(self.tree.children(folder)?);
        }
        Ok(entries)
    }
}
