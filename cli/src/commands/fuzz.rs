//! `stepwind fuzz`.

use std::{
    num::NonZeroUsize,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
};

use clap::{Args, value_parser};
use stepwind_emu::{
    Keep, Report,
    render::{Page, Text, Tone},
};
use stepwind_scenarios::{
    random::{Chains, Failure, Survey},
    suite::Suite,
};

use super::Status;
use crate::{choices::Choices, console, error::Error, inputs::Process, progress::Progress};

/// Run random chains, and save the first that fails as a small scenario
#[derive(Args)]
pub struct Fuzz {
    /// The first seed. Each chain takes the next, so a range can be split between machines
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many chains to run
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u64).range(1..))]
    cases: u64,
    /// Run every chain of up to N calls instead, and list the glue that they reach
    #[arg(long, value_name = "N", conflicts_with_all = ["seed", "cases"], value_parser = value_parser!(u8).range(1..=4))]
    exhaustive: Option<u8>,
    /// The folder in which to save a failure
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// How many chains to run at once [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    choices: Choices,
}

impl Fuzz {
    pub fn run(self) -> Result<Status, Error> {
        let (mut selection, progress) = (self.choices.selection()?, Progress::new());
        selection.progress = Some(progress.stop_counter());
        // Only a survey reads the coverage, and a chain that fails is run again in full.
        selection.keep = if self.exhaustive.is_some() { Keep::All } else { Keep::Verdicts };
        let (chains, jobs) = (Chains::new(selection)?, self.jobs.map_or(0, usize::from));
        let stops = AtomicU64::new(0);
        let finished = |report: &Report| {
            stops.fetch_add(report.runs.first().map_or(0, |run| run.stops), Ordering::Relaxed);
            progress.finish_case();
        };
        let (mut page, mut status) = (Page::new(), Status::AsExpected);
        let (what, failure) = if let Some(length) = self.exhaustive {
            let started = |count| progress.expect_cases(count);
            let survey = chains.survey(length.into(), jobs, started, finished)?;
            list_coverage(&survey, &mut page);
            if !survey.is_complete() {
                status = Status::NotAsExpected;
            }
            (format!("{} chains", survey.chains), survey.failure)
        } else {
            let end = self.seed.checked_add(self.cases).ok_or("the seeds do not fit in 64 bits")?;
            progress.expect_cases(self.cases as usize);
            (
                format!("seeds {} to {}", self.seed, end - 1),
                chains.fuzz(self.seed..end, jobs, finished),
            )
        };
        drop(progress);
        match failure {
            Some(failure) => status = self.show(&failure, &mut page)?,
            None => page.line(
                Tone::Good.of(format!("{what}: {} stops, all as expected", stops.into_inner())),
            ),
        }
        console::print_page(&page).map(|()| status)
    }

    /// Saves a failure, and reports on the saved file.
    fn show(&self, failure: &Failure, page: &mut Page) -> Result<Status, Error> {
        let path = failure.save(&self.out)?;
        let saved = Suite::gather(&[&path], self.choices.selection()?)?;
        let target = failure.sketch.chain.target();
        let case = saved.cases().iter().find(|case| case.target() == target);
        let commands = case.map(|case| {
            self.choices.explain_commands(case, &Process::default(), &failure.report.runs)
        });
        let commands = commands.unwrap_or_default();
        let text = Text::new(&failure.report).explained_by(&commands);
        page.nest(0, text.results());
        page.gap();
        page.line(Tone::Bad.of("Shrunk and saved as ").then(Tone::Plain, path.display()));
        if let Some(script) = failure.save_script(&self.out)? {
            page.line(format!("For the stock shell: {}", script.display()));
        }
        page.gap();
        page.verbatim(&failure.sketch.to_string());
        console::complain(&text.errors());
        Ok(Status::of(&failure.report))
    }
}

fn list_coverage(survey: &Survey, page: &mut Page) {
    page.line(" chains  rule");
    for (rule, chains) in &survey.rules {
        let tone = if *chains == 0 { Tone::Bad } else { Tone::Plain };
        page.line(tone.of(format!("{chains:>7}  {rule}")));
    }
    page.gap();
    for gap in &survey.exit_stub_gaps {
        page.line(Tone::Bad.of("never ran: ").then(Tone::Plain, gap));
    }
}
