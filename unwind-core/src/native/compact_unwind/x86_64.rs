//! The x86-64 encodings.

use alloc::vec::Vec;

use super::{Decoded, UNKNOWN_MODE, frame_record};
use crate::native::table::{Base, Fault, Rule, Value, bits, read_u32};
use crate::{Arch, Method, Register};

/// rbx, r12 to r15 and rbp, which encodings number from 1.
const SAVED: [Register; 6] =
    [Register(3), Register(12), Register(13), Register(14), Register(15), Register(6)];

const BAD_REGISTERS: Fault = Fault::Malformed("an encoding's list of registers is impossible");

/// `function` is the machine code from the function's start.
pub(super) fn decode(encoding: u32, function: &[u8]) -> Result<Decoded, Fault> {
    let operand = bits(encoding, 16, 8);
    let rule = match bits(encoding, 24, 4) {
        1 => with_frame_record(encoding)?,
        2 => frameless(encoding, 8 * i64::from(operand))?,
        // The size is too large for the encoding, which says where `sub rsp, N` has it instead.
        3 => {
            let subtracted = i64::from(read_u32(function, operand as usize)?);
            frameless(encoding, subtracted + 8 * i64::from(bits(encoding, 13, 3)))?
        }
        4 => return Ok(Decoded::Dwarf(bits(encoding, 0, 24))),
        _ => return Err(UNKNOWN_MODE),
    };
    Ok(Decoded::Rule(rule))
}

/// Five slots run upward from a distance below rbp, with three bits to name what each holds.
fn with_frame_record(encoding: u32) -> Result<Rule, Fault> {
    let mut rule = frame_record(Arch::X86_64);
    let lowest = -16 - 8 * i64::from(bits(encoding, 16, 8));
    for slot in 0..5 {
        if let Some(index) = bits(encoding, 3 * slot, 3).checked_sub(1) {
            let register = SAVED[..5].get(index as usize).ok_or(BAD_REGISTERS)?;
            rule.restore(*register, Value::At(Base::Cfa, lowest + 8 * i64::from(slot)));
        }
    }
    Ok(rule)
}

/// The pushed registers lie just below the return address. Their order, lowest first, is a number
/// whose digits each choose among the registers not yet chosen.
fn frameless(encoding: u32, size: i64) -> Result<Rule, Fault> {
    let mut rule = Rule::frameless(Arch::X86_64, size, Method::CompactUnwind);
    let (count, mut order) = (bits(encoding, 10, 3), bits(encoding, 0, 10));
    let unsaved = 6_u32.checked_sub(count).ok_or(BAD_REGISTERS)?;
    let mut left = Vec::from(SAVED);
    for slot in 0..count {
        let weight: u32 = (unsaved + 1..6 - slot).product();
        let digit = (order / weight) as usize;
        order %= weight;
        if digit >= left.len() {
            return Err(BAD_REGISTERS);
        }
        rule.restore(left.remove(digit), Value::At(Base::Cfa, -8 - 8 * i64::from(count - slot)));
    }
    Ok(rule)
}
