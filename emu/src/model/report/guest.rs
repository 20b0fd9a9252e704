//! What there is to say of a guest unwinder, beside its verdicts.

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

/// Stops at which a real engine gave a frame another tier than the one that it ran in, both before
/// and after. A script's tiers are not judged, so this changes no verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TierSlip {
    /// The region that the script had marked.
    pub region: String,
    /// The frame's tier.
    pub ran: String,
    /// The one that it was given, or [`BACK`](Self::BACK).
    pub reported: String,
    /// How many stops.
    pub stops: u64,
    /// The number of the first of them.
    pub first_stop: u64,
}

impl TierSlip {
    /// Stands for the right tier, in a frame that has left the answer on its way out and is in it again.
    pub const BACK: &str = "(back)";
}
