//! From a path to a node, and to a descriptor.

use std::{
    ffi::OsString,
    fs::File,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
    rc::Rc,
};

use super::{O_ACCMODE, O_CLOEXEC, O_PATH, O_RDWR, O_WRONLY};
use crate::{
    code::CodeLog,
    linux::{
        guest::Call,
        memory::listing,
        reply::*,
        tree::{Device, Found, Generated, Kind, Node, host_error},
    },
    tracee::unicorn::{MappedFile, Source},
};

pub(in crate::linux) const AT_FDCWD: u64 = -100_i64 as u64;
pub(in crate::linux) const AT_SYMLINK_NOFOLLOW: u64 = 0x100;
pub(in crate::linux) const AT_REMOVEDIR: u64 = 0x200;
pub(super) const AT_EMPTY_PATH: u64 = 0x1000;

const O_CREAT: u32 = 0o100;
const O_EXCL: u32 = 0o200;
const O_NOCTTY: u32 = 0o400;
const O_TRUNC: u32 = 0o1000;
const O_TMPFILE: u32 = 0o2000_0000;
/// The flags that `creat` stands for.
pub(in crate::linux) const CREAT: u64 = (O_CREAT | O_WRONLY | O_TRUNC) as u64;

/// How many calls of `open` are remembered, to say where a library was looked for.
const MOST_TRIED: usize = 256;

/// Fails if the host would not let the file be read.
pub(super) fn check_readable(node: &Node) -> Reply {
    let Kind::File(contents) = &node.kind else { return Ok(0) };
    let Source::Host(path, _) = contents.source() else { return Ok(0) };
    File::open(path).map(|_| 0).map_err(|error| host_error(&error))
}

