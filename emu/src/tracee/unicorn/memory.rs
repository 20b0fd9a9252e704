//! The guest's address space: which store each address shows, and what may be done there.

use std::{cell::RefCell, collections::BTreeMap, ops::Range, path::PathBuf, rc::Rc};

use rangemap::{RangeMap, RangeSet};

use super::{
    MachineError,
    edge::Pages,
    pool::{Frame, Pool},
    store::{Source, Store, pieces},
};
use crate::model::PAGE;

/// What the guest may do with a page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Access {
    pub(crate) read: bool,
    pub(crate) write: bool,
    pub(crate) execute: bool,
}

impl Access {
    pub(crate) const DATA: Self = Self { read: true, write: true, execute: false };
}

/// Pages that show consecutive parts of one store.
#[derive(Clone)]
pub(crate) struct Area {
    pub(crate) access: Access,
    pub(crate) store: Rc<Store>,
    /// The address of the store's first byte, wrapping.
    pub(crate) base: u64,
    /// Whether anything else can see or change the store.
    pub(crate) is_shared: bool,
    pub(crate) is_stack: bool,
    pub(crate) file: Option<Rc<MappedFile>>,
}

/// The file that an area was made from.
pub(crate) struct MappedFile {
    pub(crate) path: PathBuf,
    /// The last part of the path by which it was opened, which may be a link's.
    pub(crate) name: String,
    pub(crate) inode: u64,
    pub(crate) contents: Rc<Store>,
    pub(crate) length: u64,
    /// Whether it was opened for writing.
    pub(crate) is_writable: bool,
}

impl Area {
    /// Private memory, in which offsets into the store are the addresses that it first had.
    pub(crate) fn private(store: Rc<Store>, access: Access) -> Self {
        Self { access, store, base: 0, is_shared: false, is_stack: false, file: None }
    }

    pub(crate) fn offset(&self, address: u64) -> u64 {
        address.wrapping_sub(self.base)
    }
}

impl PartialEq for Area {
    fn eq(&self, other: &Self) -> bool {
        let identity = |area: &Self| {
            (area.access, Rc::as_ptr(&area.store), area.base, area.file.as_ref().map(Rc::as_ptr))
        };
        identity(self) == identity(other)
    }
}

impl Eq for Area {}

/// Every range is of whole pages, and none is empty.
pub(crate) struct Memory {
    pool: Rc<Pool>,
    areas: RangeMap<u64, Area>,
    /// The gaps between the areas.
    free: RangeSet<u64>,
    /// The pages that the guest may have run.
    fetched: RefCell<BTreeMap<u64, Frame>>,
    /// Those of them that have since changed.
    pub(super) changed_code: Vec<Range<u64>>,
    /// Where areas have changed, once anyone has asked.
    remapped: RefCell<Option<Vec<Range<u64>>>>,
    recent: RefCell<Option<Recent>>,
}

/// The page from which a word was last read. It is good for as long as an entry of the TLB is.
struct Recent {
    page: u64,
    flushes: u64,
    arena: Rc<Pages>,
    first_word: usize,
}

impl Memory {
    pub(super) fn new(pool: Rc<Pool>) -> Self {
        let (areas, fetched, changed_code, remapped, recent) = Default::default();
        let free = std::iter::once(0..u64::MAX).collect();
        Self { pool, areas, free, fetched, changed_code, remapped, recent }
    }

    /// Where areas have changed since the last call. The first gives every address.
    pub(super) fn take_remapped(&self) -> Vec<Range<u64>> {
        self.remapped
            .replace(Some(Vec::new()))
            .unwrap_or_else(|| std::iter::once(0..u64::MAX).collect())
    }

    /// Shows these areas in `range`, and nothing else. No store loses anything.
    pub(super) fn show(&mut self, range: Range<u64>, parts: Vec<(Range<u64>, Area)>) {
        self.take(range);
        parts.into_iter().for_each(|(part, area)| self.insert(part, area));
    }

    fn insert(&mut self, range: Range<u64>, area: Area) {
        self.remapped.get_mut().iter_mut().for_each(|all| all.push(range.clone()));
        self.free.remove(range.clone());
        self.areas.insert(range, area);
    }

    pub(crate) fn pool(&self) -> &Rc<Pool> {
        &self.pool
    }

    /// New private memory.
    pub(crate) fn zeros(&self, access: Access) -> Area {
        Area::private(Store::new(&self.pool, Source::Zeros), access)
    }

    pub(crate) fn area(&self, address: u64) -> Option<(&Range<u64>, &Area)> {
        self.areas.get_key_value(&address)
    }

    pub(crate) fn area_count(&self) -> usize {
        self.areas.len()
    }

    /// The parts of areas that lie in `range`, in order.
    pub(crate) fn within(&self, range: &Range<u64>) -> Vec<(Range<u64>, Area)> {
        let clip = |other: &Range<u64>| other.start.max(range.start)..other.end.min(range.end);
        self.areas.overlapping(range).map(|(other, area)| (clip(other), area.clone())).collect()
    }

    pub(crate) fn is_free(&self, range: &Range<u64>) -> bool {
        !self.areas.overlaps(range)
    }

    pub(crate) fn is_mapped(&self, range: &Range<u64>) -> bool {
        !self.free.overlaps(range)
    }

    /// The highest free range of this size in `bounds`.
    pub(crate) fn find_free(&self, size: u64, bounds: &Range<u64>) -> Option<Range<u64>> {
        self.free.overlapping(bounds).rev().find_map(|gap| {
            let end = gap.end.min(bounds.end);
            Some(end.checked_sub(size).filter(|&start| start >= gap.start.max(bounds.start))?..end)
        })
    }

