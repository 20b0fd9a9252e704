//! The few aarch64 instructions that Unicorn gets wrong. `AT_HWCAP` promises none of them.

use unwind_core::Register;

use super::{Correction, Result, load, mask, signed, store};
use crate::{
    code::Instruction,
    tracee::{
        Tracee,
        unicorn::{Machine, MachineError},
    },
};

fn word(bytes: &[u8]) -> u32 {
    bytes.first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes))
}

pub(super) fn correction(instruction: &Instruction, bytes: &[u8]) -> Option<Correction> {
    let operands = &instruction.operands;
    if word(bytes) & 0x3f20_ec00 == 0x3820_4000 {
        Some(Correction::SignedAtomic)
    } else {
        // Unicorn computes eight lanes, and reports the exceptions of all.
        let has_four_halves = operands.contains(".4h") && operands.contains('[');
        (instruction.operation() == "fcmla" && has_four_halves).then_some(Correction::Refuse)
    }
}

/// `ldsmax` and `ldsmin`, of each size and ordering:
///
/// ```text
/// size:2 111000 A R 1 Rs:5 010 min 00 Rn:5 Rt:5
/// ```
pub(super) fn signed_atomic(machine: &mut Machine, bytes: &[u8]) -> Result {
    const ZERO: Register = Register(31);
    let word = word(bytes);
    let [source, base, target] = [16, 5, 0].map(|at| Register((word >> at & 31) as u16));
    let (size, bits, address) = (1 << (word >> 30), 8 << (word >> 30), machine.register(base));
    if !address.is_multiple_of(if base == ZERO { 16 } else { size as u64 }) {
        return Err(MachineError::Trap);
    }
    let mut old = [0; 16];
    load(machine, address, &mut old[..size])?;
    let old = signed(u128::from_le_bytes(old), bits);
    let given = if source == ZERO { 0 } else { signed(machine.register(source).into(), bits) };
    let new = if word >> 12 & 1 == 0 { old.max(given) } else { old.min(given) };
    store(machine, address, &new.to_le_bytes()[..size])?;
    if target == ZERO {
        Ok(())
    } else {
        machine.set_register(target, (old as u128 & mask(bits)) as u64)
    }
}
