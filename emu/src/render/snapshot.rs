//! The text that a reviewer reads in a pull request.

use super::{
    group::{grouped_by, neighbours},
    totals::{Detail, verdict_table},
};
use crate::{
    model::{Finding, Run, Sampler},
    page::{
        Page, Table,
        elide::{Shown, ends},
        stacks::Stacks,
    },
};

/// A verdict table for the runs of one program, then each unwinder's faults, function by function.
///
/// Below the table there is no address, stop number or share of time, and a line depends only on
/// the function that it is about.
pub fn snapshot(runs: &[Run]) -> String {
    let mut page = verdict_table(runs, Detail::Full);
    for run in runs.iter().filter(|run| run.error.is_some() || !run.findings.is_empty()) {
        page.gap();
        page.line(match run.sampler {
            Sampler::Signal => format!("== {}", run.unwinder),
            sampler => format!("== {}, {sampler} sampler", run.unwinder),
        });
        if let Some(error) = &run.error {
            page.verbatim(error);
        }
        let is_known = |finding: &&Finding| finding.known && finding.is_expected();
        let (known, own): (Vec<_>, Vec<_>) = run.findings.iter().partition(is_known);
        for fault in faults(own) {
            let surprise = if fault[0].is_expected() { "" } else { " (UNEXPECTED)" };
            page.gap();
            page.line(format!("{}: {}{surprise}", fault[0].function, fault[0].verdict));
            page.nest(2, instructions(&fault));
            page.nest(2, outcome(fault[0]));
        }
        // An engine's known faults recur in every scenario, and must not bury what sets one apart.
        if !known.is_empty() {
            page.gap();
            page.line("-- known");
        }
        for fault in faults(known) {
            let Finding { function, verdict, .. } = fault[0];
            page.line(format!("{function}: {verdict}  {}", Stacks::of(fault[0]).word_diff()));
            page.nest(2, stretches(&fault));
        }
    }
    page.to_string()
}

/// Gathers the instructions of a function that have one fault and the same stacks.
fn faults(findings: Vec<&Finding>) -> Vec<Vec<&Finding>> {
    grouped_by(findings, |&f| (&f.module, &f.function, f.verdict, &f.fault, outcome(f).to_string()))
}

/// A line for each run of neighbours: `+0  push rbp; (2 more); sub rsp, 8`.
pub(super) fn stretches(findings: &[&Finding]) -> Page {
    let mut page = Page::new();
    for stretch in neighbours(findings) {
        let texts = ends(stretch, 1, 1).into_iter().map(|shown| match shown {
            Shown::Item(finding) => finding.instruction.clone(),
            Shown::Omitted(count) => format!("({count} more)"),
        });
        page.line(format!("+{:<4} {}", stretch[0].offset, texts.collect::<Vec<_>>().join("; ")));
    }
    page
}

fn instructions(findings: &[&Finding]) -> Page {
    let mut table = Table::new();
    for stretch in neighbours(findings) {
        let mut regions: &[String] = &[];
        for shown in ends(stretch, 3, 2) {
            match shown {
                Shown::Item(finding) => {
                    let entered = std::mem::replace(&mut regions, &finding.regions) != regions;
                    table.row([
                        format!("+{:<5}", finding.offset),
                        finding.instruction.clone(),
                        if finding.count > 1 {
                            format!("{} times", finding.count)
                        } else {
                            "".into()
                        },
                        if entered { regions.join(", ") } else { "".into() },
                    ]);
                }
                Shown::Omitted(count) => table.row(["".into(), format!("({count} more)")]),
            }
        }
    }
    table.into_page()
}

fn outcome(finding: &Finding) -> Page {
    let mut table = Table::new();
    let [truth, answer] = Stacks::of(finding).outlines();
    table.row(["true".into(), truth]);
    table.row(["answer".into(), answer]);
    if let Some(why) = &finding.ended {
        // Named by its offset, the stop itself would set each instruction apart from its neighbours.
        let here = format!("{}+{}", finding.function, finding.offset);
        let words: Vec<_> = why.split(' ').map(|w| if w == here { "the pc" } else { w }).collect();
        table.row(["ended", &words.join(" ")]);
    }
    if let Some(wrong) = &finding.register {
        let actual = wrong.actual.as_deref().unwrap_or("no value");
        let values = format!("{actual}, not {}", wrong.expected);
        table.row([wrong.register.clone(), format!("in frame {}: {values}", wrong.index)]);
    }
    table.into_page()
}
