//! The page that `check --html` writes.

use std::path::Path;

use stepwind_emu::{
    Report,
    render::{self, Timeline},
};
use stepwind_scenarios::suite::{Case, Suite};

use crate::{choices::Choices, console, error::Error, inputs::Process, progress::Progress};

/// A page that is still to be written.
pub struct Recording(Vec<Timeline>);

impl Recording {
    /// Runs each case again, to record it. One that fails to start is in the report already.
    pub fn of(suite: &Suite, choices: &Choices, process: &Process, progress: &Progress) -> Self {
        let record = |case: &Case| {
            let timeline = case.compile().and_then(|case| case.timeline(suite.cases().len(), None));
            progress.finish_case();
            let timeline = timeline.ok().filter(|timeline| !timeline.is_empty())?;
            let commands = choices.explain_commands(case, process, timeline.runs());
            Some(timeline.explained_by(&commands))
        };
        Self(suite.cases().iter().filter_map(record).collect())
    }

    pub fn save(self, path: &Path, _report: &Report) -> Result<(), Error> {
        if self.0.is_empty() {
            return Err(console::cannot("write", path, "no run has a stop to show"));
        }
        console::save(path, render::html(&self.0))
    }
}
