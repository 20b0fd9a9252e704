//! Plain data: what is run, what is asked of it, and what was found.

pub mod expectation;
mod options;
pub mod program;
pub mod report;
mod start_up;

pub use expectation::{Expectation, Fault};
pub use options::{Options, Sampler, Subject};
pub use program::Program;
pub use report::{Finding, Report, Run, Verdict};
pub(crate) use start_up::{HWCAP, ID, PAGE, StartUp};
