//! Finds what a user wrote that has no effect, without running anything.
//!
//! Each scenario is read for each of its own targets, and again as the selection changes it. Every
//! reading tells the [`Ledger`] what it uses and what it leaves idle, and only what no reading uses
//! becomes a warning. So a selection can take a warning away from a file, and never adds one.

mod engine;
mod expectations;
mod flags;
mod functions;
mod ledger;
mod reading;
mod skipped;

use stepwind_emu::report::Warning;

use self::{
    ledger::{Ledger, Topic},
    reading::Reading,
};
use super::{
    Selection, Suite,
    case::{HEADER, scenario_targets},
    input::Content,
    selection::admits,
};
use crate::{Error, error::nearest, files::Document, schema::Scenario, yaml::Target};

pub(super) fn of(suite: &Suite) -> Vec<Warning> {
    let (selection, mut ledger) = (&*suite.selection, Ledger::default());
    let own_engine = selection.engine.as_ref().filter(|engine| engine.is_on_disk());
    own_engine.inspect(|file| engine::review_file(file, &mut ledger));
    for input in &suite.inputs {
        if let Ok(Content::Scenario(document)) = &input.content
            && (document.is_on_disk() || own_engine.is_some())
        {
            let cases: Vec<_> = suite.cases.iter().filter(|case| case.is_of(input)).collect();
            let selected: Vec<_> = cases.iter().map(|case| case.target()).collect();
            // What a broken file leaves idle may be what its broken part would use.
            if review(document, &selected, selection, &mut ledger).is_ok() && !cases.is_empty() {
                ledger.answer_for(document);
            }
            flags::review_keys(&cases, &mut ledger);
        }
    }
    let skipped = skipped::warnings(suite, &mut ledger);
    [flags::warnings(suite), skipped, ledger.into_warnings()].concat()
}

fn review(
    document: &Document,
    selected: &[Target],
    selection: &Selection,
    ledger: &mut Ledger,
) -> Result<(), Error> {
    ledger.has_read(document);
    let mut targets = [&own_targets(document)?, selected].concat();
    targets.sort_unstable();
    targets.dedup();
    review_branches(document, &targets, ledger);
    let changes_program = selection.engine.is_some() || selection.entry.is_some();
    let mut outcome = Ok(());
    for target in targets {
        let mut read = |as_selected| {
            let reading = Reading::new(document, target, selection, as_selected)?;
            engine::review_file(&reading.engine_file, ledger);
            engine::review(&reading, ledger);
            let runs_scripts = functions::review(&reading, ledger)?;
            expectations::review(&reading, runs_scripts, ledger);
            Ok(())
        };
        // A file may be written for an engine or an entry that only the command line gives.
        let own = read(false);
        outcome = outcome.and(if changes_program { read(true).or(own) } else { own });
    }
    outcome
}

/// A binary's target can change with its next build, so each that the file allows counts.
fn own_targets(document: &Document) -> Result<Vec<Target>, Error> {
    if !document.has("binary") && !document.has("run") {
        return scenario_targets(document, true, &Selection::default());
    }
    let (header, mut targets) = (document.only(&HEADER), Vec::new());
    for target in Target::all() {
        let scenario = Scenario::read(&header, target)?;
        let is_allowed = admits(&scenario.arch.clone().unwrap_or_default(), target.arch)
            && admits(&scenario.os.clone().unwrap_or_default(), target.os);
        targets.extend((is_allowed && scenario.is_binary()).then_some(target));
    }
    Ok(targets)
}

/// The values that a file gives for one architecture or system.
fn review_branches(document: &Document, targets: &[Target], ledger: &mut Ledger) {
    let own = listed(targets);
    for (key, entry) in document.files().flat_map(|file| file.entries()) {
        for branch in entry.node.branches(key, targets) {
            let is_used = branch.is_picked || HEADER.contains(&key);
            ledger.note(Topic::Branch, branch.origin, is_used, || {
                format!("`{}` applies to no run: the scenario is for {own}", branch.key)
            });
        }
    }
}

/// `a`, `a and b` or `a, b and c`.
fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// The end of a message about `name`, if that is near another of the `known` names.
fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let others: Vec<_> = known.into_iter().filter(|other| *other != name).collect();
    nearest(name, &others).map(|near| format!(": did you mean `{near}`?")).unwrap_or_default()
}
