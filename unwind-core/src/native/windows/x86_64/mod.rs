//! x64 unwind data. Codes describe the prologue; an epilogue is recognised in the machine code,
//! unless the record is of version 2 and lists them.

mod epilogue;
mod listed_epilogue;
mod record;

use self::record::{Code, Function, Record};
use super::image::Image;
use super::undo::{Place, Undo};
use crate::native::table::{Fault, Rule};
use crate::{Arch, Register};

/// The register that instructions and unwind codes number `number`.
fn register(number: u8) -> Register {
    const FIRST_EIGHT: [u16; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    Register(FIRST_EIGHT.get(usize::from(number)).copied().unwrap_or(number.into()))
}

/// The rule at `rva`, or `None` if no entry covers it.
pub(super) fn rule(image: &Image, rva: u32) -> Result<Option<Rule>, Fault> {
    let Some(function) = Function::find(image, rva)? else { return Ok(None) };
    let chain = function.chain(image)?;
    let (own, primary) = (&chain[0], &chain[chain.len() - 1]);
    let frame_register = own.frame.map(|frame| frame.register);
    // A jump is a tail call unless it lands in this function, its other fragments included. One to
    // the function's first byte is a tail call to itself.
    let leaves = |target: u32| {
        let chain = Function::find(image, target).ok().flatten().and_then(|f| f.chain(image).ok());
        let begin = chain.and_then(|chain| Some(chain.last()?.begin));
        begin != Some(primary.begin) || target == primary.begin
    };
    if own.epilogues.is_some() {
        let rule = listed_epilogue::rule(&chain, rva);
        return Ok(Some(rule.unwrap_or_else(|| undo_prologues(&chain, rva))));
    }
    // Since Windows 10 1809, a function with no codes is not searched for an epilogue.
    if chain.iter().any(|record| !record.codes.is_empty()) {
        let code = image.bytes_from(rva)?;
        if let Some(undo) = epilogue::rest_of(code, rva, frame_register, leaves) {
            return Ok(Some(undo.then_return()));
        }
    }
    Ok(Some(undo_prologues(&chain, rva)))
}

fn undo_prologues(chain: &[Record], rva: u32) -> Rule {
    let offset = rva.wrapping_sub(chain[0].begin);
    let executed = || {
        let own = chain[0].codes.iter().filter(move |(end, _)| u32::from(*end) <= offset);
        own.chain(chain[1..].iter().flat_map(|parent| &parent.codes)).map(|&(_, code)| code)
    };
    let mut undo = Undo::new(Arch::X86_64);
    // Saves count from the bottom of the fixed allocation, which only the frame register can find
    // once the function has allocated more.
    let bottom: Place = match chain.iter().find_map(|record| record.frame) {
        Some(frame) if executed().any(|code| code == Code::SetFrame) => frame,
        _ => undo.sp,
    };
    for code in executed() {
        match code {
            Code::Push(register) => undo.pop(register),
            Code::Allocate(bytes) => undo.free(bytes.into()),
            Code::SetFrame => undo.sp = bottom,
            Code::Save(register, offset) => undo.load(register, bottom.plus(offset.into())),
            Code::MachineFrame { error_code } => {
                // From the top of the stack: [error code], rip, cs, rflags, rsp, ss.
                let rip = undo.sp.plus(if error_code { 8 } else { 0 });
                return undo.then_resume(rip, rip.plus(24));
            }
            Code::SaveVector => {}
        }
    }
    undo.then_return()
}
