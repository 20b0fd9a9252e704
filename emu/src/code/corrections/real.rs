//! Finite numbers with 128 bits of precision, so that results are the same on every host.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// `significand × 2^(exponent - 127)`. Unless the number is zero, the significand's top bit is set.
/// An operation that loses bits sets the lowest, so that its result rounds as the true one would.
#[derive(Clone, Copy, Debug)]
pub(super) struct Real {
    pub(super) is_negative: bool,
    pub(super) exponent: i32,
    pub(super) significand: u128,
}

impl Real {
    pub(super) const ONE: Self = Self::new(0, 1 << 127);

    /// A positive `significand × 2^(exponent - 127)`.
    pub(super) const fn new(exponent: i32, significand: u128) -> Self {
        let shift = significand.leading_zeros() % 128;
        Self {
            is_negative: false,
            exponent: exponent - shift as i32,
            significand: significand << shift,
        }
    }

    pub(super) fn integer(value: i128) -> Self {
        Self::new(127, value.unsigned_abs()).with_sign(value < 0)
    }

    pub(super) fn with_sign(self, is_negative: bool) -> Self {
        Self { is_negative, ..self }
    }

    pub(super) fn abs(self) -> Self {
        self.with_sign(false)
    }

    /// Times two to this power.
    pub(super) fn scale(self, power: i32) -> Self {
        Self { exponent: self.exponent + power, ..self }
    }

    pub(super) fn is_zero(self) -> bool {
        self.significand == 0
    }

    /// Orders numbers by their distance from zero.
    pub(super) fn magnitude(self) -> (i32, u128) {
        (if self.is_zero() { i32::MIN } else { self.exponent }, self.significand)
    }

    /// The exact remainder of `|self| / |divisor|`, and the low bits of the quotient. That is
    /// truncated, or else the nearest, and even in a tie.
    pub(super) fn remainder(self, divisor: Self, is_nearest: bool) -> (Self, u64) {
        let (mut rest, mut quotient) = (self.abs(), 0_u64);
        if !self.is_zero() && self.exponent >= divisor.exponent {
            let (mut left, right) = (self.significand >> 2, divisor.significand >> 2);
            for _ in divisor.exponent..=self.exponent {
                quotient = quotient << 1 | u64::from(left >= right);
                left = left.checked_sub(right).unwrap_or(left) << 1;
            }
            rest = Self::new(divisor.exponent + 1, left);
        }
        if is_nearest && (rest.scale(1).magnitude(), quotient & 1) > (divisor.magnitude(), 0) {
            return (rest - divisor.abs(), quotient.wrapping_add(1));
        }
        (rest, quotient)
    }
}

/// Shifts right, and sets the lowest bit if any is lost.
pub(super) fn shift_sticky(value: u128, count: u32) -> u128 {
    value.unbounded_shr(count) | u128::from(value != 0 && value.trailing_zeros() < count)
}

impl Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        self.with_sign(!self.is_negative)
    }
}

impl Add for Real {
    type Output = Self;

    /// The sign of a zero sum is the caller's to choose.
    fn add(self, other: Self) -> Self {
        let (large, small) =
            if self.magnitude() < other.magnitude() { (other, self) } else { (self, other) };
        let left = shift_sticky(large.significand, 1);
        let right = shift_sticky(small.significand, large.exponent.abs_diff(small.exponent) + 1);
        let sum = if large.is_negative == small.is_negative { left + right } else { left - right };
        Self::new(large.exponent + 1, sum).with_sign(large.is_negative)
    }
}

impl Sub for Real {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Mul for Real {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let halves = |value: u128| (value >> 64, u128::from(value as u64));
        let ((a, b), (c, d)) = (halves(self.significand), halves(other.significand));
        let (ad, bc, bd) = (halves(a * d), halves(b * c), halves(b * d));
        let middle = halves(ad.1 + bc.1 + bd.0);
        let high = (a * c + ad.0 + bc.0 + middle.0) | u128::from(middle.1 | bd.1 != 0);
        Self::new(self.exponent + other.exponent + 1, high)
            .with_sign(self.is_negative != other.is_negative)
    }
}

impl Div for Real {
    type Output = Self;

    /// The divisor is not zero.
    fn div(self, other: Self) -> Self {
        let (mut left, right, mut quotient) = (self.significand >> 2, other.significand >> 2, 0);
        for _ in 0..128 {
            quotient = quotient << 1 | u128::from(left >= right);
            left = left.checked_sub(right).unwrap_or(left) << 1;
        }
        Self::new(self.exponent - other.exponent, quotient | u128::from(left != 0))
            .with_sign(self.is_negative != other.is_negative)
    }
}
