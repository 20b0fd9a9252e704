//! What a scenario's run must do, according to a direct evaluation of its source.

use unwind_core::KindId;

/// The outcome that a run is checked against.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prediction {
    /// The entry function's result. `None` if assembly computes it.
    pub result: Option<u64>,
    /// Every change to the stack of script frames, in order. `None` if assembly makes some.
    pub script_events: Option<Vec<ScriptEvent>>,
    /// The names of the scripts, which the events refer to by index.
    pub scripts: Vec<String>,
}

/// One change to the stack of script frames. Labels are not script frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScriptEvent {
    /// A function is entered.
    Push {
        /// An index into [`Prediction::scripts`].
        script: u32,
        /// The kind of frame that runs it.
        tier: KindId,
        /// Whether it is inlined into the frame below.
        inlined: bool,
    },
    /// The innermost function ends, by a return, a yield or an exception.
    Pop,
    /// The innermost functions move to another tier, and none of them is inlined any more.
    ChangeTier {
        /// Where they go.
        tier: KindId,
        /// How many of them.
        frames: u16,
    },
}
