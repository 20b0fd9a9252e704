//! The page that `check --html` writes.

use std::path::Path;

use stepwind_emu::{
    Report,
    render::{Text, Timeline},
};
use stepwind_scenarios::suite::{Case, Suite};

use crate::{console, error::Error, progress::Progress};

/// A page that is still to be written.
pub struct Recording(Vec<Timeline>);

impl Recording {
    /// Runs each case again, to record it. `report` is the final one, and `run_counts` says how many
    /// of its runs each case has. A case that fails to start is in the report alone.
    pub fn of(
        suite: &Suite,
        report: &Report,
        run_counts: impl IntoIterator<Item = usize>,
        progress: &Progress,
    ) -> Self {
        let mut end = 0;
        let record = |(case, count): (&Case, usize)| {
            end += count;
            let runs = end - count..end;
            let has_run = report.runs[runs.clone()].iter().any(|run| run.stops > 0);
            let timeline = has_run.then(|| case.compile()?.timeline_in(report, runs));
            progress.finish_case();
            timeline?.ok()
        };
        Self(suite.cases().iter().zip(run_counts).filter_map(record).collect())
    }

    pub fn save(self, path: &Path, text: &Text<'_>) -> Result<(), Error> {
        console::save(path, text.html(&self.0))
    }
}
