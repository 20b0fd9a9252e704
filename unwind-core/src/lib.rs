//! Stack unwinders for native and JIT code, behind one trait.
//!
//! An [`Unwinder`] gets what a sampling profiler gets: a [`Process`] once, and a [`Sample`] each
//! time the thread is interrupted. It writes the stack it sees into an [`Answer`].

#![no_std]

extern crate alloc;

mod answer;
mod code_table;
mod error;
pub mod jit;
pub mod native;
mod process;
mod sample;
mod target;

use alloc::string::String;

pub use answer::{Answer, CodeAddress, Ending, Frame, Location, Method, ScriptFrame, View};
pub use code_table::{
    CodeEntry, CodeKind, CodeTable, FrameSize, FrameState, InlineRegion, KindId, LabelId, ScriptId,
};
pub use error::UnwindError;
pub use process::{Module, Process, Section};
pub use sample::{Memory, Registers, Sample, StackWords};
pub use target::{Arch, Os, Register, UnknownName};

/// Recovers the stack of an interrupted thread.
pub trait Unwinder {
    /// Which frames this unwinder's answers hold.
    fn view(&self) -> View;

    /// Forgets any earlier process and prepares for this one. It is called before the first
    /// sample, and again whenever the modules change.
    fn attach(&mut self, process: &Process) -> Result<(), UnwindError>;

    /// Pushes the frames of `sample` onto the empty `answer`, innermost first.
    ///
    /// An error says why the walk ended early. The frames pushed before it still count.
    fn unwind(&mut self, sample: &Sample<'_>, answer: &mut Answer) -> Result<Ending, UnwindError>;

    /// Describes the rule used to step from frame `frame` of the answer for `sample` to its
    /// caller, such as "CFA = rsp+16, return address at CFA-8". `None` if there is no such rule,
    /// or the unwinder does not say.
    fn explain(&mut self, _sample: &Sample<'_>, _frame: usize) -> Option<String> {
        None
    }

    /// Whether it goes by SFrame. If so, a wrong answer is traced to those tables, and not to the
    /// system's own.
    fn reads_sframe(&self) -> bool {
        false
    }
}
