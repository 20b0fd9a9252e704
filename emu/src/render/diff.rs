//! What changed between two reports, as Markdown for a pull request.

use std::collections::HashMap;

use super::group::grouped_by;
use crate::{
    model::{Finding, Report, Run, Verdict},
    page::{
        elide::listed,
        escape::markdown_code,
        figures::{counted, grouped},
    },
};

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_ROWS: usize = 80;

/// The faults that appeared and those that went, and the runs whose outcome changed.
///
/// A fault is known by its function, instruction and verdict, and not by its offset, so code that
/// merely moves is no change.
pub fn diff(old: &Report, new: &Report) -> String {
    let (mut appeared, mut went, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
    let both = old.runs.iter().map(|run| (0, run)).chain(new.runs.iter().map(|run| (1, run)));
    for versions in grouped_by(both, |(_, run)| (run.name.clone(), run.settings())) {
        let side = |wanted| versions.iter().filter(move |v| v.0 == wanted).map(|v| v.1);
        // Files in different folders may share a name. They pair off in order.
        for index in 0..side(0).count().max(side(1).count()) {
            let (old, new) = (side(0).nth(index), side(1).nth(index));
            if outcome(old) != outcome(new) {
                let run = name(versions[0].1);
                outcomes.push(format!("| {run} | {} | {} |", outcome(old), outcome(new)));
            }
            // A run that was not made, or was cut short, says nothing of the faults that it lacks.
            let finished = |run: &&Run| run.error.is_none();
            if let Some(new) = new.filter(finished) {
                appeared.extend(only_in(new, old));
                went.extend(old.into_iter().flat_map(|old| only_in(old, Some(new))));
            }
        }
    }

    let mut text = match (appeared.len(), went.len()) {
        (0, 0) => "### Stepwind: no fault appeared, and none went\n".to_owned(),
        (more, fewer) => {
            format!("### Stepwind: {} appeared, {fewer} went\n", counted(more, "fault"))
        }
    };
    let faults = "| Program | Run | Function | Verdict | Instructions | Stops |\n\
                  | --- | --- | --- | --- | --- | --: |";
    let runs = "| Program | Run | Before | After |\n| --- | --- | --- | --- |";
    let tables = [("Appeared", faults, appeared), ("Went", faults, went), ("Runs", runs, outcomes)];
    for (title, head, rows) in tables.into_iter().filter(|table| !table.2.is_empty()) {
        let shown = &rows[..rows.len().min(MOST_ROWS)];
        text += &format!("\n**{title}**\n\n{head}\n{}\n", shown.join("\n"));
        if rows.len() > shown.len() {
            text += &format!("\nand {} more\n", rows.len() - shown.len());
        }
    }
    text
}

fn name(run: &Run) -> String {
    format!("{} | {}", markdown_code(&run.name), markdown_code(&run.settings()))
}

fn outcome(run: Option<&Run>) -> &'static str {
    match run {
        None => "not run",
        Some(Run { error: Some(_), .. }) => "**error**",
        Some(Run { as_expected: false, .. }) => "**not as expected**",
        Some(_) => "as expected",
    }
}

/// A row for each function and verdict in which `run` has findings that `other` lacks.
fn only_in(run: &Run, other: Option<&Run>) -> Vec<String> {
    let mut unmatched = HashMap::<_, Vec<u64>>::new();
    for finding in other.iter().flat_map(|other| &other.findings) {
        unmatched.entry(identity(finding)).or_default().push(finding.offset);
    }
    // Of a function's several `ret`s, those that have not moved pair off first.
    let mut rest: Vec<_> = run.findings.iter().collect();
    for in_place in [true, false] {
        rest.retain(|finding| {
            let offsets = unmatched.entry(identity(finding)).or_default();
            let twin = offsets.iter().position(|&offset| !in_place || offset == finding.offset);
            twin.map(|index| offsets.remove(index)).is_none()
        });
    }
    let row = |same: Vec<&Finding>| {
        let place = |f: &&Finding| format!("+{} {}", f.offset, markdown_code(&f.instruction));
        let within =
            same[0].module.as_deref().map(|module| format!(" in {}", markdown_code(module)));
        let function = markdown_code(&same[0].function) + &within.unwrap_or_default();
        let expected = same.iter().all(|finding| finding.is_expected());
        format!(
            "| {} | {} | {}{} | {} | {} |",
            name(run),
            function,
            same[0].verdict,
            if expected { " (expected)" } else { "" },
            listed(&same.iter().map(place).collect::<Vec<_>>(), 3),
            grouped(same.iter().fold(0, |stops, finding| finding.count.saturating_add(stops))),
        )
    };
    grouped_by(rest, |&finding| (finding.module.as_deref(), &finding.function, finding.verdict))
        .into_iter()
        .map(row)
        .collect()
}

/// A branch's target moves with the code, so `jne f+12` counts as `jne f+`.
fn identity(finding: &Finding) -> (Option<&str>, &str, &str, Verdict) {
    let text = &finding.instruction;
    let without_offset = text.trim_end_matches(|character: char| character.is_ascii_digit());
    let text = if without_offset.ends_with('+') { without_offset } else { text };
    (finding.module.as_deref(), &finding.function, text, finding.verdict)
}
