//! Runs a [`Program`] in Unicorn, stops before every instruction, and judges unwinders there.
//!
//! `check(&Program, &mut [Subject], &Options) -> Vec<Run>` emulates the program once, and gives one
//! [`Run`] for each [`Subject`] and, within that, each [`Sampler`].

pub mod cycles;
pub mod expectation;
pub mod external;
pub mod load;
mod options;
pub mod program;
pub mod render;
pub mod report;

pub use expectation::{Expectation, Fault};
pub use options::{Options, Sampler, Subject};
pub use program::Program;
pub use report::{Finding, Report, Run, Verdict};
