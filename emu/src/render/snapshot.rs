//! The text that a reviewer reads in a pull request.

use super::{
    Page, Table,
    elide::{Shown, ends},
    group::{grouped_by, neighbours},
    stacks::Stacks,
    totals::verdict_table,
};
use crate::{Finding, Run, Sampler};

/// A verdict table for the runs of one program, then each unwinder's faults, function by function.
///
/// Below the table there is no address, stop number or share of time, and a line depends only on
/// the function that it is about.
pub fn snapshot(runs: &[Run]) -> String {
    let mut page = verdict_table(runs);
    for run in runs.iter().filter(|run| run.error.is_some() || !run.findings.is_empty()) {
        page.gap();
        page.line(match run.sampler {
            Sampler::Signal => format!("== {}", run.unwinder),
            sampler => format!("== {}, {sampler} sampler", run.unwinder),
        });
        if let Some(error) = &run.error {
            page.verbatim(error);
        }
        let same_fault = |finding: &&Finding| {
            (heading(finding), finding.fault.clone(), outcome(finding).to_string())
        };
        for fault in grouped_by(&run.findings, same_fault) {
            page.gap();
            page.line(heading(fault[0]));
            page.nest(2, instructions(&fault));
            page.nest(2, outcome(fault[0]));
        }
    }
    page.to_string()
}

fn heading(finding: &Finding) -> String {
    let standing = match (finding.is_expected(), finding.known) {
        (false, _) => " (UNEXPECTED)",
        (true, true) => " (known)",
        (true, false) => "",
    };
    format!("{}: {}{standing}", finding.function, finding.verdict)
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
                        format!("{:<6}", format!("+{}", finding.offset)),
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
        table.row(["ended", why]);
    }
    if let Some(wrong) = &finding.register {
        let values = format!("{}, not {}", wrong.actual, wrong.expected);
        table.row([wrong.register.clone(), format!("in frame {}: {values}", wrong.index)]);
    }
    table.into_page()
}
