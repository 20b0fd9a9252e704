//! The memory of a traced process, and the breakpoints in it, which no reader sees.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    ops::Range,
    os::unix::fs::FileExt,
    path::PathBuf,
};

use nix::unistd::Pid;
use procfs_core::{
    FromRead,
    process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps},
};
use rustc_hash::FxHashMap;

use crate::{model::PAGE, tracee::Mapping};

const INT3: u8 = 0xcc;

/// Executable memory that may be part of a module.
pub(crate) struct Text {
    pub(crate) range: Range<u64>,
    /// Its file and its place in that. The vDSO has none.
    pub(crate) file: Option<(PathBuf, u64)>,
}

pub(super) struct Space {
    memory: File,
    /// What has been read since the process last ran. A page that cannot be read is empty.
    pages: RefCell<FxHashMap<u64, Vec<u8>>>,
    /// The mappings in order, and whether they have been read since the process last ran.
    maps: RefCell<(Vec<MemoryMap>, bool)>,
    /// The byte that each breakpoint stands in for.
    planted: BTreeMap<u64, u8>,
    /// The same for all that there have been. A thread may have hit one just before it went, and a
    /// forked process keeps its copies.
    former: FxHashMap<u64, u8>,
}

impl Space {
    pub(super) fn open(process: Pid) -> io::Result<Self> {
        let memory = File::options().read(true).write(true).open(format!("/proc/{process}/mem"))?;
        let (pages, maps, planted, former) = Default::default();
        Ok(Self { memory, pages, maps, planted, former })
    }

    /// Some thread has run.
    pub(super) fn expire(&mut self) {
        self.pages.get_mut().clear();
        self.maps.get_mut().1 = false;
    }

    /// A system call has changed the mappings. Whatever was in `replaced` is gone.
    pub(super) fn remap(&mut self, replaced: &Range<u64>) {
        *self.maps.get_mut() = Default::default();
        self.planted.retain(|address, _| !replaced.contains(address));
    }

    pub(super) fn read_some<'a>(&self, address: u64, buffer: &'a mut [u8]) -> &'a [u8] {
        let (mut pages, mut length) = (self.pages.borrow_mut(), 0);
        while let Some(at) = address.checked_add(length as u64).filter(|_| length < buffer.len()) {
            let page = pages.entry(at / PAGE).or_insert_with(|| self.read_page(at / PAGE * PAGE));
            let Some(bytes) = page.get((at % PAGE) as usize..).filter(|it| !it.is_empty()) else {
                break;
            };
            let count = bytes.len().min(buffer.len() - length);
            buffer[length..][..count].copy_from_slice(&bytes[..count]);
            length += count;
        }
        &buffer[..length]
    }

    fn read_page(&self, start: u64) -> Vec<u8> {
        let mut page = vec![0; PAGE as usize];
        if self.memory.read_exact_at(&mut page, start).is_err() {
            return Vec::new();
        }
        for (address, &byte) in self.planted.range(start..start + PAGE) {
            page[(address - start) as usize] = byte;
        }
        page
    }

    pub(super) fn write(&self, address: u64, byte: u8) -> io::Result<()> {
        self.memory.write_all_at(&[byte], address)
    }

    /// `thread` is any that is alive.
    pub(super) fn mapping(&self, thread: Pid, address: u64) -> Option<Mapping> {
        let find = |maps: &[MemoryMap]| {
            let map = maps.get(maps.partition_point(|map| map.address.1 <= address))?;
            let has = |permissions| map.perms.intersects(permissions);
            (map.address.0 <= address && has(MMPermissions::READ)).then(|| Mapping {
                range: map.address.0..map.address.1,
                is_mutable: has(MMPermissions::WRITE | MMPermissions::SHARED),
                is_code: has(MMPermissions::EXECUTE),
                is_stack: map.pathname == MMapPath::Stack,
            })
        };
        let (maps, is_fresh) = &mut *self.maps.borrow_mut();
        // The heap and the stack grow with no mapping being made.
        if !*is_fresh && find(maps).is_none() {
            (*maps, *is_fresh) = (read_maps(thread).unwrap_or_default(), true);
        }
        find(maps)
    }

    pub(super) fn has_breakpoint(&self, address: u64) -> bool {
        self.planted.contains_key(&address)
    }

    /// If an `int3` at `address` was one of ours, the byte that belongs there.
    pub(super) fn displaced(&self, address: u64) -> Option<u8> {
        self.former.get(&address).copied().filter(|&byte| byte != INT3)
    }

    pub(super) fn set_breakpoints(&mut self, wanted: &BTreeSet<u64>) -> io::Result<()> {
        self.planted.keys().filter(|it| !wanted.contains(it)).try_for_each(|&it| self.lift(it))?;
        self.planted.retain(|address, _| wanted.contains(address));
        for &address in wanted {
            if !self.has_breakpoint(address) {
                let mut byte = [0];
                self.memory.read_exact_at(&mut byte, address)?;
                self.write(address, INT3)?;
                self.planted.insert(address, byte[0]);
                self.former.insert(address, byte[0]);
            }
        }
        Ok(())
    }

    /// Takes a breakpoint out, until [`Space::replant`].
    pub(super) fn lift(&self, address: u64) -> io::Result<()> {
        self.planted.get(&address).map_or(Ok(()), |&byte| self.write(address, byte))
    }

    pub(super) fn replant(&self) -> io::Result<()> {
        self.planted.keys().try_for_each(|&address| self.write(address, INT3))
    }
}

fn read_maps(thread: Pid) -> io::Result<Vec<MemoryMap>> {
    let bytes = fs::read(format!("/proc/{thread}/maps"))?;
    let maps = MemoryMaps::from_read(String::from_utf8_lossy(&bytes).as_bytes());
    Ok(maps.map_err(io::Error::other)?.0)
}

/// What of `range` can be run, and is a file or the vDSO.
pub(super) fn texts(thread: Pid, range: &Range<u64>) -> io::Result<Vec<Text>> {
    let text = |map: MemoryMap| {
        let (start, end) = map.address;
        let part = start.max(range.start)..end.min(range.end);
        if part.is_empty() || !map.perms.contains(MMPermissions::EXECUTE) {
            return None;
        }
        // The link has the path's own bytes, where the list has an escaped form.
        let link = || fs::read_link(format!("/proc/{thread}/map_files/{start:x}-{end:x}"));
        let file = match map.pathname {
            MMapPath::Path(path) => Some((link().unwrap_or(path), map.offset + part.start - start)),
            MMapPath::Vdso => None,
            _ => return None,
        };
        Some(Text { range: part, file })
    };
    Ok(read_maps(thread)?.into_iter().filter_map(text).collect())
}
