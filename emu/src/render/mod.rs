//! Writes reports for people and for programs.

mod diff;
mod group;
mod html;
mod json;
mod junit;
mod layouts;
mod matrix;
mod snapshot;
#[cfg(test)]
mod tests;
mod text;
mod totals;
mod verdicts;

pub use diff::{Diff, diff};
pub use html::html;
pub use json::{json, read_json, write_json};
pub use junit::junit;
pub use layouts::layouts;
pub use matrix::matrix;
pub use snapshot::snapshot;
pub use text::Text;
pub use verdicts::verdicts;

pub use crate::{
    inspect::{Explainer, Legend, Place, Timeline, listing},
    page::{Line, Page, Table, Tone, escape, figures},
};
