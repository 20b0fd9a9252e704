//! Takes back writes to physical memory, at a cost of one copy for each frame that was written.
//!
//! A twin's TLB lets it write only to frames that are *armed*. Those are saved when a journal opens,
//! and any other when it is first written. A frame stays armed from one journal to the next, since
//! most walks write the same few, and to disarm one takes a flush of the whole TLB.

use std::{cell::RefCell, ops::Range};

use rustc_hash::{FxHashMap, FxHashSet};

use super::pool::{Frame, Pool};
use crate::model::PAGE;

/// With more than this many that the last journal has not changed, all are disarmed.
const MOST_IDLE: usize = 8;
/// The most buffers that are kept for the next journal.
const MOST_SPARE: usize = 64;

type Bytes = Box<[u8; PAGE as usize]>;

#[derive(Default)]
pub(super) struct Journal(RefCell<State>);

#[derive(Default)]
struct State {
    is_open: bool,
    armed: FxHashSet<Frame>,
    saved: FxHashMap<Frame, Bytes>,
    spare: Vec<Bytes>,
}

impl Journal {
    pub(super) fn is_open(&self) -> bool {
        self.0.borrow().is_open
    }

    /// These frames have a new owner, to whom their old contents mean nothing.
    pub(super) fn forget(&self, frames: Range<Frame>) {
        let State { armed, saved, .. } = &mut *self.0.borrow_mut();
        for frame in frames.step_by(PAGE as usize) {
            armed.remove(&frame);
            saved.remove(&frame);
        }
    }
}

impl Pool {
    pub(super) fn open_journal(&self) {
        self.1.0.borrow_mut().is_open = true;
        let armed = std::mem::take(&mut self.1.0.borrow_mut().armed);
        armed.iter().for_each(|&frame| self.save(frame));
        self.1.0.borrow_mut().armed = armed;
    }

    /// A twin may write to this frame from now on.
    pub(super) fn arm(&self, frame: Frame) {
        self.1.0.borrow_mut().armed.insert(frame);
        self.save(frame);
    }

    /// Keeps what a frame holds, if a journal is open and has not yet.
    pub(super) fn save(&self, frame: Frame) {
        let State { is_open, saved, spare, .. } = &mut *self.1.0.borrow_mut();
        if *is_open {
            saved.entry(frame).or_insert_with(|| {
                let mut bytes = spare.pop().unwrap_or_else(|| Box::new([0; PAGE as usize]));
                self.read(frame, &mut *bytes);
                bytes
            });
        }
    }

    /// Puts back every frame, and closes the journal. Says whether the twin's TLB must be flushed.
    pub(super) fn undo(&self) -> bool {
        let State { is_open, armed, saved, spare } = &mut *self.1.0.borrow_mut();
        let (mut now, mut idle) = ([0; PAGE as usize], 0);
        for (frame, bytes) in saved.drain() {
            self.read(frame, &mut now);
            if now == *bytes {
                idle += 1;
            } else {
                self.fill(frame, &*bytes);
            }
            spare.extend((spare.len() < MOST_SPARE).then_some(bytes));
        }
        *is_open = false;
        if idle > MOST_IDLE {
            armed.clear();
        }
        idle > MOST_IDLE
    }
}
