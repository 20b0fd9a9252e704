//! Writes reports for people and for programs.

mod diff;
mod elide;
pub mod escape;
mod explain;
pub mod figures;
mod group;
mod html;
mod json;
mod junit;
mod listing;
mod matrix;
mod page;
mod snapshot;
mod stacks;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod totals;

pub use diff::diff;
pub use explain::{Explainer, Legend, Place};
pub use html::{Timeline, html};
pub use json::{json, read_json};
pub use junit::junit;
pub use listing::listing;
pub use matrix::matrix;
pub use page::{Line, Page, Tone};
pub use snapshot::snapshot;
pub use table::Table;
pub use text::Text;
