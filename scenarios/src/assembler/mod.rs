//! Turns listings into machine code and unwind tables.
//!
//! ```text
//! a scenario's `asm` ─ parse ─┐           ┌─ encode: one instruction to bytes
//!                             ├─ Listing ─┼─ layout: one function's offsets    ─ link ─ Linked
//! the code generator ─────────┘           └─ tables: one unit's unwind sections
//! ```

mod encode;
mod layout;
mod link;
mod listing;
mod parse;
mod tables;
mod tokens;

pub(crate) use encode::no_op_for;
pub use link::{Linked, LinkedFunction, LinkedUnit, Unit, link};
pub use listing::{Bank, Cfi, Computed, Item, Listing, Padding, Seh, Store};
pub(crate) use parse::may_name;
pub use parse::{Names, parse};
pub(crate) use tables::{join_eh_frames, sframe};

/// A value, or a message that the caller will attach to a place in the source.
type Checked<T> = Result<T, String>;
