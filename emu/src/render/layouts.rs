//! An engine's snapshot.

use super::group::grouped_by;
use crate::{
    model::report::{Design, Part, Route},
    page::Page,
};

/// Every kind's slots with their offsets, its hooks, and the glue on each route.
///
/// A line depends only on the slot, store or route that it is about.
pub fn layouts(design: &Design) -> String {
    let mut page = Page::new();
    page.line("Offsets count from the CFA, which is the caller's stack pointer at the call.");
    for part in &design.parts {
        page.gap();
        page.line(part.kind.as_ref().map_or("engine".into(), |kind| format!("kind {kind}")));
        page.nest(2, contents(part));
    }
    let callers = grouped_by(&design.routes, |route| route.from.clone());
    for alike in grouped_by(callers, |routes| callees(routes).to_string()) {
        let names: Vec<_> = alike.iter().map(|routes| routes[0].from.as_str()).collect();
        page.gap();
        page.line(format!("calls from {}", names.join(", ")));
        page.nest(2, callees(&alike[0]));
    }
    page.to_string()
}

fn contents(part: &Part) -> Page {
    let mut page = Page::new();
    for (name, offset) in &part.slots {
        page.line(format!("{:<8} {name}", format!("CFA{offset:+}")));
    }
    for (key, items) in &part.fields {
        match &items[..] {
            [] => page.line(format!("{key}: nothing")),
            [only] => page.line(format!("{key}: {only}")),
            _ => {
                page.line(format!("{key}:"));
                items.iter().for_each(|item| page.line(format!("  {item}")));
            }
        }
    }
    page
}

fn callees(routes: &[&Route]) -> Page {
    let mut page = Page::new();
    for alike in grouped_by(routes, |route| (&route.when, &route.via)) {
        let names: Vec<_> = alike.iter().map(|route| route.to.as_str()).collect();
        let when = alike[0].when.as_ref().map(|when| format!(" ({when})")).unwrap_or_default();
        page.line(format!("to {}{when}: {}", names.join(", "), glue(&alike[0].via)));
    }
    page
}

/// `baseline-stub > rectifier`.
pub(super) fn glue(via: &[String]) -> String {
    if via.is_empty() { "direct".into() } else { via.join(" > ") }
}
