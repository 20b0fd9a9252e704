//! One run: the verdict at each stop, its findings, and the stops that are explained.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{
    allowance::{Allowance, Claim},
    stretches::Stretches,
};
use crate::{
    code::SiteId,
    inspect::explain::Detail,
    model::{Finding, Run, Verdict},
    session::{Judgement, Stop},
};

/// A stop, its site, its node and its mark; whether it is explained in full, and the lines.
type Explained = (u64, usize, usize, usize, bool, Stretches<1>);

#[derive(Serialize)]
pub(super) struct Track {
    pub(super) flame: usize,
    /// Whether the unwinder's verdicts, when it was asked again for the page, were not the report's.
    pub(super) differs: bool,
    marks: Stretches<0>,
    findings: Vec<[u64; 2]>,
    pages: Vec<Explained>,
    #[serde(skip)]
    pub(super) allowance: Allowance,
    /// The example stops still to come, last first, each with the index of its finding in the run.
    #[serde(skip)]
    examples: Vec<(u64, usize)>,
    #[serde(skip)]
    by_first_stop: FxHashMap<u64, usize>,
    /// What has been seen, and the index of the finding that it belongs to.
    #[serde(skip)]
    seen: FxHashMap<(SiteId, Verdict), Option<usize>>,
}

/// One stop, as the report has it.
pub(super) struct Heard<'a> {
    number: u64,
    verdict: Verdict,
    is_expected: bool,
    finding: Option<&'a Finding>,
    claim: Claim,
}

impl Track {
    pub(super) fn new(run: &Run, flame: usize, allowance: Allowance) -> Self {
        let stops = |stop: fn(&Finding) -> u64| run.findings.iter().map(stop).zip(0..);
        let mut examples: Vec<_> = stops(|finding| finding.example_stop).collect();
        examples.sort_unstable_by(|a, b| b.cmp(a));
        Self {
            flame,
            differs: false,
            marks: Stretches::default(),
            findings: Vec::new(),
            pages: Vec::new(),
            allowance,
            examples,
            by_first_stop: stops(|finding| finding.first_stop).collect(),
            seen: FxHashMap::default(),
        }
    }

    /// Whether the stop is a finding's example.
    pub(super) fn awaits(&self, stop: &Stop<'_>) -> bool {
        self.examples.last().is_some_and(|example| example.0 == stop.number())
    }

    pub(super) fn hear<'a>(
        &mut self,
        run: &'a Run,
        stop: &Stop<'_>,
        judgement: &Judgement<'_>,
    ) -> Heard<'a> {
        let (number, verdict) = (stop.number(), judgement.verdict());
        let mut claim =
            if verdict.is_inexact() { Claim::InexactRepeat } else { Claim::ExactRepeat };
        let index = *self.seen.entry((stop.site(), verdict)).or_insert_with(|| {
            claim = if verdict.is_inexact() { claim } else { Claim::NewExact };
            let index = self.by_first_stop.get(&number).copied();
            index.filter(|&index| run.findings[index].verdict == verdict)
        });
        if let Some((_, index)) = self.examples.pop_if(|example| example.0 == number) {
            let finding = &run.findings[index];
            let (verdict, is_expected) = (finding.verdict, finding.is_expected());
            let claim = if is_expected { Claim::Expected } else { Claim::Unexpected };
            return Heard { number, verdict, is_expected, finding: Some(finding), claim };
        }
        let finding = index.map(|index| &run.findings[index]);
        let is_expected = match finding {
            Some(finding) if finding.is_expected() => true,
            Some(finding) if finding.unexpected == finding.count => false,
            _ => judgement.is_expected(),
        };
        Heard { number, verdict, is_expected, finding, claim }
    }

    pub(super) fn draw(&mut self, heard: &Heard<'_>) {
        self.marks.push(heard.mark());
    }

    /// How much to say of a stop. A finding's example is explained however full the page is.
    pub(super) fn detail(&mut self, heard: &Heard<'_>, is_start: bool) -> Option<Detail> {
        match is_start || self.allowance.grant(heard.claim) {
            true => Some(Detail::Full),
            false => heard.exemplifies().map(|_| Detail::Answers),
        }
    }

    pub(super) fn explain(
        &mut self,
        heard: &Heard<'_>,
        [site, node]: [usize; 2],
        detail: Detail,
        lines: Stretches<1>,
    ) {
        self.findings.extend(heard.exemplifies().map(|finding| [heard.number, finding.count]));
        self.pages.push((heard.number, site, node, heard.mark(), detail == Detail::Full, lines));
    }
}

impl Heard<'_> {
    fn mark(&self) -> usize {
        2 * self.verdict as usize + usize::from(!self.is_expected)
    }

    fn exemplifies(&self) -> Option<&Finding> {
        self.finding.filter(|finding| finding.example_stop == self.number)
    }

    /// Brings the judge's `own` finding for this stop into line with the report.
    pub(super) fn settle(&self, own: Finding) -> Finding {
        match (self.exemplifies(), self.finding) {
            (Some(example), _) => example.with_stacks().into_owned(),
            (None, Some(reported)) if own.is_expected() != self.is_expected => {
                let Finding { unexpected, fault, reason, known, .. } = reported.clone();
                Finding { unexpected, fault, reason, known, ..own }
            }
            _ => own,
        }
    }
}
