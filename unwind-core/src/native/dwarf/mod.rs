//! DWARF call frame information.

mod row;
mod section;

use alloc::vec::Vec;

pub(super) use section::{CallFrames, Context};

use super::table::{Format, Rule, Walker, unwind_by_walker};
use crate::{CodeAddress, Process, UnwindError};

/// Unwinds by `.eh_frame` and, where that has no entry, `.debug_frame`.
///
/// A register without a rule keeps its value, as in libgcc. An undefined or null return address is
/// the root. A signature is stripped where the table says that there is one, and always on macOS.
#[derive(Default)]
pub struct Dwarf(Walker<DwarfTables>);

unwind_by_walker!(Dwarf);

/// The call frame sections of every module.
#[derive(Default)]
pub(super) struct DwarfTables {
    sections: Vec<CallFrames>,
    context: Context,
}

impl Format for DwarfTables {
    fn attach(&mut self, process: &Process) {
        let sections = process.modules.iter().flat_map(|module| {
            [CallFrames::eh_frame(process, module), CallFrames::debug_frame(process, module)]
        });
        self.sections = sections.flatten().collect();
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
}
