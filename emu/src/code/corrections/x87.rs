//! The x87's arithmetic.

use super::{
    Outcome, Result,
    elementary::{self, LN_2, PI},
    format::{
        DIVISION_BY_ZERO, Format, INEXACT,
        Number::{self, Finite, Infinite, Nan},
        Rounder,
    },
    operands::{ADJUST, OVERFLOW, Operands, SIGN, when},
    real::Real,
    store,
};
use crate::tracee::unicorn::{Control, Machine, MachineError};

/// Fields of the status word: four condition codes, and the register that tops the stack.
const C0: u64 = 1 << 8;
const C1: u64 = 1 << 9;
const C2: u64 = 1 << 10;
const C3: u64 = 1 << 14;
const TOP: u64 = 7 << 11;

pub(super) fn enter_mmx(machine: &mut Machine) -> Result {
    machine.set_control(Control::X87Status, machine.control(Control::X87Status) & !TOP)?;
    machine.set_control(Control::X87Tags, 0)
}

pub(super) fn carry_out(operation: &str, operands: &mut Operands<'_>) -> Result<Outcome> {
    if operation.contains("com") {
        return operands.set_flags(OVERFLOW | SIGN | ADJUST, 0).and(Ok(Outcome::Prepared));
    }
    operands.machine.gather_exceptions()?;
    let rounder = Rounder::new(operands.machine.control(Control::X87Mode) >> 10);
    let mut unit = Unit { rounder, status: operands.machine.control(Control::X87Status) & !C1 };
    let x = Format::EXTENDED.decode(operands.machine.st(0)?);
    let y = Format::EXTENDED.decode(operands.machine.st(1)?);
    let format = if operands.list[0].bits == 32 { Format::SINGLE } else { Format::DOUBLE };
    // How many registers are popped, and what is then pushed.
    let (popped, pushed) = match operation {
        "fld" => (0, vec![format.decode(operands.get(0)?)]),
        "fst" | "fstp" => {
            operands.set(unit.rounder.encode(format, x))?;
            (u64::from(operation == "fstp"), vec![])
        }
        "fist" | "fistp" | "fisttp" => {
            if operation == "fisttp" {
                unit.rounder.mode = Rounder::TOWARDS_ZERO;
            }
            let limit = 1 << (operands.list[0].bits - 1);
            operands.set(unit.integer(x, -limit..limit).unwrap_or(limit) as u128)?;
            (u64::from(operation != "fist"), vec![])
        }
        "fbstp" => {
            let bytes = unit.decimal(x).to_le_bytes();
            store(operands.machine, operands.list[0].address()?, &bytes[..10])?;
            (1, vec![])
        }
        "fsin" | "fcos" | "fsincos" | "fptan" => (1, unit.trigonometric(operation, x)),
        "f2xm1" => (1, vec![unit.exp2_minus_one(x)]),
        "fxtract" => (1, unit.extract(x).into()),
        "fprem" | "fprem1" => (1, vec![unit.remainder(x, y, operation == "fprem1")]),
        "fscale" => (1, vec![unit.nan(x, y).unwrap_or_else(|| unit.scale(x, y))]),
        "fpatan" => (2, vec![unit.nan(x, y).unwrap_or_else(|| Finite(angle(y, x)))]),
        "fyl2x" | "fyl2xp1" => {
            (2, vec![unit.nan(x, y).unwrap_or_else(|| unit.logarithm(x, y, operation != "fyl2x"))])
        }
        _ => (0, vec![Finite(constant(operation)?)]),
    };
    let pushed: Vec<_> =
        pushed.into_iter().map(|x| unit.rounder.encode(Format::EXTENDED, x)).collect();
    // Loading a constant is never inexact.
    let exceptions =
        when(!operation.starts_with("fld") || operation == "fld", unit.rounder.exceptions);
    replace(operands.machine, unit.status | exceptions, popped, &pushed).and(Ok(Outcome::Done))
}

/// Pops and pushes, and sets the rest of the status word.
fn replace(machine: &mut Machine, status: u64, popped: u64, pushed: &[u128]) -> Result {
    let (mut top, mut tags) = ((status & TOP) >> 11, machine.control(Control::X87Tags));
    for _ in 0..popped {
        tags |= 3 << (2 * top);
        top = (top + 1) % 8;
    }
    for _ in pushed {
        top = (top + 7) % 8;
        tags &= !(3 << (2 * top));
    }
    machine.set_control(Control::X87Tags, tags)?;
    machine.set_x87_status(status & !TOP | top << 11)?;
    pushed.iter().rev().zip(0..).try_for_each(|(&value, depth)| machine.set_st(depth, value))
}

fn constant(operation: &str) -> Result<Real> {
    Ok(match operation {
        "fldpi" => PI,
        "fldln2" => LN_2,
        "fldl2e" => Real::ONE / LN_2,
        "fldl2t" => elementary::log2(Real::integer(10)),
        "fldlg2" => Real::ONE / elementary::log2(Real::integer(10)),
        _ => return Err(MachineError::Invalid),
    })
}

/// The angle of the point `(x, y)`.
fn angle(y: Number, x: Number) -> Real {
    let acute = match (y, x) {
        (Infinite(_), Infinite(_)) => PI.scale(-2),
        (Finite(y), Finite(x)) if !x.is_zero() => elementary::angle(y, x),
        _ if y.is_zero() || matches!(x, Infinite(_)) => Real::integer(0),
        _ => PI.scale(-1),
    };
    (if x.is_negative() { PI - acute } else { acute }).with_sign(y.is_negative())
}

/// What an instruction changes beside the stack.
struct Unit {
    rounder: Rounder,
    status: u64,
}

