//! Writes reports for people and for programs.

mod diff;
mod group;
mod html;
mod json;
mod junit;
mod matrix;
mod snapshot;
#[cfg(test)]
mod tests;
mod text;
mod totals;

pub use diff::diff;
pub use html::html;
pub use json::{json, read_json};
pub use junit::junit;
pub use matrix::matrix;
pub use snapshot::snapshot;
pub use text::Text;

pub use crate::{
    inspect::{Explainer, Legend, Place, Timeline, listing},
    page::{Line, Page, Table, Tone, escape, figures},
};
