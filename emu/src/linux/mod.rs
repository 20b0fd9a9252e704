//! As much of Linux as a static executable needs, with no way out to the host.
//!
//! The guest is one thread in an empty file system. Its input is empty, its output is dropped, and
//! its clock and random bytes are the same in every run. A call that would bring in a signal or a
//! second stack ends the run, because the oracle cannot follow those; so does an unknown one.

mod calls;
mod guest;
mod heap;
mod kernel;

pub(crate) use kernel::{Error, Kernel};
