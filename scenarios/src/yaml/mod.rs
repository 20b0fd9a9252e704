//! Reads YAML into a tree that remembers where each value was written.

mod located;

pub use located::{Located, Origin};
