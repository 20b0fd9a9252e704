//! Runs a program to look at it: one stop, a function's code, a timeline or a profile.

mod explain;
mod listing;
pub mod profile;
mod timeline;

pub use explain::{Explainer, Legend, Place};
pub use listing::listing;
pub use timeline::Timeline;
