//! DWARF call frame information.

mod aarch64;
mod records;
mod row;
mod section;
mod sigreturn;

use alloc::vec::Vec;

pub(super) use section::{CallFrames, Context};
pub(super) use sigreturn::Trampolines;

use super::table::{Format, Rule, Walker, unwind_by_walker};
use crate::{CodeAddress, Memory, Process, UnwindError};

/// Unwinds by `.eh_frame` and, where that has no entry, `.debug_frame`.
///
/// A register without a rule keeps its value, as in libgcc. An undefined or null return address is
/// the root. A signature is stripped where the table says that there is one, and always on macOS.
///
/// It steps through a signal frame by the trampoline's table or, on Linux, by knowing the
/// trampoline's instructions. A table may lead from one stack to another.
#[derive(Default)]
pub struct Dwarf(Walker<DwarfTables>);

unwind_by_walker!(Dwarf);

/// The call frame sections of every module.
#[derive(Default)]
pub(super) struct DwarfTables {
    sections: Vec<CallFrames>,
    context: Context,
    trampolines: Trampolines,
}

impl DwarfTables {
    /// The rule of every row of the FDE that covers `at`, as far as they can be read.
    pub fn rules_of_function(&mut self, at: CodeAddress) -> Vec<Rule> {
        let mut sections = self.sections.iter_mut();
        sections.find_map(|it| it.rules_of_function(at, &mut self.context)).unwrap_or_default()
    }
}

impl Format for DwarfTables {
    fn attach(&mut self, process: &Process) {
        let sections = process.modules.iter().flat_map(|module| {
            [CallFrames::eh_frame(process, module), CallFrames::debug_frame(process, module)]
        });
        self.sections = sections.flatten().collect();
        self.trampolines = Trampolines::of(process);
    }

    fn rule(&mut self, at: CodeAddress) -> Result<Rule, UnwindError> {
        let mut failure = UnwindError::NoTable(at.address());
        for section in &mut self.sections {
            match section.rule(at, &mut self.context) {
                Ok(rule) => return Ok(rule),
                Err(UnwindError::NoTable(_)) => {}
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn rule_from_code(&self, at: CodeAddress, memory: &dyn Memory) -> Option<Rule> {
        self.trampolines.rule(at, memory)
    }
}
