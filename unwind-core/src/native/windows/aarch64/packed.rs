//! Expands a packed ARM64 entry into the codes of the canonical prologue that it stands for:
//!
//! ```text
//! CFA   x0-x7, if homed
//!       d8...
//!       lr, if saved without a frame record
//!       x19...
//!       locals
//! sp    x29, lr, if there is a frame record
//! ```

use alloc::vec::Vec;

use super::code::{Code, FRAME_RECORD, Saved, VECTORS, one, pair, push, store};
use super::{LR, select};
use crate::native::table::{Fault, bits};

/// The most that one `stp` can pre-decrement, and that one `sub` is used for.
const MAX_PUSH: u32 = 512;
const MAX_SUB: u32 = 4080;

/// The codes that apply at the function's `instruction`th instruction, if it has that many.
pub(super) fn codes(word: u32, instruction: u32) -> Result<Option<Vec<Code>>, Fault> {
    let length = bits(word, 2, 11);
    if instruction >= length {
        return Ok(None);
    }
    let mut codes = prologue(word)?;
    codes.reverse();
    let is_fragment = bits(word, 0, 2) == 2;
    if is_fragment {
        return Ok(Some(codes));
    }
    let mut epilogue = codes.clone();
    epilogue.retain(|code| !matches!(code, Code::Nop | Code::SetFrame(_)));
    Ok(Some(select(codes, Some((None, epilogue)), instruction, length)))
}

/// In the order of execution.
fn prologue(word: u32) -> Result<Vec<Code>, Fault> {
    let (reg_f, integers, chain) = (bits(word, 13, 3), bits(word, 16, 4), bits(word, 21, 2));
    let (saves_lr, signs, has_record) = (chain == 1, chain == 2, chain >= 2);
    if integers > 10 {
        return Err(Fault::Malformed("a packed entry saves more than ten integer registers"));
    }
    let integer_bytes = 8 * (integers + u32::from(saves_lr));
    let vector_bytes = if reg_f == 0 { 0 } else { 8 * (reg_f + 1) };
    // Where nothing else is saved, the system counts the home area as part of the locals.
    let homes = bits(word, 20, 1) == 1 && integer_bytes + vector_bytes > 0;
    let saved_bytes = (integer_bytes + vector_bytes + 64 * u32::from(homes)).next_multiple_of(16);
    let locals = (16 * bits(word, 23, 9)).checked_sub(saved_bytes);
    let locals = locals.filter(|locals| *locals > 0 || !has_record);
    let locals = locals.ok_or(Fault::Malformed("a packed frame is smaller than what it saves"))?;

    let mut codes = Vec::new();
    codes.extend(signs.then_some(Code::Sign));
    let save = |saved: Saved, offset| match offset {
        0 => push(saved, saved_bytes),
        _ => store(saved, offset),
    };
    for index in (0..integers + u32::from(saves_lr)).step_by(2) {
        match (integers - index, saves_lr) {
            (0, _) => codes.push(save((Some(LR), None), 8 * index)),
            (1, false) => codes.push(save(one(19 + index)?, 8 * index)),
            (1, true) => {
                // No code stands for a pre-decrementing store of this pair, so a `sub` comes first.
                codes.extend((index == 0).then_some(Code::Allocate(saved_bytes)));
                codes.push(store((one(19 + index)?.0, Some(LR)), 8 * index));
            }
            _ => codes.push(save(pair(19 + index)?, 8 * index)),
        }
    }
    codes.extend((0..vector_bytes).step_by(16).map(|at| save(VECTORS, integer_bytes + at)));
    if homes {
        codes.extend([Code::Nop; 4]);
    }
    if has_record && locals <= MAX_PUSH {
        codes.push(push(FRAME_RECORD, locals));
    } else {
        let subs = [locals.min(MAX_SUB), locals.saturating_sub(MAX_SUB)];
        codes.extend(subs.into_iter().filter(|bytes| *bytes > 0).map(Code::Allocate));
        codes.extend(has_record.then_some(store(FRAME_RECORD, 0)));
    }
    codes.extend(has_record.then_some(Code::SetFrame(0)));
    Ok(codes)
}
