//! ARM64 unwind data. Each code stands for one instruction of a prologue or an epilogue, so the
//! distance into either says how many codes to pass over.

mod code;
mod packed;

use alloc::vec::Vec;

use self::code::Code;
use super::image::Image;
use super::undo::{Place, Undo};
use crate::native::table::{Fault, Rule, bits, read_u32};
use crate::{Arch, Register};

const FP: Register = Register(29);
const LR: Register = Register(30);

/// The rule at `rva`, or `None` if no entry covers it.
pub(super) fn rule(image: &Image, rva: u32) -> Result<Option<Rule>, Fault> {
    let Some(entry) = image.entry_before::<8>(rva) else { return Ok(None) };
    let instruction = rva.wrapping_sub(read_u32(entry, 0)?) / 4;
    let word = read_u32(entry, 4)?;
    let codes = match bits(word, 0, 2) {
        0 => codes_from_record(image.bytes_from(word)?, instruction)?,
        3 => return Err(Fault::Malformed("a function entry has the reserved flag 3")),
        _ => packed::codes(word, instruction)?,
    };
    codes.map(|codes| undo(&codes)).transpose()
}

/// The codes of an `.xdata` record that apply at the function's `instruction`th instruction.
fn codes_from_record(record: &[u8], instruction: u32) -> Result<Option<Vec<Code>>, Fault> {
    let header = read_u32(record, 0)?;
    let length = bits(header, 0, 18);
    if instruction >= length {
        return Ok(None);
    }
    if bits(header, 18, 2) != 0 {
        return Err(Fault::Unsupported("a version other than 0"));
    }
    let (epilogues, code_words, scopes_at) = match (bits(header, 22, 5), bits(header, 27, 5)) {
        (0, 0) => read_u32(record, 4).map(|more| (bits(more, 0, 16), bits(more, 16, 8), 8))?,
        (epilogues, code_words) => (epilogues, code_words, 4),
    };
    // With this flag, `epilogues` is where the codes start for one epilogue that ends the function.
    let single = bits(header, 21, 1) == 1;
    let scopes = if single { 0 } else { epilogues as usize };
    let bytes = record.get(scopes_at + 4 * scopes..);
    let bytes = bytes.and_then(|rest| rest.get(..4 * code_words as usize));
    let bytes = bytes.ok_or(Fault::CUT_SHORT)?;

    let mut epilogue = single.then_some((None, epilogues));
    for index in 0..scopes {
        let scope = read_u32(record, scopes_at + 4 * index)?;
        if bits(scope, 0, 18) <= instruction {
            epilogue = Some((Some(bits(scope, 0, 18)), bits(scope, 22, 10)));
        }
    }
    let epilogue = match epilogue {
        Some((start, index)) => {
            let bytes = bytes.get(index as usize..).ok_or(Fault::CUT_SHORT)?;
            Some((start, code::parse(bytes)?))
        }
        None => None,
    };
    Ok(Some(select(code::parse(bytes)?, epilogue, instruction, length)))
}

/// Picks what is left to undo. An epilogue comes with its first instruction, or ends the function.
fn select(
    prologue: Vec<Code>,
    epilogue: Option<(Option<u32>, Vec<Code>)>,
    instruction: u32,
    length: u32,
) -> Vec<Code> {
    let prologue_length = instructions(&prologue);
    if instruction < prologue_length {
        return skip(prologue, prologue_length - instruction);
    }
    if let Some((start, codes)) = epilogue {
        // A fragment's epilogue falls through to its parent; any other ends with a return.
        let size = instructions(&codes) + u32::from(!codes.contains(&Code::EndOfFragment));
        let start = start.unwrap_or(length.saturating_sub(size));
        if let Some(done) = instruction.checked_sub(start).filter(|done| *done < size) {
            return skip(codes, done);
        }
    }
    prologue
}

fn instructions(codes: &[Code]) -> u32 {
    let own = codes.iter().take_while(|code| **code != Code::EndOfFragment);
    own.filter(|code| code.is_instruction()).count() as u32
}

fn skip(mut codes: Vec<Code>, mut instructions: u32) -> Vec<Code> {
    codes.retain(|code| {
        let skipped = instructions > 0 && code.is_instruction();
        instructions -= u32::from(skipped);
        !skipped
    });
    codes
}

fn undo(codes: &[Code]) -> Result<Rule, Fault> {
    let mut undo = Undo::new(Arch::Aarch64);
    let mut more_pairs = 0;
    let mut interrupted = false;
    for &code in codes {
        match code {
            Code::Allocate(bytes) => undo.free(bytes.into()),
            Code::Save { first, second, offset, allocated } => {
                let slot = undo.sp.plus(offset.into());
                let following = second.into_iter().flat_map(|Register(last)| {
                    // After x28 the sequence goes on with d8.
                    (last + 1..=28).take(2 * more_pairs).map(Register)
                });
                for (index, register) in (0..).zip(first.into_iter().chain(second).chain(following))
                {
                    undo.load(register, slot.plus(8 * index));
                }
                undo.free(allocated.into());
                more_pairs = 0;
            }
            Code::SaveNext => more_pairs += 1,
            Code::SetFrame(_) if undo.has_loaded(FP) => {
                return Err(Fault::Unsupported("a frame pointer that is set before it is saved"));
            }
            Code::SetFrame(above) => undo.sp = Place { register: FP, offset: -i64::from(above) },
            Code::Sign => undo.signed = true,
            Code::MachineFrame => {
                let sp = undo.sp;
                return Ok(undo.then_resume(sp.plus(8), sp));
            }
            Code::Context => {
                // A `CONTEXT`: flags, x0 to x30, sp, pc.
                let x0 = undo.sp.plus(8);
                (0..=LR.0).for_each(|n| undo.load(Register(n), x0.plus(8 * i64::from(n))));
                return Ok(undo.then_resume(x0.plus(8 * 32), x0.plus(8 * 31)));
            }
            Code::NotACall => interrupted = true,
            Code::Nop | Code::EndOfFragment => {}
        }
    }
    Ok(Rule { interrupted, ..undo.then_return() })
}
