//! A function as a flat list of ops. An op's index names the same point in every tier, which is
//! what lets a running function move from one tier to another.

use unwind_core::KindId;

use crate::{
    schema::Function,
    yaml::{Located, Origin},
};

/// An index into the plan's routines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub usize);

/// A place among a routine's ops, which may be named before it is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Point(pub usize);

/// What a parameter holds if the caller left it out.
pub const MISSING_ARGUMENT: u64 = 77;

/// One operation on the function's value, which is in a register between ops.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The interpreter's bookkeeping for a script that it starts.
    Enter,
    /// Sets the value from the name and the parameters.
    Start,
    Work,
    /// Saves the value, and leaves the callee's result in its place.
    Call(Site),
    TailCall(Site),
    /// Combines the saved value with a call's result.
    Absorb,
    /// The same after a call of assembly, whose result counts as 0.
    AbsorbZero,
    /// Takes back the saved value.
    Reload,
    SetCounter {
        counter: u16,
        times: u32,
    },
    /// Counts down, and jumps back unless it reaches zero.
    Loop {
        counter: u16,
        to: Point,
    },
    Jump(Point),
    Osr(KindId),
    Bailout,
    /// Registers a handler.
    OpenTry(Point),
    CloseTry,
    /// Where an exception lands. It leaves the thrown value as a call's result.
    Catch,
    /// Makes the value the thrown one.
    Raise,
    /// Makes the thrown value the result, on the way out of C++.
    Rethrow,
    /// Jumps to the point after the last yield, if there has been one.
    Resume(Vec<Point>),
    /// Saves the locals, and which yield this is, counted from 1.
    Yield(u32),
    /// With an index into the plan's labels.
    EnterLabel(usize),
    LeaveLabel,
    EnterSuppress,
    LeaveSuppress,
    Service(Service),
    Return,
}

/// A call, as the caller wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub callee: FunctionId,
    pub args: u8,
    pub word: Option<String>,
    pub inline: bool,
}

/// The work of one of the runtime's own C++ functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    Throw,
    FindHandler,
    Invalidate(FunctionId),
    StartProfiler,
    Discard(FunctionId),
    /// What a bailout calls half-way.
    Bailout,
}

/// An op in its surroundings.
#[derive(Clone, Debug)]
pub struct Line {
    pub op: Op,
    /// The catch of each `try` around it, outermost first.
    pub tries: Vec<Point>,
    /// Where C++ goes when a call here throws.
    pub on_throw: Point,
    pub suppressed: bool,
    /// Whether a point names it.
    pub targeted: bool,
    pub origin: Origin,
}

/// A function of the scenario's, or of the runtime's.
#[derive(Clone, Debug)]
pub struct Routine<'a> {
    pub name: String,
    /// The kind that it starts in.
    pub kind: KindId,
    pub params: u8,
    /// The value that it starts with.
    pub seed: u64,
    /// `None` for the runtime's.
    pub written: Option<&'a Located<Function>>,
    pub lines: Vec<Line>,
    /// The lines from here on only take an exception out of C++.
    pub cleanup: usize,
    /// The index of each point's line.
    pub points: Vec<usize>,
    /// How deep its loops nest.
    pub counters: u16,
    pub is_generator: bool,
    /// Whether an exception can come out of it.
    pub throws: bool,
    /// Whether it can be on the stack when the profiler starts.
    pub starts_profiler: bool,
    /// Whether a tail call may leave its caller's sp moved.
    pub slides: bool,
    pub is_invalidated: bool,
    pub is_discarded: bool,
    /// The function whose code it overwrites.
    pub reuses: Option<FunctionId>,
}

impl Site {
    pub fn new(callee: FunctionId, args: u8) -> Self {
        Self { callee, args, word: None, inline: false }
    }
}

impl Line {
    pub fn site(&self) -> Option<&Site> {
        match &self.op {
            Op::Call(site) | Op::TailCall(site) => Some(site),
            _ => None,
        }
    }
}

impl<'a> Routine<'a> {
    pub fn catches(&self) -> bool {
        self.lines.iter().any(|line| matches!(line.op, Op::Catch))
    }

    /// One with no ops yet.
    pub fn new(name: String, kind: KindId) -> Self {
        Self {
            name,
            kind,
            params: 0,
            seed: 0,
            written: None,
            lines: Vec::new(),
            cleanup: 0,
            points: Vec::new(),
            counters: 0,
            is_generator: false,
            throws: false,
            starts_profiler: false,
            slides: false,
            is_invalidated: false,
            is_discarded: false,
            reuses: None,
        }
    }

    pub fn assembly(&self) -> Option<&'a Located<String>> {
        self.written?.asm.as_ref()
    }

    pub fn origin(&self) -> Origin {
        self.written.map(|function| function.origin.clone()).unwrap_or_default()
    }

    pub fn index_of(&self, point: Point) -> usize {
        self.points[point.0]
    }

    pub fn tail_calls(&self) -> bool {
        self.lines.iter().any(|line| matches!(line.op, Op::TailCall(_)))
    }

    /// Whether it makes a call that returns to it.
    pub fn calls(&self) -> bool {
        let calls = |op: &Op| matches!(op, Op::Call(_));
        self.lines.iter().any(|line| calls(&line.op))
    }
}
