//! A file's status, and the calls that change it.

use std::rc::Rc;

use super::open::{AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW, check_readable};
use crate::{
    linux::{
        clock::SECOND,
        guest::{Call, pair},
        reply::*,
        tree::{Attributes, Node},
    },
    model::PAGE,
    tracee::unicorn::MAX_MEMORY,
};

/// The minor number of the one device that every file is on.
const DEVICE: u32 = 1;
const AT_NO_AUTOMOUNT: u64 = 0x800;
const AT_STATX_SYNC_TYPE: u64 = 0x6000;
const LOOKUP_FLAGS: u64 = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;

fn blocks(attributes: &Attributes) -> u64 {
    attributes.blocks.unwrap_or(attributes.size.next_multiple_of(PAGE) / 512)
}

impl Call<'_> {
    /// What a call is about, if it has no flags but these.
    fn subject(&self, folder: u64, path: u64, flags: u64, allowed: u64) -> Reply<Rc<Node>> {
        require(u64::from(flags as u32) & !allowed == 0, EINVAL)?;
        self.node_at(folder, path, flags)
    }

    fn put_stat(&mut self, node: &Node, to: u64) -> Reply {
        let attributes = node.attributes.get();
        let Attributes {
            mode, owner: (user, group), links, size, device, accessed, modified, ..
        } = attributes;
        let (middle, unused): (&[u64], &[u64]) = match self.is_x86_64() {
            true => (&[links.into(), pair(mode, user), group.into(), device], &[0; 3]),
            false => (&[pair(mode, links), pair(user, group), device, 0], &[0]),
        };
        let (first, sizes) = ([DEVICE.into(), node.inode], [size, PAGE, blocks(&attributes)]);
        self.put_words(
            to,
            &[&first, middle, &sizes, &accessed, &modified, &modified, unused].concat(),
        )
    }

    pub fn fstat(&mut self, descriptor: u64, to: u64) -> Reply {
        self.put_stat(&self.kernel.files.any_open(descriptor)?.node, to)
    }

    pub fn fstatat(&mut self, folder: u64, path: u64, to: u64, flags: u64) -> Reply {
        self.put_stat(&*self.subject(folder, path, flags, LOOKUP_FLAGS | AT_NO_AUTOMOUNT)?, to)
    }

    pub fn statx(&mut self, folder: u64, path: u64, flags: u64, to: u64) -> Reply {
        const STATX_BASIC_STATS: u32 = 0x7ff;
        let allowed = LOOKUP_FLAGS | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE;
        let node = self.subject(folder, path, flags, allowed)?;
        let attributes = node.attributes.get();
        let Attributes {
            mode, owner: (user, group), links, size, device, accessed, modified, ..
        } = attributes;
        let head = [pair(STATX_BASIC_STATS, PAGE as u32), 0, pair(links, user), pair(group, mode)];
        let (major, minor) = (device >> 8 & 0xfff, device & 0xff | device >> 12 & !0xff);
        let devices = [pair(major as u32, minor as u32), pair(0, DEVICE)];
        let sizes = [node.inode, size, blocks(&attributes), 0];
        let (times, unused) = ([accessed, [0; 2], modified, modified], [0; 14]);
        self.put_words(to, &[&head, &sizes, times.as_flattened(), &devices, &unused].concat())
    }

    /// Every file is said to be on a tmpfs that is as large as memory.
    pub fn statfs(&mut self, to: u64) -> Reply {
        const TMPFS_MAGIC: u64 = 0x0102_1994;
        let pages = MAX_MEMORY / PAGE;
        self.put_words(
            to,
            &[TMPFS_MAGIC, PAGE, pages, pages, pages, pages, pages, 0, 255, PAGE, 0, 0, 0, 0, 0],
        )
    }

    /// Fails unless there is something at `path`.
    pub fn exists(&self, path: u64) -> Reply {
        self.kernel.files.find(&self.path(path)?).and(Ok(0))
    }

    /// Any file can be written, since the host's own is not touched.
    pub fn faccessat2(&mut self, folder: u64, path: u64, mode: u64, flags: u64) -> Reply {
        const X_OK: u64 = 1;
        const R_OK: u64 = 4;
        const AT_EACCESS: u64 = 0x200;
        require(mode as u32 <= 7, EINVAL)?;
        let node = self.subject(folder, path, flags, LOOKUP_FLAGS | AT_EACCESS)?;
        require(mode & X_OK == 0 || node.attributes.get().mode & 0o111 != 0, EACCES)?;
        if mode & R_OK == 0 { Ok(0) } else { check_readable(&node) }
    }

    /// A null path means the descriptor itself.
    fn target(&self, folder: u64, path: Option<u64>, flags: u64) -> Reply<Rc<Node>> {
        match path {
            Some(path) => self.subject(folder, path, flags, LOOKUP_FLAGS),
            None => Ok(self.opened(folder)?.node.clone()),
        }
    }

    pub fn chmod(&mut self, folder: u64, path: Option<u64>, mode: u64) -> Reply {
        self.target(folder, path, 0)?
            .change(|node| node.mode = node.mode & !0o7777 | mode as u32 & 0o7777);
        Ok(0)
    }

    pub fn chown(
        &mut self,
        folder: u64,
        path: Option<u64>,
        [user, group]: [u64; 2],
        flags: u64,
    ) -> Reply {
        let unless_kept = |new: u64, old| if new as i32 == -1 { old } else { new as u32 };
        self.target(folder, path, flags)?.change(|node| {
            node.owner = (unless_kept(user, node.owner.0), unless_kept(group, node.owner.1));
        });
        Ok(0)
    }

    pub fn utimensat(&mut self, folder: u64, path: u64, times: u64, flags: u64) -> Reply {
        const UTIME_NOW: u64 = (1 << 30) - 1;
        const UTIME_OMIT: u64 = (1 << 30) - 2;
        let [a, b, c, d] = self.optional_words(times)?.unwrap_or([0, UTIME_NOW, 0, UTIME_NOW]);
        let node = self.target(folder, Some(path).filter(|&path| path != 0), flags)?;
        let time = |given: [u64; 2], old| match given[1] {
            UTIME_NOW => Ok(self.real_time()),
            UTIME_OMIT => Ok(old),
            rest => require(rest < SECOND, EINVAL).and(Ok(given)),
        };
        let Attributes { accessed, modified, .. } = node.attributes.get();
        let times = (time([a, b], accessed)?, time([c, d], modified)?);
        node.change(|node| (node.accessed, node.modified) = times);
        Ok(0)
    }
}
