//! `stepwind check`.

use std::{num::NonZeroUsize, path::PathBuf, sync::OnceLock};

use clap::{Args, ValueEnum};
use stepwind_emu::render::{self, Text, Timeline};
use stepwind_scenarios::suite::{Case, Suite};

use super::Status;
use crate::{choices::Choices, console, error::Error, inputs::Process, progress::Progress};

/// Judge unwinders at every instruction of scenarios, binaries or a program
#[derive(Args)]
pub struct Check {
    /// Scenarios, binaries, folders or built-in names [default: the built-in library]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show expected faults in full too, and cut no list short
    #[arg(long, short)]
    verbose: bool,
    /// Also write a page with each run's timeline, flame chart and explanations
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// How many cases to run at once [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    process: Process,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    /// Each unexpected fault with its disassembly and stacks, then totals
    #[default]
    Text,
    /// Every finding, for programs and for `stepwind diff`
    Json,
    /// JUnit XML, with a test case for each run
    Junit,
    /// A Markdown table of unwinders against scenarios
    Table,
}

impl Check {
    pub fn run(self) -> Result<Status, Error> {
        self.html.iter().try_for_each(|page| self.process.check_page(page))?;
        let (mut selection, progress) =
            (self.process.select(self.choices.selection()?), Progress::new());
        selection.progress = Some(progress.stop_counter());
        let suite = self.process.suite(&self.paths, selection)?;
        progress.expect_cases(suite.cases().len() * (1 + usize::from(self.html.is_some())));
        let commands = vec![OnceLock::new(); suite.cases().len()];
        let report = suite.run_with(self.jobs.map_or(0, usize::from), |case, runs| {
            let index = suite.cases().iter().position(|other| std::ptr::eq(case, other));
            commands[index.expect("the case is the suite's")]
                .get_or_init(|| self.choices.explain_commands(case, &self.process, runs));
            progress.finish_case();
        });
        let timelines = self.html.as_ref().map(|path| (path, self.timelines(&suite, &progress)));
        drop(progress);

        let commands: Vec<_> =
            commands.into_iter().filter_map(OnceLock::into_inner).flatten().collect();
        let text = Text::new(&report).verbose(self.verbose).explained_by(&commands);
        match self.format {
            Format::Text => console::print_page(&text.results()),
            Format::Json => console::print(&render::json(&report)),
            Format::Junit => console::print(&render::junit(&text)),
            Format::Table => console::print(&render::matrix(&report)),
        }?;
        console::complain(&text.errors());
        match timelines {
            Some((path, timelines)) if timelines.is_empty() => {
                return Err(console::cannot("write", path, "no run has a stop to show"));
            }
            Some((path, timelines)) => console::save(path, render::html(&timelines))?,
            None => {}
        }
        Ok(Status::of(&report))
    }

    /// Runs each case again, to record it. One that fails to start is in the report already.
    fn timelines(&self, suite: &Suite, progress: &Progress) -> Vec<Timeline> {
        let record = |case: &Case| {
            let timeline = case.compile().and_then(|case| case.timeline(suite.cases().len(), None));
            progress.finish_case();
            let timeline = timeline.ok().filter(|timeline| !timeline.is_empty())?;
            let commands = self.choices.explain_commands(case, &self.process, timeline.runs());
            Some(timeline.explained_by(&commands))
        };
        suite.cases().iter().filter_map(record).collect()
    }
}
