//! What a guest unwinder got away with.

use serde::{Deserialize, Serialize};

/// A call of the allocator from a walk. In a real process it can corrupt the heap or deadlock, but it
/// changes a verdict only at a stop where it does so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hazard {
    /// The allocator's function, then its callers as far as the unwinder's own.
    pub calls: Vec<String>,
    /// At how many stops this was the walk's first such call.
    pub stops: u64,
    /// The number of the first of them.
    pub first_stop: u64,
}
