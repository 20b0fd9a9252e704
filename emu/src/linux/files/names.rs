//! Making, moving, removing and reading names, and the working folder.

use std::{os::unix::ffi::OsStrExt, rc::Rc};

use super::open::{AT_EMPTY_PATH, AT_REMOVEDIR, AT_SYMLINK_NOFOLLOW};
use crate::linux::{
    guest::Call,
    reply::*,
    tree::{Folder, Found, Kind, Node, Tree},
};

impl Call<'_> {
    fn entry(&self, folder: u64, path: u64) -> Reply<Found> {
        self.walk(folder, &self.path(path)?, false)
    }

    /// Gives a node a name that must be new.
    fn name(&self, folder: u64, path: u64, node: &Rc<Node>) -> Reply {
        let found = self.entry(folder, path)?;
        require(found.node.is_none(), EEXIST)?;
        require(node.is_folder() || !found.wants_folder, ENOENT)?;
        self.kernel.files.tree.add(&found.parent, &found.name, node)
    }

    fn create(&self, folder: u64, path: u64, kind: Kind, permissions: u32) -> Reply {
        let node = self.kernel.files.tree.node(kind, permissions, "");
        self.touch(&node);
        self.name(folder, path, &node)
    }

    pub fn mkdirat(&mut self, folder: u64, path: u64, mode: u64) -> Reply {
        self.create(folder, path, Kind::Folder(Folder::default()), self.permissions(mode))
    }

    pub fn symlinkat(&mut self, target: u64, folder: u64, path: u64) -> Reply {
        let target = self.path(target)?;
        require(!target.as_os_str().is_empty(), ENOENT)?;
        self.create(folder, path, Kind::Link(target), 0o777)
    }

    pub fn linkat(&mut self, [old_folder, old, folder, path, flags, _]: [u64; 6]) -> Reply {
        const AT_SYMLINK_FOLLOW: u64 = 0x400;
        let flags = u64::from(flags as u32);
        require(flags & !(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH) == 0, EINVAL)?;
        let follows = if flags & AT_SYMLINK_FOLLOW == 0 { AT_SYMLINK_NOFOLLOW } else { 0 };
        let node = self.node_at(old_folder, old, flags & AT_EMPTY_PATH | follows)?;
        require(matches!(node.kind, Kind::File(_) | Kind::Link(_)), EPERM)?;
        self.name(folder, path, &node)?;
        node.change(|node| node.links += 1);
        Ok(0)
    }

    /// Takes a name away, from a folder if that is what the caller means.
    fn remove(&self, found: &Found, is_folder: bool) -> Reply {
        let node = found.node.as_ref().ok_or(ENOENT)?;
        require(node.is_folder() == is_folder, if is_folder { ENOTDIR } else { EISDIR })?;
        require(found.is_entry(), EINVAL)?;
        require(matches!(found.parent.kind, Kind::Folder(_)), EPERM)?;
        require(!is_folder || self.kernel.files.tree.children(node)?.is_empty(), ENOTEMPTY)?;
        Tree::set(&found.parent, &found.name, None);
        node.change(|node| node.links = if is_folder { 0 } else { node.links.saturating_sub(1) });
        Ok(0)
    }

    pub fn unlinkat(&mut self, folder: u64, path: u64, flags: u64) -> Reply {
        require(u64::from(flags as u32) & !AT_REMOVEDIR == 0, EINVAL)?;
        self.remove(&self.entry(folder, path)?, flags & AT_REMOVEDIR != 0)
    }

    pub fn renameat2(&mut self, [old_folder, old, new_folder, new, flags, _]: [u64; 6]) -> Reply {
        const RENAME_NOREPLACE: u32 = 1;
        require(flags as u32 & !RENAME_NOREPLACE == 0, EINVAL)?;
        let (old, new) = (self.entry(old_folder, old)?, self.entry(new_folder, new)?);
        let node = old.node.as_ref().ok_or(ENOENT)?;
        require(old.is_entry() && new.is_entry(), EBUSY)?;
        require([&old, &new].iter().all(|end| matches!(end.parent.kind, Kind::Folder(_))), EPERM)?;
        require(node.is_folder() || !new.wants_folder, ENOTDIR)?;
        let mut above = std::iter::successors(Some(new.parent.clone()), |folder| folder.parent());
        require(!above.any(|folder| Rc::ptr_eq(&folder, node)), EINVAL)?;
        match &new.node {
            Some(_) if flags as u32 == RENAME_NOREPLACE => return Err(EEXIST),
            Some(other) if Rc::ptr_eq(other, node) => return Ok(0),
            Some(_) => self.remove(&new, node.is_folder())?,
            None => 0,
        };
        self.kernel.files.tree.add(&new.parent, &new.name, node)?;
        Tree::set(&old.parent, &old.name, None);
        Ok(0)
    }

    pub fn readlinkat(&mut self, folder: u64, path: u64, to: u64, size: u64) -> Reply {
        require(size as i32 > 0, EINVAL)?;
        let target = match &self.node_at(folder, path, AT_SYMLINK_NOFOLLOW)?.kind {
            Kind::Link(target) => target.clone(),
            Kind::Shortcut(node) => node.shown_path(),
            _ => return Err(EINVAL),
        };
        let bytes = target.as_os_str().as_bytes();
        let bytes = &bytes[..bytes.len().min(size as u32 as usize)];
        self.put(to, bytes).and(Ok(bytes.len() as u64))
    }

    pub fn getdents64(&mut self, descriptor: u64, to: u64, size: u64) -> Reply {
        let open = self.opened(descriptor)?;
        require(open.node.is_folder(), ENOTDIR)?;
        let listing = &mut *open.listing.borrow_mut();
        if open.position.get() == 0 || listing.is_empty() {
            *listing = self.kernel.files.walker().list(&open.node)?;
        }
        let (mut bytes, mut position) = (Vec::new(), open.position.get());
        while let Some((name, node)) = listing.get(position as usize) {
            // The inode, the next position, the length, the type, and the name with its zero.
            let length = (19 + name.len() + 1).next_multiple_of(8);
            let end = bytes.len() + length;
            if end > size as u32 as usize {
                require(!bytes.is_empty(), EINVAL)?;
                break;
            }
            position += 1;
            bytes.extend([node.inode, position].map(u64::to_le_bytes).as_flattened());
            bytes.extend((length as u16).to_le_bytes());
            bytes.push((node.attributes.get().mode >> 12) as u8);
            bytes.extend(name.as_bytes());
            bytes.resize(end, 0);
        }
        self.put(to, &bytes)?;
        open.position.set(position);
        Ok(bytes.len() as u64)
    }

    pub fn getcwd(&mut self, to: u64, size: u64) -> Reply {
        let folder = self.kernel.files.folder.as_ref().filter(|folder| !folder.is_deleted());
        let path = [folder.ok_or(ENOENT)?.path().as_os_str().as_bytes(), b"\0"].concat();
        require(path.len() as u64 <= size, ERANGE)?;
        self.put(to, &path).and(Ok(path.len() as u64))
    }

    pub fn chdir(&mut self, path: u64) -> Reply {
        self.enter(self.kernel.files.find(&self.path(path)?)?)
    }

    pub fn fchdir(&mut self, descriptor: u64) -> Reply {
        self.enter(self.kernel.files.any_open(descriptor)?.node.clone())
    }

    fn enter(&mut self, folder: Rc<Node>) -> Reply {
        require(folder.is_folder(), ENOTDIR)?;
        self.kernel.files.folder = Some(folder);
        Ok(0)
    }

    pub fn umask(&mut self, mask: u64) -> Reply {
        Ok(std::mem::replace(&mut self.kernel.files.umask, mask as u32 & 0o777).into())
    }
}
