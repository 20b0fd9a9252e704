//! Plain data: what is run, what is asked of it, and what was found.

pub(crate) mod baseline;
pub mod expectation;
mod guest_unwinder;
mod launch;
mod options;
pub mod program;
pub mod report;
mod small_elf;
mod start_up;

pub use baseline::{Baseline, BaselineError};
pub use expectation::{Expectation, Fault};
pub use guest_unwinder::GuestUnwinder;
pub use launch::Launch;
pub(crate) use launch::is_same_file;
pub use options::{CycleModel, Keep, Options, Sampler, Subject};
pub use program::Program;
pub use report::{Finding, Report, Run, Verdict};
pub(crate) use small_elf::SmallElf;
pub(crate) use start_up::{FirstStack, HWCAP, ID, PAGE, StartUp};
