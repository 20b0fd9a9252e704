//! `brk` and `mmap`, each served from one large mapping, of which the host commits only the pages
//! that the guest touches. Freed memory stays mapped.

use std::ops::Range;

use super::{
    calls::{EBADF, EINVAL, ENOMEM, Reply},
    guest::clear,
};
use crate::{
    model::PAGE,
    tracee::unicorn::{Access, Machine},
};

const BREAK: Range<u64> = 0x6080_0000_0000..0x6080_0400_0000;
const MAPPINGS: Range<u64> = 0x6090_0000_0000..0x6090_1000_0000;

pub(super) struct Heap {
    program_break: u64,
    /// The ranges that `mmap` has handed out, in address order.
    mappings: Vec<Range<u64>>,
}

impl Heap {
    pub fn new() -> Self {
        Self { program_break: BREAK.start, mappings: Vec::new() }
    }

    /// Moves the break if it can, and returns where it is.
    pub fn set_break(&mut self, machine: &mut Machine, wanted: u64) -> Reply {
        if (BREAK.start..=BREAK.end).contains(&wanted) && reserve(machine, BREAK).is_ok() {
            clear(machine, Some(wanted..self.program_break))?;
            self.program_break = wanted;
        }
        Ok(self.program_break)
    }

    pub fn map(
        &mut self,
        machine: &mut Machine,
        at: Range<u64>,
        protection: u64,
        flags: u64,
    ) -> Reply {
        const MAP_FIXED: u64 = 0x10;
        const MAP_ANONYMOUS: u64 = 0x20;
        if flags & MAP_ANONYMOUS == 0 {
            return Err(EBADF);
        } else if at.is_empty() {
            return Err(EINVAL);
        }
        reserve(machine, MAPPINGS)?;
        let range = if flags & MAP_FIXED == 0 {
            self.allocate(at.end - at.start).ok_or(ENOMEM)?
        } else if MAPPINGS.start <= at.start && at.end <= MAPPINGS.end {
            // Allocators reserve a range, then map over parts of it.
            self.unmap(machine, &at)?;
            self.insert(at)
        } else {
            return Err(ENOMEM);
        };
        protect(machine, range.clone(), protection).and(Ok(range.start))
    }

    pub fn unmap(&mut self, machine: &mut Machine, range: &Range<u64>) -> Reply {
        self.discard(machine, range)?;
        self.free(range);
        Ok(0)
    }

    /// Zeroes whatever is mapped in `range`.
    pub fn discard(&self, machine: &mut Machine, range: &Range<u64>) -> Reply {
        clear(machine, self.mappings.iter().map(|m| m.start.max(range.start)..m.end.min(range.end)))
    }

    /// Takes the lowest free range of this size.
    fn allocate(&mut self, size: u64) -> Option<Range<u64>> {
        let mut start = MAPPINGS.start;
        for mapping in &self.mappings {
            if mapping.start - start >= size {
                break;
            }
            start = mapping.end;
        }
        (MAPPINGS.end - start >= size).then(|| self.insert(start..start + size))
    }

    fn insert(&mut self, range: Range<u64>) -> Range<u64> {
        let index = self.mappings.partition_point(|mapping| mapping.start < range.start);
        self.mappings.insert(index, range.clone());
        range
    }

    fn free(&mut self, range: &Range<u64>) {
        let outside =
            |m: &Range<u64>| [m.start..m.end.min(range.start), m.start.max(range.end)..m.end];
        self.mappings = self.mappings.iter().flat_map(outside).filter(|m| !m.is_empty()).collect();
    }
}

/// The whole pages that a call's address and size stand for.
pub(super) fn pages(address: u64, size: u64) -> Result<Range<u64>, i64> {
    if !address.is_multiple_of(PAGE) {
        return Err(EINVAL);
    }
    let end = size.checked_next_multiple_of(PAGE).and_then(|size| address.checked_add(size));
    Ok(address..end.ok_or(ENOMEM)?)
}

/// Every page stays readable, even with `PROT_NONE`.
pub(super) fn protect(machine: &mut Machine, range: Range<u64>, protection: u64) -> Reply {
    const PROT_WRITE: u64 = 2;
    const PROT_EXEC: u64 = 4;
    let access =
        Access { write: protection & PROT_WRITE != 0, execute: protection & PROT_EXEC != 0 };
    machine.protect(range, access).map_or(Err(ENOMEM), |()| Ok(0))
}

fn reserve(machine: &mut Machine, area: Range<u64>) -> Result<(), i64> {
    if machine.memory().is_free(&area) {
        machine.map(area, Access::DATA).or(Err(ENOMEM))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hole_is_reused_only_by_what_fits_it() {
        let mut heap = Heap::new();
        let first = heap.allocate(3 * PAGE).unwrap();
        let hole = first.start + PAGE..first.start + 2 * PAGE;
        heap.free(&hole);
        assert_eq!(heap.allocate(2 * PAGE), Some(first.end..first.end + 2 * PAGE));
        assert_eq!(heap.allocate(PAGE), Some(hole));
        assert_eq!(heap.allocate(MAPPINGS.end - MAPPINGS.start), None);
    }
}
