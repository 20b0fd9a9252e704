//! Runs random chains until one fails, and shrinks that one.

use std::{
    fs,
    io::ErrorKind,
    ops::Range,
    path::{Path, PathBuf},
};

use proptest::strategy::ValueTree;
use stepwind_emu::{Keep, Report, Run, output};

use super::{ChainTree, Chains, Sketch};
use crate::{Error, suite::in_parallel};

/// How many seeds run between looks at their outcomes.
const BATCH: u64 = 32;

/// A chain that fails, made as simple as it can be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The scenario. A random one is named for its seed.
    pub sketch: Sketch,
    /// Its runs.
    pub report: Report,
}

impl Chains {
    /// Runs the chain of each seed, and shrinks that of the lowest that fails, whatever the number of threads. With 0 `jobs` there
    /// is one per processor. `finished` is told of each chain that has run.
    pub fn fuzz(
        &self,
        seeds: Range<u64>,
        jobs: usize,
        finished: impl Fn(&Report) + Sync,
    ) -> Option<Failure> {
        let passes = |seed: &u64| {
            let report = self.seeded(*seed).current().run();
            finished(&report);
            report.as_expected()
        };
        let size = BATCH.max((jobs as u64).saturating_mul(8));
        let failing = seeds.clone().step_by(size as usize).find_map(|first| {
            let batch: Vec<_> = (first..seeds.end.min(first.saturating_add(size))).collect();
            Some(batch[in_parallel(jobs, &batch, passes).iter().position(|passed| !passed)?])
        });
        failing.map(|seed| self.seeded(seed).shrink())
    }
}

impl ChainTree {
    /// Shrinks a failing chain for as long as it fails in the same way.
    pub(super) fn shrink(mut self) -> Failure {
        let mut report = self.current().run_keeping(Keep::All);
        let original = report.runs.iter().find_map(symptom);
        let mut more = original.is_some() && self.simplify();
        while more {
            let trial = self.current().run_keeping(Keep::All);
            if trial.runs.iter().any(|run| symptom(run) == original) {
                report = trial;
                more = self.simplify();
            } else {
                more = self.complicate();
            }
        }
        Failure { sketch: self.current(), report }
    }
}

/// What shrinking must preserve: the unwinder that is at fault, or `None` inside if the run is.
fn symptom(run: &Run) -> Option<Option<String>> {
    (!run.as_expected).then(|| run.error.is_none().then(|| run.unwinder.clone()))
}

impl Failure {
    /// Writes it into `folder`, which is made if need be, and returns the file's path. If its name
    /// is taken by a file that says something else, it gets a number: `NAME-2.yaml`.
    pub fn save(&self, folder: &Path) -> Result<PathBuf, Error> {
        self.write(folder, "yaml", || self.comment() + &self.sketch.text(Some(folder)))
    }

    /// Likewise writes it as a script for the engine's stock shell, if it is for a real engine.
    pub fn save_script(&self, folder: &Path) -> Result<Option<PathBuf>, Error> {
        self.sketch
            .script()
            .map(|script| self.write(folder, "js", || script.to_string()))
            .transpose()
    }

    /// The text may have a path from the folder, which must exist first.
    fn write(
        &self,
        folder: &Path,
        ending: &str,
        text: impl Fn() -> String,
    ) -> Result<PathBuf, Error> {
        let name = &self.sketch.chain.name;
        let cannot =
            |path: &Path, cause| Error::new(format!("cannot write `{}`: {cause}", path.display()));
        let (mut path, mut number) = (folder.join(format!("{name}.{ending}")), 1);
        fs::create_dir_all(folder).map_err(|cause| cannot(&path, cause))?;
        let text = text().into_bytes();
        while let Err(cause) = output::create(&path, &text) {
            if cause.kind() != ErrorKind::AlreadyExists {
                return Err(cannot(&path, cause));
            } else if path.is_file() && fs::read(&path).is_ok_and(|there| there == text) {
                break;
            }
            number += 1;
            path = folder.join(format!("{name}-{number}.{ending}"));
        }
        Ok(path)
    }

    fn comment(&self) -> String {
        let describe = |run: &Run| match (&run.error, run.unexpected().next()) {
            (Some(error), _) => Some(error.lines().next().unwrap_or_default().to_owned()),
            (None, finding) => finding.map(|f| {
                format!("{} is {} at {}+{}", run.unwinder, f.verdict, f.function, f.offset)
            }),
        };
        let symptom = self.report.runs.iter().find_map(describe).unwrap_or_default();
        format!("# {}\n", symptom.replace(char::is_control, " "))
    }
}
