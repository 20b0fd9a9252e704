//! Descriptors, and the calls that use them.

mod checkpoint;
mod control;
mod epoll;
mod names;
mod open;
mod output;
mod poll;
mod status;
mod streams;
mod transfer;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, VecDeque},
    ffi::OsString,
    mem,
    path::{Path, PathBuf},
    rc::Rc,
};

pub(super) use checkpoint::FilesBefore;
pub(super) use epoll::Watches;
use nix::unistd::{getgid, getuid};
pub(super) use open::{AT_FDCWD, AT_REMOVEDIR, AT_SYMLINK_NOFOLLOW, CREAT};
pub(crate) use output::Output;
pub(super) use streams::{Counter, Pipe};
use unwind_core::Arch;

use super::{
    Error, Reason,
    clock::{EPOCH, SECOND},
    guest::Call,
    reply::*,
    tree::{Kind, Node, Tree, Walker},
};
use crate::{
    code::CodeLog,
    model::{ID, Launch},
    tracee::{Tracee, unicorn::Machine},
};

pub(super) const MAX_DESCRIPTORS: u64 = 1024;

const O_WRONLY: u32 = 1;
const O_RDWR: u32 = 2;
const O_ACCMODE: u32 = 3;
const O_APPEND: u32 = 0o2000;
const O_NONBLOCK: u32 = 0o4000;
const O_CLOEXEC: u32 = 0o200_0000;
const O_PATH: u32 = 0o1000_0000;

pub(super) struct Files {
    pub tree: Tree,
    pub executable: Option<Rc<Node>>,
    pub output: Output,
    /// The paths of the latest calls of `open`, and whether each succeeded.
    pub tried: VecDeque<(PathBuf, bool)>,
    pub code_logs: Vec<(Rc<Node>, CodeLog)>,
    /// The host's paths for its files that have been opened.
    opened: BTreeSet<PathBuf>,
    descriptors: Vec<Option<Descriptor>>,
    /// The working folder. A sealed process has none, and no path leads anywhere.
    folder: Option<Rc<Node>>,
    umask: u32,
}

/// The descriptors, the working folder and the mask of one process.
#[derive(Clone)]
pub(super) struct Private(Vec<Option<Descriptor>>, Option<Rc<Node>>, u32);

#[derive(Clone)]
pub(super) struct Descriptor {
    pub open: Rc<Open>,
    closes_on_exec: bool,
}

/// What the copies of a descriptor share.
pub(super) struct Open {
    pub node: Rc<Node>,
    /// The path by which it was opened.
    path: PathBuf,
    flags: Cell<u32>,
    position: Cell<u64>,
    /// A folder's entries, as of the first call that read them.
    listing: RefCell<Vec<(OsString, Rc<Node>)>>,
    /// `LOCK_SH`, `LOCK_EX` or zero.
    lock: Cell<u32>,
}

impl Open {
    fn new(node: Rc<Node>, path: PathBuf, flags: u32) -> Rc<Self> {
        let (flags, (position, listing, lock)) =
            (Cell::new(flags & !O_CLOEXEC), Default::default());
        let open = Self { node, path, flags, position, listing, lock };
        open.count_end(1);
        Rc::new(open)
    }

    fn has(&self, flag: u32) -> bool {
        self.flags.get() & flag != 0
    }

    fn can_read(&self) -> bool {
        matches!(self.flags.get() & (O_ACCMODE | O_PATH), 0 | O_RDWR)
    }

    fn can_write(&self) -> bool {
        matches!(self.flags.get() & (O_ACCMODE | O_PATH), O_WRONLY | O_RDWR)
    }

    fn count_end(&self, change: i32) {
        if let Kind::Pipe(pipe) = &self.node.kind {
            pipe.count_ends(
                change * i32::from(self.can_read()),
                change * i32::from(self.can_write()),
            );
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.count_end(-1);
    }
}

impl Files {
    pub fn new(machine: &Machine, launch: Option<&Launch>) -> Result<Self, Error> {
        let pool = machine.memory().pool().clone();
        let tree = match launch {
            Some(launch) => {
                let owner = (getuid().as_raw(), getgid().as_raw());
                Tree::new(launch.roots(machine.arch()), owner, pool)
            }
            None => Tree::new(Vec::new(), (ID as u32, ID as u32), pool),
        };
        let input = tree.file(launch.map_or(&[], |launch| &launch.input), 0o444, "/dev/stdin");
        let input = input.map_err(|error| match error {
            Break::Refused(Reason::Machine(error)) => Error::Machine(error),
            _ => unreachable!("only the host's memory can run out"),
        })?;
        // gzip takes a time of zero for an error.
        input.change(|file| file.modified = [EPOCH / SECOND, 0]);
        let output = |is_kept, name| (tree.node(Kind::Output(is_kept), 0o600, name), O_WRONLY);
        let streams = [(input, 0), output(true, "pipe:[1]"), output(false, "pipe:[2]")];
        let descriptor = |(node, flags)| {
            Some(Descriptor { open: Open::new(node, PathBuf::new(), flags), closes_on_exec: false })
        };
        let mut files = Self {
            descriptors: streams.into_iter().map(descriptor).collect(),
            tree,
            executable: None,
            output: Output::new(launch.is_some_and(|launch| launch.stdout.is_some())),
            tried: VecDeque::new(),
            code_logs: Vec::new(),
            opened: BTreeSet::new(),
            folder: None,
            umask: 0o22,
        };
        launch.into_iter().for_each(|launch| files.enter(launch));
        Ok(files)
    }

