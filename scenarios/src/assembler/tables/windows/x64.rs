//! Writes x64's `UNWIND_INFO`.

use super::{Fragment, scaled};
use crate::{
    Error,
    assembler::{Checked, Seh, encode::x86_64_number},
};

const VERSION: u8 = 1;
const UNW_FLAG_CHAININFO: u8 = 4;

const UWOP_PUSH_NONVOL: u8 = 0;
const UWOP_ALLOC_LARGE: u8 = 1;
const UWOP_ALLOC_SMALL: u8 = 2;
const UWOP_SET_FPREG: u8 = 3;
const UWOP_SAVE_NONVOL: u8 = 4;
const UWOP_SAVE_XMM128: u8 = 8;
const UWOP_PUSH_MACHFRAME: u8 = 10;

/// Appends the record of `chain[0]`, up to where its parent's entry would follow.
pub(super) fn unwind_info(chain: &[&Fragment<'_>], out: &mut Vec<u8>) -> Result<(), Error> {
    let Fragment { layout, index, range, prologue, .. } = chain[0];
    let too_long = |what| layout.error(*index, format!("a prologue may have at most 255 {what}"));
    let size = u8::try_from(prologue.range.end - range.start).map_err(|_| too_long("bytes"))?;
    let mut codes = Vec::new();
    for code in prologue.codes.iter().rev() {
        codes.push((code.address - range.start) as u8);
        operation(code.what, &mut codes).map_err(|message| layout.error(code.index, message))?;
    }
    let slots = u8::try_from(codes.len() / 2).map_err(|_| too_long("slots of unwind codes"))?;

    // A chained record repeats its parent's frame register.
    let mut frame = 0;
    for code in chain.iter().rev().flat_map(|fragment| &fragment.prologue.codes) {
        if let Seh::SetFrame(register, offset) = *code.what {
            let fault = |message: &str| layout.error(code.index, message.into());
            let offset = scaled(offset, 16, 16)
                .ok_or_else(|| fault("the frame offset must be a multiple of 16, up to 240"))?;
            frame = match x86_64_number(register) {
                _ if frame != 0 => return Err(fault("the frame register is already set")),
                Ok(number @ 1..) => number | (offset as u8) << 4,
                _ => return Err(fault("this cannot be the frame register")),
            };
        }
    }
    let flags = if chain.len() > 1 { UNW_FLAG_CHAININFO } else { 0 };
    out.extend([VERSION | flags << 3, size, slots, frame]);
    codes.resize(codes.len().next_multiple_of(4), 0);
    out.extend(codes);
    Ok(())
}

/// Appends a code's second byte and its further slots.
fn operation(seh: &Seh, out: &mut Vec<u8>) -> Checked<()> {
    // The near form has one more slot, of scaled bytes. The far form has two, of plain ones.
    let sized = |near: u8, far: u8, bytes: u32, unit: u32| match scaled(bytes, unit, 1 << 16) {
        Some(units) => Ok([&[near][..], &(units as u16).to_le_bytes()].concat()),
        None if bytes.is_multiple_of(unit) => Ok([&[far][..], &bytes.to_le_bytes()].concat()),
        None => Err(format!("{bytes} is not a multiple of {unit}")),
    };
    out.extend(match *seh {
        Seh::PushReg(register) => vec![UWOP_PUSH_NONVOL | x86_64_number(register)? << 4],
        Seh::SetFrame(..) => vec![UWOP_SET_FPREG],
        Seh::PushFrame { error_code } => vec![UWOP_PUSH_MACHFRAME | u8::from(error_code) << 4],
        Seh::StackAlloc(size) => match scaled(size, 8, 17) {
            Some(0) => return Err("an allocation cannot be empty".into()),
            Some(slots) => vec![UWOP_ALLOC_SMALL | (slots as u8 - 1) << 4],
            None => sized(UWOP_ALLOC_LARGE, UWOP_ALLOC_LARGE | 1 << 4, size, 8)?,
        },
        Seh::SaveReg(register, offset) => {
            let near = UWOP_SAVE_NONVOL | x86_64_number(register)? << 4;
            sized(near, near + 1, offset, 8)?
        }
        Seh::SaveXmm(number @ ..16, offset) => {
            let near = UWOP_SAVE_XMM128 | number << 4;
            sized(near, near + 1, offset, 16)?
        }
        _ => return Err("x64 has no such unwind code".into()),
    });
    Ok(())
}
