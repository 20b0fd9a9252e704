//! The machine's physical memory. Host address space is taken only as the guest touches its own.

use std::{cell::RefCell, rc::Rc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{MachineError, edge::Pages, journal::Journal};
use crate::model::PAGE;

/// The most memory that a guest may touch, with what it writes to files.
pub(crate) const MAX_MEMORY: u64 = 2 << 30;
const FIRST_ARENA: u64 = 16 << 20;
/// On aarch64 Unicorn takes about a thousand regions.
const LARGEST_ARENA: u64 = 64 << 20;

/// The physical address of a page. Its upper half counts the arenas from one.
pub(super) type Frame = u64;

#[derive(Default)]
pub(crate) struct Pool(RefCell<State>, pub(super) Journal);

#[derive(Default)]
struct State {
    arenas: Vec<Rc<Pages>>,
    /// The part of the last arena that has never been handed out.
    fresh: std::ops::Range<Frame>,
    /// Released runs of frames, by their size in bytes.
    free: FxHashMap<u64, Vec<Frame>>,
    taken: u64,
    /// The frames from which Unicorn may have translated code.
    translated: FxHashSet<Frame>,
    /// For each processor.
    changes: Vec<Changes>,
    flushes: u64,
}

/// What Unicorn has yet to be told.
#[derive(Default)]
pub(super) struct Changes {
    /// The frames whose translations are out of date.
    pub(super) stale: Vec<Frame>,
    /// Whether the TLB may hold a page that has gone, or a right that it has lost.
    pub(super) needs_flush: bool,
}

pub(super) fn arena_address(index: usize) -> Frame {
    (index as u64 + 1) << 32
}

impl Pool {
    /// Takes `size` bytes of zeroed frames in a row.
    pub(super) fn take(&self, size: u64) -> Result<Frame, MachineError> {
        let reused = self.0.borrow_mut().free.get_mut(&size).and_then(Vec::pop);
        if let Some(first) = reused {
            self.1.forget(first..first + size);
            self.zero(first, size, Self::fill);
            return Ok(first);
        }
        let state = &mut *self.0.borrow_mut();
        if state.taken + size > MAX_MEMORY {
            return Err(MachineError::TooMuchMemory);
        }
        if state.fresh.end - state.fresh.start < size {
            let length = state.taken.clamp(FIRST_ARENA, LARGEST_ARENA).max(size);
            let pages = Pages::new(length as usize);
            let pages = pages.map_err(|cause| MachineError::HostMemory(state.taken, cause))?;
            let start = arena_address(state.arenas.len());
            state.arenas.push(Rc::new(pages));
            state.fresh = start..start + length;
        }
        state.taken += size;
        state.fresh.start += size;
        Ok(state.fresh.start - size)
    }

    pub(super) fn release(&self, first: Frame, size: u64) {
        (first..first + size).step_by(PAGE as usize).for_each(|frame| self.forget_code(frame));
        self.0.borrow_mut().free.entry(size).or_default().push(first);
        self.flush_soon();
    }

    /// Zeroes whole frames, without making the host commit those that were never touched.
    pub(super) fn clear(&self, first: Frame, size: u64) {
        self.zero(first, size, Self::write);
    }

    fn zero(&self, first: Frame, size: u64, write: fn(&Self, u64, &[u8])) {
        static ZEROS: [u8; PAGE as usize] = [0; PAGE as usize];
        let mut page = ZEROS;
        for frame in (first..first + size).step_by(PAGE as usize) {
            self.read(frame, &mut page);
            if page != ZEROS {
                write(self, frame, &ZEROS);
            }
        }
    }

    /// The arena that holds a physical address, and the offset in it.
    pub(super) fn locate(&self, address: u64) -> (Rc<Pages>, usize) {
        (self.0.borrow().arenas[(address >> 32) as usize - 1].clone(), address as u32 as usize)
    }

    pub(super) fn arena(&self, index: usize) -> Option<Rc<Pages>> {
        self.0.borrow().arenas.get(index).cloned()
    }

    pub(super) fn read(&self, address: u64, buffer: &mut [u8]) {
        let (pages, offset) = self.locate(address);
        pages.read(offset, buffer);
    }

    /// The bytes lie within one frame.
    pub(super) fn write(&self, address: u64, bytes: &[u8]) {
        self.save(address / PAGE * PAGE);
        self.fill(address, bytes);
    }

    /// A write that is never undone.
    pub(super) fn fill(&self, address: u64, bytes: &[u8]) {
        let (pages, offset) = self.locate(address);
        pages.write(offset, bytes);
        self.forget_code(address / PAGE * PAGE);
    }

    pub(super) fn note_code(&self, frame: Frame) {
        self.0.borrow_mut().translated.insert(frame);
    }

    pub(super) fn forget_code(&self, frame: Frame) {
        let state = &mut *self.0.borrow_mut();
        if state.translated.remove(&frame) {
            for changes in &mut state.changes {
                changes.stale.push(frame);
                changes.needs_flush = true;
            }
        }
    }

    pub(super) fn flush_soon(&self) {
        let state = &mut *self.0.borrow_mut();
        state.flushes += 1;
        state.changes.iter_mut().for_each(|changes| changes.needs_flush = true);
    }

    /// It changes whenever a page may have lost its frame or a right.
    pub(super) fn flushes(&self) -> u64 {
        self.0.borrow().flushes
    }

    /// Gives a new processor its number.
    pub(super) fn add_processor(&self) -> usize {
        let changes = &mut self.0.borrow_mut().changes;
        changes.push(Changes::default());
        changes.len() - 1
    }

    pub(super) fn take_changes(&self, processor: usize) -> Changes {
        std::mem::take(&mut self.0.borrow_mut().changes[processor])
    }
}
