//! The findings that one frame is to blame for.

use std::cmp::Reverse;

use super::Text;
use crate::{
    model::{Finding, Run, report::Share},
    page::{
        Line, Page, Table, Tone, cause,
        elide::{Shown, ends, listed},
        figures::{counted, percent_of_time},
        stacks::Stacks,
    },
    render::group::grouped_by,
};

/// Findings whose walks all broke on leaving one function. A function with a bad table spoils every
/// stop in everything that it calls, and is still one thing to mend.
pub(super) struct Breakage<'a> {
    findings: Vec<&'a Finding>,
    culprit: (Option<&'a str>, &'a str),
}

impl<'a> Breakage<'a> {
    /// The unexpected ones first, and the costliest first among those.
    pub(super) fn all(run: &Run, findings: impl Iterator<Item = &'a Finding>) -> Vec<Self> {
        let culprit = if run.is_on_real_engine() { marked_region } else { culprit };
        let mut findings: Vec<_> = findings.collect();
        if run.is_on_real_engine() {
            findings.sort_by_key(|finding| finding.first_stop);
        }
        let key = |finding: &&'a Finding| {
            (culprit(finding), finding.is_expected().then_some(&finding.fault))
        };
        let groups = grouped_by(findings, key).into_iter();
        let mut all: Vec<_> =
            groups.map(|findings| Self { culprit: culprit(findings[0]), findings }).collect();
        all.sort_by_key(|each| (each.example().is_expected(), Reverse(each.cycles())));
        all
    }

    /// The module of the function that is to blame.
    pub(super) fn module(&self) -> Option<&'a str> {
        self.culprit.0
    }

    pub(super) fn share(&self) -> Share {
        Share { stops: self.findings.iter().map(|f| f.count).sum(), cycles: self.cycles() }
    }

    /// `_fini (4 stops)`.
    pub(super) fn mention(&self) -> String {
        let stops = self.findings.iter().copied().map(stops).sum::<u64>();
        format!("{} ({})", self.culprit.1, counted(stops, "stop"))
    }

    fn cycles(&self) -> u64 {
        self.findings.iter().map(|finding| finding.cycles).sum()
    }

    /// The stop nearest to the cause: the first in the culprit itself, if there is one.
    fn example(&self) -> &'a Finding {
        let nearness = |finding: &&Finding| (depth(finding), finding.example_stop);
        self.findings.iter().copied().min_by_key(nearness).expect("a group is never empty")
    }

    pub(super) fn describe(&self, text: &Text<'_>, index: usize) -> Page {
        let (run, example) = (&text.report.runs[index], self.example());
        let (own, beneath): (Vec<_>, Vec<_>) = self.findings.iter().partition(|f| depth(f) == 0);
        let mut body = instructions(&own, text.limit(8));
        if !beneath.is_empty() {
            body.paragraph("while it calls: ", &callees(&beneath, text.limit(6)));
        }
        body.gap();
        body.line(
            Line::from(format!("at {}+{}", example.function, example.offset))
                .then(Tone::Dim, format_args!("  {}", example.instruction)),
        );
        body.nest(0, Stacks::of(example).side_by_side(&run.unwinder, text.limit(3)));
        body.gap();
        cause::describe(example, &mut body);
        if let Some(command) = text.explain_command(index, example) {
            body.line(command);
        }

        let mut page = Page::new();
        let mut heading = Tone::Strong.of(self.culprit.1).then(Tone::Plain, ":");
        for same in grouped_by(&self.findings, |finding| finding.verdict) {
            let verdict = same[0].verdict;
            let stops = counted(same.iter().copied().copied().map(stops).sum::<u64>(), "stop");
            heading = heading.then(Tone::Verdict(verdict), format_args!(" {verdict}"));
            heading = heading.then(Tone::Plain, format_args!(" at {stops},"));
        }
        let share = percent_of_time(self.share(), Share { stops: run.stops, cycles: run.cycles });
        page.line(heading.then(Tone::Plain, format_args!(" {share} of cycles")));
        page.nest(2, body);
        page
    }
}

/// Its module and its name. The entries of one PLT are one thing to mend.
fn culprit(finding: &Finding) -> (Option<&str>, &str) {
    let (module, name) = match &finding.blame {
        Some(blame) => (&blame.module, blame.frame.base()),
        None => (&finding.module, &*finding.function),
    };
    (module.as_deref(), if name.ends_with("@plt") { ".plt" } else { name })
}

/// A real engine's own functions only happen to be sampled, while the scripts are in some region.
fn marked_region(finding: &Finding) -> (Option<&str>, &str) {
    (None, finding.regions.last().map_or("outside the scripts", String::as_str))
}

/// How many frames of the answer are right before the culprit's.
fn depth(finding: &Finding) -> usize {
    finding.blame.as_ref().map_or(0, |blame| blame.index)
}

/// The stops that a finding is shown for: the unexpected ones, if it has any.
fn stops(finding: &Finding) -> u64 {
    if finding.is_expected() { finding.count } else { finding.unexpected }
}

fn instructions(findings: &[&Finding], most: usize) -> Page {
    let mut table = Table::with_figures(3..4);
    for shown in ends(findings, most, 2) {
        table.row(match shown {
            Shown::Item(finding) => vec![
                format!("{}+{}", finding.function, finding.offset).into(),
                (&finding.instruction).into(),
                Tone::Verdict(finding.verdict).of(finding.verdict),
                counted(stops(finding), "stop").into(),
                Tone::Dim.of(finding.regions.join(", ")),
            ],
            Shown::Omitted(count) => vec!["".into(), Tone::Dim.of(format!("({count} more)"))],
        });
    }
    table.into_page()
}

fn callees(findings: &[&Finding], most: usize) -> String {
    let functions = grouped_by(findings.iter().copied(), |finding| &finding.function);
    let describe = |same: &Vec<&Finding>| {
        let stops = counted(same.iter().copied().map(stops).sum::<u64>(), "stop");
        format!("{} ({stops})", same[0].function)
    };
    listed(&functions.iter().map(describe).collect::<Vec<_>>(), most)
}
