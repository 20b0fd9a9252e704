//! The calls that change the address space.

use std::{fmt::Write, ops::Range, rc::Rc};

use super::{Event, Reason, guest::Call, reply::*};
use crate::{
    model::PAGE,
    tracee::unicorn::{Access, Area, MappedFile, Memory, STACK, Source, Store},
};

/// Where the heap starts.
pub(super) const BREAK: u64 = 0x6080_0000_0000;
/// Where a mapping goes, from the top down, if the program leaves the choice to the kernel.
const CHOSEN: Range<u64> = 0x1_0000_0000..0x7fff_e000_0000;
/// The same for `MAP_32BIT`.
const CHOSEN_LOW: Range<u64> = 0x4000_0000..0x8000_0000;
/// Where a mapping can be.
const USER: Range<u64> = 0x1_0000..0x7fff_ffff_f000;
/// Linux's own limit.
const MAX_AREAS: usize = 65_530;
/// Linux refuses to promise far more than it has, unless it is told not to reserve it.
const MAX_PROMISE: u64 = 256 << 30;
/// Unwinders read this much of a thread's stack at full speed.
const DENSE_STACK: u64 = 256 << 10;

pub(super) const MAP_PRIVATE: u64 = 2;
pub(super) const MAP_FIXED: u64 = 0x10;
const MAP_ANONYMOUS: u64 = 0x20;
const MAP_32BIT: u64 = 0x40;
const MAP_NORESERVE: u64 = 0x4000;
const MAP_STACK: u64 = 0x2_0000;
const MAP_HUGETLB: u64 = 0x4_0000;
const MAP_FIXED_NOREPLACE: u64 = 0x10_0000;

/// The whole pages that a call's address and size stand for.
fn pages(address: u64, size: u64) -> Reply<Range<u64>> {
    require(address.is_multiple_of(PAGE), EINVAL)?;
    let end = size.checked_next_multiple_of(PAGE).and_then(|size| address.checked_add(size));
    Ok(address..end.ok_or(ENOMEM)?)
}

fn access(protection: u64) -> Access {
    Access { read: protection & 7 != 0, write: protection & 2 != 0, execute: protection & 4 != 0 }
}

/// The text of `/proc/self/maps`.
pub(super) fn listing(memory: &Memory, program_break: u64) -> String {
    let mut text = String::new();
    for (range, area) in memory.within(&(0..u64::MAX)) {
        let Access { read, write, execute } = area.access;
        let flag = |is_set, letter| if is_set { letter } else { '-' };
        let sharing = if area.is_shared { 's' } else { 'p' };
        let flags =
            String::from_iter([flag(read, 'r'), flag(write, 'w'), flag(execute, 'x'), sharing]);
        let (offset, device, inode, name) = match &area.file {
            Some(file) => (area.offset(range.start), 1, file.inode, file.path.to_string_lossy()),
            None if range.end == STACK.end => (0, 0, 0, "[stack]".into()),
            None if (BREAK..program_break).contains(&range.start) => (0, 0, 0, "[heap]".into()),
            None => (0, 0, 0, "".into()),
        };
        let Range { start, end } = range;
        let line = format!("{start:08x}-{end:08x} {flags} {offset:08x} 00:{device:02} {inode} ");
        let width = if name.is_empty() { 0 } else { 73 };
        let _ = writeln!(text, "{line:width$}{}", name.replace('\n', "\\012"));
    }
    text
}

