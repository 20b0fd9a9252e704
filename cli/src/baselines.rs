//! The flags of `check` that let a program's known faults pass.

use std::{fmt::Display, path::PathBuf, sync::Arc};

use clap::Args;
use stepwind_emu::{
    Baseline, Report,
    render::{Page, Tone},
};

use crate::{
    console,
    error::Error,
    outputs::{Guard, Output},
    stored,
};

#[derive(Args)]
pub struct Baselines {
    /// Let the faults in this file pass, and fail on any other
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept every fault that is found, and write them to this file
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
}

impl Baselines {
    pub fn read(&self) -> Result<Option<Arc<Baseline>>, Error> {
        Ok(self.baseline.as_deref().map(stored::baseline).transpose()?.map(Arc::new))
    }

    /// Keeps other outputs from the baseline, and a new one from whatever is not a baseline.
    pub fn guard(&self, guard: &mut Guard) -> Result<(), Error> {
        self.baseline.iter().for_each(|path| guard.reads(path));
        let Some(path) = &self.write_baseline else { return Ok(()) };
        guard.claim(path, Output::Baseline)?;
        if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
            && !stored::is_baseline(path)
        {
            return Err(
                Output::Baseline.refuse(path, "it would replace a file that is no baseline")
            );
        }
        Ok(())
    }

    /// Writes the faults of `report`, which are expected from then on.
    pub fn write(&self, report: &mut Report) -> Result<Page, Error> {
        let mut page = Page::new();
        let Some(path) = &self.write_baseline else { return Ok(page) };
        if report.has_errors() {
            page.line(format!(
                "`{}` is not written, because a run ended in an error",
                path.display()
            ));
        } else {
            console::save(path, Baseline::adopt(report).to_string())?;
            page.line(format!("Wrote the baseline `{}`.", path.display()));
            if report.runs.iter().any(|run| run.repeats > 0) {
                page.line("It may lack faults that a check without --distinct finds.");
            }
        }
        Ok(page)
    }
}

/// The faults that are new and those that are gone, in the baseline's own lines.
pub fn changes(baseline: &Baseline, report: &Report) -> Page {
    let mut page = Page::new();
    let mut add = |heading, faults: &dyn Display| {
        let mut lines = Page::new();
        lines.verbatim(&faults.to_string());
        page.gap();
        page.line(heading);
        page.nest(2, lines);
    };
    if let Some(gone) = baseline.outlasts(report) {
        add(Tone::Strong.of("note: these faults of the baseline did not happen"), &gone);
    }
    if let Some(new) = baseline.lacks(report) {
        add(Tone::Bad.of("These faults are not in the baseline"), &new);
    }
    page
}