impl Unit {
    /// The NaN with the larger payload, if either is one.
    fn nan(&mut self, x: Number, y: Number) -> Option<Number> {
        let rank = |number| match number {
            Nan(is_negative, payload) => Some((payload, !is_negative)),
            _ => None,
        };
        let quiet = [x, y].map(|number| self.rounder.quiet(number));
        Some(quiet[usize::from(rank(y) > rank(x))]).filter(|number| number.is_nan())
    }

    fn integer(&mut self, x: Number, range: std::ops::Range<i128>) -> Option<i128> {
        if let Finite(real) = x
            && real.exponent < 64
        {
            let (count, is_inexact) = self.rounder.count(real, 0);
            let value = if real.is_negative { -(count as i128) } else { count as i128 };
            if range.contains(&value) {
                self.rounder.exceptions |= when(is_inexact, INEXACT);
                return Some(value);
            }
        }
        self.rounder.invalid();
        None
    }

    /// Eighteen packed digits and a sign.
    fn decimal(&mut self, x: Number) -> u128 {
        const LIMIT: i128 = 10_i128.pow(18);
        let Some(value) = self.integer(x, 1 - LIMIT..LIMIT) else { return 0xf_fffc << 60 };
        let digits = (0..18).map(|at| (value.unsigned_abs() / 10_u128.pow(at) % 10) << (4 * at));
        u128::from(x.is_negative()) << 79 | digits.sum::<u128>()
    }

    fn trigonometric(&mut self, operation: &str, x: Number) -> Vec<Number> {
        self.status &= !C2;
        let (sine, cosine) = match x {
            Finite(real) if real.exponent >= 63 => {
                self.status |= C2;
                return vec![x];
            }
            Finite(real) => elementary::sine_and_cosine(real),
            _ => {
                let nan = if x.is_nan() { x } else { self.rounder.invalid() };
                return vec![nan; if matches!(operation, "fsin" | "fcos") { 1 } else { 2 }];
            }
        };
        match operation {
            "fsin" => vec![Finite(sine)],
            "fcos" => vec![Finite(cosine)],
            "fsincos" => vec![Finite(sine), Finite(cosine)],
            _ => vec![Finite(sine / cosine), Finite(Real::ONE)],
        }
    }

    /// Beyond ±1 the result is undefined.
    fn exp2_minus_one(&self, x: Number) -> Number {
        match x {
            Finite(x) if !x.is_zero() && x.magnitude() <= Real::ONE.magnitude() => {
                Finite(elementary::exp2_minus_one(x))
            }
            Infinite(true) => Finite(-Real::ONE),
            _ => x,
        }
    }

    /// `y × log2(x)`, or `y × log2(1 + x)`.
    fn logarithm(&mut self, x: Number, y: Number, adds_one: bool) -> Number {
        let argument = if adds_one { self.rounder.add(x, Finite(Real::ONE)) } else { x };
        let logarithm = match x {
            _ if argument.is_zero() => {
                let is_finite = matches!(y, Finite(y) if !y.is_zero());
                self.rounder.exceptions |= when(is_finite, DIVISION_BY_ZERO);
                Infinite(true)
            }
            _ if argument.is_negative() => return self.rounder.invalid(),
            Finite(real) if real.is_zero() => x,
            Finite(x) if adds_one => Finite(elementary::log2_one_plus(x)),
            Finite(x) => match elementary::log2(x) {
                zero if zero.is_zero() => Number::zero(false),
                logarithm => Finite(logarithm),
            },
            _ => x,
        };
        self.rounder.multiply(y, logarithm)
    }

    /// The exponent and the significand.
    fn extract(&mut self, x: Number) -> [Number; 2] {
        match x {
            Finite(real) if real.is_zero() => {
                self.rounder.exceptions |= DIVISION_BY_ZERO;
                [Infinite(true), x]
            }
            Finite(x) => [Real::integer(x.exponent.into()), x.scale(-x.exponent)].map(Finite),
            Infinite(_) => [Infinite(false), x],
            Nan(..) => [x, x],
        }
    }

    fn scale(&mut self, x: Number, y: Number) -> Number {
        match (x, y) {
            (Finite(x), Finite(y)) => {
                // From 2^17 on, any power overflows or underflows.
                let y = y.scale(-(y.exponent - 17).max(0));
                let power = Rounder::new(Rounder::TOWARDS_ZERO).count(y, 0).0 as i32;
                Finite(x.scale(if y.is_negative { -power } else { power }))
            }
            (_, Infinite(true)) => self.rounder.multiply(x, Number::zero(false)),
            (_, Infinite(false)) => self.rounder.multiply(x, y),
            _ => x,
        }
    }

    fn remainder(&mut self, x: Number, y: Number, is_nearest: bool) -> Number {
        self.status &= !C2;
        if let Some(nan) = self.nan(x, y) {
            return nan;
        }
        let (Finite(dividend), false) = (x, y.is_zero()) else { return self.rounder.invalid() };
        self.status &= !(C0 | C3);
        let (Finite(divisor), false) = (y, x.is_zero()) else { return x };
        let gap = dividend.exponent - divisor.exponent;
        let rest = if gap < 64 {
            let (rest, quotient) = dividend.remainder(divisor, is_nearest);
            let bit = |index: u32, code| when(quotient >> index & 1 != 0, code);
            self.status |= bit(0, C1) | bit(1, C3) | bit(2, C0);
            rest
        } else {
            // One step takes from 32 to 63 bits, and says that more are needed.
            self.status |= C2;
            dividend.remainder(divisor.scale(gap - 32 - gap % 32), false).0
        };
        Finite(if dividend.is_negative { -rest } else { rest })
    }
}
