//! What is known of each stretch of code that Unicorn runs in one go.

use std::{
    collections::BTreeMap,
    ops::{Index, IndexMut, Range},
};

use crate::model::PAGE;

const RECENT: usize = 1 << 17;
/// Unicorn translates no more than this at once.
const LONGEST: u64 = 2 * PAGE;

pub(super) struct ByStart<T> {
    all: Vec<Entry<T>>,
    indices: BTreeMap<u64, u32>,
    /// Indices by the low bits of their starts, which saves nearly every look-up.
    recent: Vec<u32>,
}

struct Entry<T> {
    /// It is empty if the code may have changed.
    range: Range<u64>,
    /// The low half of the start, and the index, of the last two that came after it.
    next: [(u32, u32); 2],
    value: T,
}

impl<T> Default for ByStart<T> {
    fn default() -> Self {
        Self { all: Vec::new(), indices: BTreeMap::new(), recent: Vec::new() }
    }
}

impl<T> ByStart<T> {
    /// The index of what is known of just this range.
    #[inline(always)]
    pub(super) fn find(&mut self, range: &Range<u64>) -> Option<usize> {
        let index = *self.recent.get(range.start as usize % RECENT)? as usize;
        if self.all[index].range == *range { Some(index) } else { self.search(range) }
    }

    /// The same, for the code that has come after that at `previous`.
    #[inline(always)]
    pub(super) fn find_after(
        &mut self,
        previous: Option<usize>,
        range: &Range<u64>,
    ) -> Option<usize> {
        let Some(previous) = previous else { return self.find(range) };
        let ([last, other], start) = (self.all[previous].next, range.start as u32);
        let likely = if last.0 == start { last.1 } else { other.1 } as usize;
        if self.all[likely].range == *range {
            return Some(likely);
        }
        let index = self.find(range)?;
        self.all[previous].next = [(start, index as u32), last];
        Some(index)
    }

    #[cold]
    fn search(&mut self, range: &Range<u64>) -> Option<usize> {
        let index = *self.indices.get(&range.start)?;
        self.recent[range.start as usize % RECENT] = index;
        Some(index as usize).filter(|&index| self.all[index].range == *range)
    }

    /// It takes the place of any that has the same start. An empty range is never found again.
    pub(super) fn insert(&mut self, range: Range<u64>, value: T) -> usize {
        if self.all.is_empty() {
            self.recent = vec![0; RECENT];
        }
        let index = *self.indices.entry(range.start).or_insert(self.all.len() as u32);
        self.recent[range.start as usize % RECENT] = index;
        let entry = Entry { range, next: [(0, 0); 2], value };
        match self.all.get_mut(index as usize) {
            Some(old) => *old = entry,
            None => self.all.push(entry),
        }
        index as usize
    }

    /// Forgets all that overlap `range`.
    pub(super) fn forget(&mut self, range: &Range<u64>) {
        let near = self.indices.range(range.start.saturating_sub(LONGEST)..);
        for (&start, &index) in near.take_while(|(start, _)| **start < range.end) {
            let own = &mut self.all[index as usize].range;
            own.end = if own.end > range.start { start } else { own.end };
        }
    }
}

impl<T> Index<usize> for ByStart<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        &self.all[index].value
    }
}

impl<T> IndexMut<usize> for ByStart<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.all[index].value
    }
}
