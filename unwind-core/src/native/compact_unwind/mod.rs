//! Apple's compact unwind format: one 32-bit encoding for each function.

mod aarch64;
mod index;
mod x86_64;

use alloc::vec::Vec;

use super::dwarf::{CallFrames, Context};
use super::table::{Base, Fault, Format, Rule, Value, Walker, bits, unwind_by_walker};
use crate::{Arch, CodeAddress, Method, Module, Process, UnwindError};

/// Unwinds by `__unwind_info`, and by `__eh_frame` where that refers to it or has no entry.
///
/// An encoding describes a function's finished frame and no instruction is analysed, so the answer
/// is exact only outside prologues and epilogues.
#[derive(Default)]
pub struct CompactUnwind(Walker<CompactTables>);

unwind_by_walker!(CompactUnwind);

/// The compact tables of every module.
#[derive(Default)]
pub(super) struct CompactTables {
    images: Vec<Image>,
    context: Context,
}

struct Image {
    arch: Arch,
    module: Module,
    eh_frame: Option<CallFrames>,
}

/// What an encoding says.
enum Decoded {
    Rule(Rule),
    /// See the FDE at this offset in `__eh_frame`.
    Dwarf(u32),
}

impl Format for CompactTables {
    fn attach(&mut self, process: &Process) {
        let image = |module: &Module| Image {
            arch: process.arch,
            module: module.clone(),
            eh_frame: CallFrames::eh_frame(process, module),
        };
        self.images = process.modules.iter().map(image).collect();
    }

    fn rule(&mut self, at: CodeAddress) -> Result<Rule, UnwindError> {
        let covers = |image: &&mut Image| image.module.range.contains(&at.for_lookup());
        let image = self.images.iter_mut().find(covers);
        image.ok_or(UnwindError::NoTable(at.address()))?.rule(at, &mut self.context)
    }
}

impl Image {
    fn rule(&mut self, at: CodeAddress, context: &mut Context) -> Result<Rule, UnwindError> {
        let entry = self.entry(at.for_lookup()).map_err(|fault| fault.at(at))?;
        let Some(entry) = entry.filter(|entry| bits(entry.encoding, 24, 4) != 0) else {
            // Clang gives an x86-64 function that leaves the stack alone the encoding 0.
            let is_leaf =
                self.is_stub(at.address()) || entry.is_some() && self.arch == Arch::X86_64;
            return self.rule_without_encoding(at, is_leaf, context);
        };
        let decoded = match self.arch {
            Arch::X86_64 => {
                let start = self.module.base.wrapping_add(entry.start.into());
                x86_64::decode(entry.encoding, self.module.bytes_from(start).unwrap_or_default())
            }
            Arch::Aarch64 => aarch64::decode(entry.encoding),
        };
        match (decoded.map_err(|fault| fault.at(at))?, &mut self.eh_frame) {
            (Decoded::Rule(rule), _) => Ok(rule),
            // Linkers write 0 for an offset that does not fit.
            (Decoded::Dwarf(0), Some(eh_frame)) => eh_frame.rule(at, context),
            (Decoded::Dwarf(fde), Some(eh_frame)) => {
                eh_frame.rule_in_entry(fde as usize, at, context)
            }
            (Decoded::Dwarf(_), None) => {
                Err(Fault::Malformed("an encoding refers to `__eh_frame`, which is absent").at(at))
            }
        }
    }

    fn entry(&self, address: u64) -> Result<Option<index::Entry>, Fault> {
        let offset = u32::try_from(address.wrapping_sub(self.module.base));
        match (self.module.section("unwind_info"), offset) {
            (Some(section), Ok(offset)) => index::find(&section.data, offset),
            _ => Ok(None),
        }
    }

    fn rule_without_encoding(
        &mut self,
        at: CodeAddress,
        is_leaf: bool,
        context: &mut Context,
    ) -> Result<Rule, UnwindError> {
        let missing = Err(UnwindError::NoTable(at.address()));
        match (self.eh_frame.as_mut().map_or(missing, |frames| frames.rule(at, context)), at) {
            (Err(UnwindError::NoTable(_)), CodeAddress::Interrupted(_)) if is_leaf => Ok(Rule {
                signed: self.arch == Arch::Aarch64,
                ..Rule::leaf(self.arch, Method::Leaf)
            }),
            (result, _) => result,
        }
    }

    /// The linker's stubs only jump, and have no entries.
    fn is_stub(&self, address: u64) -> bool {
        let stubs = self.module.section("stubs");
        stubs.is_some_and(|stubs| address.wrapping_sub(stubs.address) < stubs.data.len() as u64)
    }
}

/// The rule for a function whose frame pointer points at a frame record.
fn frame_record(arch: Arch) -> Rule {
    let fp = arch.frame_pointer();
    let mut rule = Rule::leaf(arch, Method::CompactUnwind);
    (rule.cfa, rule.return_address) = (Value::register_plus(fp, 16), Value::At(Base::Cfa, -8));
    rule.restore(fp, Value::At(Base::Cfa, -16));
    rule
}

const UNKNOWN_MODE: Fault = Fault::Malformed("an encoding's mode is not a known one");
