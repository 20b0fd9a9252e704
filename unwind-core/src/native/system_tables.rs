//! What a process's own tables say, whichever format they are in.

use alloc::{string::String, vec::Vec};

use super::sframe::SframeTables;
use super::table::{Format, Rule, Walker, unwind_by_walker};
use super::{compact_unwind::CompactTables, dwarf::DwarfTables, windows::WindowsTables};
use crate::{CodeAddress, Memory, Method, Os, Process, Register, Sample, UnwindError};

/// Reads the tables of the process's system: DWARF on Linux, compact unwind on macOS, `.pdata` on
/// Windows. It unwinds as that format's unwinder does, and it can also be asked about one frame,
/// to tell a bad table from a bad unwinder.
#[derive(Default)]
pub struct SystemTables(Walker<SystemFormat>);

unwind_by_walker!(SystemTables);

/// What the tables say of one frame.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableStep {
    /// The rule in words: "CFA = rsp+16, return address at CFA-8".
    pub rule: String,
    /// The format of the rule, or [`Method::Leaf`] if it is the convention for having none.
    pub method: Method,
    /// The canonical frame address.
    pub cfa: Result<u64, UnwindError>,
    /// The caller's code address and stack pointer, or `None` if the frame is the root.
    pub caller: Result<Option<(CodeAddress, u64)>, UnwindError>,
    /// If there is a caller, those of its registers that can be recovered.
    pub registers: Vec<(Register, u64)>,
}

impl SystemTables {
    /// The tables of `process`, already attached.
    pub fn of(process: &Process) -> Self {
        let mut tables = Self::default();
        tables.0.attach(process);
        tables
    }

    /// The SFrame tables of `process` in place of its system's own, already attached.
    pub fn sframe_of(process: &Process) -> Self {
        let mut tables = Self::default();
        tables.0.format.sframe = Some(SframeTables::default());
        tables.0.attach(process);
        tables
    }

    /// If these are SFrame tables, why that format cannot describe the frame at `at`. Most reasons
    /// come from the function's DWARF rules, so they are not known where it has none.
    pub fn limit_of_format(&mut self, at: CodeAddress) -> Option<String> {
        let SystemFormat { sframe, dwarf, .. } = &mut self.0.format;
        sframe.as_mut()?.limit(at, dwarf)
    }

    /// Applies the rule for `at` to a frame whose stack pointer and registers are those of
    /// `frame`. For any frame but the innermost, build that sample from the frame's own registers.
    ///
    /// An error means that there is no rule: [`UnwindError::NoTable`], or a table that cannot be
    /// read.
    pub fn step(&mut self, frame: &Sample<'_>, at: CodeAddress) -> Result<TableStep, UnwindError> {
        self.0.step(frame, at)
    }
}

#[derive(Default)]
struct SystemFormat {
    os: Os,
    dwarf: DwarfTables,
    compact: CompactTables,
    windows: WindowsTables,
    /// If there is one, it takes the place of the others.
    sframe: Option<SframeTables>,
}

impl SystemFormat {
    fn current(&mut self) -> &mut dyn Format {
        if let Some(sframe) = &mut self.sframe {
            return sframe;
        }
        match self.os {
            Os::Linux => &mut self.dwarf,
            Os::Macos => &mut self.compact,
            Os::Windows => &mut self.windows,
        }
    }
}

impl Format for SystemFormat {
    fn attach(&mut self, process: &Process) {
        self.os = process.os;
        self.current().attach(process);
        if self.is_sframe() {
            self.dwarf.attach(process);
        }
    }

    fn rule(&mut self, at: CodeAddress) -> Result<Rule, UnwindError> {
        self.current().rule(at)
    }

    fn rule_from_code(&self, at: CodeAddress, memory: &dyn Memory) -> Option<Rule> {
        (self.os == Os::Linux).then(|| self.dwarf.rule_from_code(at, memory))?
    }

    fn is_sframe(&self) -> bool {
        self.sframe.is_some()
    }
}
