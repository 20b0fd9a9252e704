//! Time, in fractions of a cycle.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Sub},
};

use crate::model::CycleModel;

/// Ticks in a cycle: an issue slot is a whole number of them at widths 2, 3, 4 and 6.
pub(super) const CYCLE: u16 = 12;

/// A length of time. It is exact in fractions of a cycle, because several instructions finish in
/// one cycle and each must have its share. It prints and serialises as whole cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cycles(pub(super) u64);

impl Cycles {
    /// No time.
    pub const ZERO: Self = Self(0);

    /// This many whole cycles.
    pub const fn new(cycles: u64) -> Self {
        Self(cycles.saturating_mul(CYCLE as u64))
    }

    /// The nearest whole number of cycles.
    pub const fn whole(self) -> u64 {
        self.0.saturating_add(CYCLE as u64 / 2) / CYCLE as u64
    }

    /// The same for one part of a `sum`, which it joins. In the detailed model most stops take less
    /// than half a cycle, so there what is rounded off is carried to the next part.
    pub(crate) fn whole_after(self, sum: &mut Self, model: CycleModel) -> u64 {
        let before = if model == CycleModel::Detailed { *sum } else { Self::ZERO };
        *sum += self;
        (before + self).whole() - before.whole()
    }

    /// The number of cycles, with its fraction.
    pub fn as_f64(self) -> f64 {
        self.0 as f64 / f64::from(CYCLE)
    }
}

impl Add for Cycles {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Cycles {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Cycles {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Sum for Cycles {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Cycles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.whole().fmt(f)
    }
}

impl serde::Serialize for Cycles {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.whole())
    }
}
