//! The files of a folder that look as if they should count, and do not.

use std::path::Path;

use stepwind_emu::{render::figures::counted, report::Warning};

use super::Ledger;
use crate::{
    Error,
    engine::Engine,
    files::{Document, Location, Shelf, is_yaml},
    schema::Scenario,
    suite::{
        Suite,
        folder::{Skipped, is_binary},
        input::Content,
    },
    yaml::Target,
};

/// A larger file with another ending is not worth reading to see whether it is a scenario.
const MOST_BYTES: u64 = 64 << 10;

pub(super) fn warnings(suite: &Suite, ledger: &mut Ledger) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut warn = |path: &Path, why: String| {
        let mut warning = Error::new(format!("`{}` {why}", path.display())).into_warning();
        warning.file = Some(path.display().to_string());
        warnings.push(warning);
    };
    // A scenario that cannot be read may be the one that uses a file.
    let is_sound = || suite.cases.iter().all(|case| case.scenario().is_ok());
    let mut binaries = Vec::new();
    for Skipped { path, why } in &suite.skipped {
        match why {
            Some(why) => warn(path, format!("is skipped: {why}")),
            None if ledger.is_read(path) => {}
            None if is_yaml(path) => match unused_engine(path, suite.selection.engine.is_some()) {
                Some(why) if is_sound() => warn(path, why),
                _ => {}
            },
            None if is_binary(path) => binaries.push(path),
            None if is_misnamed_scenario(path) => {
                warn(path, "is skipped: a scenario's name must end in `.yaml` or `.yml`".into());
            }
            None => {}
        }
    }
    if !binaries.is_empty() {
        let used = used_binaries(suite);
        let is_unused = |path: &Path| {
            used.as_ref().is_some_and(|used| !used.contains(&Location::on_disk(path).canonical()))
        };
        binaries.retain(|path| is_unused(path));
    }
    if let [first, rest @ ..] = &binaries[..] {
        let others = counted(rest.len(), "other file");
        let others = if rest.is_empty() { String::new() } else { format!(", like {others}") };
        let why = "a binary beside scenarios is checked only if one of them names it";
        warn(first, format!("is skipped{others}: {why}"));
    }
    warnings
}

/// With `--engine`, the other engines of a folder are the ones that were not chosen.
fn unused_engine(path: &Path, one_is_chosen: bool) -> Option<String> {
    let file = Document::open(Shelf::Engines, path).ok()?;
    let mut readings = Target::all().map(|target| file.tree(target)?.read::<Engine>());
    let first = readings.next()?;
    match readings.fold(first, Result::or) {
        Ok(_) if one_is_chosen => None,
        Ok(_) => Some("is skipped: it is an engine, and no scenario's `engine` names it".into()),
        Err(error) => Some(format!(
            "is skipped: its `frames` make it an engine, though a broken one ({})",
            error.message()
        )),
    }
}

/// An editor's or a merge's copy of a scenario is not meant to run.
fn is_misnamed_scenario(path: &Path) -> bool {
    let name = path.to_string_lossy();
    let has_code = |file: &Document| ["functions", "binary", "run"].iter().any(|key| file.has(key));
    let reads = |file: Document| Target::all().any(|target| Scenario::read(&file, target).is_ok());
    !["~", "#", ".bak", ".orig"].iter().any(|ending| name.ends_with(ending))
        && path.metadata().is_ok_and(|file| file.len() <= MOST_BYTES)
        && Document::open(Shelf::Library, path).ok().filter(has_code).is_some_and(reads)
}

/// The binaries that are checked. A program that is run may load any, and then there is no list.
fn used_binaries(suite: &Suite) -> Option<Vec<Location>> {
    let mut used = Vec::new();
    for input in &suite.inputs {
        match input.content.as_ref().ok()? {
            Content::Scenario(document) => {
                for target in Target::all() {
                    let header = document.only(&["binary", "run", "entry"]);
                    match Scenario::read(&header, target).ok()? {
                        Scenario { binary: Some(path), entry: Some(_), .. } => {
                            used.push(Location::beside(&path.origin, Path::new(path.as_str())));
                        }
                        scenario if scenario.is_binary() => return None,
                        _ => {}
                    }
                }
            }
            Content::Binary(path) => used.push(Location::on_disk(path)),
            Content::Script(_) => {}
            Content::Command(_) => return None,
        }
    }
    Some(used.iter().map(Location::canonical).collect())
}
