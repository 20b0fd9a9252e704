//! Records a program's runs for the page.

mod flame;

use std::ops::ControlFlow;

use flame::{Flame, Identity};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::{
    inspect::Explainer,
    model::{Options, Run, Subject, Verdict},
    page::escape::printable,
    session::{Judgement, Stop, observe},
};

/// How many stops a page draws, over all its runs. Each takes about four bytes.
const MOST_STOPS: usize = 8_000_000;
/// How many stops a page explains for each [`Claim`], over all its runs. Each takes a few kilobytes.
const MOST_EXPLANATIONS: usize = 6000;
/// How many stops of a run are explained just for being its first.
const MOST_REPEATS: usize = 1000;

/// The stops of every run of one program.
#[derive(Serialize)]
pub struct Timeline {
    lines: IndexSet<Vec<String>>,
    runs: Vec<Track>,
    #[serde(skip)]
    outcomes: Vec<Run>,
}

/// One run.
#[derive(Default, Serialize)]
struct Track {
    title: String,
    as_expected: bool,
    /// Why the timeline ends before the program does.
    cut_short: Option<String>,
    command: Option<String>,
    start: Option<u64>,
    places: Vec<(String, usize)>,
    stops: Vec<u32>,
    #[serde(flatten)]
    flame: Flame,
    pages: Vec<(u64, Vec<usize>)>,
    #[serde(skip)]
    place_of: FxHashMap<(u64, Identity, Verdict, bool), u32>,
    /// How many pages each claim has had.
    #[serde(skip)]
    granted: [usize; 4],
}

/// Why a stop should be explained. Each reason has its own allowance, so that a long exact
/// start-up cannot use up that of the faults after it.
#[derive(Clone, Copy)]
enum Claim {
    NewUnexpected,
    NewInexact,
    NewExact,
    Repeat,
}

impl Explainer<'_> {
    /// Runs the program and records it, as one of `programs` that will share a page. The page opens
    /// at stop `start`, if one is given, and else at the first fault.
    pub fn record(
        &mut self,
        subjects: &mut [Subject<'_>],
        options: &Options,
        programs: usize,
        start: Option<u64>,
    ) -> Timeline {
        let count = subjects.len() * options.samplers.len();
        let runs = (count * programs).max(1);
        let (most_stops, allowance) = (MOST_STOPS / runs, (MOST_EXPLANATIONS / runs).max(4));
        let mut tracks: Vec<_> = (0..count).map(|_| Track { start, ..Track::default() }).collect();
        let mut lines = IndexSet::new();
        self.restart();
        let observed = observe(&self.program.muted(), subjects, options, |stop| {
            for (track, judgement) in tracks.iter_mut().zip(stop.judgements()) {
                if track.stops.len() == most_stops {
                    break;
                }
                let claim = track.add(stop, &judgement);
                if track.grant(claim, allowance) || start == Some(stop.number()) {
                    let page = self.page(stop, &[judgement]);
                    let lines = page.tagged_lines().map(|line| lines.insert_full(line).0);
                    track.pages.push((stop.number(), lines.collect()));
                }
            }
            ControlFlow::Continue(())
        });
        tracks.iter_mut().zip(&observed.runs).for_each(|(track, run)| track.finish(run));
        tracks.retain(|track| !track.stops.is_empty());
        Timeline { lines, runs: tracks, outcomes: observed.runs }
    }
}

impl Timeline {
    /// The runs, as a check reports them.
    pub fn runs(&self) -> &[Run] {
        &self.outcomes
    }

    /// Gives each run the command that, with `--stop N`, explains a stop that the page does not.
    #[must_use]
    pub fn explained_by(mut self, commands: &[String]) -> Self {
        for (track, command) in self.runs.iter_mut().zip(commands) {
            track.command = Some(printable(command));
        }
        self
    }

    /// Whether the program never got as far as its first stop.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }
}

impl Track {
    fn add(&mut self, stop: &Stop<'_>, judgement: &Judgement<'_>) -> Claim {
        let (function, verdict) = (stop.function(), judgement.verdict());
        let key = (stop.pc(), Identity::of(function), verdict, judgement.is_expected());
        let mut claim = Claim::Repeat;
        let place = *self.place_of.entry(key).or_insert_with(|| {
            claim = match (judgement.is_expected(), verdict.is_inexact()) {
                (false, _) => Claim::NewUnexpected,
                (true, true) => Claim::NewInexact,
                (true, false) => Claim::NewExact,
            };
            let name = format!("{}+{}", function.name, stop.pc() - function.range.start);
            self.places.push((printable(&name), verdict as usize));
            self.places.len() as u32 - 1
        });
        if matches!(claim, Claim::NewUnexpected) {
            self.start.get_or_insert(stop.number());
        }
        self.stops.push(place);
        self.flame.record(stop, judgement.view());
        claim
    }

    fn grant(&mut self, claim: Claim, allowance: usize) -> bool {
        let most =
            if matches!(claim, Claim::Repeat) { allowance.min(MOST_REPEATS) } else { allowance };
        self.granted[claim as usize] += 1;
        self.granted[claim as usize] <= most
    }

    fn finish(&mut self, run: &Run) {
        self.title = printable(&format!("{}: {}", run.name, run.settings()));
        self.as_expected = run.as_expected;
        let drawn = self.stops.len();
        self.cut_short = if (drawn as u64) < run.stops {
            Some(format!("Only the first {drawn} of {} stops are drawn.", run.stops))
        } else {
            run.error
                .as_ref()
                .map(|error| format!("The run ended in an error: {}", printable(error)))
        };
    }
}
