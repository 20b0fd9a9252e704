//! x86-64's instructions on general registers.

use unwind_core::Register;

use super::{
    Outcome, Result, mask,
    operands::{ADJUST, ARITHMETIC, CARRY, OVERFLOW, Operand, Operands, PARITY, SIGN, ZERO, when},
};
use crate::tracee::unicorn::{Control, MachineError};

pub(super) fn carry_out(operation: &str, operands: &mut Operands<'_>) -> Result<Outcome> {
    let bits = operands.list[0].bits;
    let [first, second, third] = [operands.get(0)?, operands.get(1)?, operands.get(2)?];
    let below = |count: u128| (1 << count.min(64)) - 1;
    let with_carry = |value, carry| (value, ARITHMETIC, describe(value, bits) | when(carry, CARRY));
    // The result, the flags that change, and their values.
    let (value, changed, flags) = match operation {
        "adcx" | "adox" => {
            let flag = if operation == "adcx" { CARRY } else { OVERFLOW };
            let carry = operands.machine.control(Control::Flags) & flag != 0;
            let sum = first + second + u128::from(carry);
            (sum, flag, when(sum >> bits != 0, flag))
        }
        "bextr" => with_carry(second >> (third & 255).min(64) & below(third >> 8 & 255), false),
        "blsi" => with_carry(second & second.wrapping_neg(), second != 0),
        "bzhi" => with_carry(second & below(third & 255), third & 255 >= bits.into()),
        "pdep" => {
            let places = (0..bits).filter(|place| third >> place & 1 != 0).enumerate();
            (places.map(|(index, place)| (second >> index & 1) << place).sum(), 0, 0)
        }
        "rorx" => ((second << bits | second) >> (third as u32 % bits), 0, 0),
        "neg" => (first.wrapping_neg(), ARITHMETIC, subtract(0, first, bits)),
        "shld" | "shrd" => match third as u32 % bits.max(32) {
            0 => (first, 0, 0),
            count => {
                let (value, carry) = if operation == "shld" {
                    let both = first << bits | second;
                    (both << count >> bits, both >> (2 * bits - count))
                } else {
                    let both = second << bits | first;
                    (both >> count, both >> (count - 1))
                };
                let (value, changed, flags) = with_carry(value, carry & 1 != 0);
                (value, changed, flags | when((value ^ first) >> (bits - 1) & 1 != 0, OVERFLOW))
            }
        },
        "cmpxchg" => {
            let accumulator = Operand::general(Register(0), bits);
            let expected = operands.read(accumulator)?;
            if expected == first {
                operands.set(second)?;
            } else {
                // Memory is written either way, which faults if it is read-only.
                if operands.list[0].address().is_ok() {
                    operands.set(first)?;
                }
                operands.write(accumulator, first)?;
            }
            operands.set_flags(ARITHMETIC, subtract(expected, first, bits))?;
            return Ok(Outcome::Done);
        }
        _ => return Err(MachineError::Invalid),
    };
    operands.set(value)?;
    operands.set_flags(changed, flags).and(Ok(Outcome::Done))
}

/// The flags that follow from a result alone.
fn describe(value: u128, bits: u32) -> u64 {
    when(value & mask(bits) == 0, ZERO)
        | when(value >> (bits - 1) & 1 != 0, SIGN)
        | when((value as u8).count_ones().is_multiple_of(2), PARITY)
}

/// The flags of `left - right`.
fn subtract(left: u128, right: u128, bits: u32) -> u64 {
    let difference = left.wrapping_sub(right);
    describe(difference, bits)
        | when(left < right, CARRY)
        | when(left & 15 < right & 15, ADJUST)
        | when(((left ^ right) & (left ^ difference)) >> (bits - 1) & 1 != 0, OVERFLOW)
}