    /// Finds the working folder and the program. A program that is outside the root is in no folder.
    fn enter(&mut self, launch: &Launch) {
        self.tree.add_system_files();
        let arguments = launch.arguments.iter().map(OsString::as_os_str);
        self.tree.set_words("cmdline", [launch.program.as_os_str()].into_iter().chain(arguments));
        self.tree.set_words("environ", launch.variables().iter());
        self.folder = Some(self.tree.root.clone());
        let find = |files: &Self, path: &Path| files.find(&launch.inside_root(path)?).ok();
        let folder = launch.folder.as_deref().and_then(|folder| find(self, folder));
        self.folder = folder.or(self.folder.take());
        let outside = || self.tree.take_from_host(std::slice::from_ref(&launch.file)).ok()?;
        self.executable = match &launch.image {
            Some(image) => self.tree.file(image, 0o555, &launch.file).ok(),
            None => find(self, &launch.file).or_else(outside),
        };
        launch.preloads().for_each(|(host, guest)| self.tree.add_preload(launch, host, &guest));
        self.executable.iter().for_each(|executable| self.tree.set_executable(executable));
    }

    pub fn private(&self) -> Private {
        Private(self.descriptors.clone(), self.folder.clone(), self.umask)
    }

    pub fn exchange(&mut self, Private(descriptors, folder, umask): &mut Private) {
        mem::swap(&mut self.descriptors, descriptors);
        mem::swap(&mut self.folder, folder);
        mem::swap(&mut self.umask, umask);
    }

    pub fn opened_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.opened.iter()
    }

    fn walker(&self) -> Walker<'_> {
        Walker::new(&self.tree, &self.descriptors)
    }

    /// What a path leads to from the working folder.
    pub fn find(&self, path: &Path) -> Reply<Rc<Node>> {
        self.walker().find(self.folder.clone().ok_or(ENOENT)?, path, true)?.node.ok_or(ENOENT)
    }

    fn descriptor(&mut self, number: u64) -> Reply<&mut Descriptor> {
        self.descriptors.get_mut(number as u32 as usize).and_then(Option::as_mut).ok_or(EBADF)
    }

    /// What a descriptor stands for, even if it was opened with `O_PATH`.
    fn any_open(&self, number: u64) -> Reply<Rc<Open>> {
        let descriptor = self.descriptors.get(number as u32 as usize).and_then(Option::as_ref);
        let open = &descriptor.ok_or(EBADF)?.open;
        self.remember(open);
        Ok(open.clone())
    }

    fn set(&mut self, number: u64, open: Rc<Open>, closes_on_exec: bool) -> Reply {
        self.descriptors.resize(self.descriptors.len().max(number as usize + 1), None);
        self.descriptors[number as usize] = Some(Descriptor { open, closes_on_exec });
        Ok(number)
    }
}

impl Call<'_> {
    pub fn opened(&self, descriptor: u64) -> Reply<Rc<Open>> {
        let open = self.kernel.files.any_open(descriptor)?;
        require(!open.has(O_PATH), EBADF).and(Ok(open))
    }

    /// The lowest free descriptor from `first` on.
    fn free_descriptor(&self, first: u64) -> Reply {
        let is_free = |&number: &u64| self.kernel.files.any_open(number).is_err();
        let limit = self.kernel.limits.descriptors();
        (first..limit).find(is_free).ok_or_else(|| match limit {
            MAX_DESCRIPTORS => Reason::Limit(limit, "open files").into(),
            _ => EMFILE,
        })
    }

    /// Opens a node under the lowest free descriptor.
    fn install(&mut self, node: Rc<Node>, path: PathBuf, flags: u32) -> Reply {
        let number = self.free_descriptor(0)?;
        self.kernel.files.set(number, Open::new(node, path, flags), flags & O_CLOEXEC != 0)
    }

    fn is_x86_64(&self) -> bool {
        self.arch() == Arch::X86_64
    }
}
