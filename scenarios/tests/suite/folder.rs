//! A temporary folder of scenarios.

use std::{fs, path::PathBuf};

use stepwind_emu::Report;
use stepwind_scenarios::suite::{Selection, Suite};
use tempfile::TempDir;

/// A scenario that is as expected on every target.
pub const GOOD: &str = "functions: { main: { body: [work: 1] } }\n";

pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), text).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn suite(&self, name: &str, selection: Selection) -> Suite {
        Suite::gather(&[self.path(name)], selection).unwrap()
    }

    /// Why the first case of a file cannot be run.
    pub fn error(&self, name: &str) -> String {
        let runs = self.suite(name, Selection::default()).cases()[0].run();
        let error = runs[0].error.as_ref().expect("the file has a fault");
        error.replace(&self.path("").display().to_string(), "")
    }
}

pub fn run(text: &str, selection: Selection) -> Report {
    Folder::with(&[("a.yaml", text)]).suite("a.yaml", selection).run()
}

pub fn select(change: impl FnOnce(&mut Selection)) -> Selection {
    let mut selection = Selection::default();
    change(&mut selection);
    selection
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} is not in:\n{text}");
}
