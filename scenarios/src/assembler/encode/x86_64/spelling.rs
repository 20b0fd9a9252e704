//! Turns compilers' spellings of an instruction into the one that Keystone reads.

use super::syntax::{Address, Instruction, Operand, register_width};
use crate::assembler::Checked;

pub(super) fn normalise(instruction: &mut Instruction) -> Checked<()> {
    let Instruction { mnemonic, operands, .. } = instruction;
    if mnemonic == "movsx" && operands.len() == 2 && width(&operands[1]) == Some(32) {
        *mnemonic = "movsxd".into();
    }
    drop_string_operands(mnemonic, operands)
}

fn width(operand: &Operand) -> Option<u32> {
    match operand {
        Operand::Register(name) => register_width(name),
        Operand::Memory(_, width) => *width,
        _ => None,
    }
}

/// Keystone ignores the addresses in a string instruction, and says so on standard error. So only
/// those that the instruction has anyway can be written.
fn drop_string_operands(mnemonic: &str, operands: &mut Vec<Operand>) -> Checked<()> {
    let stems = ["movs", "cmps", "lods", "stos", "scas", "ins", "outs", "xlat"];
    let found = stems.into_iter().find_map(|stem| {
        let size = ["", "b", "w", "d", "q"]
            .iter()
            .position(|&s| mnemonic.strip_prefix(stem) == Some(s))?;
        Some((stem, size))
    });
    let is_vector = |operand: &Operand| matches!(operand, Operand::Register(r) if r.contains("mm"));
    let Some((stem, size)) = found else { return Ok(()) };
    if operands.is_empty() || operands.iter().any(is_vector) {
        return Ok(());
    }
    let role = |operand: &Operand| match operand {
        _ if size == 0 || width(operand).is_some_and(|bits| bits != 4 << size) => "",
        Operand::Register(name) if ["al", "ax", "eax", "rax"].contains(&name.as_str()) => "value",
        Operand::Memory(Address { segment, base, index: None, displacement: 0 }, _) => {
            match (segment.as_deref(), base.as_deref()) {
                (None, Some("rsi")) => "source",
                (None | Some("es"), Some("rdi")) => "destination",
                _ => "",
            }
        }
        _ => "",
    };
    match (stem, &operands.iter().map(role).collect::<Vec<_>>()[..]) {
        ("movs", ["destination", "source"])
        | ("cmps", ["source", "destination"])
        | ("lods", ["value", "source"])
        | ("stos", ["destination", "value"])
        | ("scas", ["value", "destination"]) => operands.clear(),
        _ => {
            return Err("write a string instruction with a size and no operands, as `stosq`".into());
        }
    }
    Ok(())
}
