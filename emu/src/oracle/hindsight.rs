//! What one run of a binary shows about its frames, for the next run to know in time.
//!
//! A moment is a count of the instructions that one thread has run. A frame is known by the moment
//! at which it was made.

use rustc_hash::{FxHashMap, FxHashSet};
use unwind_core::Register;

use crate::model::report::Doubt;

#[derive(Clone, Default)]
pub(crate) struct Hindsight {
    /// For each context, by its key.
    pub(super) lessons: FxHashMap<u64, Vec<(u64, Lesson)>>,
    /// The instructions that move sp up to a second stack inside a live frame.
    pub(super) switchers: FxHashSet<u64>,
    /// By return address, the registers that a callee has come back without, as a set of bits.
    pub(super) unowed: FxHashMap<u64, u64>,
    /// For each instruction that returns, the same set over all of its callers, and their return
    /// addresses. [`sorted`](Self::sorted) turns it into the above.
    pub(super) returns: FxHashMap<u64, (u64, FxHashSet<u64>)>,
    /// Return addresses, each with one that the program has put in its place.
    pub(super) redirects: FxHashSet<(u64, u64)>,
}

/// At one moment they apply in the order of their variants, and outer frames first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lesson {
    /// The return that has led here is a jump. Any other that no frame foretells is a surprise.
    Jump,
    /// The frame that was made at this moment is over, with any above it.
    End(u64),
    /// A frame that no call made is live. `below_top` is its caller's sp, negated.
    Begin { below_top: u64, return_address: u64 },
    /// No stop is judged before this moment.
    Doubt(u64, Doubt),
}

impl Hindsight {
    pub(crate) fn sorted(mut self) -> Self {
        self.lessons.values_mut().for_each(|lessons| {
            lessons.sort_unstable();
            lessons.dedup();
        });
        for (registers, callers) in self.returns.drain().map(|it| it.1).filter(|it| it.0 != 0) {
            callers.iter().for_each(|&caller| *self.unowed.entry(caller).or_default() |= registers);
        }
        self
    }

    /// Whether any of it holds only if this context runs the same instructions again.
    pub(crate) fn has_lessons(&self, key: u64) -> bool {
        self.lessons.contains_key(&key)
    }

    /// All that stays true if the run is followed in another way.
    pub(crate) fn for_retry(self) -> Self {
        Self { switchers: self.switchers, ..Self::default() }
    }

    /// Whether a callee has failed to bring `register` back to the call that returns here.
    pub(super) fn excuses(&self, return_address: u64, register: Register) -> bool {
        self.unowed.get(&return_address).is_some_and(|set| set >> register.0 & 1 == 1)
    }
}
