//! The guest's address space, which the host reads directly.

use std::{ops::Range, rc::Rc};

use unwind_core::StackWords;

use super::edge::Pages;

/// What the guest may do with a page, besides reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Access {
    pub(crate) write: bool,
    pub(crate) execute: bool,
}

impl Access {
    pub(crate) const DATA: Self = Self { write: true, execute: false };
}

#[derive(Default)]
pub(crate) struct Memory {
    /// Disjoint, from the highest down, so that the stack is found first.
    blocks: Vec<(Range<u64>, Rc<Pages>)>,
    /// A later entry overrides an earlier one.
    access: Vec<(Range<u64>, Access)>,
}

impl Memory {
    pub(super) fn insert(&mut self, range: Range<u64>, pages: Rc<Pages>) {
        let index = self.blocks.partition_point(|(other, _)| other.start > range.start);
        self.blocks.insert(index, (range, pages));
    }

    pub(super) fn set_access(&mut self, range: Range<u64>, access: Access) {
        self.access.retain(|(other, _)| other.start < range.start || range.end < other.end);
        self.access.push((range, access));
    }

    #[inline]
    fn locate(&self, address: u64) -> Option<(&Pages, usize)> {
        let (range, pages) = self.blocks.iter().find(|(range, _)| range.start <= address)?;
        (address < range.end).then(|| (&**pages, (address - range.start) as usize))
    }

    /// The aligned words in the rest of the mapping that holds `address`.
    #[inline]
    pub(crate) fn words_from(&self, address: u64) -> Option<StackWords<'_>> {
        let address = address.checked_next_multiple_of(8)?;
        let (pages, offset) = self.locate(address)?;
        Some(StackWords { address, words: pages.words().get(offset / 8..)? })
    }

    /// The mapping that holds `address`.
    pub(crate) fn block(&self, address: u64) -> Option<Range<u64>> {
        self.blocks.iter().map(|(range, _)| range).find(|range| range.contains(&address)).cloned()
    }

    /// Whether no part of `range` is mapped.
    pub(crate) fn is_free(&self, range: &Range<u64>) -> bool {
        !self.blocks.iter().any(|(other, _)| overlap(other, range))
    }

    /// Whether any part of `range` may be executable.
    pub(super) fn has_code_in(&self, range: &Range<u64>) -> bool {
        self.access.iter().any(|(other, access)| access.execute && overlap(other, range))
    }

    /// `None` if `address` is not mapped.
    pub(crate) fn access(&self, address: u64) -> Option<Access> {
        self.locate(address)?;
        self.access.iter().rev().find(|(range, _)| range.contains(&address)).map(|entry| entry.1)
    }

    /// Fills `buffer` as far as memory is mapped, and returns that part.
    pub(crate) fn read_some<'a>(&self, address: u64, buffer: &'a mut [u8]) -> &'a [u8] {
        let mut done = 0;
        while done < buffer.len()
            && let Some((pages, offset)) = self.locate(address.wrapping_add(done as u64))
        {
            done += pages.read(offset, &mut buffer[done..]);
        }
        &buffer[..done]
    }

    /// Writes whatever the access. The error is the first address that is not mapped.
    pub(super) fn write(&self, mut address: u64, mut bytes: &[u8]) -> Result<(), u64> {
        while !bytes.is_empty() {
            let (pages, offset) = self.locate(address).ok_or(address)?;
            let done = pages.write(offset, bytes);
            (address, bytes) = (address + done as u64, &bytes[done..]);
        }
        Ok(())
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}
