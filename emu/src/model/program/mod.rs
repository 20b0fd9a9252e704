//! What is run: memory, what unwinders are told about it, and what only the oracle may know.

mod mark;
mod prediction;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

pub use mark::{Mark, Operand};
pub use prediction::{Prediction, ScriptEvent};
use unwind_core::{CodeEntry, CodeTable, LabelId, Module, Process, ScriptId};

use crate::model::{Launch, StartUp};

/// A program ready to run. Its entry is called from a synthetic `_start`, which the run adds,
/// unless it comes from a [`Launch`]: then its memory, modules and functions come as it runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    /// The name that reports give it.
    pub name: String,
    /// What unwinders are told before the first sample.
    pub process: Process,
    /// The JIT's code table at the start.
    pub code_table: CodeTable,
    /// Its memory at the start, apart from the stack.
    pub segments: Vec<Segment>,
    /// Its functions, in any order.
    pub functions: Vec<Function>,
    /// The address of the function to judge.
    pub entry: u64,
    /// The integer arguments of that call.
    pub arguments: Vec<u64>,
    /// Whether aarch64's pointer authentication instructions really sign.
    pub signs_pointers: bool,
    /// What `fs` or `tpidr_el0` points to; on Windows, `gs` or `x18`.
    pub thread_pointer: Option<u64>,
    /// The unmapped addresses that stand for each symbol of a library that is not loaded.
    pub imports: Vec<(Range<u64>, String)>,
    /// The name of each script.
    pub scripts: BTreeMap<ScriptId, String>,
    /// The text of each label.
    pub labels: BTreeMap<LabelId, String>,
    /// Code that the JIT frees or replaces while the program runs.
    pub revisions: Vec<Revision>,
    /// What the run must do, worked out without running it. A scenario has one, and its run is
    /// held to the stricter audit: every frame must end with the predicted stack pointer.
    pub prediction: Option<Prediction>,
    /// Signals that arrive from outside. They need Linux.
    pub signals: Vec<Signal>,
    /// Whether it is a compiler's or a real JIT's code, whose frames need not be all that the oracle
    /// has seen made.
    pub(crate) is_binary: bool,
    /// Whether it may make Linux's system calls.
    pub(crate) has_kernel: bool,
    /// Its own start-up code, which runs unjudged before the entry is called.
    pub(crate) start_up: Option<StartUp>,
    pub(crate) launch: Option<Launch>,
    /// The process that a program with no launch runs in, if it needs one for a preloaded library.
    pub(crate) host: Option<Launch>,
}

/// A range of memory. Segments do not overlap, but they may share a page.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Segment {
    /// The addresses that it covers.
    pub range: Range<u64>,
    /// Its first bytes. The rest are zero.
    pub data: Vec<u8>,
    /// Whether the program may write to it.
    pub writable: bool,
    /// Whether the program may run it.
    pub executable: bool,
}

/// A named stretch of code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// The name that reports and expectations use.
    pub name: String,
    /// The addresses that it covers.
    pub range: Range<u64>,
    /// The kind of frame that it runs in, which an expectation may name in place of the function.
    pub kind: Option<String>,
    /// Whether its code follows from that kind, so that a fault in it is the kind's.
    pub is_generated: bool,
    /// Whether the merged view shows it. JIT code and glue are hidden.
    pub native: bool,
    /// Its named parts, which may overlap.
    pub regions: Vec<Region>,
    /// Marks by address. Those at one address apply in order each time control arrives there,
    /// before that stop is judged.
    pub marks: Vec<(u64, Mark)>,
}

/// A part of a function that an expectation can name: `prologue`, or a label in assembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// The name.
    pub name: String,
    /// The addresses that it covers.
    pub range: Range<u64>,
}

/// The JIT's word that a range of its code now holds something else, or nothing. The program
/// writes the bytes itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Revision {
    /// The instruction before which it takes effect.
    pub at: u64,
    /// Functions, code table entries and modules that start in this range are gone.
    pub range: Range<u64>,
    /// The functions that take their place.
    pub functions: Vec<Function>,
    /// The code table entries that take their place.
    pub entries: Vec<CodeEntry>,
    /// The modules that take their place.
    pub modules: Vec<Module>,
}

