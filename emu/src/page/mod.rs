//! Text with tones, and the pieces of it that explanations and reports share.

pub(crate) mod cause;
pub(crate) mod elide;
pub mod escape;
pub mod figures;
mod lines;
pub(crate) mod stacks;
mod table;

pub use lines::{Line, Page, Tone};
pub use table::Table;
