//! `stepwind new`.

use std::{collections::BTreeMap, path::PathBuf};

use clap::Args;
use stepwind_emu::{
    output,
    render::{Line, Page, Tone},
};
use stepwind_scenarios::{
    files::{BuiltIn, Shelf},
    schema::Scenario,
    suite::{Selection, Suite},
};

use super::Status;
use crate::{choices::quoted, console, error::Error};

const MOST_NAMES: usize = 4;

/// Start a scenario: a commented example, or a copy of a built-in scenario or engine
#[derive(Args)]
pub struct New {
    /// The file to create, with `.yaml` added if it has no such ending [default: standard output]
    path: Option<PathBuf>,
    /// The built-in scenario or engine to copy
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
}

impl New {
    pub fn run(self) -> Result<Status, Error> {
        let original = self.from.as_deref().map(BuiltIn::named).transpose()?;
        let text = original.map_or(Ok(include_str!("new.yaml").into()), |file| file.text())?;
        let Some(mut path) = self.path else {
            return console::print(&text).map(|()| Status::AsExpected);
        };
        if path.is_dir() {
            return Err(console::cannot("create", &path, "it is a folder"));
        }
        if !path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml") {
            path.as_mut_os_string().push(".yaml");
        }
        let written = output::create(&path, text.as_bytes());
        written.map_err(|cause| console::cannot("create", &path, cause))?;

        let dot = if path.as_os_str().as_encoded_bytes().starts_with(b"-") { "./" } else { "" };
        let copy = format!("{dot}{}", quoted(&path.to_string_lossy()));
        let next = match original.filter(|file| file.shelf() == Shelf::Engines) {
            Some(engine) => {
                format!("stepwind check --engine {copy} {}", scenarios_of(engine)?.join(" "))
            }
            None => format!("stepwind check {copy}"),
        };
        let mut page = Page::new();
        page.line(
            Line::from(format!("Wrote {}. Next: ", path.display())).then(Tone::Command, next),
        );
        console::print_page(&page)?;
        Ok(Status::AsExpected)
    }
}

/// Built-in scenarios that are written for `engine`: each folder that has no others or, if there is
/// none, the first few by name. Under this engine the rest would not be as they expect.
fn scenarios_of(engine: BuiltIn) -> Result<Vec<String>, Error> {
    let library = Suite::library(Selection::default())?;
    let (mut folders, mut names) = (BTreeMap::new(), Vec::new());
    for case in library.cases() {
        let named = case.scenario()?.engine;
        let is_its =
            named.as_deref().map_or(Scenario::DEFAULT_ENGINE, String::as_str) == engine.name();
        let file = Shelf::Library.find(case.reference())?;
        *folders.entry(file.path().iter().next().unwrap_or_default()).or_insert(true) &= is_its;
        names.extend(is_its.then(|| file.name().to_owned()));
    }
    folders.retain(|_, is_its| *is_its);
    if folders.is_empty() {
        names.dedup();
        names.truncate(MOST_NAMES);
        return Ok(names);
    }
    // The slash tells a folder from a scenario of the same name.
    Ok(folders.keys().map(|folder| format!("{}/", folder.display())).collect())
}
