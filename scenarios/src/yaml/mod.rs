//! Reads YAML into typed values that remember where they were written.
//!
//! ```text
//! bytes ─ parse ─ tree ─ specialise ─ merge over what it extends ─ deserialize ─ value
//! ```
//!
//! Each file is specialised before it is merged, so a file that changes a value for one target
//! inherits it for the others.

mod deserialize;
mod located;
mod look_alikes;
mod merge;
mod node;
mod origin;
mod parse;
mod specialise;
#[cfg(test)]
mod tests;

pub use located::Located;
pub use node::Node;
pub(crate) use node::{Entry, Value};
pub use origin::Origin;
pub(crate) use origin::{Source, find_word};
pub(crate) use parse::parse;
pub use specialise::Target;
