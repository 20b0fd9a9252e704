//! Decodes ARM64 unwind codes.

use alloc::vec::Vec;

use super::{FP, LR};
use crate::Register;
use crate::native::table::{Fault, bits};

/// What one instruction of a prologue did, or a note about the frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    Allocate(u32),
    /// Lowered sp by `allocated`, then stored at sp + `offset`. Vector registers are `None`.
    Save {
        first: Option<Register>,
        second: Option<Register>,
        offset: u32,
        allocated: u32,
    },
    /// Stored the pair that follows that of the next code, in the slots that follow.
    SaveNext,
    /// Set x29 this far above sp.
    SetFrame(u32),
    Sign,
    Nop,
    /// The codes that follow are those of the function that this fragment belongs to.
    EndOfFragment,
    MachineFrame,
    Context,
    /// The return address is that of an instruction to resume at.
    NotACall,
}

impl Code {
    pub fn is_instruction(self) -> bool {
        !matches!(self, Self::EndOfFragment | Self::MachineFrame | Self::Context | Self::NotACall)
    }
}

/// The registers that one store saves.
pub(super) type Saved = (Option<Register>, Option<Register>);

pub(super) const VECTORS: Saved = (None, None);
pub(super) const FRAME_RECORD: Saved = (Some(FP), Some(LR));

/// `stp` or `str` at `[sp, #offset]`.
pub(super) fn store((first, second): Saved, offset: u32) -> Code {
    Code::Save { first, second, offset, allocated: 0 }
}

/// `stp` or `str` at `[sp, #-allocated]!`.
pub(super) fn push((first, second): Saved, allocated: u32) -> Code {
    Code::Save { first, second, offset: 0, allocated }
}

/// The codes up to the next `end`.
pub(super) fn parse(mut bytes: &[u8]) -> Result<Vec<Code>, Fault> {
    const END: u8 = 0xe4;
    let mut codes = Vec::new();
    while let Some(&first) = bytes.first().filter(|first| **first != END) {
        let size = match first {
            0xc0..=0xdf | 0xe2 => 2,
            0xe7 => 3,
            0xe0 => 4,
            _ => 1,
        };
        let (code, rest) = bytes.split_at_checked(size).ok_or(Fault::CUT_SHORT)?;
        codes.push(decode(first, code.iter().fold(0, |word, byte| word << 8 | u32::from(*byte)))?);
        bytes = rest;
    }
    Ok(codes)
}

/// `word` is the whole code, whose bytes come most significant first.
fn decode(first: u8, word: u32) -> Result<Code, Fault> {
    let field = |lowest, width| bits(word, lowest, width);
    let (offset, allocated) = (8 * field(0, 6), 8 * (field(0, 6) + 1));
    let allocated_by_one = 8 * (field(0, 5) + 1);
    Ok(match first {
        0x00..=0x1f => Code::Allocate(16 * field(0, 5)),
        0x20..=0x3f => push(pair(19)?, 8 * field(0, 5)),
        0x40..=0x7f => store(FRAME_RECORD, offset),
        0x80..=0xbf => push(FRAME_RECORD, allocated),
        0xc0..=0xc7 => Code::Allocate(16 * field(0, 11)),
        0xc8..=0xcb => store(pair(19 + field(6, 4))?, offset),
        0xcc..=0xcf => push(pair(19 + field(6, 4))?, allocated),
        0xd0..=0xd3 => store(one(19 + field(6, 4))?, offset),
        0xd4..=0xd5 => push(one(19 + field(5, 4))?, allocated_by_one),
        0xd6..=0xd7 => store((one(19 + 2 * field(6, 3))?.0, Some(LR)), offset),
        0xd8..=0xd9 | 0xdc..=0xdd => store(VECTORS, offset),
        0xda..=0xdb => push(VECTORS, allocated),
        0xde => push(VECTORS, allocated_by_one),
        0xdf => return Err(Fault::Unsupported("an allocation in units of the SVE vector length")),
        0xe0 => Code::Allocate(16 * field(0, 24)),
        0xe1 => Code::SetFrame(0),
        0xe2 => Code::SetFrame(8 * field(0, 8)),
        0xe3 => Code::Nop,
        0xe5 => Code::EndOfFragment,
        0xe6 => Code::SaveNext,
        0xe7 => save_any_register(word)?,
        0xe8 | 0xeb => return Err(Fault::Unsupported("a kernel trap frame or an Arm64EC context")),
        0xe9 => Code::MachineFrame,
        0xea => Code::Context,
        0xec => Code::NotACall,
        0xfc => Code::Sign,
        _ => return Err(Fault::Malformed("an unwind code is a reserved one")),
    })
}

/// `11100111 0pxrrrrr ffoooooo`: pair, pre-indexed, register, register file, offset.
fn save_any_register(word: u32) -> Result<Code, Fault> {
    let (paired, pre_indexed) = (bits(word, 14, 1) == 1, bits(word, 13, 1) == 1);
    let (number, units) = (bits(word, 8, 5), bits(word, 0, 6));
    let saved = match bits(word, 6, 2) {
        0 if paired => pair(number)?,
        0 => one(number)?,
        // An SVE register, whose offset takes the place of the two flags.
        3 => return Ok(store(VECTORS, 0)),
        _ => VECTORS,
    };
    let unit = if paired { 16 } else { 8 };
    Ok(if pre_indexed { push(saved, 16 * (units + 1)) } else { store(saved, unit * units) })
}

pub(super) fn one(number: u32) -> Result<Saved, Fault> {
    if number > LR.0.into() {
        return Err(Fault::Malformed("an unwind code saves a register beyond x30"));
    }
    Ok((Some(Register(number as u16)), None))
}

pub(super) fn pair(first: u32) -> Result<Saved, Fault> {
    Ok((one(first)?.0, one(first + 1)?.0))
}
