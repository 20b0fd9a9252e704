//! Runs a [`Program`] in Unicorn, stops before every instruction, and judges unwinders there.
//!
//! [`check()`] emulates the program once, and gives one [`Run`] for each [`Subject`] and, within that,
//! each [`Sampler`]. [`observe`] also shows each [`Stop`] to a closure. A program comes from a
//! [`Launch`], from [`load`], or from a scenario.

// Elsewhere there is no native run, and nothing calls what the oracle has for one.
#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    allow(dead_code, unused_imports)
)]

// `docs/architecture.md` gives the order in which these may import from one another.
mod code;
mod inspect;
mod judge;
mod linux;
pub mod load;
mod model;
mod oracle;
pub mod output;
mod page;
pub mod render;
mod session;
mod tracee;

pub use code::cycles;
pub use inspect::profile;
pub use judge::external;
pub use model::{
    Baseline, BaselineError, CycleModel, Expectation, Fault, Finding, GuestUnwinder, Keep, Launch,
    Options, Program, Report, Run, Sampler, Subject, Verdict, expectation, program, report,
};
pub use oracle::{TrueFrame, TrueStack};
pub use session::{Judgement, Observed, Stop, check, check_in_parallel, observe};
