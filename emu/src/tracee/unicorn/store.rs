//! The bytes behind a mapping or a file. A page gets a frame only when it is touched.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fs::File,
    ops::Range,
    os::unix::fs::FileExt,
    path::PathBuf,
    rc::Rc,
};

use super::{
    MachineError,
    pool::{Frame, Pool},
};
use crate::model::PAGE;

/// What a page holds until it has a frame.
pub(crate) enum Source {
    Zeros,
    /// A private copy of another store.
    Copy(Rc<Store>),
    /// A file of the host, of which this many bytes count. It is only ever opened for reading.
    Host(PathBuf, Cell<u64>),
}

pub(crate) struct Store {
    pool: Rc<Pool>,
    source: Source,
    /// By offset.
    frames: RefCell<BTreeMap<u64, Frame>>,
    /// Offsets whose frames lie in a row from this one, so that a stack can be lent as a slice.
    dense: Option<(Range<u64>, Frame)>,
}

/// Cuts the `length` bytes at `start` wherever a page ends. Gives each address and its indices.
pub(super) fn pieces(start: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = start.checked_add(done as u64).filter(|_| done < length)?;
        let size = (length - done).min((PAGE - at % PAGE) as usize);
        done += size;
        Some((at, done - size..done))
    })
}

impl Store {
    pub(crate) fn new(pool: &Rc<Pool>, source: Source) -> Rc<Self> {
        Rc::new(Self { pool: pool.clone(), source, frames: RefCell::default(), dense: None })
    }

    /// Zeros, of which those at the offsets in `dense` lie in a row.
    pub(crate) fn for_stack(pool: &Rc<Pool>, dense: Range<u64>) -> Result<Rc<Self>, MachineError> {
        let dense = Some((dense.clone(), pool.take(dense.end - dense.start)?));
        let (pool, frames) = (pool.clone(), RefCell::default());
        Ok(Rc::new(Self { pool, source: Source::Zeros, frames, dense }))
    }

    pub(super) fn dense(&self) -> Option<(Range<u64>, Frame)> {
        self.dense.clone()
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    /// The physical address of a byte, if its page has a frame.
    pub(super) fn find(&self, offset: u64) -> Option<u64> {
        match &self.dense {
            Some((range, first)) if range.contains(&offset) => Some(first + (offset - range.start)),
            _ => Some(self.frames.borrow().get(&(offset / PAGE * PAGE))? + offset % PAGE),
        }
    }

    /// The physical address of a byte.
    pub(super) fn touch(&self, offset: u64) -> Result<u64, MachineError> {
        if let Some(address) = self.find(offset) {
            return Ok(address);
        }
        let (page, frame) = (offset / PAGE * PAGE, self.pool.take(PAGE)?);
        if !matches!(self.source, Source::Zeros) {
            let mut bytes = [0; PAGE as usize];
            self.read(page, &mut bytes)?;
            self.pool.fill(frame, &bytes);
        }
        self.frames.borrow_mut().insert(page, frame);
        Ok(frame + offset % PAGE)
    }

    /// Reads with no page getting a frame.
    pub(crate) fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<(), MachineError> {
        self.read_source(offset, buffer)?;
        for (at, part) in pieces(offset, buffer.len()) {
            if let Some(address) = self.find(at) {
                self.pool.read(address, &mut buffer[part]);
            }
        }
        Ok(())
    }

    fn read_source(&self, offset: u64, buffer: &mut [u8]) -> Result<(), MachineError> {
        match &self.source {
            Source::Zeros => buffer.fill(0),
            Source::Copy(original) => original.read(offset, buffer)?,
            Source::Host(path, length) => {
                let size = length.get().saturating_sub(offset).min(buffer.len() as u64);
                let (inside, beyond) = buffer.split_at_mut(size as usize);
                beyond.fill(0);
                if !inside.is_empty() {
                    let read = File::open(path).and_then(|file| file.read_exact_at(inside, offset));
                    read.map_err(|cause| MachineError::HostFile(path.clone(), cause))?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), MachineError> {
        for (at, part) in pieces(offset, bytes.len()) {
            self.pool.write(self.touch(at)?, &bytes[part]);
        }
        Ok(())
    }

    /// Has these whole pages hold what their source does again.
    pub(super) fn discard(&self, range: Range<u64>) {
        let frames = &mut *self.frames.borrow_mut();
        for (page, frame) in
            frames.range(range.clone()).map(|it| (*it.0, *it.1)).collect::<Vec<_>>()
        {
            if self.pool.1.is_open() {
                // The frame stays, to get its contents back. A file that has gone reads as zeros.
                let mut bytes = [0; PAGE as usize];
                let _ = self.read_source(page, &mut bytes);
                self.pool.write(frame, &bytes);
            } else {
                frames.remove(&page);
                self.pool.release(frame, PAGE);
            }
        }
        if let Some((dense, first)) = &self.dense {
            let (start, end) = (range.start.max(dense.start), range.end.min(dense.end));
            self.pool
                .clear(first + (start - dense.start).min(dense.end), end.saturating_sub(start));
        }
    }

    /// Makes every byte from `length` on a zero.
    pub(crate) fn truncate(&self, length: u64) {
        if let Source::Host(_, counted) = &self.source {
            counted.set(counted.get().min(length));
        }
        let end = length.next_multiple_of(PAGE);
        self.discard(end..u64::MAX);
        if let Some(address) = self.find(length) {
            self.pool.write(address, &vec![0; (end - length) as usize]);
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.frames.get_mut().values().for_each(|&frame| self.pool.release(frame, PAGE));
        if let Some((range, first)) = &self.dense {
            self.pool.release(*first, range.end - range.start);
        }
    }
}
