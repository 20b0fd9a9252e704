//! Checks scenarios and binaries.
//!
//! A [`Suite`] is a list of [`Case`]s: each of its inputs on each of its targets, with what a
//! [`Selection`] overrides. This test holds an unwinder to the whole built-in library:
//!
//! ```
//! use stepwind_scenarios::suite::{Plugin, Selection, Suite};
//! # use unwind_core::native::Dwarf as MyUnwinder;
//!
//! let mut selection = Selection::default();
//! // It may be inexact only where a scenario expects that of `dwarf`.
//! selection.plugins.push(Plugin::new("mine", MyUnwinder::default).like("dwarf"));
//! Suite::library(selection)?.assert_as_expected();
//! # Ok::<(), stepwind_scenarios::Error>(())
//! ```

mod case;
mod compiled;
mod designs;
mod engines;
mod files;
mod folder;
mod guests;
mod input;
mod launch;
mod names;
mod plugin;
mod selection;
pub(crate) mod sframe;
pub(crate) mod signals;
mod subjects;
mod warnings;

use std::{path::Path, sync::Arc};

pub use case::Case;
pub use compiled::Compiled;
pub use files::Reads;
pub use plugin::Plugin;
use rayon::prelude::*;
pub use selection::Selection;
pub(crate) use selection::admits;
use stepwind_emu::{Report, Run, render::Text, report::Warning};

pub(crate) use self::subjects::check_name;
use self::{
    folder::Skipped,
    input::{Found, Input},
};
use crate::{Error, files::Document};

/// Cases to run.
#[derive(Clone, Debug)]
pub struct Suite {
    cases: Vec<Case>,
    /// With those that the selection leaves without a case.
    inputs: Vec<Arc<Input>>,
    selection: Arc<Selection>,
    skipped: Vec<Skipped>,
    notes: Vec<String>,
}

impl Suite {
    /// The built-in library.
    pub fn library(selection: Selection) -> Result<Self, Error> {
        Self::new(Input::library(Path::new("")), selection)
    }

    /// Each path is a scenario, a binary, a folder, or the name of a built-in scenario or folder.
    /// No path at all means the library.
    ///
    /// An input that cannot be read becomes a case that fails, so that it does not stop the others.
    /// The only error here is a selection that leaves nothing to run.
    pub fn gather(paths: &[impl AsRef<Path>], selection: Selection) -> Result<Self, Error> {
        if paths.is_empty() {
            return Self::library(selection);
        }
        let mut found = Found::default();
        paths.iter().for_each(|path| found.add(path.as_ref()));
        Self::new(found, selection)
    }

    /// One scenario, which need not be in a file.
    pub fn of(document: Document, selection: Selection) -> Result<Self, Error> {
        Self::new(vec![Input::of(document)], selection)
    }

    /// One Linux program, run with its arguments.
    pub fn command(
        words: impl IntoIterator<Item = impl Into<String>>,
        selection: Selection,
    ) -> Result<Self, Error> {
        Self::new(vec![Input::command(words.into_iter().map(Into::into).collect())], selection)
    }

    fn new(found: impl Into<Found>, selection: Selection) -> Result<Self, Error> {
        let (Found { inputs, skipped, mut notes }, selection) = (found.into(), Arc::new(selection));
        let (inputs, possible) =
            (names::tell_apart(inputs).into_iter(), selection.guest_targets()?);
        let (inputs, cases): (_, Vec<_>) =
            inputs.map(|it| Case::all(it, &selection, &possible)).unzip();
        let mut cases = Case::keep_relevant(cases.concat(), &selection);
        notes.extend(Case::drop_inexpressible(&mut cases));
        if cases.is_empty() {
            return Err(Error::new("no scenario is for the selected targets and unwinders"));
        } else if cases.len() > 1 && selection.stdout.is_some() {
            return Err(Error::new("--stdout saves the output of one case, and there are several"));
        }
        Ok(Self { cases, inputs, selection, skipped, notes })
    }

    /// Its cases: by input, then architecture, then system.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// What its files and its selection say to no effect. Nothing is run to find that out.
    ///
    /// A file gets no warning for what only the selection leaves out, and a built-in file gets none.
    pub fn warnings(&self) -> Vec<Warning> {
        warnings::of(self)
    }

    /// For each path that could have meant two things, which it was taken for, and the scenarios that a
    /// real engine cannot run. These are no faults.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Runs every case, on as many threads as there are processors.
    pub fn run(&self) -> Report {
        self.run_with(0, |_, _| {})
    }

    /// Runs every case on `jobs` threads, or with 0 on one per processor, and tells `finished` of
    /// each. The report is in the order of the cases, whichever finishes first, and holds the
    /// [`warnings`](Self::warnings). With more threads than cases, several share a long run.
    pub fn run_with(&self, jobs: usize, finished: impl Fn(&Case, &[Run]) + Sync) -> Report {
        let each = threads(jobs) / self.cases.len();
        let run = |case: &Case| {
            let runs = case.run_on(each);
            finished(case, &runs);
            runs
        };
        let mut report =
            Report::new(in_parallel(jobs, &self.cases, run).into_iter().flatten().collect());
        report.warnings = self.warnings();
        report
    }

    /// Runs every case, for a test.
    ///
    /// # Panics
    ///
    /// With the text report, unless every run is as expected.
    #[track_caller]
    pub fn assert_as_expected(&self) {
        let report = self.run();
        assert!(report.as_expected(), "{}", Text::new(&report).page());
    }
}

fn threads(jobs: usize) -> usize {
    if jobs == 0 { std::thread::available_parallelism().map_or(1, usize::from) } else { jobs }
}

/// Maps `items` in order, on this thread alone if the system has no others to give.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    jobs: usize,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let jobs = threads(jobs).min(items.len());
    let pool = (jobs > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(jobs).build());
    match pool {
        Some(Ok(pool)) => pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()),
        _ => items.iter().map(work).collect(),
    }
}
