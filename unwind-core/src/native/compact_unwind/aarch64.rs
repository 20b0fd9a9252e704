//! The arm64 encodings.

use super::{Decoded, UNKNOWN_MODE, frame_record};
use crate::native::table::{Base, Fault, Rule, Value, bits};
use crate::{Arch, Method, Register};

pub(super) fn decode(encoding: u32) -> Result<Decoded, Fault> {
    let (mut rule, mut slot) = match bits(encoding, 24, 4) {
        2 => {
            let size = 16 * i64::from(bits(encoding, 12, 12));
            (Rule::frameless(Arch::Aarch64, size, Method::CompactUnwind), 0)
        }
        3 => return Ok(Decoded::Dwarf(bits(encoding, 0, 24))),
        4 => (frame_record(Arch::Aarch64), -16),
        _ => return Err(UNKNOWN_MODE),
    };
    // One bit for each pair from x19 and x20 to x27 and x28. They are saved downward, from the
    // frame record or the CFA.
    for pair in (0..5_u16).filter(|pair| bits(encoding, (*pair).into(), 1) == 1) {
        for register in [19 + 2 * pair, 20 + 2 * pair] {
            slot -= 8;
            rule.restore(Register(register), Value::At(Base::Cfa, slot));
        }
    }
    // An encoding cannot say whether the return address is signed.
    Ok(Decoded::Rule(Rule { signed: true, ..rule }))
}
