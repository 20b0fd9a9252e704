//! Shares the room of one page among its runs, so that a browser can open it.

use crate::model::Run;

/// How many stops a page draws. Each takes a few bytes.
const MOST_STOPS: u64 = 8_000_000;
/// How many stops a page explains in full for each [`Claim`]. Each takes about a kilobyte.
const MOST_EXPLANATIONS: u64 = 4000;
/// How many stops of a run are explained in full for being no more than a repeat.
const MOST_REPEATS: u64 = 1000;

/// Why a stop should be explained in full. Each reason has its own allowance, so that a long exact
/// start-up cannot use up that of the faults after it.
#[derive(Clone, Copy)]
pub(super) enum Claim {
    /// It is the example of a finding that is not expected.
    Unexpected,
    /// It is the example of one that is.
    Expected,
    /// It is another stop of a finding.
    InexactRepeat,
    /// It is the first at its instruction.
    NewExact,
    ExactRepeat,
}

/// One run's part of the page.
pub(super) struct Allowance {
    pub(super) stops: u64,
    /// For each claim.
    explanations: [u64; 5],
}

impl Allowance {
    /// For one of `runs`, which together get one of `parts` equal parts of a page.
    pub(super) fn of(run: &Run, runs: &[Run], parts: usize) -> Self {
        // In proportion to its need, but a small run beside a huge one keeps an equal share.
        let share = |most: u64, need: fn(&Run) -> u64| {
            let (most, total) = (most / parts.max(1) as u64, runs.iter().map(need).sum::<u64>());
            (most.saturating_mul(need(run)) / total.max(1)).max(most / runs.len() as u64).max(1)
        };
        let exact = share(MOST_EXPLANATIONS, |run| run.stops - run.verdicts.inexact());
        let explanations = [
            share(MOST_EXPLANATIONS, |run| run.unexpected().count() as u64),
            share(MOST_EXPLANATIONS, |run| (run.findings.len() - run.unexpected().count()) as u64),
            share(MOST_EXPLANATIONS, |run| run.verdicts.inexact()).min(MOST_REPEATS),
            exact,
            exact.min(MOST_REPEATS),
        ];
        Self { stops: share(MOST_STOPS, |run| run.stops), explanations }
    }

    pub(super) fn grant(&mut self, claim: Claim) -> bool {
        let left = &mut self.explanations[claim as usize];
        std::mem::replace(left, left.saturating_sub(1)) > 0
    }
}
