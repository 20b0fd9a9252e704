//! The report that a person reads in a terminal.

mod breakage;
mod coverage;
mod expected;
mod guests;
mod modules;
mod unjudged;
mod warnings;

use breakage::Breakage;

use super::{
    group::grouped_by,
    totals::{Detail, verdict_table},
};
use crate::{
    model::{CycleModel, Finding, Report, Run},
    page::{
        Line, Page, Tone,
        figures::{counted, grouped},
    },
};

/// A run shows at most this many of its faults in full, unless the report is verbose.
const MOST_FAULTS: usize = 10;

/// Lays out a [`Report`]: what was not expected in full, the rest in brief, then the totals.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub(super) report: &'a Report,
    verbose: bool,
    pub(super) strict: bool,
    pub(super) explain: &'a [String],
}

impl<'a> Text<'a> {
    /// How a command starts if nothing may be added to its end, as after `--run`.
    pub const STOP_FIRST: &'static str = "stepwind explain --stop N ";

    /// A report with no commands in it.
    pub fn new(report: &'a Report) -> Self {
        Self { report, verbose: false, strict: false, explain: &[] }
    }

    /// Whether to show expected faults in full too, and to cut no list short.
    #[must_use]
    pub fn verbose(self, verbose: bool) -> Self {
        Self { verbose, ..self }
    }

    /// Whether a warning counts as an error.
    #[must_use]
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Ends each finding with a command: the one given here for its run, then `--stop N`. A
    /// command that starts with [`STOP_FIRST`](Self::STOP_FIRST) gets the number there.
    #[must_use]
    pub fn explained_by(self, commands: &'a [String]) -> Self {
        Self { explain: commands, ..self }
    }

    /// The whole report: the [`errors`](Self::errors), the [`warnings`](Self::warnings), then the
    /// [`results`](Self::results).
    pub fn page(&self) -> Page {
        let mut page = self.errors();
        page.section(self.warnings());
        page.section(self.results());
        page
    }

    /// What the inputs say to no effect.
    pub fn warnings(&self) -> Page {
        warnings::all(self)
    }

    pub(super) fn last_line(&self) -> Line {
        warnings::counted_after(conclusion(&self.report.runs), self)
    }

    /// Why runs did not start or did not finish.
    pub fn errors(&self) -> Page {
        let failed = self.report.runs.iter().filter(|run| run.error.is_some());
        let mut page = Page::new();
        // All the runs of one emulation share its error, which is worth reading once.
        for same in grouped_by(failed, |run| (&run.name, &run.error)) {
            let run = same[0];
            let on_one_arch = run.stops > 0 && same.iter().all(|other| other.arch == run.arch);
            let place = if on_one_arch { format!(" on {}", run.arch) } else { String::new() };
            let mut message = Page::new();
            message.verbatim(run.error.as_deref().unwrap_or_default());
            page.gap();
            page.line(
                Tone::Bad.of("error").then(Tone::Strong, format_args!(" in {}{place}:", run.name)),
            );
            page.nest(2, message);
        }
        page
    }

    /// What the unwinders did. It is empty if no run started.
    pub fn results(&self) -> Page {
        let runs = &self.report.runs;
        let mut page = Page::new();
        if runs.iter().all(|run| run.stops == 0) {
            return page;
        }
        // What was found before an error may be the error's doing.
        for index in (0..runs.len()).filter(|&index| self.verbose || runs[index].error.is_none()) {
            page.section(self.run(index));
        }
        if !self.verbose {
            page.section(expected::brief(self));
        }
        page.section(coverage::never_ran(self));
        page.section(modules::notes(self));
        page.section(guests::hazards(self));
        page.section(guests::tiers(self));
        page.section(unjudged::reasons(self));
        page.section(unjudged::repeats(self));
        let (detail, shares) = if self.verbose || self.is_about_one_program() {
            (Detail::Full, "In brackets is the share of cycles")
        } else {
            (Detail::Shares, "A percentage is a share of cycles")
        };
        page.section(verdict_table(runs, detail));
        page.line(Tone::Dim.of(format_args!(
            "{shares}, and so of samples. No root: the answer does not reach the root."
        )));
        if let Some(note) = cycle_models(runs) {
            page.line(Tone::Dim.of(note));
        }
        if runs.iter().any(|run| run.native) {
            page.line(Tone::Dim.of(
                "It ran on the processor. The root is the caller of the first judged function.",
            ));
        }
        page.gap();
        page.line(self.last_line());
        page
    }

