//! Turns listings into machine code and unwind tables.

mod listing;

pub use listing::{Cfi, Item, Listing, Seh};
