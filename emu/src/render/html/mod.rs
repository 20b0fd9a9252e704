//! One self-contained page: a timeline of verdicts over a flame chart of the true stack.
//!
//! `page.js` gets this data, in which long lists are flat and repeated things are indices:
//!
//! ```text
//! verdicts    their names
//! programs    lines    every distinct line of its explanations, as tone, text, tone, text...
//!             runs     places   [function+offset, verdict]
//!                      stops    for each stop, its place
//!                      frames   [name, class]
//!                      nodes    the call tree from node 1 on, as parent, frame, parent, frame...
//!                      stacks   the true stack over time, as stops, node, stops, node...
//!                      pages    [stop, lines] for the stops that are explained
//! ```

use serde::Serialize;

use crate::{inspect::Timeline, model::Verdict};

#[derive(Serialize)]
struct Data<'a> {
    verdicts: [Verdict; Verdict::ALL.len()],
    programs: &'a [Timeline],
}

/// The page for these programs. It loads nothing from anywhere else.
pub fn html(timelines: &[Timeline]) -> String {
    let data = serde_json::to_string(&Data { verdicts: Verdict::ALL, programs: timelines });
    // Without a `<`, no name can end the element that holds the data.
    let data = data.expect("the data has only string keys").replace('<', "\\u003c");
    include_str!("page.html")
        .replacen("/*STYLE*/", include_str!("page.css"), 1)
        .replacen("/*SCRIPT*/", include_str!("page.js"), 1)
        .replacen("/*DATA*/", &data, 1)
}
