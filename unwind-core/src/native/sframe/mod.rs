//! SFrame, the simple frame format of GNU binutils and Linux, in versions 1 to 3.

mod entry;
mod header;
mod limits;
mod row;
mod section;

use alloc::{format, string::String, vec::Vec};

use section::SframeSection;

use super::dwarf::{DwarfTables, Trampolines};
use super::table::{Base, Format, Rule, Value, Walker, unwind_by_walker};
use crate::{Arch, CodeAddress, Memory, Method, Process, Register, UnwindError};

/// Unwinds by `.sframe`, and reads no other table.
///
/// The format follows the stack pointer, the frame pointer and the return address, so a caller has
/// no other register. A signature is stripped where a row says that there is one.
///
/// It steps through a signal frame by the trampoline's table or, on Linux, by knowing the
/// trampoline's instructions.
#[derive(Default)]
pub struct Sframe(Walker<SframeTables>);

unwind_by_walker!(Sframe);

/// The SFrame section of every module.
#[derive(Default)]
pub(super) struct SframeTables {
    sections: Vec<SframeSection>,
    trampolines: Trampolines,
}

impl Format for SframeTables {
    fn attach(&mut self, process: &Process) {
        let modules = process.modules.iter();
        self.sections = modules.filter_map(|it| SframeSection::of(it, process.arch)).collect();
        self.trampolines = Trampolines::of(process);
    }

    fn rule(&mut self, at: CodeAddress) -> Result<Rule, UnwindError> {
        let section = self.section(at).ok_or(UnwindError::NoTable(at.address()))?;
        let rule = section.rule(at)?;
        match lost_register(&rule, at, section.arch) {
            Some(register) => Err(UnwindError::UnknownRegister(register)),
            None => Ok(rule),
        }
    }

    fn rule_from_code(&self, at: CodeAddress, memory: &dyn Memory) -> Option<Rule> {
        Some(Rule { method: Method::Sframe, ..self.trampolines.rule(at, memory)? })
    }

    fn is_sframe(&self) -> bool {
        true
    }
}

impl SframeTables {
    fn section(&mut self, at: CodeAddress) -> Option<&mut SframeSection> {
        self.sections.iter_mut().find(|section| section.module_range.contains(&at.for_lookup()))
    }

    /// Why the version of SFrame that its module has cannot describe the frame at `at`.
    pub fn limit(&mut self, at: CodeAddress, dwarf: &mut DwarfTables) -> Option<String> {
        let section = self.section(at)?;
        let (arch, version) = (section.arch, section.version()?);
        let true_rules = match section.rule(at) {
            Ok(rule) => match lost_register(&rule, at, arch) {
                Some(register) => {
                    let name = register.name(arch);
                    return Some(format!("SFrame recovers no {name} for a caller"));
                }
                None => dwarf.rule(at).into_iter().collect(),
            },
            // One row that does not fit costs a function its whole entry.
            Err(UnwindError::NoTable(_)) => dwarf.rules_of_function(at),
            Err(_) => return None,
        };
        let what = true_rules.iter().find_map(|rule| limits::exceeded_by(rule, arch, version))?;
        Some(format!("SFrame version {version} has no way to say that {what}"))
    }
}

/// A register that `rule` counts from, and that no SFrame row of a callee can have recovered.
fn lost_register(rule: &Rule, at: CodeAddress, arch: Arch) -> Option<Register> {
    let values = [&rule.cfa, &rule.return_address].into_iter();
    let mut bases = values.chain(rule.registers.iter().map(|it| &it.1)).filter_map(Value::base);
    // A caller whose return address is still in the link register has a wrong row.
    let usual = [Some(arch.stack_pointer()), Some(arch.frame_pointer()), arch.link_register()];
    bases.find_map(|base| match (base, at) {
        (Base::Register(it), CodeAddress::Return(_)) if !usual.contains(&Some(it)) => Some(it),
        _ => None,
    })
}