    /// What there is to say of one run, which may be nothing.
    pub(super) fn run(&self, index: usize) -> Page {
        let run = &self.report.runs[index];
        let mut page = Page::new();
        let title = |tone: Tone, word| {
            tone.of(word).then(Tone::Strong, format_args!(" {}: {}", run.name, run.settings()))
        };
        let shown = run.findings.iter().filter(|finding| self.verbose || !finding.is_expected());
        let breakages = Breakage::all(run, shown);
        let unmet = self.unmet(index);
        if unmet.is_empty() && breakages.is_empty() {
            return page;
        }
        page.line(if run.as_expected { title(Tone::Good, "ok") } else { title(Tone::Bad, "FAIL") });
        page.section(unmet);
        if !run.modules.is_empty() && !run.is_on_real_engine() {
            page.gap();
            page.nest(2, modules::faults(self, index, &breakages));
            return page;
        }
        let most = self.limit(MOST_FAULTS);
        for breakage in breakages.iter().take(most) {
            page.gap();
            page.nest(2, breakage.describe(self, index));
        }
        if breakages.len() > most {
            page.gap();
            let rest = counted(breakages.len() - most, "smaller fault");
            page.line(format!("  and {rest}: see --verbose"));
        }
        page
    }

    /// Why a run is not as expected, other than by its findings.
    pub(super) fn unmet(&self, index: usize) -> Page {
        let mut page = Page::new();
        for fault in &self.report.runs[index].absent_faults {
            page.gap();
            page.line(Tone::Bad.of("  expected, but never happened: ").then(Tone::Plain, fault));
        }
        page
    }

    /// How many items of a list to show.
    fn limit(&self, brief: usize) -> usize {
        if self.verbose { usize::MAX } else { brief }
    }

    fn explain_command(&self, run: usize, finding: &Finding) -> Option<Line> {
        let (command, stop) = (self.explain.get(run)?, finding.example_stop);
        Some(Tone::Command.of(match command.strip_prefix(Self::STOP_FIRST) {
            Some(rest) => format!("stepwind explain --stop {stop} {rest}"),
            None => format!("{command} --stop {stop}"),
        }))
    }

    fn is_about_one_program(&self) -> bool {
        self.report.runs.iter().all(|run| run.name == self.report.runs[0].name)
    }
}

/// The simple model goes without saying.
fn cycle_models(runs: &[Run]) -> Option<&'static str> {
    let has = |model| runs.iter().any(|run| run.stops > 0 && run.cycle_model == model);
    has(CycleModel::Detailed).then_some(match has(CycleModel::Simple) {
        true => {
            "Cycles are from the detailed model for binaries, and the simple one for scenarios."
        }
        false => "Cycles are from the detailed model.",
    })
}

pub(super) fn conclusion(runs: &[Run]) -> Line {
    let programs = counted(grouped_by(runs, |run| run.name.clone()).len(), "program");
    let answers = counted(runs.iter().map(|run| run.verdicts.judged()).sum::<u64>(), "answer");
    let scale = format!("{} of {programs}, {answers} judged: ", counted(runs.len(), "run"));
    let errors = runs.iter().filter(|run| run.error.is_some()).count() as u64;
    let failures = runs.iter().filter(|run| !run.as_expected && run.error.is_none()).count() as u64;
    let troubles = [(failures, "not as expected"), (errors, "ended in an error")];
    let troubles = troubles.into_iter().filter(|trouble| trouble.0 > 0);
    let troubles: Vec<_> = troubles.map(|(n, what)| format!("{} {what}", grouped(n))).collect();
    match troubles.is_empty() {
        true => Line::from(scale).then(Tone::Good, "all as expected"),
        false => Line::from(scale).then(Tone::Bad, troubles.join(", ")),
    }
}
