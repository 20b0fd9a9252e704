//! Disassembly that does not change when code moves: names stand in place of addresses.

use unwind_core::{LabelId, ScriptId};

use super::{
    Symbols,
    decode::{Flow, Instruction, number},
};
use crate::tracee::Tracee;

/// A smaller immediate is taken for a number even if memory is mapped there.
const LOWEST_ADDRESS: u64 = 0x1_0000;

impl Symbols {
    /// The text of `instruction`, which lies at `pc`.
    pub(crate) fn disassemble(
        &self,
        instruction: &Instruction,
        pc: u64,
        tracee: &dyn Tracee,
    ) -> String {
        let Instruction { mnemonic, operands, .. } = instruction;
        if operands.is_empty() {
            return mnemonic.to_string();
        }
        let operands = self.name_relative(instruction, pc, tracee);
        let (first, last) = operands.split_at(operands.rfind(' ').map_or(0, |space| space + 1));
        let operation = instruction.operation();
        let is_target = matches!(instruction.flow, Flow::Call | Flow::Jump)
            || operation == "adr"
            || operation.starts_with("ldr") && !operands.contains('[');
        let may_be_address = operation.starts_with("mov") || matches!(operation, "push" | "cmp");
        let is_mapped = |value| value >= LOWEST_ADDRESS && tracee.mapping(value).is_some();
        match number(last.trim_start_matches('#')) {
            Some(_) if operation == "adrp" => format!("{mnemonic} {first}<page>"),
            Some(value) if is_target || may_be_address && is_mapped(value) => {
                format!("{mnemonic} {first}{}", self.target(value, tracee))
            }
            _ => format!("{mnemonic} {operands}"),
        }
    }

    /// Turns x86-64's `[rip + 0x2f4]` and `[0x404010]` into `[rip + table]` and `[<heap>]`.
    fn name_relative(&self, instruction: &Instruction, pc: u64, tracee: &dyn Tracee) -> String {
        let named = instruction.operands.split_once('[').and_then(|(before, rest)| {
            let (inside, after) = rest.split_once(']')?;
            let next = pc.wrapping_add(instruction.length.into());
            let (base, address) = match inside.split(' ').collect::<Vec<_>>()[..] {
                ["rip"] => ("rip + ", next),
                ["rip", "+", offset] => ("rip + ", next.wrapping_add(number(offset)?)),
                ["rip", "-", offset] => ("rip + ", next.wrapping_sub(number(offset)?)),
                [address] => ("", number(address).filter(|&a| tracee.mapping(a).is_some())?),
                _ => return None,
            };
            Some(format!("{before}[{base}{}]{after}", self.target(address, tracee)))
        });
        named.unwrap_or_else(|| instruction.operands.to_string())
    }

    fn target(&self, address: u64, tracee: &dyn Tracee) -> String {
        if let Some(script) = self.scripts.get(&ScriptId(address)) {
            return format!("<script {script}>");
        }
        if let Some(label) = self.labels.get(&LabelId(address)) {
            return format!("<label {label}>");
        }
        let name = self.describe(address, tracee);
        name.strip_suffix("+0").unwrap_or(&name).to_owned()
    }
}
