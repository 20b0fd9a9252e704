//! What the inputs say to no effect.

use super::Text;
use crate::page::{Line, Page, Tone, figures::counted};

/// More than these would push the results off the screen.
const MOST: usize = 20;

pub(super) fn all(text: &Text<'_>) -> Page {
    let (warnings, most, mut page) = (&text.report.warnings, text.limit(MOST), Page::new());
    for warning in warnings.iter().take(most) {
        page.gap();
        page.line(Tone::Bad.of("warning: ").then(Tone::Plain, &warning.message));
        page.verbatim(warning.quote.as_deref().unwrap_or_default());
    }
    if warnings.len() > most {
        page.gap();
        page.line(format!("and {}: see --verbose", counted(warnings.len() - most, "more warning")));
    }
    page
}

/// The report's last line, with the number of warnings if there are any.
pub(super) fn counted_after(conclusion: Line, text: &Text<'_>) -> Line {
    let refusal = if text.strict { ", which --strict refuses" } else { "" };
    match text.report.warnings.len() {
        0 => conclusion,
        count => conclusion
            .then(Tone::Plain, "; ")
            .then(Tone::Bad, format_args!("{}{refusal}", counted(count, "warning"))),
    }
}
