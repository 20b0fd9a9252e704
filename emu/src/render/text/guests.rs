//! What there is to say of guest unwinders, beside their verdicts.

use super::Text;
use crate::{
    model::{Run, report::TierSlip},
    page::{Page, Tone, elide::listed, figures::counted},
};

/// The calls of the allocator.
pub(super) fn hazards(text: &Text<'_>) -> Page {
    let mut page = Page::new();
    let mut runs = text.report.runs.iter().filter(|run| !run.hazards.is_empty());
    for run in runs.by_ref().take(text.limit(3)) {
        let stops = counted(run.hazards.iter().map(|hazard| hazard.stops).sum::<u64>(), "stop");
        page.gap();
        page.line(Tone::Bad.of("not signal-safe: ").then(
            Tone::Plain,
            format_args!("in {}, {} calls the allocator at {stops}", run.name, run.settings()),
        ));
        for hazard in run.hazards.iter().take(text.limit(3)) {
            page.paragraph(
                &format!("  from stop {}: ", hazard.first_stop),
                &hazard.calls.join(" < "),
            );
        }
    }
    if let rest @ 1.. = runs.count() {
        page.line(format!("  and in {}: see --verbose", counted(rest, "other run")));
    }
    page
}

/// The tiers in which a real engine has run each script.
pub(super) fn tiers(text: &Text<'_>) -> Page {
    let mut page = Page::new();
    let shows_all = text.verbose || text.is_about_one_program();
    let is_unsure = |run: &Run| run.tiers.values().any(|tiers| tiers.contains(Run::LOST_TIER));
    for run in
        text.report.runs.iter().filter(|run| shows_all && !run.tiers.is_empty() || is_unsure(run))
    {
        let scripts = run.tiers.iter().map(|(script, tiers)| {
            let (lost, seen): (Vec<_>, Vec<_>) =
                tiers.iter().map(String::as_str).partition(|&tier| tier == Run::LOST_TIER);
            let lost = lost.iter().map(|_| "a tier that the unwinder has lost");
            format!("{script} in {}", Vec::from_iter(seen.into_iter().chain(lost)).join(" and "))
        });
        let scripts = listed(&scripts.collect::<Vec<_>>(), text.limit(12));
        page.paragraph(&format!("{} on {} ran ", run.name, run.arch), &scripts);
        for (script, _) in run.tiers.iter().filter(|it| it.1.iter().eq([Run::LOST_TIER])) {
            page.line(format!(
                "  `{script}` is never seen to run: does the engine know it by that name?"
            ));
        }
        for slip in run.tier_slips.iter().filter(|_| text.verbose) {
            let TierSlip { region, ran, reported, stops, first_stop } = slip;
            let what = if reported == TierSlip::BACK {
                "is back".into()
            } else {
                format!("is called {reported}")
            };
            let stops = counted(*stops, "stop");
            page.line(format!(
                "  in {region}, a frame in {ran} {what} at {stops}, from stop {first_stop}"
            ));
        }
    }
    page
}
