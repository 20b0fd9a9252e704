//! The faults that were expected, a few lines each.

use std::cmp::Reverse;

use super::Text;
use crate::{
    model::Finding,
    page::{Page, Tone, elide::listed, figures::counted},
    render::group::grouped_by,
};

/// Over several programs, only this many faults are described: the commonest.
const MOST_ACROSS_PROGRAMS: usize = 5;

/// An expected finding, with the index of its run.
type Seen<'a> = (usize, &'a Finding);

pub(super) fn brief(text: &Text<'_>) -> Page {
    let runs = &text.report.runs;
    let finished = runs.iter().enumerate().filter(|(_, run)| run.error.is_none());
    let seen = finished.flat_map(|(index, run)| run.findings.iter().map(move |f| (index, f)));
    let seen = seen.filter(|(_, finding)| finding.is_expected());
    let mut faults = grouped_by(seen, |&(_, finding)| why(finding));
    let programs = |fault: &[Seen<'_>]| grouped_by(fault, |seen| &runs[seen.0].name).len();
    faults.sort_by_cached_key(|fault| Reverse(programs(fault)));

    let mut page = Page::new();
    if faults.is_empty() {
        return page;
    }
    let most = if text.is_about_one_program() { faults.len() } else { MOST_ACROSS_PROGRAMS };
    let selection = if faults.len() > most { format!(", the {most} commonest") } else { "".into() };
    page.line(
        Tone::Strong
            .of(format_args!("{}{selection}", counted(faults.len(), "expected fault")))
            .then(Tone::Dim, " (--verbose shows each in full)"),
    );
    for fault in faults.iter().take(most) {
        let distinct = |name: &dyn Fn(&Seen<'_>) -> String| {
            let names = grouped_by(fault.iter().map(name), String::clone);
            listed(&names.into_iter().map(|mut same| same.swap_remove(0)).collect::<Vec<_>>(), 4)
        };
        let (run, example) = fault[0];
        let place = match programs(fault) {
            1 => distinct(&|seen| seen.1.function.clone()),
            several => counted(several, "program"),
        };
        let stops = counted(fault.iter().map(|seen| seen.1.count).sum::<u64>(), "stop");
        let mut body = Page::new();
        body.line(
            Tone::Strong
                .of(distinct(&|seen| runs[seen.0].unwinder.clone()))
                .then(Tone::Plain, ": ")
                .then(Tone::Verdict(example.verdict), distinct(&|seen| seen.1.verdict.to_string()))
                .then(Tone::Plain, format_args!(" at {stops} in {place}")),
        );
        body.paragraph("  ", why(example));
        if let Some(command) = text.explain_command(run, example) {
            let mut last = Page::new();
            last.line(command);
            body.nest(2, last);
        }
        page.nest(2, body);
    }
    page
}

fn why(finding: &Finding) -> &str {
    finding.reason.as_ref().or(finding.fault.as_ref()).map_or("", String::as_str)
}
