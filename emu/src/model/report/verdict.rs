//! What the judge says of one answer.

use std::{
    fmt,
    ops::{Index, IndexMut},
};

use serde::{Deserialize, Serialize};

/// How an answer compares with the true stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It is the true stack.
    Exact,
    /// It is a prefix of the true stack, innermost first.
    Truncated,
    /// It is a subsequence of the true stack.
    Skipped,
    /// It is anything else.
    Wrong,
    /// It says "no sample here", on purpose.
    Declined,
    /// It never came: a panic, a walk with no end, a time-out or a dead process.
    Crashed,
    /// It was not asked for: the oracle has no single truth here, or the function is left out.
    Unjudged,
}

impl Verdict {
    /// Every verdict, in the order of a report's columns.
    pub const ALL: [Self; 7] = [
        Self::Exact,
        Self::Truncated,
        Self::Skipped,
        Self::Wrong,
        Self::Declined,
        Self::Crashed,
        Self::Unjudged,
    ];

    /// The word that reports and expectations use.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Truncated => "truncated",
            Self::Skipped => "skipped",
            Self::Wrong => "wrong",
            Self::Declined => "declined",
            Self::Crashed => "crashed",
            Self::Unjudged => "unjudged",
        }
    }

    /// Whether it makes a finding, which an expectation must account for.
    pub const fn is_inexact(self) -> bool {
        !matches!(self, Self::Exact | Self::Unjudged)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A number for each verdict. Index it with a [`Verdict`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    exact: u64,
    truncated: u64,
    skipped: u64,
    wrong: u64,
    declined: u64,
    crashed: u64,
    unjudged: u64,
}

impl Tally {
    /// The sum over the verdicts that make findings.
    pub fn inexact(&self) -> u64 {
        Verdict::ALL.into_iter().filter(|verdict| verdict.is_inexact()).map(|v| self[v]).sum()
    }

    /// The sum over every verdict but `unjudged`.
    pub fn judged(&self) -> u64 {
        self.exact + self.inexact()
    }
}

macro_rules! field {
    ($verdict:expr, $tally:expr, $($borrow:tt)+) => {
        match $verdict {
            Verdict::Exact => $($borrow)+ $tally.exact,
            Verdict::Truncated => $($borrow)+ $tally.truncated,
            Verdict::Skipped => $($borrow)+ $tally.skipped,
            Verdict::Wrong => $($borrow)+ $tally.wrong,
            Verdict::Declined => $($borrow)+ $tally.declined,
            Verdict::Crashed => $($borrow)+ $tally.crashed,
            Verdict::Unjudged => $($borrow)+ $tally.unjudged,
        }
    };
}

impl Index<Verdict> for Tally {
    type Output = u64;

    #[inline]
    fn index(&self, verdict: Verdict) -> &u64 {
        field!(verdict, self, &)
    }
}

impl IndexMut<Verdict> for Tally {
    #[inline]
    fn index_mut(&mut self, verdict: Verdict) -> &mut u64 {
        field!(verdict, self, &mut)
    }
}
