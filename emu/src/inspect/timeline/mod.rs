//! Records a program's runs for the page. `render/html/mod.rs` describes the data.

mod allowance;
mod flame;
mod stretches;
mod trace;
mod track;

use std::ops::{ControlFlow, Range};

use allowance::Allowance;
use flame::Flame;
use indexmap::IndexSet;
use serde::Serialize;
use trace::Trace;
use track::Track;

use crate::{
    inspect::Explainer,
    model::{Options, Report, Run, Subject},
    session::{check, observe},
};

/// The stops of every run of one program.
#[derive(Default, Serialize)]
pub struct Timeline {
    words: IndexSet<String>,
    lines: IndexSet<Vec<usize>>,
    #[serde(flatten)]
    trace: Trace,
    flames: Vec<Flame>,
    tracks: Vec<Track>,
    start: Option<u64>,
    #[serde(skip)]
    runs: Vec<Run>,
    #[serde(skip)]
    pub(crate) commands: Vec<String>,
}

impl Explainer<'_> {
    /// Checks the program and records it, as one of `programs` that will share a page. The page
    /// opens at stop `start`, if one is given, and else at the first finding.
    pub fn record(
        &mut self,
        subjects: &mut [Subject<'_>],
        options: &Options,
        programs: usize,
        start: Option<u64>,
    ) -> Timeline {
        let runs = check(&self.program.muted(), subjects, options);
        let allowance = |run: &Run| Allowance::of(run, &runs, programs);
        self.replay(subjects, options, &runs, &allowance, start)
    }

    /// Records the program, which has been checked already: `runs` are the places of its runs in
    /// `report`. The report has the last word on which findings are expected.
    pub fn record_reported(
        &mut self,
        subjects: &mut [Subject<'_>],
        options: &Options,
        report: &Report,
        runs: Range<usize>,
    ) -> Timeline {
        let allowance = |run: &Run| Allowance::of(run, &report.runs, 1);
        self.replay(subjects, options, &report.runs[runs], &allowance, None)
    }

    fn replay(
        &mut self,
        subjects: &mut [Subject<'_>],
        options: &Options,
        runs: &[Run],
        allowance: &dyn Fn(&Run) -> Allowance,
        start: Option<u64>,
    ) -> Timeline {
        let mut timeline = Timeline { start, runs: runs.to_vec(), ..Timeline::default() };
        let Timeline { words, lines, trace, flames, tracks, .. } = &mut timeline;
        let mut views = IndexSet::new();
        tracks.extend(
            runs.iter().map(|run| Track::new(run, views.insert_full(run.view).0, allowance(run))),
        );
        flames.extend(views.into_iter().map(Flame::new));
        let most_stops = tracks.iter().map(|track| track.allowance.stops).min().unwrap_or(0);

        self.restart();
        let observed = observe(&self.program.muted(), subjects, options, |stop| {
            let (is_drawn, is_start) = (stop.number() < most_stops, start == Some(stop.number()));
            if is_drawn {
                trace.record(stop);
                flames.iter_mut().for_each(|flame| flame.record(stop));
            }
            for ((track, run), judgement) in tracks.iter_mut().zip(runs).zip(stop.judgements()) {
                if !is_drawn && !is_start && !track.awaits(stop) {
                    continue;
                }
                let heard = track.hear(run, stop, &judgement);
                if is_drawn {
                    track.draw(&heard);
                }
                if let Some(detail) = track.detail(&heard, is_start) {
                    let page = self.page_with(stop, &[judgement], detail, |own| heard.settle(own));
                    let lines = page.tagged_lines().map(|line| {
                        let line = line.into_iter().map(|word| words.insert_full(word).0);
                        lines.insert_full(line.collect()).0
                    });
                    let lines = lines.collect();
                    let place = [trace.site(stop), flames[track.flame].node(stop)];
                    track.explain(&heard, place, detail, lines);
                }
            }
            ControlFlow::Continue(())
        });
        for ((track, run), again) in tracks.iter_mut().zip(runs).zip(&observed.runs) {
            track.differs = run.verdicts != again.verdicts;
        }
        timeline
    }
}

impl Timeline {
    /// The runs, as a check reports them.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Gives each run the command that, with `--stop N`, explains a stop that the page does not.
    #[must_use]
    pub fn explained_by(self, commands: &[String]) -> Self {
        Self { commands: commands.to_vec(), ..self }
    }

    /// Whether the program never got as far as its first stop.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() || self.trace.is_empty()
    }
}
