//! A generated scenario.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::{Map, Value, json};
use stepwind_emu::{Keep, Report};

use super::{setting::Setting, tidy};
use crate::{
    Error,
    export::Script,
    files::{Document, Shelf},
    schema::Chain,
    suite::{Plugin, Selection, Suite},
};

/// A generated scenario for one target. It prints as its file.
#[derive(Clone)]
pub struct Sketch {
    /// Its functions and its target.
    pub chain: Chain,
    pub(super) setting: Arc<Setting>,
}

impl Sketch {
    /// Its one case, read back from its text so that what runs is what would be saved.
    pub fn suite(&self) -> Result<Suite, Error> {
        self.suite_keeping(self.setting.selection.keep)
    }

    fn suite_keeping(&self, keep: Keep) -> Result<Suite, Error> {
        let path = PathBuf::from(format!("{}.yaml", self.chain.name));
        let document = Document::from_text(Shelf::Library, &path, &self.to_string())?;
        let mut selection = Selection { keep, ..self.setting.selection.clone() };
        // With none selected, a real engine runs only where it has been fetched.
        selection.archs.extend(selection.real_engine().map(|_| self.chain.arch));
        Suite::of(document, selection)
    }

    /// Its functions as JavaScript, if it is for a real engine.
    pub(super) fn script(&self) -> Option<Script> {
        let (engine, recipe) =
            (self.setting.engine(self.chain.target()).ok()?, self.setting.selection.real_engine()?);
        Script::new(&self.chain, engine, recipe).ok()
    }

    /// Runs it on this thread, with the unwinders that it was generated for.
    pub fn run(&self) -> Report {
        self.run_keeping(self.setting.selection.keep)
    }

    pub(super) fn run_keeping(&self, keep: Keep) -> Report {
        let Self { chain, setting } = self;
        let failed =
            |error| vec![setting.selection.failed_run(&chain.name, chain.target(), &error)];
        Report::new(self.suite_keeping(keep).map_or_else(failed, |suite| suite.cases()[0].run()))
    }

    /// Its text, for a file in `folder` or else anywhere.
    pub(super) fn text(&self, folder: Option<&Path>) -> String {
        let Self { chain, setting } = self;
        let (selection, engine) = (&setting.selection, setting.engine_reference(folder));
        let is_strict = selection.real_engine().is_some()
            && !selection.plugins.iter().any(Plugin::allows_known);
        let expectation = json!(if is_strict { "exact" } else { "known" });
        let expect: Map<_, _> =
            setting.unwinders.iter().map(|name| (name.clone(), expectation.clone())).collect();
        let entries = [
            ("arch", true, json!(chain.arch)),
            ("os", chain.os != Default::default(), json!(chain.os)),
            ("pac", chain.pac, json!(true)),
            ("engine", true, json!(engine)),
            ("override", setting.tables, json!({ "tables": true })),
            ("sampler", !selection.samplers.is_empty(), json!(selection.samplers)),
            ("registers", selection.registers, json!(true)),
            ("all-registers", selection.all_registers, json!(setting.with_native_frames)),
            ("functions", true, json!(chain.functions)),
            ("expect", true, json!(expect)),
        ];
        let wanted = entries.into_iter().filter(|entry| entry.1);
        tidy::block(&Value::from_iter(wanted.map(|(key, _, value)| (key, value))), 0)
    }
}

impl fmt::Display for Sketch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(None))
    }
}

/// As `Display`, since this is how proptest shows a failing input.
impl fmt::Debug for Sketch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
