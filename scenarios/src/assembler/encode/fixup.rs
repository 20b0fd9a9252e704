//! Writes a label's address into an instruction.

use crate::assembler::{
    Checked,
    tokens::{Sum, Token, narrow},
};

/// A hole in an instruction, for `label + addend`.
#[derive(Clone, Debug)]
pub struct Fixup {
    pub label: String,
    pub addend: i32,
    /// Where the field, or the aarch64 instruction that holds it, starts.
    pub offset: usize,
    pub field: Field,
}

/// How an address is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// A byte that counts from the end of the instruction.
    Relative8,
    /// Four bytes that count from the end of the instruction.
    Relative32,
    /// Four bytes, which may be sign-extended.
    Absolute32,
    Absolute64,
    /// This many bits that count instructions: a branch or a literal load.
    Words(u32),
    /// `adr`.
    Bytes,
    /// `adrp`.
    Pages,
    /// `:lo12:`, shifted right by this much.
    Low12(u32),
    /// `movz` and `movk`.
    MovePair,
}

impl Fixup {
    /// A field at the start of an instruction, for an expression that names one label.
    pub(super) fn new(sum: &Sum<'_>, field: Field) -> Checked<Self> {
        match sum.terms[..] {
            [(Token::Word(label) | Token::Quoted(label), 1)] => {
                Ok(Self { label: label.into(), addend: narrow(sum.constant)?, offset: 0, field })
            }
            [] => Err("the target must be a label, since addresses are not fixed".into()),
            _ => Err("an address must be one label plus a constant".into()),
        }
    }

    /// Fills the hole in `bytes`, which lie at `address`, given the address of the label.
    pub fn apply(&self, bytes: &mut [u8], address: u64, label: u64) -> Checked<()> {
        let target = i128::from(label) + i128::from(self.addend);
        let distance = target - i128::from(address);
        let from_end = distance - bytes.len() as i128;
        let split = |value: u64| (value & 3) << 29 | (value >> 2) << 5;
        let bits = match self.field {
            Field::Relative8 => signed(from_end, 8)?,
            Field::Relative32 => signed(from_end, 32)?,
            Field::Absolute32 => signed(target, 32)?,
            Field::Absolute64 => target as u64,
            Field::Words(26) => signed(scaled(distance, 2)?, 26)?,
            Field::Words(bits) => signed(scaled(distance, 2)?, bits)? << 5,
            Field::Bytes => split(signed(distance, 21)?),
            Field::Pages => split(signed((target >> 12) - i128::from(address >> 12), 21)?),
            Field::Low12(shift) => (scaled(target & 0xfff, shift)? as u64) << 10,
            Field::MovePair => {
                let target = u64::from(narrow::<u32>(target)?);
                (target & 0xffff) << 5 | (target >> 16) << 37
            }
        };
        for (byte, bits) in bytes[self.offset..].iter_mut().zip(bits.to_le_bytes()) {
            *byte |= bits;
        }
        Ok(())
    }
}

fn signed(value: i128, bits: u32) -> Checked<u64> {
    if (-(1 << (bits - 1))..1 << (bits - 1)).contains(&value) {
        Ok(value as u64 & ((1 << bits) - 1))
    } else {
        Err("is out of this instruction's range".into())
    }
}

fn scaled(value: i128, shift: u32) -> Checked<i128> {
    if value.trailing_zeros() >= shift {
        Ok(value >> shift)
    } else {
        Err(format!("is not aligned to {} bytes", 1 << shift))
    }
}
