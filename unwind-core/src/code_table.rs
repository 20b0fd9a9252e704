//! The JIT's map from code addresses to the scripts compiled there.

use alloc::{collections::BTreeSet, vec::Vec};
use core::ops::Range;

/// A script function: the address of its record in the process, which a callee token holds too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScriptId(pub u64);

/// A label: the address of its text in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelId(pub u64);

/// A kind of frame, as an index into [`Process::kinds`](crate::Process::kinds). The kinds that run
/// scripts are the tiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindId(pub u16);

/// Disjoint ranges of JIT code, in address order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CodeTable {
    entries: Vec<CodeEntry>,
    /// Where the code of each script starts, and under `None` that of each interpreter.
    starts: BTreeSet<(Option<ScriptId>, u64)>,
}

/// One piece of JIT code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeEntry {
    /// The addresses that it covers.
    pub range: Range<u64>,
    /// The kind of frame that it runs in.
    pub frame: KindId,
    /// What it was compiled from.
    pub code: CodeKind,
    /// Where its frame is not whole, for code whose prologues and epilogues have a fixed shape.
    pub states: Vec<(Range<u64>, FrameState)>,
    /// Its frame's size, for code of which no more than that is recorded.
    pub size: Option<FrameSize>,
}

/// The one size that a frame has once its prologue is over. Nothing is said of epilogues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameSize {
    /// The address at which the prologue is over.
    pub whole_from: u64,
    /// The bytes from the frame's stack pointer to its caller's.
    pub bytes: u32,
}

/// What a piece of JIT code was compiled from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CodeKind {
    /// One script, and the scripts inlined into it.
    Script {
        /// The outermost script.
        script: ScriptId,
        /// The stretches that belong to inlined scripts. They do not overlap.
        inlined: Vec<InlineRegion>,
    },
    /// An interpreter, shared by all scripts: the frame says which one is running.
    Interpreter,
    /// An inline cache, which belongs to the code that it rejoins.
    InlineCache {
        /// The address at which its owner continues.
        rejoin: u64,
    },
    /// A stub or trampoline, which runs no script.
    Glue,
    /// Code compiled while the profiler was off, of which nothing is known.
    Dummy,
}

/// A stretch of code that belongs to an inlined script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlineRegion {
    /// The addresses that it covers.
    pub range: Range<u64>,
    /// The inlined scripts, outermost first, without the script that owns the code.
    pub scripts: Vec<ScriptId>,
}

/// How much of a frame exists, where the frame pointer does not simply point at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrameState {
    /// The frame pointer is the caller's, and the return address is still in the link register.
    InLinkRegister,
    /// The frame pointer is the caller's, and the return address is this far above the stack pointer.
    OnStack(u16),
}

impl CodeEntry {
    /// Code whose frame is whole throughout, or whose shape is not recorded.
    pub fn new(range: Range<u64>, frame: KindId, code: CodeKind) -> Self {
        Self { range, frame, code, states: Vec::new(), size: None }
    }

    /// The state of the frame at `pc`, or `None` where it is whole.
    pub fn state_at(&self, pc: u64) -> Option<FrameState> {
        self.states.iter().find(|(range, _)| range.contains(&pc)).map(|&(_, state)| state)
    }

    fn start(&self) -> Option<(Option<ScriptId>, u64)> {
        match self.code {
            CodeKind::Script { script, .. } => Some((Some(script), self.range.start)),
            CodeKind::Interpreter => Some((None, self.range.start)),
            _ => None,
        }
    }
}

impl CodeTable {
    /// An empty table.
    pub const fn new() -> Self {
        Self { entries: Vec::new(), starts: BTreeSet::new() }
    }

    /// Adds an entry, in place of any that it overlaps.
    pub fn insert(&mut self, entry: CodeEntry) {
        self.remove(&entry.range);
        let index = self.entries.partition_point(|other| other.range.start < entry.range.start);
        self.starts.extend(entry.start());
        self.entries.insert(index, entry);
    }

    /// Removes every entry that overlaps `range`.
    pub fn remove(&mut self, range: &Range<u64>) {
        let first = self.entries.partition_point(|entry| entry.range.end <= range.start);
        let count = self.entries[first..].partition_point(|entry| entry.range.start < range.end);
        for start in self.entries.drain(first..first + count).filter_map(|entry| entry.start()) {
            self.starts.remove(&start);
        }
    }

    /// The entry that covers `address`.
    pub fn find(&self, address: u64) -> Option<&CodeEntry> {
        let index = self.entries.partition_point(|entry| entry.range.end <= address);
        self.entries.get(index).filter(|entry| entry.range.contains(&address))
    }

    /// The first entry that is compiled from `script`, or with `None` the first interpreter.
    pub(crate) fn first_of(&self, script: Option<ScriptId>) -> Option<&CodeEntry> {
        let &(_, start) = self.starts.range((script, 0)..=(script, u64::MAX)).next()?;
        self.entries.get(self.entries.partition_point(|entry| entry.range.start < start))
    }

    /// The entries, in address order.
    pub fn entries(&self) -> &[CodeEntry] {
        &self.entries
    }
}
