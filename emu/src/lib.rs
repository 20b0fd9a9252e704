//! Runs a [`Program`] in Unicorn, stops before every instruction, and judges unwinders there.
//!
//! [`check()`] emulates the program once, and gives one [`Run`] for each [`Subject`] and, within that,
//! each [`Sampler`]. [`observe`] also shows each [`Stop`] to a closure.

mod check;
mod code;
pub mod cycles;
pub mod expectation;
pub mod external;
mod judge;
mod linux;
pub mod load;
mod machine;
mod options;
mod oracle;
pub mod profile;
pub mod program;
pub mod render;
pub mod report;
mod root;

pub use check::{Judgement, Observed, Stop, check, observe};
pub use expectation::{Expectation, Fault};
pub use options::{Options, Sampler, Subject};
pub use oracle::{TrueFrame, TrueStack};
pub use program::Program;
pub use report::{Finding, Report, Run, Verdict};
