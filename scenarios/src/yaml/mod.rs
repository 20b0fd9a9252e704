//! Reads YAML into a tree that remembers where each value was written.

mod located;
mod origin;

pub use located::Located;
pub use origin::Origin;
