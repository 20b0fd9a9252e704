//! What a sampling profiler would show with an unwinder, beside what it should show.

mod firefox;
mod flame_graph;
mod folded;
mod summary;
#[cfg(test)]
mod tests;
mod tree;

use std::{num::NonZeroU64, ops::ControlFlow, slice};

use tree::{Entry, NodeId, Tree};
use unwind_core::Location;

use crate::{
    code::cycles::Cycles,
    model::{Options, Program, Run, Subject, Verdict, report::FrameName},
    page::figures::counted,
    session::{Judgement, Stop, observe},
};

/// With no interval given, a long run gets about this many samples.
const DEFAULT_SAMPLES: u64 = 20_000;
const MAX_SAMPLES: usize = 2_000_000;

/// One of the two profiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The oracle's stacks.
    True,
    /// The unwinder's.
    Unwound,
}

/// Why there is no profile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    /// The program faulted, or failed the oracle's audit.
    #[error("{0}")]
    Run(String),
    /// The interval is too short for the run.
    #[error("the profile would have over {MAX_SAMPLES} samples: choose a longer interval")]
    TooManySamples,
}

/// Samples of one run, each with the true stack and an unwinder's, in that unwinder's view.
#[derive(Clone, Debug)]
pub struct Profile {
    run: Run,
    interval: NonZeroU64,
    tree: Tree,
    /// In time order, and each by [`Side`].
    samples: Vec<[NodeId; 2]>,
}

impl Side {
    /// The true side, then the unwound one.
    pub const BOTH: [Self; 2] = [Self::True, Self::Unwound];

    /// `true` or `unwound`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::True => "true",
            Self::Unwound => "unwound",
        }
    }

    const fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

impl Profile {
    /// Runs `program`, and takes a sample every `interval` cycles under the first sampler of
    /// `options`. The default is every cycle, or less often if the run is long.
    pub fn record(
        program: &Program,
        subject: &mut Subject<'_>,
        options: &Options,
        interval: Option<NonZeroU64>,
    ) -> Result<Self, ProfileError> {
        let sampler = options.samplers.first().copied().unwrap_or_default();
        let options = Options { samplers: vec![sampler], ..options.clone() };
        let interval = interval.map_or_else(|| default_interval(program, &options), Ok)?;

        let (mut tree, mut samples, mut now) = (Tree::new(), Vec::new(), Cycles::ZERO);
        let mut observed = observe(program, slice::from_mut(subject), &options, |stop| {
            now += stop.cycles();
            let is_due = |&sample: &u64| Cycles::new(sample.saturating_mul(interval.get())) < now;
            let due = (samples.len() as u64..).take_while(is_due).count();
            if let Some(judgement) = stop.judgements().next().filter(|_| due > 0) {
                let add =
                    |side| tree.add(side, stack(stop, &judgement, side).into_iter(), due as u64);
                samples.resize(samples.len() + due, Side::BOTH.map(add));
            }
            if samples.len() > MAX_SAMPLES {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let run = observed.runs.remove(0);
        match run.error {
            Some(error) => Err(ProfileError::Run(error)),
            None if samples.len() > MAX_SAMPLES => Err(ProfileError::TooManySamples),
            None => Ok(Self { run, interval, tree, samples }),
        }
    }

    /// How the unwinder did at every stop, sampled or not.
    pub fn run(&self) -> &Run {
        &self.run
    }

    fn title(&self) -> String {
        format!("{} on {}", self.run.name, self.run.arch)
    }

    fn sampling(&self) -> String {
        let samples = counted(self.samples.len(), "sample");
        match self.interval.get() {
            1 => format!("{samples}, one in every cycle"),
            cycles => format!("{samples}, one every {}", counted(cycles, "cycle")),
        }
    }

    fn side_name(&self, side: Side) -> String {
        match side {
            Side::True => "True".into(),
            Side::Unwound => format!("Unwound by {}", self.run.unwinder),
        }
    }
}

fn default_interval(program: &Program, options: &Options) -> Result<NonZeroU64, ProfileError> {
    let mut total = Cycles::ZERO;
    let rehearsal = observe(&program.muted(), &mut [], options, |stop| {
        total += stop.cycles();
        ControlFlow::Continue(())
    });
    // An odd interval falls into step with fewer loops.
    let interval = NonZeroU64::MIN | (total.whole() / DEFAULT_SAMPLES);
    rehearsal.error.map_or(Ok(interval), |error| Err(ProfileError::Run(error)))
}

/// One side's stack at a stop, outermost first. It is never empty, so every sample has a box.
fn stack(stop: &Stop<'_>, judgement: &Judgement<'_>, side: Side) -> Vec<Entry> {
    let entry = |location: Location| match stop.name(location) {
        FrameName::Script { script, tier, .. } => Entry { name: script, tier: Some(tier) },
        other => Entry::plain(other.base()),
    };
    let entries: Vec<_> = match (judgement.verdict(), side) {
        (verdict @ Verdict::Unjudged, _)
        | (verdict @ (Verdict::Crashed | Verdict::Declined), Side::Unwound) => {
            vec![Entry::plain(format!("<{verdict}>"))]
        }
        // In a window there is more than one truth, and an exact answer is one of them.
        (Verdict::Exact, _) | (_, Side::Unwound) => {
            judgement.answer().frames().iter().rev().map(|frame| entry(frame.location)).collect()
        }
        (_, Side::True) => {
            stop.truth(judgement.view()).frames().rev().map(|frame| entry(frame.location)).collect()
        }
    };
    if entries.is_empty() { vec![Entry::plain("<no frames>")] } else { entries }
}
