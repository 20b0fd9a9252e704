//! The words that a script stores. `docs/real-engines.md` says what the oracle makes of each.

use std::cell::RefCell;

use indexmap::IndexSet;

#[derive(Clone, Copy, Debug)]
pub(super) enum Mark {
    Calling = 1,
    Entered,
    Leaving,
    Back,
    Guarded,
    Unguarded,
    Throwing,
    Caught,
    Note,
    Through,
    Paused,
    Unpaused,
}

/// The names of the regions, as marks come to need them.
#[derive(Default)]
pub(super) struct Regions(RefCell<IndexSet<String>>);

impl Regions {
    pub(super) fn word(&self, mark: Mark, script: usize, region: &str) -> u32 {
        let number = self.0.borrow_mut().insert_full(region.into()).0 + 1;
        (number as u32) << 16 | (mark as u32) << 8 | script as u32
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.0.borrow().iter().cloned().collect()
    }
}
