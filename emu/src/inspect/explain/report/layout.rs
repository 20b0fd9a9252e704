//! The text of a report.

use super::{Case, rows::Visited};
use crate::page::{
    Page, Tone, cause,
    figures::{counted, grouped},
    stacks::Stacks,
};

/// How many stretches with one correction each are shown.
const MOST_STRETCHES: usize = 16;
/// A longer stretch shows this many instructions at each end.
const AT_EACH_END: usize = 2;
/// How many frames are shown on each side of the first false one.
const FRAMES: usize = 2;

/// `visited` is by offset. It may have no correction: the fault may be the unwinder's.
pub(super) fn report(case: &Case, visited: &[(u64, Visited)]) -> Page {
    let wrong: Vec<_> = visited.iter().filter_map(|it| it.1.correction.as_ref()).collect();
    let Case { function, unwinder, finding, start, .. } = case;
    let name = match &case.module {
        Some(module) if module != function => format!("{function} in {module}"),
        _ => function.clone(),
    };
    let mut page = Page::new();
    if wrong.is_empty() {
        page.line(Tone::Strong.of(format!("{name}, at {start:#x}: {unwinder} gets a wrong stack")));
        page.gap();
        page.nest(2, case.excerpt.clone());
        page.gap();
        cause::describe(finding, &mut page);
    } else {
        let is_missing = wrong.iter().all(|correction| correction.0.is_none());
        page.line(Tone::Strong.of(format!(
            "{name}: the unwind table is {} at {} of the {} that ran",
            if is_missing { "missing" } else { "wrong" },
            grouped(wrong.len() as u64),
            counted(visited.len(), "instruction"),
        )));
        page.line(
            "Addresses are the file's. A row holds before its instruction runs, and the CFA is the caller's sp.",
        );
        page.section(stretches(case, visited));
    }
    page.gap();
    let place = format!("{}+{}", finding.function, finding.offset);
    page.line(format!("A sample at {place} gets this stack:"));
    page.nest(2, Stacks::of(finding).side_by_side(unwinder, FRAMES));
    page
}

/// Each stretch of instructions that need the same correction, after the one that comes before it.
fn stretches(case: &Case, visited: &[(u64, Visited)]) -> Page {
    let all: Vec<_> = visited.chunk_by(|a, b| a.1.correction == b.1.correction).collect();
    let wrong: Vec<_> =
        (0..all.len()).filter(|&index| all[index][0].1.correction.is_some()).collect();
    let own = wrong.partition_point(|&index| all[index][0].0 <= case.offset);
    let shown = &wrong[own.saturating_sub(MOST_STRETCHES)..];
    let shown = &shown[..shown.len().min(MOST_STRETCHES)];

    let width = format!("{:#x}", case.start + visited.last().map_or(0, |last| last.0)).len();
    let (mut page, mut next) = (Page::new(), None);
    for &index in shown {
        let before = index.checked_sub(1).and_then(|before| all[before].last());
        let before =
            before.filter(|it| it.1.correction.is_none() && it.0 + it.1.length == all[index][0].0);
        let is_shown = |at: usize| at < AT_EACH_END || all[index].len() - at <= AT_EACH_END;
        let own = all[index].iter().enumerate().filter(|it| is_shown(it.0)).map(|it| it.1);
        for (offset, Visited { text, length, correction }) in before.into_iter().chain(own) {
            if next.replace(offset + length).is_some_and(|next| next != *offset) {
                page.line(Tone::Dim.of("  .."));
            }
            let (marker, tone) =
                if correction.is_some() { (">", Tone::Strong) } else { (" ", Tone::Plain) };
            let address = Tone::Dim.of(format!(" {:#width$x}  ", case.start + offset));
            let mut line = Tone::Bad.of(marker);
            line.append(address);
            page.line(line.then(tone, text));
        }
        if let Some((row, right)) = &all[index][0].1.correction {
            let mut rows = Page::new();
            rows.paragraph("is:        ", row.as_deref().unwrap_or("no row"));
            rows.paragraph("should be: ", right);
            page.nest(6, rows);
        }
    }
    if shown.len() < wrong.len() {
        page.line(format!("  and {}", counted(wrong.len() - shown.len(), "more place")));
    }
    page
}
