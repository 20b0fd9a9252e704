//! Encodes an aarch64 instruction.

mod atomics;
mod built_in;
mod syntax;

use syntax::{Instruction, Operand};
use unwind_core::Arch;

use super::{Encoded, Field, keystone};
use crate::assembler::{
    Checked,
    tokens::{Tokens, fits},
};

pub(super) fn encode(tokens: Tokens<'_>) -> Checked<Encoded> {
    let instruction = Instruction::parse(tokens)?;
    let word = match built_in::encode(&instruction)? {
        Some(word) => word,
        None => through_keystone(&instruction)?,
    };
    let mut fixup = instruction.fixup;
    if let Some(Field::Low12(shift)) = fixup.as_mut().map(|fixup| &mut fixup.field) {
        *shift = low12_shift(word).ok_or("`:lo12:` belongs in an `add`, a load or a store")?;
    }
    let is_call = instruction.mnemonic == "bl" || instruction.mnemonic.starts_with("blr");
    Ok(Encoded { fixup, is_call, ..word.to_le_bytes().to_vec().into() })
}

fn through_keystone(instruction: &Instruction) -> Checked<u32> {
    let is_narrow =
        matches!(instruction.operands.first(), Some(Operand::Register(r)) if r.starts_with('w'));
    let bits = if is_narrow { 32 } else { 64 };
    for operand in &instruction.operands {
        if let Operand::Immediate(value) = operand
            && !fits(*value, bits)
        {
            return Err(format!("{value} does not fit in {bits} bits"));
        }
    }
    let assembled = keystone::assemble(Arch::Aarch64, &instruction.to_string())?;
    // An alias decodes under another name or with other operands, and cannot be compared.
    if let Ok(decoded) = Tokens::new(&assembled.decoded).and_then(Instruction::parse)
        && decoded.mnemonic == instruction.mnemonic
        && !agree(&instruction.operands, &decoded.operands, bits)
    {
        return Err(keystone::misassembled(&assembled.decoded));
    }
    Ok(assembled.bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)))
}

fn agree(written: &[Operand], decoded: &[Operand], bits: u32) -> bool {
    written.len() != decoded.len()
        || written.iter().zip(decoded).all(|pair| match pair {
            (Operand::Immediate(a), Operand::Immediate(b)) => (a - b).trailing_zeros() >= bits,
            (Operand::Memory(a, _), Operand::Memory(b, _)) => agree(a, b, 64),
            (Operand::Register(a), Operand::Register(b)) => {
                a == b || b.split_once('.').is_some_and(|(vector, _)| a == vector)
            }
            _ => true,
        })
}

/// By how much the instruction scales its 12-bit immediate, if it has one.
fn low12_shift(word: u32) -> Option<u32> {
    if word & 0x7fc0_0000 == 0x1100_0000 {
        Some(0)
    } else if word & 0x3b00_0000 == 0x3900_0000 {
        let is_quadword = word & 0x0480_0000 == 0x0480_0000;
        Some(if is_quadword { 4 } else { word >> 30 })
    } else {
        None
    }
}
