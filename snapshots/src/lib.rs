//! Runs a folder of scenarios under `cargo test` or `cargo nextest run`.
//!
//! A test target with `harness = false` needs only this:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     stepwind_snapshots::tests!("stepwind/scenarios").run()
//! }
//! ```
//!
//! | Test | Fails if |
//! | --- | --- |
//! | `calls::deep::aarch64` | `calls/deep.yaml` is not as expected there, or its verdicts changed |
//! | `engines::my-jit::aarch64` | that engine's layouts changed |
//! | `no_snapshot_is_stale` | a snapshot has lost its scenario or engine |
//! | `nothing_is_ignored` | a file says something that has no effect |

mod entry;
mod stale;

use std::{
    env,
    path::{Path, PathBuf},
    process::ExitCode,
};

#[doc(hidden)]
pub use insta;
use libtest_mimic::Arguments;
pub use libtest_mimic::{Failed, Trial};
pub use stepwind_emu::CycleModel;
use stepwind_emu::Keep;
pub use stepwind_scenarios::suite::{Plugin, Selection};
use stepwind_scenarios::{Error, suite::Suite};
pub use unwind_core;

use crate::entry::Entry;

/// The [`Tests`] of a folder of scenarios, whose path starts from the crate's root. With no folder,
/// those of the built-in library.
#[macro_export]
macro_rules! tests {
    ($($folder:expr)?) => {
        // Expanded in the user's crate, so that insta takes the snapshots for that crate's.
        $crate::Tests::new(env!("CARGO_MANIFEST_DIR"), env!("CARGO_CRATE_NAME"), |name, text| {
            $crate::insta::assert_snapshot!(name, text)
        })$(.scenarios($folder))?
    };
}

/// Compares a text with the snapshot of this name.
type Assertion = fn(&str, &str);

/// What [`tests!`] makes.
#[must_use = "nothing is tested until `run`"]
pub struct Tests {
    root: PathBuf,
    scenarios: Option<PathBuf>,
    snapshots: PathBuf,
    selection: Selection,
    others: Vec<Trial>,
    assertion: Assertion,
}

impl Tests {
    #[doc(hidden)]
    pub fn new(built_in: &str, test: &str, assertion: Assertion) -> Self {
        // nextest can run a test far from where it was built.
        let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or(built_in.into()));
        let snapshots = root.join("tests/snapshots").join(test);
        let (scenarios, selection, others) = Default::default();
        Self { root, scenarios, snapshots, selection, others, assertion }
    }

    #[doc(hidden)]
    pub fn scenarios(self, folder: impl AsRef<Path>) -> Self {
        Self { scenarios: Some(self.root.join(folder)), ..self }
    }

    /// Keeps the snapshots in this folder, which must hold no others. The default is
    /// `tests/snapshots/NAME`, after the test target.
    pub fn snapshots(self, folder: impl AsRef<Path>) -> Self {
        Self { snapshots: self.root.join(folder), ..self }
    }

    /// Adds an unwinder. In a folder it runs beside those that each scenario lists, and in the
    /// built-in library in their place.
    pub fn unwinder(mut self, unwinder: Plugin) -> Self {
        self.selection.plugins.push(unwinder);
        self
    }

    /// Changes what the flags of `stepwind check` would: the targets, the engine, the samplers.
    pub fn select(mut self, change: impl FnOnce(&mut Selection)) -> Self {
        change(&mut self.selection);
        self
    }

    /// Adds a test of your own.
    pub fn test(mut self, test: Trial) -> Self {
        self.others.push(test);
        self
    }

    /// Runs or lists the tests, as the command line says.
    pub fn run(self) -> ExitCode {
        let Self { scenarios, snapshots, selection, mut others, assertion, .. } = self;
        others.extend(match suite(scenarios.as_deref(), selection) {
            Ok(suite) => trials(suite, scenarios.as_deref(), snapshots, assertion),
            Err(error) => vec![Trial::test("there_are_scenarios", || Err(error.into()))],
        });
        libtest_mimic::run(&Arguments::from_args(), others).exit_code()
    }
}

/// For `stepwind init`: each snapshot of a folder's tests, with its path among the snapshots.
#[doc(hidden)]
pub fn snapshots_of(folder: &Path) -> Result<Vec<(PathBuf, String)>, String> {
    let suite = suite(Some(folder), Selection::default()).map_err(|error| error.to_string())?;
    Entry::all(&suite, Some(folder)).iter().map(|entry| Ok((entry.file(), entry.text()?))).collect()
}

fn suite(folder: Option<&Path>, mut selection: Selection) -> Result<Suite, Error> {
    // Under the other model, a change to one function would move the figures of others.
    selection.cycles.get_or_insert(CycleModel::Simple);
    selection.keep = Keep::Renderable;
    match folder {
        None => Suite::library(selection),
        Some(folder) if folder.is_dir() => {
            selection.keeps_listed |= selection.unwinders.is_empty();
            Suite::gather(&[folder], selection)
        }
        Some(folder) => Err(Error::new(format!("there is no folder `{}`", folder.display()))),
    }
}

fn trials(suite: Suite, folder: Option<&Path>, root: PathBuf, assertion: Assertion) -> Vec<Trial> {
    let entries = Entry::all(&suite, folder);
    let files = entries.iter().map(|entry| root.join(entry.file())).collect();
    let trial = |entry: Entry| {
        let root = root.clone();
        Trial::test(entry.test_name(), move || entry.check(&root, assertion))
    };
    let mut trials: Vec<_> = entries.into_iter().map(trial).collect();
    // While a file does not load, nothing says which snapshots are its own.
    let cases = suite.cases().to_vec();
    let is_whole = move || cases.iter().all(|case| case.compile().is_ok());
    trials.push(Trial::test("no_snapshot_is_stale", move || {
        stale::check(&root, files).map_err(|stale| match is_whole() {
            true => stale,
            false => {
                "mend the files that do not load: some snapshots have no test until then".into()
            }
        })
    }));
    trials.push(Trial::test("nothing_is_ignored", move || {
        let warnings: Vec<_> = suite.warnings().iter().map(|it| format!("warning: {it}")).collect();
        if warnings.is_empty() { Ok(()) } else { Err(warnings.join("\n\n").into()) }
    }));
    trials
}
