//! The ways in which a run can fail its audit.

use crate::code::SiteId;

/// An error, and the instruction that a report should name for it.
#[derive(Debug)]
pub(crate) struct Violation {
    pub(crate) site: SiteId,
    pub(crate) error: Box<Error>,
}

impl Violation {
    #[cold]
    pub(super) fn new(site: SiteId, error: Error) -> Self {
        Self { site, error: Box::new(error) }
    }
}

/// Each message continues a sentence that begins with the instruction.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("returns to {actual}, but this frame must return to {expected}")]
    WrongReturn { actual: String, expected: String },
    #[error(
        "returns with the stack pointer {} bytes too {}: the stack is unbalanced",
        .0.unsigned_abs(),
        if *.0 < 0 { "low" } else { "high" }
    )]
    Unbalanced(i64),
    #[error("moves the stack pointer off the thread's stack, to where no second stack can be")]
    SecondStack,
    #[error("leaves over {0} stacks that have live frames")]
    TooManyStacks(usize),
    /// This run cannot be followed without what a run to its end will show.
    #[error("makes or revives frames in too many ways to follow")]
    NeedsHindsight,
    #[error(
        "abandons frames, and control never lands in a caller: a landing elsewhere needs a mark, and \
         only in a binary can a second stack lie inside a frame"
    )]
    NoLanding,
    #[error("abandons the entry's own frame, and so leaves the call that is being judged")]
    PastRoot,
    #[error("overflows the stack")]
    Overflow,
    #[error("ends the process with {0} frames still on the stack")]
    FramesRemain(usize),
    #[error("returns while `{0}` is still running: no mark says that it is being left")]
    NotLeaving(String),
    #[error("has a mark that {0}")]
    BadMark(String),
    #[error("{0}")]
    SelfMark(String),
    #[error("makes script event {index}, {actual}, but the scenario calls for {predicted}")]
    WrongEvent { index: usize, actual: String, predicted: String },
    #[error("ends the program, but the scenario still calls for {0}")]
    MissingEvent(String),
    #[error("ends the program with the result {result:#x}, but the scenario gives {predicted:#x}")]
    WrongResult { result: u64, predicted: u64 },
}
