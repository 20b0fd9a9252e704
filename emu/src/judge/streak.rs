//! Counts stops in a row.

/// The stops that something has covered.
#[derive(Clone, Copy, Default)]
pub(super) struct Streak {
    /// The number of the stop after the latest.
    next: u64,
    /// How many in a row end with the latest.
    pub(super) current: u64,
    pub(super) longest: u64,
}

impl Streak {
    /// Adds a stop, and says whether it is a new one.
    pub(super) fn add(&mut self, stop: u64) -> bool {
        if self.next == stop + 1 {
            return false;
        }
        self.current = if self.next == stop { self.current + 1 } else { 1 };
        (self.next, self.longest) = (stop + 1, self.longest.max(self.current));
        true
    }
}