    /// Puts `area` in place of whatever is there.
    pub(crate) fn map(&mut self, range: Range<u64>, area: Area) {
        self.unmap(range.clone());
        self.insert(range, area);
    }

    pub(crate) fn unmap(&mut self, range: Range<u64>) {
        self.discard(&range);
        self.take(range);
    }

    /// Moves the areas in `range`, with their contents, to the free addresses from `to` on.
    pub(crate) fn relocate(&mut self, range: Range<u64>, to: u64) {
        let moved = |address: u64| address.wrapping_sub(range.start).wrapping_add(to);
        for (part, area) in self.take(range.clone()) {
            self.map(moved(part.start)..moved(part.end), Area { base: moved(area.base), ..area });
        }
    }

    fn take(&mut self, range: Range<u64>) -> Vec<(Range<u64>, Area)> {
        let parts = self.within(&range);
        if !parts.is_empty() {
            self.disturb(&range);
            self.remapped.get_mut().iter_mut().for_each(|all| all.push(range.clone()));
            self.areas.remove(range.clone());
            self.free.insert(range);
        }
        parts
    }

    pub(crate) fn protect(&mut self, range: &Range<u64>, access: Access) {
        for (part, area) in self.within(range).into_iter().filter(|part| part.1.access != access) {
            self.disturb(&part);
            self.insert(part, Area { access, ..area });
        }
    }

    /// Drops what has been written to private pages.
    pub(crate) fn discard(&mut self, range: &Range<u64>) {
        for (part, area) in self.within(range).into_iter().filter(|part| !part.1.is_shared) {
            self.disturb(&part);
            area.store.discard(area.offset(part.start)..area.offset(part.end));
        }
    }

    /// Forgets all that is cached of `range`. Unicorn does not see stores to a page that is not
    /// executable, so its translations go now.
    fn disturb(&mut self, range: &Range<u64>) {
        self.pool.flush_soon();
        let fetched = self.fetched.get_mut();
        let pages: Vec<_> = fetched.range(range.clone()).map(|(page, _)| *page).collect();
        for frame in pages.iter().filter_map(|page| fetched.remove(page)) {
            self.pool.forget_code(frame);
        }
        self.changed_code.extend((!pages.is_empty()).then(|| range.clone()));
    }

    /// The physical address for the TLB. An executable page is taken to be run.
    pub(super) fn translate(&self, address: u64, area: &Area) -> Result<u64, MachineError> {
        let physical = area.store.touch(area.offset(address))?;
        if area.access.execute {
            self.pool.note_code(physical / PAGE * PAGE);
            self.fetched.borrow_mut().insert(address / PAGE * PAGE, physical / PAGE * PAGE);
        }
        Ok(physical)
    }

    /// How many of the `length` bytes from `address` the guest can reach in a row.
    pub(crate) fn reach(&self, address: u64, length: u64, may: fn(Access) -> bool) -> u64 {
        let mut reached = 0;
        while reached < length
            && let Some((range, _)) = self.area(address + reached).filter(|at| may(at.1.access))
        {
            reached = range.end - address;
        }
        reached.min(length)
    }

    /// Fills `buffer` as far as memory can be read, and returns that part.
    pub(crate) fn read_some<'a>(&self, address: u64, buffer: &'a mut [u8]) -> &'a [u8] {
        let mut done = 0;
        for (at, part) in pieces(address, buffer.len()) {
            let Some((_, area)) = self.area(at).filter(|at| at.1.access.read) else { break };
            let (store, offset) = (&area.store, area.offset(at));
            match store.find(offset) {
                Some(physical) => self.pool.read(physical, &mut buffer[part.clone()]),
                None if matches!(store.source(), Source::Zeros) => buffer[part.clone()].fill(0),
                None => match store.touch(offset) {
                    Ok(physical) => self.pool.read(physical, &mut buffer[part.clone()]),
                    Err(_) => break,
                },
            }
            done = part.end;
        }
        &buffer[..done]
    }

    /// A JIT's unwinder reads many words of one page of the runtime's.
    pub(super) fn word(&self, address: u64) -> Option<u64> {
        let (page, flushes) = (address / PAGE * PAGE, self.pool.flushes());
        if let Some(recent) = &*self.recent.borrow()
            && (recent.page, recent.flushes) == (page, flushes)
            && address.is_multiple_of(8)
        {
            let word = &recent.arena.words()[recent.first_word + (address - page) as usize / 8];
            return Some(u64::from_le(word.get()));
        }
        let word = u64::from_le_bytes(*self.read_some(address, &mut [0; 8]).first_chunk()?);
        let frame = self.area(page).and_then(|(_, area)| area.store.find(area.offset(page)));
        let found = frame.map(|frame| self.pool.locate(frame));
        self.recent.replace(found.map(|(arena, at)| Recent {
            page,
            flushes,
            arena,
            first_word: at / 8,
        }));
        Some(word)
    }

    /// Writes as the host, whatever the guest may do there.
    pub(crate) fn write(&self, address: u64, bytes: &[u8]) -> Result<(), MachineError> {
        pieces(address, bytes.len()).try_for_each(|(at, part)| {
            let (_, area) = self.area(at).ok_or(MachineError::Write(at))?;
            area.store.write(area.offset(at), &bytes[part])
        })
    }
}
