//! The floating-point formats: from bits to numbers, and back by rounding.

use super::{
    mask,
    operands::when,
    real::{Real, shift_sticky},
};

/// The exception flags, which `mxcsr` and the x87's status word have in the same places.
pub(super) const INVALID: u64 = 1;
pub(super) const DIVISION_BY_ZERO: u64 = 1 << 2;
pub(super) const OVERFLOW: u64 = 1 << 3;
pub(super) const UNDERFLOW: u64 = 1 << 4;
pub(super) const INEXACT: u64 = 1 << 5;

/// The bit that makes a NaN quiet, in a payload.
const QUIET: u128 = 1 << 127;

#[derive(Clone, Copy)]
pub(super) enum Number {
    Finite(Real),
    /// Whether it is negative.
    Infinite(bool),
    /// Whether it is negative, and its fraction, moved to the top.
    Nan(bool, u128),
}

impl Number {
    pub(super) fn zero(is_negative: bool) -> Self {
        Self::Finite(Real::integer(0).with_sign(is_negative))
    }

    pub(super) fn is_negative(self) -> bool {
        match self {
            Self::Finite(Real { is_negative, .. })
            | Self::Infinite(is_negative)
            | Self::Nan(is_negative, _) => is_negative,
        }
    }

    pub(super) fn is_zero(self) -> bool {
        matches!(self, Self::Finite(real) if real.is_zero())
    }

