//! Unwinders that run in another process, in any language. `docs/protocol.md` has the JSON lines
//! that pass between the two.
//!
//! ```no_run
//! use stepwind_emu::external::UnwinderCommand;
//!
//! let command: UnwinderCommand = "python3 adapters/frame_pointer.py".parse()?;
//! let unwinder = command.start()?;
//! # Ok::<(), stepwind_emu::external::CommandError>(())
//! ```

mod child;
mod command;
mod hex;
mod reply;
mod request;
#[cfg(test)]
mod tests;
mod unwinder;

pub use command::{CommandError, UnwinderCommand};
pub use unwinder::ExternalUnwinder;

/// The version of the protocol. It changes only when an existing adapter would misread a message.
pub const PROTOCOL_VERSION: u32 = 1;
