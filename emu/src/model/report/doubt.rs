//! Why the oracle has no single truth at some stops.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The stretches of unjudged stops that have one reason, and begin in one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unjudged {
    /// Why they were not judged.
    pub reason: Doubt,
    /// The function in which each began.
    pub function: String,
    /// How many there were.
    pub stretches: u64,
    /// Their stops.
    pub stops: u64,
}

/// Why a stop has no single true stack. It displays as the end of a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Doubt {
    /// The stack pointer has passed live frames, and control has not landed yet.
    Abandoning,
    /// The stack pointer is on another stack, and control has not followed it yet.
    Switching,
    /// Frames are being made or taken apart with no call or return.
    Rebuilding,
    /// Frames that no call made may be live, and no return ever shows what they are.
    UnknownCaller,
    /// A signal's handler has changed where the thread will go on.
    EditedContext,
    /// A guest unwinder waits for a lock that another thread holds for long.
    Contended,
    /// A script that marks itself has asked for that, while it has the engine compile something.
    Paused,
    /// A native run has switched to a stack whose frames were made before judging began.
    UnseenStack,
    /// The thread switches between coroutines by copying their frames in and out of one stack.
    CopiedStacks,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Abandoning => "frames are being abandoned",
            Self::Switching => "stacks are being switched",
            Self::Rebuilding => "frames are being built by hand",
            Self::EditedContext => "a handler has changed the context that it returns to",
            Self::Contended => "the unwinder waits for another thread",
            Self::Paused => "the script has paused, for the engine to compile",
            Self::CopiedStacks => {
                "the thread copies the frames of coroutines in and out of its stack"
            }
            Self::UnseenStack => "a stack is running whose frames were made unwatched",
            Self::UnknownCaller => "a frame is live whose caller no return shows",
        })
    }
}
