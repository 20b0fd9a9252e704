//! One unwinder's answer at a stop.

use super::Detail;
use crate::{
    model::{Finding, Sampler, Verdict},
    page::{Page, Tone, cause, stacks::Stacks},
    session::{Judgement, Stop},
};

pub(super) fn describe(
    stop: &Stop<'_>,
    judgement: &Judgement<'_>,
    finding: &Finding,
    first_rule: Option<String>,
    detail: Detail,
) -> Page {
    // How many frames to show on each side of the first difference.
    let context = if detail == Detail::Full { 12 } else { 2 };
    let (unwinder, verdict) = (judgement.unwinder(), finding.verdict);
    let mut heading = match judgement.sampler() {
        Sampler::Signal => Tone::Strong.of(format!("{unwinder}: ")),
        sampler => Tone::Strong.of(format!("{unwinder}, {sampler} sampler: ")),
    };
    heading = heading.then(Tone::Verdict(verdict), verdict);
    heading = match (verdict.is_inexact(), finding.is_expected()) {
        (false, _) => heading,
        (true, true) => heading.then(Tone::Plain, ", as expected"),
        (true, false) => heading.then(Tone::Plain, ", ").then(Tone::Bad, "not expected"),
    };
    if stop.truth(judgement.view()).in_window() {
        heading = heading.then(Tone::Dim, "  (a frame is being entered, left or moved)");
    }

    let mut body = Page::new();
    if stop.is_repeat() {
        body.line("--distinct has judged this instruction under this call site already.");
    } else if verdict == Verdict::Unjudged {
        body.line("Frames are being abandoned, or --only or --skip leaves this function out.");
    } else if finding.expected.is_empty() && finding.actual.is_empty() {
        body.line(Tone::Dim.of("Both stacks are empty."));
    } else {
        body.nest(0, Stacks::of(finding).side_by_side(unwinder, context));
    }
    if let Some((frame, rule)) = finding.actual.first().zip(first_rule) {
        body.paragraph("its rule: ", &format!("at {frame}, {rule}"));
    }
    cause::describe(finding, &mut body);
    let mut page = Page::new();
    page.line(heading);
    page.nest(2, body);
    page
}
