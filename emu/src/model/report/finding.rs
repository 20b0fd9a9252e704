//! An instruction at which an unwinder was inexact.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};
use unwind_core::Method;

use super::{SharedStacks, TableDiagnosis, Verdict};

/// Every stop at one instruction that got one inexact verdict.
///
/// The stacks are those of one example: the first unexpected stop, or else the first stop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The function that holds the instruction.
    pub function: String,
    /// In a launched program, the module that holds the function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// The instruction's distance from the start of the function.
    pub offset: u64,
    /// Its disassembly, with names in place of code addresses.
    pub instruction: String,
    /// The verdict.
    pub verdict: Verdict,
    /// How many stops got it.
    pub count: u64,
    /// The number of the first of them. Stops count from zero.
    pub first_stop: u64,
    /// The true stack, innermost first.
    pub expected: Vec<NamedFrame>,
    /// The answer, innermost first. A long one is cut a little past the true stack's length.
    pub actual: Vec<NamedFrame>,
    /// How many frames were cut from `actual`.
    #[serde(default)]
    pub actual_omitted: usize,
    /// The number of the example.
    #[serde(default)]
    pub example_stop: u64,
    /// The instruction's length in bytes, which tells whether two findings are neighbours.
    #[serde(default)]
    pub size: u8,
    /// The kind of frame that the function runs in.
    #[serde(default)]
    pub kind: Option<String>,
    /// The regions that hold the instruction.
    #[serde(default)]
    pub regions: Vec<String>,
    /// The cycles of all the stops.
    #[serde(default)]
    pub cycles: u64,
    /// How many of the stops match no fault of the expectation.
    #[serde(default)]
    pub unexpected: u64,
    /// The fault that the example matches, as a scenario writes it.
    #[serde(default)]
    pub fault: Option<String>,
    /// That fault's reason.
    #[serde(default)]
    pub reason: Option<String>,
    /// Whether that fault is one of the engine's known ones.
    #[serde(default)]
    pub known: bool,
    /// The fault that the example would match but for its `at-most`, and how long that went on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub too_long: Option<String>,
    /// Why the answer ended early or never came. `None` if the unwinder thought that it was done.
    #[serde(default)]
    pub ended: Option<String>,
    /// The first recovered register that is not true, if the frames themselves are.
    #[serde(default)]
    pub register: Option<RegisterMismatch>,
    /// Where the walk broke. `None` if there was no answer, or its first frame is already false.
    #[serde(default)]
    pub blame: Option<Blame>,
    /// It stands for `expected` and `actual` under [`Keep::Renderable`](crate::Keep::Renderable).
    #[serde(skip)]
    pub(crate) shared: Option<SharedStacks>,
}

/// The frame whose step to its caller went wrong. That is the last one that an answer has right,
/// unless an inner frame's table spoilt the stack pointer or a register on the way there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Blame {
    /// Its index in [`Finding::expected`].
    pub index: usize,
    /// The frame.
    pub frame: FrameName,
    /// In a launched program, the module that holds its code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// How far its caller's stack pointer truly lies above its own: its CFA is sp plus this.
    pub caller_sp: Option<i64>,
    /// The same distance according to the answer, if that has a next frame with a stack pointer.
    pub answered_caller_sp: Option<i64>,
    /// What is right or wrong with the frame's unwind table. Only a physical answer has this.
    #[serde(default)]
    pub table: Option<TableDiagnosis>,
    /// That table's rule, in words.
    #[serde(default)]
    pub table_rule: Option<String>,
    /// The rule that the unwinder used, if it says.
    #[serde(default)]
    pub unwinder_rule: Option<String>,
}

/// A register that an answer does not give as the frame really had it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RegisterMismatch {
    /// The frame's index in [`Finding::actual`].
    pub index: usize,
    /// The register's name.
    pub register: String,
    /// Its true value: a small number, a function and offset, or a distance from the stop's sp.
    pub expected: String,
    /// The answer's value, written in the same way. `None` if it must have one and does not.
    pub actual: Option<String>,
}

/// One frame of a true stack or of an answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamedFrame {
    /// What it stands for.
    #[serde(flatten)]
    pub name: FrameName,
    /// In a launched program, the module that holds its code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// How the unwinder found it. `None` in a true stack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// Whether it is a true frame that an answer may leave out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

/// What a frame stands for. It displays as `main+12`, `outer (ion)` or `"label"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum FrameName {
    /// Machine code.
    Code {
        /// The function. Code with no symbol is named after its module.
        function: String,
        /// The distance of the pc or return address from its start.
        offset: u64,
    },
    /// A script function.
    Script {
        /// Its name, or `<garbage>`.
        script: String,
        /// The kind of frame that runs it.
        tier: String,
        /// Zero unless it is inlined.
        inline_depth: u8,
    },
    /// An entry of the label stack.
    Label {
        /// Its text, or `<garbage>`.
        label: String,
    },
    /// An address that is not code.
    Stray {
        /// `<stack>`, `<data>` in a module's image, `<heap>` or `<garbage>`.
        #[serde(rename = "function")]
        points_to: String,
    },
}

impl Finding {
    /// Whether every stop matches a fault of the expectation.
    pub fn is_expected(&self) -> bool {
        self.unexpected == 0
    }

    /// The true stack and the answer, wherever they are kept.
    pub(crate) fn stacks(&self) -> [Cow<'_, [NamedFrame]>; 2] {
        match &self.shared {
            Some(shared) => shared.both().map(Cow::Owned),
            None => [&self.expected, &self.actual].map(Cow::from),
        }
    }

    /// The same finding with its stacks in its own fields.
    pub(crate) fn with_stacks(&self) -> Cow<'_, Self> {
        let Some(shared) = &self.shared else { return Cow::Borrowed(self) };
        let [expected, actual] = shared.both();
        Cow::Owned(Self { expected, actual, shared: None, ..self.clone() })
    }
}

impl FrameName {
    /// The name of the function, script or label alone.
    pub fn base(&self) -> &str {
        match self {
            Self::Code { function: name, .. }
            | Self::Script { script: name, .. }
            | Self::Label { label: name }
            | Self::Stray { points_to: name } => name,
        }
    }
}

impl fmt::Display for FrameName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Code { function, offset } => format!("{function}+{offset}"),
            Self::Script { script, tier, inline_depth: 0 } => format!("{script} ({tier})"),
            Self::Script { script, tier, inline_depth } => {
                format!("{script} ({tier}, inlined {inline_depth})")
            }
            Self::Label { label } => format!("\"{label}\""),
            Self::Stray { points_to } => points_to.clone(),
        })
    }
}

impl fmt::Display for NamedFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}
