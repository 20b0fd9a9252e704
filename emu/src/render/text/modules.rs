//! A launched program's faults, module by module, so that its own are not buried under a library's.

use super::{MOST_FAULTS, Text, breakage::Breakage};
use crate::{
    model::report::Share,
    page::{
        Page, Tone,
        elide::listed,
        figures::{counted, percent_of_time},
    },
    render::group::grouped_by,
};

/// A library shows this many of its faults in full, and names the rest.
const MOST_IN_LIBRARY: usize = 3;

pub(super) fn faults(text: &Text<'_>, index: usize, breakages: &[Breakage<'_>]) -> Page {
    let run = &text.report.runs[index];
    // Code that is in no module was written by the program, and comes straight after its own.
    let rank =
        |module: Option<&str>| match run.modules.iter().position(|name| Some(&**name) == module) {
            Some(rank) => 2 * rank,
            None => 1,
        };
    let mut modules = grouped_by(breakages, |breakage| breakage.module());
    modules.sort_by_key(|same| rank(same[0].module()));

    let mut page = Page::new();
    for same in modules {
        let module = same[0].module();
        let sum = |part: fn(Share) -> u64| same.iter().map(|breakage| part(breakage.share())).sum();
        let part = Share { stops: sum(|share| share.stops), cycles: sum(|share| share.cycles) };
        let share = percent_of_time(part, Share { stops: run.stops, cycles: run.cycles });
        let totals = format!(": {}, {share} of cycles", counted(same.len(), "fault"));
        page.gap();
        page.line(
            Tone::Strong
                .of(format!("in {}", module.unwrap_or("no module")))
                .then(Tone::Plain, totals),
        );

        let most = text.limit(if rank(module) <= 1 { MOST_FAULTS } else { MOST_IN_LIBRARY });
        let (shown, rest) = same.split_at(most.min(same.len()));
        let mut body = Page::new();
        for breakage in shown {
            body.section(breakage.describe(text, index));
        }
        if !rest.is_empty() {
            let names: Vec<_> = rest.iter().map(|breakage| breakage.mention()).collect();
            body.gap();
            body.paragraph("smaller, see --verbose: ", &listed(&names, 8));
        }
        page.gap();
        page.nest(2, body);
    }
    page
}

/// What else there is to say of each launched program.
pub(super) fn notes(text: &Text<'_>) -> Page {
    let finished = text.report.runs.iter().filter(|run| run.error.is_none());
    let mut page = Page::new();
    for runs in grouped_by(finished, |run| (&run.name, run.arch)) {
        let run = runs[0];
        if !run.unknown_calls.is_empty() {
            let label = format!("{} on {}: ", run.name, run.arch);
            let calls = listed(&run.unknown_calls, text.limit(12));
            page.paragraph(
                &label,
                &format!("these system calls are unknown, and got ENOSYS: {calls}"),
            );
        }
    }
    page
}
