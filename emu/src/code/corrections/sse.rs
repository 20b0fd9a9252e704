//! SSE's arithmetic.

use super::{
    Outcome, Result,
    format::{Format, INVALID, Number, Rounder},
    lane, mask,
    operands::Operands,
    real::Real,
    signed, x87,
};
use crate::tracee::unicorn::Control;

/// Bits of `mxcsr`.
pub(super) const DENORMALS_ARE_ZERO: u64 = 1 << 6;
const FLUSH_TO_ZERO: u64 = 1 << 15;

/// `phadd` or `phsub` of a register with itself.
pub(super) fn horizontal(operation: &str, operands: &mut Operands<'_>) -> Result<Outcome> {
    if operands.list[0].is_mmx() {
        x87::enter_mmx(operands.machine)?;
    }
    let (vector, half) = (operands.get(0)?, operands.list[0].bits / 2);
    let bits = if operation.ends_with('d') { 32 } else { 16 };
    let pair = |index: u32| {
        let [left, right] = [0, 1].map(|at| signed(lane(vector, bits, 2 * index + at), bits));
        let value = if operation.starts_with("phadd") { left + right } else { left - right };
        let value = if operation.ends_with("sw") { value.clamp(-0x8000, 0x7fff) } else { value };
        (value as u128 & mask(bits)) << (index * bits)
    };
    let low: u128 = (0..half / bits).map(pair).sum();
    operands.set(low << half | low).and(Ok(Outcome::Done))
}

pub(super) fn carry_out(operation: &str, operands: &mut Operands<'_>) -> Result<Outcome> {
    if operation.starts_with("vzero") {
        // No instruction that sets the upper halves is admitted.
        let count = if operation == "vzeroall" { 16 } else { 0 };
        (0..count).try_for_each(|number| operands.machine.set_xmm(number, 0))?;
        return Ok(Outcome::Done);
    }
    operands.machine.gather_exceptions()?;
    let mxcsr = operands.machine.control(Control::Mxcsr);
    let format = if operation.ends_with('d') { Format::DOUBLE } else { Format::SINGLE };
    let rounder =
        Rounder { flushes_to_zero: mxcsr & FLUSH_TO_ZERO != 0, ..Rounder::new(mxcsr >> 13) };
    let mut unit = Unit { format, rounder, denormals_are_zero: mxcsr & DENORMALS_ARE_ZERO != 0 };
    let ([left, right, mode], bits) =
        ([operands.get(0)?, operands.get(1)?, operands.get(2)?], format.bits);
    let count = match operation {
        "cvtpi2ps" => 2,
        _ if operation.ends_with("ss") || operation.ends_with("sd") => 1,
        _ => 128 / bits,
    };
    let dot = operation.starts_with("dp").then(|| unit.dot_product(left, right, mode));
    let mut result = left & !mask(count * bits);
    for index in 0..count {
        let (x, y) = (lane(left, bits, index), lane(right, bits, index));
        let value = match &operation[..3] {
            "dpp" => dot.filter(|_| mode >> index & 1 != 0).unwrap_or(0),
            "cvt" => unit.encode(Number::Finite(Real::integer(signed(lane(right, 32, index), 32)))),
            "min" | "max" => unit.extreme(x, y, operation.starts_with("max")),
            "rou" => unit.round(y, mode as u64),
            _ => reciprocal(y as u32, operation.starts_with("rsqrt")).into(),
        };
        result |= value << (index * bits);
    }
    operands.set(result)?;
    operands.machine.set_mxcsr(mxcsr | unit.rounder.exceptions).and(Ok(Outcome::Done))
}

/// Whatever `mxcsr` says, a denormal operand or result is zero, and there is no exception.
fn reciprocal(bits: u32, of_root: bool) -> u32 {
    const QUIET: u32 = 1 << 22;
    let flush = |x: f32| if x.abs() <= f32::MIN_POSITIVE { 0_f32.copysign(x) } else { x };
    let x = f32::from_bits(bits);
    let x = if x.is_subnormal() { flush(x) } else { x };
    match x {
        _ if x.is_nan() => bits | QUIET,
        _ if of_root && x < 0.0 => f32::NEG_INFINITY.to_bits() | QUIET,
        _ => flush((if of_root { x.sqrt() } else { x }).recip()).to_bits(),
    }
}

/// Arithmetic on one lane at a time.
struct Unit {
    format: Format,
    rounder: Rounder,
    denormals_are_zero: bool,
}

impl Unit {
    fn decode(&self, bits: u128) -> Number {
        match self.format.decode(bits) {
            Number::Finite(x)
                if self.denormals_are_zero && x.exponent < self.format.least_exponent() =>
            {
                Number::zero(x.is_negative)
            }
            number => number,
        }
    }

    fn encode(&mut self, number: Number) -> u128 {
        self.rounder.encode(self.format, number)
    }

    fn apply(
        &mut self,
        operation: fn(&mut Rounder, Number, Number) -> Number,
        x: u128,
        y: u128,
    ) -> u128 {
        let [x, y] = [x, y].map(|bits| self.decode(bits)).map(|number| self.rounder.quiet(number));
        let nan = [x, y].into_iter().find(|number| number.is_nan());
        let result = nan.unwrap_or_else(|| operation(&mut self.rounder, x, y));
        self.encode(result)
    }

    /// The products are added in pairs.
    fn dot_product(&mut self, left: u128, right: u128, mode: u128) -> u128 {
        let bits = self.format.bits;
        let product = |index: u32| match mode >> (4 + index) & 1 {
            0 => 0,
            _ => self.apply(Rounder::multiply, lane(left, bits, index), lane(right, bits, index)),
        };
        let mut terms: Vec<_> = (0..128 / bits).map(product).collect();
        while terms.len() > 1 {
            terms =
                terms.chunks(2).map(|pair| self.apply(Rounder::add, pair[0], pair[1])).collect();
        }
        terms[0]
    }

    /// The second operand, unless the first is beyond it.
    fn extreme(&mut self, x: u128, y: u128, is_maximum: bool) -> u128 {
        let sign = 1 << (self.format.bits - 1);
        let [x, y] =
            [x, y].map(|bits| if self.decode(bits).is_zero() { bits & sign } else { bits });
        if self.decode(x).is_nan() || self.decode(y).is_nan() {
            self.rounder.exceptions |= INVALID;
            return y;
        }
        let rank = |bits: u128| (bits & !sign) as i128 * if bits & sign == 0 { 1 } else { -1 };
        let is_beyond = if is_maximum { rank(x) > rank(y) } else { rank(x) < rank(y) };
        if is_beyond { x } else { y }
    }

    /// Rounds to an integer, and does not report that this is inexact.
    fn round(&mut self, x: u128, mode: u64) -> u128 {
        let rounder = Rounder::new(if mode & 4 == 0 { mode } else { self.rounder.mode });
        self.encode(match self.decode(x) {
            Number::Finite(x) if x.exponent < 64 => {
                Number::Finite(Real::new(127, rounder.count(x, 0).0).with_sign(x.is_negative))
            }
            whole => whole,
        })
    }
}