impl Call<'_> {
    pub(super) fn walk(&self, folder: u64, path: &Path, follows: bool) -> Reply<Found> {
        let files = &self.kernel.files;
        let working = files.folder.clone().ok_or(ENOENT)?;
        let is_relative = folder as i32 != AT_FDCWD as i32 && !path.has_root();
        let start = if is_relative { files.any_open(folder)?.node.clone() } else { working };
        files.walker().find(start, path, follows)
    }

    /// What a call with these `AT_` flags is about.
    pub(super) fn node_at(&self, folder: u64, path: u64, flags: u64) -> Reply<Rc<Node>> {
        let path = self.path(path)?;
        match (path.as_os_str().is_empty() && flags & AT_EMPTY_PATH != 0, folder as i32) {
            (true, -100) => self.kernel.files.folder.clone().ok_or(ENOENT),
            (true, _) => Ok(self.kernel.files.any_open(folder)?.node.clone()),
            _ => self.walk(folder, &path, flags & AT_SYMLINK_NOFOLLOW == 0)?.node.ok_or(ENOENT),
        }
    }

    /// Stamps a node that has just been made or written.
    pub(super) fn touch(&self, node: &Node) {
        node.change(|node| (node.modified, node.blocks) = (self.real_time(), None));
    }

    pub(super) fn permissions(&self, mode: u64) -> u32 {
        mode as u32 & 0o7777 & !self.kernel.files.umask
    }

    pub fn openat(&mut self, folder: u64, path: u64, flags: u64, mode: u64) -> Reply {
        let path = self.path(path)?;
        let reply = self.open(folder, &path, flags as u32, mode);
        let tried = &mut self.kernel.files.tried;
        tried.push_back((path, reply.is_ok()));
        tried.drain(..tried.len().saturating_sub(MOST_TRIED));
        reply
    }

    fn open(&mut self, folder: u64, path: &Path, mut flags: u32, mode: u64) -> Reply {
        let [o_directory, o_nofollow, o_largefile] = match self.is_x86_64() {
            true => [0o20_0000, 0o40_0000, 0o10_0000],
            false => [0o4_0000, 0o10_0000, 0o40_0000],
        };
        flags = match flags & O_PATH {
            0 => flags | o_largefile,
            _ => flags & (O_PATH | O_CLOEXEC | o_directory | o_nofollow),
        };
        let has = |flag| flags & flag == flag;
        self.free_descriptor(0)?;
        let found = self.walk(folder, path, !has(o_nofollow) && !has(O_CREAT | O_EXCL))?;
        let tree = &self.kernel.files.tree;
        let node = match found.node {
            Some(_) if has(O_CREAT | O_EXCL) => return Err(EEXIST),
            Some(node) if has(o_directory) && !node.is_folder() => return Err(ENOTDIR),
            Some(node) if has(O_PATH) => node,
            Some(node) if has(O_TMPFILE) => {
                require(flags & O_ACCMODE != 0, EINVAL)?;
                self.unnamed_file(node.path().join("#").into(), self.permissions(mode))?
            }
            Some(node) => self.prepare(node, flags)?,
            None if !has(O_CREAT) => return Err(ENOENT),
            None if found.wants_folder => return Err(EISDIR),
            None => {
                let node = tree.file(&[], self.permissions(mode), "")?;
                tree.add(&found.parent, &found.name, &node)?;
                self.touch(&node);
                node
            }
        };
        let files = &mut self.kernel.files;
        if let Kind::File(contents) = &node.kind {
            if let (Source::Host(path, _), false) =
                (contents.source(), flags & O_ACCMODE == O_WRONLY)
            {
                files.opened.insert(path.clone());
            }
            let is_new = files.code_logs.iter().all(|log| !Rc::ptr_eq(&log.0, &node));
            let log = CodeLog::for_file(path).filter(|_| flags & O_ACCMODE != 0 && is_new);
            files.code_logs.extend(log.map(|log| (node.clone(), log)));
        }
        self.install(node, path.into(), flags & !(O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC))
    }

    /// What opening a node that exists leads to.
    fn prepare(&self, node: Rc<Node>, flags: u32) -> Reply<Rc<Node>> {
        let writes = flags & (O_ACCMODE | O_TRUNC) != 0;
        match &node.kind {
            Kind::Link(_) | Kind::Shortcut(_) => return Err(ELOOP),
            Kind::Folder(_) | Kind::Descriptors if writes || flags & O_CREAT != 0 => {
                return Err(EISDIR);
            }
            Kind::Forbidden => return Err(EACCES),
            Kind::Counter(_) | Kind::Epoll(_) => return Err(ENXIO),
            Kind::Generated(_) if writes => return Err(EACCES),
            Kind::Generated(generated) => {
                let text = match generated {
                    Generated::Maps => {
                        &listing(self.memory(), self.kernel.program_break).into_bytes()
                    }
                    Generated::Fixed(text) => text,
                };
                return self.kernel.files.tree.file(text, 0o444, node.path());
            }
            Kind::File(_) if flags & O_TRUNC != 0 => self.resize(&node, 0)?,
            _ => check_readable(&node)?,
        };
        Ok(node)
    }

    fn unnamed_file(&self, name: OsString, permissions: u32) -> Reply<Rc<Node>> {
        let node = self.kernel.files.tree.file(&[], permissions, name)?;
        node.change(|node| node.links = 0);
        self.touch(&node);
        Ok(node)
    }

    pub fn memfd_create(&mut self, name: u64, flags: u64) -> Reply {
        const MFD_CLOEXEC: u64 = 1;
        const MFD_ALLOW_SEALING: u64 = 2;
        const LONGEST: usize = 249;
        let name = self.string(name, LONGEST + 1)?;
        require(flags as u32 as u64 & !(MFD_CLOEXEC | MFD_ALLOW_SEALING) == 0, EINVAL)?;
        require(name.len() <= LONGEST, EINVAL)?;
        let name = OsString::from_vec([b"/memfd:", &name[..]].concat());
        let node = self.unnamed_file(name.clone(), 0o777)?;
        let closes = if flags & MFD_CLOEXEC == 0 { 0 } else { O_CLOEXEC };
        self.install(node, PathBuf::from(name), O_RDWR | closes)
    }

    /// The file to map for a descriptor. `None` is `/dev/zero`.
    pub fn mappable(&self, descriptor: u64) -> Reply<Option<Rc<MappedFile>>> {
        let open = self.opened(descriptor)?;
        require(open.can_read(), EACCES)?;
        match open.node.kind {
            Kind::Device(Device::Zero) => Ok(None),
            _ => open.node.mapped(&open.path, open.can_write()).map(Some).ok_or(ENODEV),
        }
    }
}
