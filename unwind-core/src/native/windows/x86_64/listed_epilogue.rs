//! The epilogues that a version 2 record lists. The system takes the list's word for it, and reads
//! no code. A listed epilogue starts once the allocation is freed, and mirrors the pushes:
//!
//! ```text
//! pop REGISTER            for each push: one byte, or two from r8 on
//! pop rcx                 for an allocation of 8 bytes before the pushes, which is `pushfq`
//! ret, any jump or iretq  its first byte is the epilogue's last
//! ```

use super::record::{Code, Record};
use crate::Arch;
use crate::native::{table::Rule, windows::undo::Undo};

/// The rule at `rva`, if that is in an epilogue that `chain[0]` lists.
pub(super) fn rule(chain: &[Record], rva: u32) -> Option<Rule> {
    let epilogue = chain[0].epilogues.as_ref()?.iter().find(|range| range.contains(&rva))?;
    let done = rva - epilogue.start;
    // The pushes are all in one record of the chain.
    let is_push =
        |&(_, code): &(u8, Code)| matches!(code, Code::Push(_) | Code::MachineFrame { .. });
    let from_first_push = chain.iter().find_map(|record| {
        record.codes.iter().position(is_push).map(|first| &record.codes[first..])
    });
    let (mut undo, mut offset) = (Undo::new(Arch::X86_64), 0);
    for &(_, code) in from_first_push.unwrap_or_default() {
        let is_to_come = offset >= done;
        match code {
            Code::Push(register) => {
                if is_to_come {
                    undo.pop(register);
                }
                offset += if register.0 < 8 { 1 } else { 2 };
            }
            Code::Allocate(8) => {
                undo.free(if is_to_come { 8 } else { 0 });
                offset += 1;
            }
            Code::MachineFrame { .. } => {
                let rip = undo.sp;
                return Some(undo.then_resume(rip, rip.plus(24)));
            }
            _ => break,
        }
    }
    Some(undo.then_return())
}
