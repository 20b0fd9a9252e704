//! Why some stops were not judged.

use super::Text;
use crate::{
    model::{
        Run,
        report::{Doubt, Unjudged},
    },
    page::{
        Page,
        elide::listed,
        figures::{counted, grouped},
    },
    render::group::grouped_by,
};

/// Every throw has a few stops at which frames are abandoned, so those alone get no word.
pub(super) fn reasons(text: &Text<'_>) -> Page {
    let finished = text.report.runs.iter().filter(|run| run.error.is_none());
    let mut page = Page::new();
    for run in grouped_by(finished, |run| (&run.name, run.arch)).into_iter().map(|runs| runs[0]) {
        if run.unjudged.iter().all(|line| line.reason == Doubt::Abandoning && !text.verbose) {
            continue;
        }
        let stops = counted(run.unjudged.iter().map(|line| line.stops).sum::<u64>(), "stop");
        page.gap();
        page.line(format!("{} on {}: {stops} had no single true stack", run.name, run.arch));
        for lines in grouped_by(&run.unjudged, |line| line.reason) {
            let sum = |part: fn(&Unjudged) -> u64| {
                grouped(lines.iter().map(|line| part(line)).sum::<u64>())
            };
            let names: Vec<_> = lines.iter().map(|line| line.function.clone()).collect();
            let (stretches, places) = (sum(|line| line.stretches), listed(&names, text.limit(4)));
            let label = format!("  {} while {}: ", sum(|line| line.stops), lines[0].reason);
            page.paragraph(
                &label,
                &format!(
                    "{stretches} stretch{}, from {places}",
                    if stretches == "1" { "" } else { "es" }
                ),
            );
        }
    }
    page
}

/// How many stops `--distinct` has left out.
pub(super) fn repeats(text: &Text<'_>) -> Page {
    let finished = text.report.runs.iter().filter(|run| run.error.is_none());
    let emulations = grouped_by(finished, |run| (&run.name, run.arch, run.os));
    let sum = |part: fn(&Run) -> u64| emulations.iter().map(|runs| part(runs[0])).sum::<u64>();
    let (mut page, repeats) = (Page::new(), sum(|run| run.repeats));
    if repeats > 0 {
        page.paragraph(
            "--distinct ",
            &format!(
                "left out {} of {}, so a fault may cost more stops and cycles than are counted here",
                grouped(repeats),
                counted(sum(|run| run.stops), "stop")
            ),
        );
    }
    page
}
