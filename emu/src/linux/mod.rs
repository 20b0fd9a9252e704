//! As much of Linux as ordinary programs need, with no way out to the host.
//!
//! The only things that it ever asks of the host are to list a folder, to read a link or a file's
//! status, and to read a regular file. All else is in memory. Its clock counts instructions and its
//! random bytes are the same in every run. `table.rs` lists the calls.

mod checkpoint;
mod clock;
mod error;
mod exec;
mod files;
mod guest;
mod kernel;
mod memory;
mod reply;
mod signals;
mod system;
mod table;
mod threads;
mod tree;

pub(crate) use checkpoint::Checkpoint;
pub(crate) use error::{Error, Reason};
pub(crate) use exec::ExecError;
pub(crate) use files::Output;
pub(crate) use kernel::{Event, Kernel, Record, Turn};
pub(crate) use signals::{Signal, X86_64_ORDER, trampoline_code};
pub(crate) use threads::{Awaited, ThreadId};
pub(crate) use tree::locate;
