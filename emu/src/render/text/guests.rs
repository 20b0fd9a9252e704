//! What there is to say of guest unwinders, beside their verdicts.

use super::Text;
use crate::{
    model::report::TierSlip,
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
    let is_wanted = text.verbose || text.is_about_one_program();
    for run in text.report.runs.iter().filter(|run| is_wanted && !run.tiers.is_empty()) {
        let scripts = run.tiers.iter().map(|(script, tiers)| {
            format!(
                "{script} in {}",
                Vec::from_iter(tiers.iter().map(String::as_str)).join(" and ")
            )
        });
        let scripts = listed(&scripts.collect::<Vec<_>>(), text.limit(12));
        page.paragraph(&format!("{} on {} ran ", run.name, run.arch), &scripts);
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
