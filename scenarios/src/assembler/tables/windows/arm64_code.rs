//! ARM64's unwind codes.

use super::scaled;
use crate::assembler::{Bank, Checked, Seh, Store};

pub(super) const NOP: u8 = 0xe3;
pub(super) const END: u8 = 0xe4;
/// Ends a fragment's own codes. Its parent's follow.
pub(super) const END_CHAINED: u8 = 0xe5;

/// The one spelling of a code that has several.
pub(super) fn normalise(seh: &Seh) -> Seh {
    let store = |first, second, offset, pre_indexed| {
        Seh::Store(Store { bank: Bank::X, first, second, offset, pre_indexed })
    };
    match *seh {
        Seh::SaveReg(register, offset) if register.0 < 31 => {
            store(register.0 as u8, None, offset, false)
        }
        Seh::SaveFplrX(size) => store(29, Some(30), size, true),
        Seh::AddFp(0) => Seh::SetFp,
        Seh::PushFrame { error_code: false } => Seh::Custom(0xe9),
        _ => seh.clone(),
    }
}

/// The shortest encoding of a normalised code.
pub(super) fn encode(seh: &Seh) -> Checked<Vec<u8>> {
    let code = match *seh {
        Seh::StackAlloc(size) => scaled(size, 16, 1 << 24).map(|units| match units {
            ..0x20 => units,
            0x20..0x800 => 0xc000 | units,
            _ => 0xe000_0000 | units,
        }),
        Seh::Store(store) => compact_store(store).or_else(|| any_store(store)),
        Seh::SetFp => Some(0xe1),
        Seh::AddFp(offset) => scaled(offset, 8, 256).map(|units| 0xe200 | units),
        Seh::Nop => Some(NOP.into()),
        Seh::SaveNext => Some(0xe6),
        Seh::Custom(byte) => Some(byte.into()),
        Seh::PacSignLr => Some(0xfc),
        _ => return Err("ARM64 has no such unwind code".into()),
    };
    let code = code.ok_or("no ARM64 unwind code has room for this register, size or offset")?;
    Ok(code.to_be_bytes()[(code.leading_zeros() as usize / 8).min(3)..].to_vec())
}

/// The codes for callee-saved registers.
fn compact_store(Store { bank, first, second, offset, pre_indexed }: Store) -> Option<u32> {
    // A pre-indexed store cannot move sp by nothing, so its field counts from 8.
    let slots = |bits: u32| scaled(offset.checked_sub(8 * u32::from(pre_indexed))?, 8, 1 << bits);
    let first = u32::from(first);
    let step = second.map(|second| u32::from(second).wrapping_sub(first));
    let (opcode, register, bits) = match (bank, first, step, pre_indexed) {
        (Bank::X, 19, Some(1), true) if offset < 256 => return Some(0x20 | (slots(5)? + 1)),
        (Bank::X, 29, Some(1), false) => (0x40, 0, 6),
        (Bank::X, 29, Some(1), true) => (0x80, 0, 6),
        (Bank::X, 19..29, Some(1), false) => (0xc800, first - 19, 6),
        (Bank::X, 19..29, Some(1), true) => (0xcc00, first - 19, 6),
        (Bank::X, 19..31, None, false) => (0xd000, first - 19, 6),
        (Bank::X, 19..31, None, true) => (0xd400, first - 19, 5),
        (Bank::X, 19 | 21 | 23 | 25 | 27, _, false) if second == Some(30) => {
            (0xd600, (first - 19) / 2, 6)
        }
        (Bank::D, 8..15, Some(1), false) => (0xd800, first - 8, 6),
        (Bank::D, 8..15, Some(1), true) => (0xda00, first - 8, 6),
        (Bank::D, 8..16, None, false) => (0xdc00, first - 8, 6),
        (Bank::D, 8..16, None, true) => (0xde00, first - 8, 5),
        _ => return None,
    };
    Some(opcode | register << bits | slots(bits)?)
}

/// `save_any_reg`.
fn any_store(Store { bank, first, second, offset, pre_indexed }: Store) -> Option<u32> {
    let count = if bank == Bank::X { 31 } else { 32 };
    (first < count && second.is_none_or(|second| second == first + 1 && second < count))
        .then_some(())?;
    let unit = if pre_indexed || second.is_some() || bank == Bank::Q { 16 } else { 8 };
    let slots = scaled(offset.checked_sub(unit * u32::from(pre_indexed))?, unit, 64)?;
    let register =
        u32::from(second.is_some()) << 6 | u32::from(pre_indexed) << 5 | u32::from(first);
    Some(0xe7_0000 | register << 8 | (bank as u32) << 6 | slots)
}
