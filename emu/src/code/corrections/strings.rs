//! SSE4.2's comparisons of strings. Unicorn misses a substring that runs off the end, and reads
//! outside its registers when a length is the most negative number.

use unwind_core::Register;

use super::{
    Outcome, Result, lane, mask,
    operands::{ARITHMETIC, CARRY, OVERFLOW, Operand, Operands, SIGN, ZERO, when},
    signed,
};

/// `pcmpestri`, `pcmpestrm`, `pcmpistri` or `pcmpistrm`.
pub(super) fn carry_out(operation: &str, operands: &mut Operands<'_>) -> Result<Outcome> {
    let mode = operands.get(2)?;
    let bits = 8 << (mode & 1);
    let count = 128 / bits as usize;
    // The explicit lengths are in `rax` and `rdx`, which have their operands' numbers.
    let string = |index: u16| -> Result<Vec<i128>> {
        let vector = operands.get(index.into())?;
        let all = (0..count as u32).map(|at| lane(vector, bits, at));
        let all = all.map(|unit| if mode & 2 == 0 { unit as i128 } else { signed(unit, bits) });
        if operation.starts_with("pcmpi") {
            return Ok(all.take_while(|&unit| unit != 0).collect());
        }
        let width = if operands.is_wide { 64 } else { 32 };
        let length = signed(operands.read(Operand::general(Register(index), width))?, width);
        Ok(all.take(length.unsigned_abs().min(16) as usize).collect())
    };
    let (pattern, text) = (string(0)?, string(1)?);
    let matches = |at: usize| match mode >> 2 & 3 {
        0 => text.get(at).is_some_and(|unit| pattern.contains(unit)),
        1 => text.get(at).is_some_and(|unit| {
            pattern.chunks_exact(2).any(|range| (range[0]..=range[1]).contains(unit))
        }),
        2 => text.get(at) == pattern.get(at),
        _ => pattern.iter().zip(at..count).all(|(unit, at)| text.get(at) == Some(unit)),
    };
    let is_inverted = |at: usize| mode & 16 != 0 && (mode & 32 == 0 || at < text.len());
    let found: Vec<_> = (0..count).filter(|&at| matches(at) != is_inverted(at)).collect();

    if operation.ends_with('i') {
        let index = if mode & 64 == 0 { found.first() } else { found.last() };
        operands.write(Operand::general(Register(2), 32), *index.unwrap_or(&count) as u128)?;
    } else {
        let width = if mode & 64 == 0 { 1 } else { bits };
        let lanes = found.iter().map(|&at| mask(width) << (at as u32 * width));
        operands.machine.set_xmm(0, lanes.sum())?;
    }
    let flags = when(!found.is_empty(), CARRY)
        | when(text.len() < count, ZERO)
        | when(pattern.len() < count, SIGN)
        | when(found.first() == Some(&0), OVERFLOW);
    operands.set_flags(ARITHMETIC, flags).and(Ok(Outcome::Done))
}