    pub(super) fn is_nan(self) -> bool {
        matches!(self, Self::Nan(..))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Format {
    pub(super) bits: u32,
    exponent_bits: u32,
    /// Without the leading one, which only the x87 stores.
    fraction_bits: u32,
}

impl Format {
    pub(super) const SINGLE: Self = Self { bits: 32, exponent_bits: 8, fraction_bits: 23 };
    pub(super) const DOUBLE: Self = Self { bits: 64, exponent_bits: 11, fraction_bits: 52 };
    pub(super) const EXTENDED: Self = Self { bits: 80, exponent_bits: 15, fraction_bits: 63 };

    /// The exponent of the least number that is not denormal.
    pub(super) fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    fn significand_bits(self) -> u32 {
        self.bits - 1 - self.exponent_bits
    }

    pub(super) fn decode(self, bits: u128) -> Number {
        let is_negative = bits >> (self.bits - 1) & 1 != 0;
        let biased = bits >> self.significand_bits() & mask(self.exponent_bits);
        let fraction = bits << (128 - self.fraction_bits);
        let significand = bits & mask(self.significand_bits());
        if self.bits == 80 && biased != 0 && significand >> 63 == 0 {
            // The x87 takes a missing leading one as invalid, and gives the default NaN.
            return Number::Nan(true, 0);
        } else if biased == mask(self.exponent_bits) {
            return if fraction == 0 {
                Number::Infinite(is_negative)
            } else {
                Number::Nan(is_negative, fraction)
            };
        }
        let significand = significand | u128::from(biased != 0) << self.fraction_bits;
        let exponent = biased.max(1) as i32 - 1 + self.least_exponent();
        let real = Real::new(exponent, significand << (127 - self.fraction_bits));
        Number::Finite(real.with_sign(is_negative))
    }

    fn pack(self, is_negative: bool, biased: u128, fraction: u128) -> u128 {
        let leading = u128::from(biased != 0) << self.fraction_bits;
        let significand =
            (leading | fraction & mask(self.fraction_bits)) & mask(self.significand_bits());
        u128::from(is_negative) << (self.bits - 1) | biased << self.significand_bits() | significand
    }
}

/// A rounding mode, and the exceptions that have been met.
pub(super) struct Rounder {
    /// To the nearest, down, up or towards zero, as the processor numbers them.
    pub(super) mode: u64,
    pub(super) flushes_to_zero: bool,
    pub(super) exceptions: u64,
}

impl Rounder {
    pub(super) const DOWN: u64 = 1;
    pub(super) const TOWARDS_ZERO: u64 = 3;

    pub(super) fn new(mode: u64) -> Self {
        Self { mode: mode & 3, flushes_to_zero: false, exceptions: 0 }
    }

    /// The result of an invalid operation.
    pub(super) fn invalid(&mut self) -> Number {
        self.exceptions |= INVALID;
        Number::Nan(true, QUIET)
    }

    /// Makes a NaN quiet.
    pub(super) fn quiet(&mut self, number: Number) -> Number {
        let Number::Nan(is_negative, payload) = number else { return number };
        self.exceptions |= when(payload & QUIET == 0, INVALID);
        Number::Nan(is_negative, payload | QUIET)
    }

    /// `|real|` as a count of `2^unit`, and whether that is inexact. The count has under 126 bits.
    pub(super) fn count(&self, real: Real, unit: i32) -> (u128, bool) {
        let quarters = shift_sticky(real.significand, (unit - real.exponent + 125) as u32);
        let (count, rest) = (quarters >> 2, quarters & 3);
        let is_up = match self.mode {
            0 => rest + (count & 1) > 2,
            Self::TOWARDS_ZERO => false,
            mode => rest != 0 && real.is_negative == (mode == Self::DOWN),
        };
        (count + u128::from(is_up), rest != 0)
    }

    pub(super) fn encode(&mut self, format: Format, number: Number) -> u128 {
        let (top, fraction_bits) = (mask(format.exponent_bits), format.fraction_bits);
        let real = match self.quiet(number) {
            Number::Nan(sign, payload) => {
                return format.pack(sign, top, payload >> (128 - fraction_bits));
            }
            Number::Infinite(sign) => return format.pack(sign, top, 0),
            Number::Finite(real) if real.is_zero() => return format.pack(real.is_negative, 0, 0),
            Number::Finite(real) => real,
        };
        let least = format.least_exponent();
        // A result is tiny if it would be so when rounded with no limit on its exponent.
        let carry = self.count(real, real.exponent - fraction_bits as i32).0 >> (fraction_bits + 1);
        let is_tiny = real.exponent + (carry as i32) < least;
        if is_tiny && self.flushes_to_zero {
            self.exceptions |= UNDERFLOW | INEXACT;
            return format.pack(real.is_negative, 0, 0);
        }
        let exponent = real.exponent.max(least);
        let (count, is_inexact) = self.count(real, exponent - fraction_bits as i32);
        self.exceptions |= when(is_inexact, INEXACT | when(is_tiny, UNDERFLOW));
        let biased = (exponent - least) as u128 + (count >> fraction_bits);
        if biased < top {
            return format.pack(real.is_negative, biased, count);
        }
        self.exceptions |= OVERFLOW | INEXACT;
        let three_quarters = Real::new(-1, 3 << 126).with_sign(real.is_negative);
        match self.count(three_quarters, 0).0 {
            0 => format.pack(real.is_negative, top - 1, u128::MAX),
            _ => format.pack(real.is_negative, top, 0),
        }
    }

    /// The product, not yet rounded, of two numbers that are not NaNs.
    pub(super) fn multiply(&mut self, left: Number, right: Number) -> Number {
        match (left, right) {
            (Number::Finite(left), Number::Finite(right)) => Number::Finite(left * right),
            _ if left.is_zero() || right.is_zero() => self.invalid(),
            _ => Number::Infinite(left.is_negative() != right.is_negative()),
        }
    }

    /// Likewise their sum.
    pub(super) fn add(&mut self, left: Number, right: Number) -> Number {
        let signs_differ = left.is_negative() != right.is_negative();
        match (left, right) {
            (Number::Finite(left), Number::Finite(right)) => match left + right {
                sum if sum.is_zero() && signs_differ => Number::zero(self.mode == Self::DOWN),
                sum => Number::Finite(sum),
            },
            (Number::Finite(_), infinite) | (infinite, Number::Finite(_)) => infinite,
            _ if signs_differ => self.invalid(),
            _ => left,
        }
    }
}