/// A signal that arrives when control first reaches an instruction, before that runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signal {
    /// The address of the instruction.
    pub at: u64,
    /// The address of the handler.
    pub handler: u64,
    /// Whether the handler runs on a signal stack.
    pub on_own_stack: bool,
}

impl Signal {
    /// One whose handler runs on the interrupted stack.
    pub fn new(at: u64, handler: u64) -> Self {
        Self { at, handler, on_own_stack: false }
    }
}

impl Program {
    /// The name of the synthetic function that calls the entry.
    pub const ROOT: &str = "_start";
    /// The name of the kernel's code to which a signal's handler returns.
    pub const TRAMPOLINE: &str = "__kernel_rt_sigreturn";

    /// A program with no memory and no functions yet.
    pub fn new(name: impl Into<String>, process: Process, entry: u64) -> Self {
        Self {
            name: name.into(),
            process,
            code_table: CodeTable::new(),
            segments: Vec::new(),
            functions: Vec::new(),
            entry,
            arguments: Vec::new(),
            signs_pointers: false,
            thread_pointer: None,
            imports: Vec::new(),
            scripts: BTreeMap::new(),
            labels: BTreeMap::new(),
            revisions: Vec::new(),
            prediction: None,
            signals: Vec::new(),
            is_binary: false,
            has_kernel: false,
            start_up: None,
            launch: None,
            host: None,
        }
    }

    /// Whether it comes from a [`Launch`]. The names in such a program are known, and checked,
    /// only once it has run.
    pub fn is_launched(&self) -> bool {
        self.launch.is_some()
    }

    pub(crate) fn is_native(&self) -> bool {
        self.launch.as_ref().is_some_and(|launch| launch.native)
    }

    /// The same program, for a run whose output nobody wants.
    pub(crate) fn muted(&self) -> Cow<'_, Self> {
        let Some(launch) = self.launch.clone() else { return Cow::Borrowed(self) };
        Cow::Owned(Self { launch: Some(Launch { stdout: None, ..launch }), ..self.clone() })
    }

    /// Every name that an expectation can use: functions, kinds, regions, scripts and labels.
    pub fn place_names(&self) -> BTreeSet<&str> {
        let revised = self.revisions.iter().flat_map(|revision| &revision.functions);
        let code = self.functions.iter().chain(revised).flat_map(|function| {
            let regions = function.regions.iter().map(|region| &region.name);
            regions.chain([&function.name]).chain(&function.kind)
        });
        let logical = self.scripts.values().chain(self.labels.values()).chain(&self.process.kinds);
        let trampoline = self.signals.first().map(|_| Self::TRAMPOLINE);
        code.chain(logical).map(String::as_str).chain([Self::ROOT]).chain(trampoline).collect()
    }
}

impl Segment {
    /// Code that the program cannot change.
    pub fn code(address: u64, data: Vec<u8>) -> Self {
        Self { executable: true, ..Self::constant(address, data) }
    }

    /// Data that the program can change.
    pub fn data(address: u64, data: Vec<u8>) -> Self {
        Self { writable: true, ..Self::constant(address, data) }
    }

    /// Data that the program can only read.
    pub fn constant(address: u64, data: Vec<u8>) -> Self {
        let range = address..address.saturating_add(data.len() as u64);
        Self { range, data, writable: false, executable: false }
    }
}

impl Function {
    /// A native function with no regions and no marks.
    pub fn new(name: impl Into<String>, range: Range<u64>) -> Self {
        let (regions, marks) = (Vec::new(), Vec::new());
        Self {
            name: name.into(),
            range,
            kind: None,
            is_generated: false,
            native: true,
            regions,
            marks,
        }
    }

    /// Whether `name` is its name or its kind.
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.kind.as_deref() == Some(name)
    }

    /// The names of the regions that hold `address`.
    pub fn regions_at(&self, address: u64) -> impl Iterator<Item = &str> {
        self.regions.iter().filter(move |r| r.range.contains(&address)).map(|r| r.name.as_str())
    }
}

impl Revision {
    /// Frees `range` when control reaches `at`.
    pub fn new(at: u64, range: Range<u64>) -> Self {
        Self { at, range, functions: Vec::new(), entries: Vec::new(), modules: Vec::new() }
    }
}