impl Call<'_> {
    pub fn brk(&mut self, wanted: u64) -> Reply {
        if (BREAK..BREAK + MAX_PROMISE).contains(&wanted) {
            let [old, new] =
                [self.kernel.program_break, wanted].map(|at| at.next_multiple_of(PAGE));
            if new < old {
                self.release(new..old);
            } else if new > old && self.memory().is_free(&(old..new)) {
                let last = self.memory().area(old - 1).map(|(_, area)| area.clone());
                let last = last.filter(|area| area.base == 0 && area.file.is_none() && old > BREAK);
                let area = last.unwrap_or_else(|| self.memory().zeros(Access::DATA));
                self.memory_mut().map(old..new, Area { access: Access::DATA, ..area });
            } else if new > old {
                return Ok(self.kernel.program_break);
            }
            self.kernel.program_break = wanted;
        }
        Ok(self.kernel.program_break)
    }

    pub fn mmap(
        &mut self,
        [address, size, protection, flags, descriptor, offset]: [u64; 6],
    ) -> Reply {
        require(flags & MAP_HUGETLB == 0, ENOMEM)?;
        let file = match flags & MAP_ANONYMOUS {
            0 => self.mappable(descriptor)?.map(|file| (file, offset)),
            _ => None,
        };
        self.map(address, size, access(protection), flags, file)
    }

    /// Maps zeros, or a file from some offset on.
    pub fn map(
        &mut self,
        address: u64,
        size: u64,
        access: Access,
        flags: u64,
        file: Option<(Rc<MappedFile>, u64)>,
    ) -> Reply {
        require(size > 0 && matches!(flags & 15, 1..=3), EINVAL)?;
        let is_shared = flags & 15 != MAP_PRIVATE;
        let size = size.checked_next_multiple_of(PAGE).ok_or(ENOMEM)?;
        require(size <= MAX_PROMISE || !access.write || flags & MAP_NORESERVE != 0, ENOMEM)?;
        let range = self.place(address, size, flags)?;
        let pool = self.memory().pool();
        let area = match file {
            Some((file, offset)) => {
                require(offset.is_multiple_of(PAGE) && offset as i64 >= 0, EINVAL)?;
                require(offset.saturating_add(size) <= i64::MAX as u64, EOVERFLOW)?;
                require(!(is_shared && access.write) || file.is_writable, EACCES)?;
                let original = file.contents.clone();
                let store =
                    if is_shared { original } else { Store::new(pool, Source::Copy(original)) };
                let (base, file) = (range.start.wrapping_sub(offset), Some(file));
                Area { access, store, base, is_shared, is_stack: false, file }
            }
            None if flags & MAP_STACK != 0 && !is_shared => {
                let store = Store::for_stack(pool, range.end - size.min(DENSE_STACK)..range.end)?;
                Area { is_stack: true, ..Area::private(store, access) }
            }
            None => Area { is_shared, ..self.memory().zeros(access) },
        };
        self.release(range.clone());
        self.announce(&range, &area);
        self.memory_mut().map(range.clone(), area);
        Ok(range.start)
    }

    fn place(&self, hint: u64, size: u64, flags: u64) -> Reply<Range<u64>> {
        self.check_area_count()?;
        let fits = |range: &Range<u64>| USER.start <= range.start && range.end <= USER.end;
        if flags & (MAP_FIXED | MAP_FIXED_NOREPLACE) != 0 {
            let range = pages(hint, size)?;
            require(fits(&range), if hint < USER.start { EPERM } else { ENOMEM })?;
            require(flags & MAP_FIXED_NOREPLACE == 0 || self.memory().is_free(&range), EEXIST)?;
            return Ok(range);
        }
        let hinted = pages(hint / PAGE * PAGE, size).ok();
        let hinted = hinted.filter(|range| fits(range) && self.memory().is_free(range));
        let bounds = if flags & MAP_32BIT == 0 { CHOSEN } else { CHOSEN_LOW };
        hinted.or_else(|| self.memory().find_free(size, &bounds)).ok_or(ENOMEM)
    }

    fn check_area_count(&self) -> Reply {
        let limit = Reason::Limit(MAX_AREAS as u64, "mappings");
        require(self.memory().area_count() < MAX_AREAS, limit.into())
    }

    fn announce(&mut self, range: &Range<u64>, area: &Area) {
        if let Some(file) = area.file.clone().filter(|_| area.access.execute) {
            let (offset, address) = (area.offset(range.start), range.start);
            self.kernel.events.push(Event::Executable { file, offset, address });
        }
    }

    fn release(&mut self, range: Range<u64>) {
        if !self.memory().is_free(&range) {
            let had_code = self.memory().within(&range).iter().any(|(_, area)| area.access.execute);
            self.kernel.events.push(Event::Unmapped(range.clone(), had_code));
            self.memory_mut().unmap(range);
        }
    }

    pub fn munmap(&mut self, address: u64, size: u64) -> Reply {
        let range = pages(address, size).or(Err(EINVAL))?;
        require(!range.is_empty() && range.end <= USER.end, EINVAL)?;
        self.check_area_count()?;
        self.release(range);
        Ok(0)
    }

    /// The pages of a call that wants them all mapped. `None` if there are none.
    fn mapped(&self, address: u64, size: u64) -> Reply<Option<Range<u64>>> {
        let range = Some(pages(address, size)?).filter(|range| !range.is_empty());
        require(range.iter().all(|range| self.memory().is_mapped(range)), ENOMEM)?;
        Ok(range)
    }

    pub fn mprotect(&mut self, address: u64, size: u64, protection: u64) -> Reply {
        // PROT_SEM, PROT_BTI and PROT_GROWSDOWN change nothing here.
        require(protection & !0x100_001f == 0, EINVAL)?;
        let (Some(range), access) = (self.mapped(address, size)?, access(protection)) else {
            return Ok(0);
        };
        self.check_area_count()?;
        let parts = self.memory().within(&range);
        let is_locked =
            |area: &Area| area.is_shared && area.file.iter().any(|file| !file.is_writable);
        require(!access.write || !parts.iter().any(|(_, area)| is_locked(area)), EACCES)?;
        for (part, area) in parts.into_iter().filter(|(_, area)| !area.access.execute) {
            self.announce(&part, &Area { access, ..area });
        }
        self.memory_mut().protect(&range, access);
        Ok(0)
    }

    pub fn mremap(&mut self, address: u64, old_size: u64, size: u64, flags: u64, to: u64) -> Reply {
        const MREMAP_MAYMOVE: u64 = 1;
        const MREMAP_FIXED: u64 = 2;
        require(matches!(flags, 0 | 1 | 3) && old_size > 0 && size > 0, EINVAL)?;
        let (old, wanted) = (pages(address, old_size)?, pages(address, size)?);
        require(self.memory().is_mapped(&old), EFAULT)?;
        let (size, added) = (wanted.end - address, old.end..wanted.end);
        let new = if flags & MREMAP_FIXED != 0 {
            let new = self.place(to, size, MAP_FIXED)?;
            require(new.end <= old.start || old.end <= new.start, EINVAL)?;
            self.release(new.clone());
            new
        } else if added.is_empty() || wanted.end <= USER.end && self.memory().is_free(&added) {
            wanted.clone()
        } else {
            require(flags & MREMAP_MAYMOVE != 0, ENOMEM)?;
            self.place(0, size, 0)?
        };
        if wanted.end < old.end {
            self.release(wanted.end..old.end);
        }
        let kept = old.end.min(wanted.end) - address;
        if new.start != address {
            self.kernel.events.push(Event::Unmapped(address..address + kept, true));
            self.memory_mut().relocate(address..address + kept, new.start);
        }
        if kept < size {
            self.extend(new.start + kept..new.end)?;
        }
        Ok(new.start)
    }

    /// Continues the area that ends where `range` starts.
    fn extend(&mut self, range: Range<u64>) -> Reply {
        let (_, last) = self.memory().area(range.start - 1).ok_or(EFAULT)?;
        // A piece that has moved away may still use the rest of a private store.
        let is_sole = Rc::strong_count(&last.store) == 1;
        let store = match &last.file {
            _ if last.is_shared || is_sole => last.store.clone(),
            Some(file) => Store::new(self.memory().pool(), Source::Copy(file.contents.clone())),
            None => Store::new(self.memory().pool(), Source::Zeros),
        };
        let area = Area { store, ..last.clone() };
        self.memory_mut().map(range, area);
        Ok(0)
    }

    pub fn madvise(&mut self, address: u64, size: u64, advice: u64) -> Reply {
        const MADV_DONTNEED: u32 = 4;
        const MADV_REMOVE: u32 = 9;
        const MADV_DONTNEED_LOCKED: u32 = 24;
        require(matches!(advice as u32, 0..=4 | 8..=25), EINVAL)?;
        require(advice as u32 != MADV_REMOVE, EOPNOTSUPP)?;
        let range = self.mapped(address, size)?;
        if let (Some(range), MADV_DONTNEED | MADV_DONTNEED_LOCKED) = (range, advice as u32) {
            self.memory_mut().discard(&range);
        }
        Ok(0)
    }

    pub fn msync(&mut self, address: u64, size: u64, flags: u64) -> Reply {
        const ASYNC_AND_SYNC: u64 = 5;
        require(flags as u32 <= 7 && flags & ASYNC_AND_SYNC != ASYNC_AND_SYNC, EINVAL)?;
        self.mapped(address, size).and(Ok(0))
    }

    /// Every page is said to be resident.
    pub fn mincore(&mut self, address: u64, size: u64, to: u64) -> Reply {
        let count = self.mapped(address, size)?.map_or(0, |range| (range.end - range.start) / PAGE);
        require(self.room(to, count) == count, EFAULT)?;
        (0..count).step_by(PAGE as usize).try_fold(0, |_, done| {
            self.put(to + done, &[1; PAGE as usize][..(count - done).min(PAGE) as usize])
        })
    }

    pub fn mlock(&mut self, address: u64, size: u64) -> Reply {
        self.mapped(address / PAGE * PAGE, size.saturating_add(address % PAGE)).and(Ok(0))
    }
}
