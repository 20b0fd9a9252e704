//! The functions behind the x87's transcendental instructions, which Unicorn computes as doubles.

use super::real::Real;

pub(super) const PI: Real = Real::new(1, 0xc90f_daa2_2168_c234_c4c6_628b_80dc_1cd1);
pub(super) const LN_2: Real = Real::new(-1, 0xb172_17f7_d1cf_79ab_c9e3_b398_03f2_f6af);

/// `first`, plus each later term until they no longer count. `next` is given 1, 2, 3 and so on.
fn series(first: Real, mut next: impl FnMut(i128) -> Real) -> Real {
    let mut sum = first;
    for term in (1..).map(&mut next) {
        sum = sum + term;
        if term.is_zero() || term.exponent < sum.exponent - 90 {
            break;
        }
    }
    sum
}

/// A series in which each term is the last times `factor`, over a divisor.
fn taylor(first: Real, factor: Real, divisor: fn(i128) -> i128) -> Real {
    let mut term = first;
    series(first, |index| {
        term = term * factor / Real::integer(divisor(index));
        term
    })
}

/// `x + x·square/3 + x·square²/5 + ...`, which is `atanh x` or `atan x` by the sign of `square`.
fn odd_powers(x: Real, square: Real) -> Real {
    let mut power = x;
    series(x, |index| {
        power = power * square;
        power / Real::integer(2 * index + 1)
    })
}

/// `2^x - 1`, for `|x| ≤ 1`.
pub(super) fn exp2_minus_one(x: Real) -> Real {
    if x.magnitude() == Real::ONE.magnitude() {
        return x.scale(-i32::from(x.is_negative));
    }
    taylor(x * LN_2, x * LN_2, |index| index + 1)
}

/// `log2(1 + x)`, for `x > -1`.
pub(super) fn log2_one_plus(x: Real) -> Real {
    if !x.is_zero() && x.exponent >= -1 {
        return log2(Real::ONE + x);
    }
    let ratio = x / (Real::integer(2) + x);
    odd_powers(ratio, ratio * ratio).scale(1) / LN_2
}

/// For `x > 0`.
pub(super) fn log2(x: Real) -> Real {
    // What is left lies between 3/4 and 3/2.
    let whole = x.exponent + (x.significand >> 126 & 1) as i32;
    Real::integer(whole.into()) + log2_one_plus(x.scale(-whole) - Real::ONE)
}

/// The angle of the point `(|x|, |y|)`, where `x` is not zero.
pub(super) fn angle(y: Real, x: Real) -> Real {
    if y.magnitude() > x.magnitude() {
        return PI.scale(-1) - angle(x, y);
    }
    let (arctangent, slope) = (|x: Real| odd_powers(x, -x * x), (y / x).abs());
    if slope.is_zero() || slope.exponent < -1 {
        return arctangent(slope);
    }
    PI.scale(-2) + arctangent((slope - Real::ONE) / (slope + Real::ONE))
}

/// The sine and the cosine. Like the processor, it reduces `x` by only 66 bits of π.
pub(super) fn sine_and_cosine(x: Real) -> (Real, Real) {
    let (rest, quarters) = x.remainder(Real::new(0, PI.significand >> 62 << 62), true);
    let sine = taylor(rest, -rest * rest, |index| 2 * index * (2 * index + 1));
    let cosine = taylor(Real::ONE, -rest * rest, |index| 2 * index * (2 * index - 1));
    let (sine, cosine) =
        (0..quarters % 4).fold((sine, cosine), |(sine, cosine), _| (cosine, -sine));
    (if x.is_negative { -sine } else { sine }, cosine)
}
