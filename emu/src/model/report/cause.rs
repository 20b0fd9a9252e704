//! A fault, as what causes it.

use serde::{Deserialize, Serialize};

use super::Verdict;

/// The stops of a run at which one piece of code spoilt the answer in one way.
///
/// No offset, operand or sampled function is part of it, so it outlasts a rebuild. A stop whose
/// answer breaks in two places counts for two causes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// The library that holds the blamed function. `None` for the program itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// That function, without any suffix that a compiler gave it. Code that an engine generates
    /// goes by its kind.
    pub function: String,
    /// The part of it: a region, a label, or `call` while it is a caller.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// The verdict that this break alone would give. With a [`table`](Self::table), the worst.
    pub verdict: Verdict,
    /// The frames affected, in words: `loses its caller`.
    pub frames: String,
    /// What is wrong with the function's unwind table, if the unwinder went by it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    /// How many stops it spoilt.
    pub stops: u64,
    /// The most of them in a row.
    pub in_a_row: u64,
    /// How many of them nothing accounts for.
    pub unexpected: u64,
    /// Whether the pc was in the blamed function at all of them.
    pub at_pc: bool,
    /// The first unexpected stop, or else the first.
    pub example_stop: u64,
    /// Whether the example matches one of the engine's known faults.
    pub known: bool,
}

/// What tells one cause from another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Identity {
    module: Option<String>,
    function: String,
    region: Option<String>,
    table: Option<String>,
    /// A bad table sends a walk to some word of the stack, and the outcome is that word's doing.
    outcome: Option<(Verdict, String)>,
}

impl Cause {
    /// A real engine's code has no names, so a cause there has this `function`, and the marked region.
    pub(crate) const SCRIPT: &str = "(script)";

    /// One that has had no stop yet.
    pub(crate) fn new(function: String, verdict: Verdict, frames: String) -> Self {
        Self {
            module: None,
            function,
            region: None,
            verdict,
            frames,
            table: None,
            stops: 0,
            in_a_row: 0,
            unexpected: 0,
            at_pc: true,
            example_stop: 0,
            known: false,
        }
    }

    pub(crate) fn identity(&self) -> Identity {
        let Self { module, function, region, table, verdict, frames, .. } = self.clone();
        let outcome = table.is_none().then_some((verdict, frames));
        Identity { module, function, region, table, outcome }
    }

    /// `baseline, prologue` or `memcpy in libc.so`.
    pub(crate) fn place(&self) -> String {
        let module = self.module.as_ref().map(|module| format!(" in {module}"));
        let region = self.region.as_ref().map(|region| format!(", {region}"));
        format!("{}{}{}", self.function, module.unwrap_or_default(), region.unwrap_or_default())
    }

    /// `skipped, loses its caller (no table)`.
    pub(crate) fn effect(&self) -> String {
        let table = self.table.as_ref().map(|table| format!(" ({table})"));
        format!("{}, {}{}", self.verdict, self.frames, table.unwrap_or_default())
    }
}
