//! `stepwind explain`.

use std::{path::PathBuf, slice};

use clap::Args;
use stepwind_emu::render::{self, Place};

use super::Status;
use crate::{
    choices::Choices,
    console,
    error::Error,
    inputs::Process,
    outputs::{Guard, Output},
    progress::Progress,
};

/// Show one stop: its code, both stacks, the unwinder's rule, the registers and each stack slot
///
/// Of the stops that fit, it takes the first unexpected one, or else the first inexact one, or else
/// the first. A scenario with several targets runs on the first.
#[derive(Args)]
pub struct Explain {
    /// A scenario, a binary or a built-in name
    #[arg(required_unless_present = "run")]
    path: Option<PathBuf>,
    /// The stop's number, as a report gives it
    #[arg(long, value_name = "N", conflicts_with = "at")]
    stop: Option<u64>,
    /// FUNCTION+OFFSET, or a function, kind of frame, region or module
    #[arg(long, value_name = "PLACE")]
    at: Option<String>,
    /// Write it up for the code's maintainer: the instructions, their table's rows and right ones
    #[arg(long)]
    report: bool,
    /// Also write a page of the whole run, which opens at this stop
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    process: Process,
}

impl Explain {
    pub fn run(self) -> Result<Status, Error> {
        let (mut selection, progress) =
            (self.process.select(self.choices.selection()?), Progress::new());
        selection.progress = Some(progress.stop_counter());
        progress.expect_cases(1);
        let case = self.process.one_case(self.path.as_deref(), selection)?;
        let mut guard = Guard::new(slice::from_ref(&case), self.choices.inputs())?;
        self.html.iter().try_for_each(|path| guard.claim(path, Output::Page))?;
        let compiled = case.compile()?;
        let place = self.stop.map(Place::Stop).or(self.at.map(Place::Named));
        let place = place.unwrap_or(Place::Anywhere);
        let (stop, page) =
            if self.report { compiled.report_fault(&place) } else { compiled.explain(&place) }?;
        if let Some(path) = &self.html {
            let timeline = compiled.timeline(1, Some(stop))?;
            guard.confirm(timeline.runs())?;
            let commands = self.choices.explain_commands(&case, &self.process, timeline.runs());
            console::save(path, render::html(&[timeline.explained_by(&commands)]))?;
        }
        drop(progress);
        console::print_page(&page)?;
        Ok(Status::AsExpected)
    }
}
