//! `stepwind check`.

use std::{num::NonZeroUsize, path::PathBuf, ptr, sync::OnceLock};

use clap::{Args, ValueEnum};
use stepwind_emu::{
    Keep,
    render::{self, Page, Text},
};

use super::Status;
use crate::{
    baselines::{self, Baselines},
    choices::Choices,
    console,
    error::Error,
    inputs::{self, Process},
    outputs::{Guard, Output},
    page::Recording,
    progress::Progress,
};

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
    /// Exit with status 2 if there is a warning
    #[arg(long)]
    strict: bool,
    /// How many threads to use. Spare ones share a long run [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    baselines: Baselines,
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
        let (mut selection, progress) =
            (self.process.select(self.choices.selection()?), Progress::new());
        selection.progress = Some(progress.stop_counter());
        let baseline = self.baselines.read()?;
        (selection.baseline, selection.keep) = (baseline.clone(), Keep::Renderable);
        let suite = self.process.suite(&self.paths, selection)?;
        let mut guard = Guard::new(suite.cases(), self.choices.inputs())?;
        self.baselines.guard(&mut guard)?;
        self.html.iter().try_for_each(|path| guard.claim(path, Output::Page))?;
        progress.expect_cases(suite.cases().len() * (1 + usize::from(self.html.is_some())));
        let commands = vec![OnceLock::new(); suite.cases().len()];
        let mut report = suite.run_with(self.jobs.map_or(0, usize::from), |case, runs| {
            let index = suite.cases().binary_search_by_key(&ptr::from_ref(case), ptr::from_ref);
            commands[index.expect("the case is the suite's")]
                .get_or_init(|| self.choices.explain_commands(case, &self.process, runs));
            progress.finish_case();
        });
        let run_counts = || commands.iter().map(|each| each.get().map_or(0, Vec::len));
        let record = || Recording::of(&suite, &report, run_counts(), &progress);
        let page = self.html.as_ref().map(|path| (path, record()));
        drop(progress);
        if matches!(self.format, Format::Json) {
            report.engines = suite.designs();
        }
        let is_free = guard.confirm(&report.runs);
        let written = match is_free {
            Ok(()) => self.baselines.write(&mut report)?,
            Err(_) => Page::new(),
        };

        let commands: Vec<_> =
            commands.into_iter().filter_map(OnceLock::into_inner).flatten().collect();
        let text =
            Text::new(&report).verbose(self.verbose).strict(self.strict).explained_by(&commands);
        match self.format {
            Format::Text => console::print_page(&text.results()),
            Format::Json => console::stream(|out| render::write_json(&report, out)),
            Format::Junit => console::print(&render::junit(&text)),
            Format::Table => console::print(&render::matrix(&report)),
        }?;
        let mut remarks = text.errors();
        remarks.section(text.warnings());
        remarks.section(inputs::notes(&suite));
        remarks.section(baseline.map_or(written, |it| baselines::changes(&it, &report)));
        console::complain(&remarks);
        is_free?;
        if let Some((path, page)) = page {
            page.save(path, &text)?;
        }
        let is_refused = self.strict && !report.warnings.is_empty();
        Ok(if is_refused { Status::BadInput } else { Status::of(&report) })
    }
}
