//! One test and one snapshot for each built-in scenario on each of its targets.
//!
//! `frames/rectifier.yaml` on aarch64 is the test `frames::rectifier::aarch64`, and its snapshot is
//! `snapshots/library/frames/rectifier.aarch64.snap`.

mod locality;
mod stale;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use libtest_mimic::{Arguments, Failed, Trial};
use stepwind_emu::{
    Report,
    render::{Text, snapshot},
};
use stepwind_scenarios::{
    files::Shelf,
    suite::{Case, Selection, Suite},
};

fn main() -> ExitCode {
    let suite = Suite::library(Selection::default()).expect("the library has scenarios");
    let entries: Vec<_> = suite.cases().iter().cloned().map(Entry::new).collect();
    let files = entries.iter().map(Entry::file).collect();
    let mut trials = vec![
        Trial::test("no_snapshot_is_stale", move || stale::check(&root(), files)),
        Trial::test("an_added_instruction_changes_one_function", locality::check),
    ];
    let trial = |entry: Entry| Trial::test(entry.test_name(), move || entry.check());
    trials.extend(entries.into_iter().map(trial));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// The folder of snapshots, which mirrors the library's.
fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("library")
}

struct Entry {
    case: Case,
    /// The scenario's folder within the library.
    folder: &'static Path,
    /// The architecture, with the system unless that is Linux: `aarch64-windows`.
    target: String,
}

impl Entry {
    fn new(case: Case) -> Self {
        let file = Shelf::Library.find(case.reference()).expect("the case is built in");
        let (arch, os) = (case.target().arch, case.target().os);
        let target =
            if os == Default::default() { arch.to_string() } else { format!("{arch}-{os}") };
        Self { case, folder: file.path().parent().expect("a file has a folder"), target }
    }

    fn test_name(&self) -> String {
        let path = self.folder.join(self.case.name()).join(&self.target);
        path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("::")
    }

    fn snapshot_name(&self) -> String {
        format!("{}.{}", self.case.name(), self.target)
    }

    fn file(&self) -> PathBuf {
        root().join(self.folder).join(self.snapshot_name() + ".snap")
    }

    /// The expectations come first, so a run that fails them never becomes a snapshot to accept.
    fn check(&self) -> Result<(), Failed> {
        let report = Report::new(self.case.run());
        if !report.as_expected() {
            let explain = |run: &stepwind_emu::Run| {
                format!(
                    "stepwind explain {} --arch {} --os {} --unwinder {} --sampler {}",
                    run.name, run.arch, run.os, run.unwinder, run.sampler
                )
            };
            let commands: Vec<_> = report.runs.iter().map(explain).collect();
            return Err(format!("\n{}", Text::new(&report).explained_by(&commands).page()).into());
        }
        insta::with_settings!({
            snapshot_path => root().join(self.folder),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, {
            insta::assert_snapshot!(self.snapshot_name(), snapshot(&report.runs));
        });
        Ok(())
    }
}
