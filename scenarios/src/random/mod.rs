//! Chains that nobody wrote: random ones, which shrink, and all the short ones.
//!
//! [`Chains`] is a proptest strategy, and [`Chains::fuzz`] runs it over a range of seeds.
//!
//! ```
//! use proptest::{prop_assert, test_runner::{Config, TestRunner}};
//! use stepwind_scenarios::{random::Chains, suite::{Plugin, Selection}};
//! # use unwind_core::native::Dwarf as MyUnwinder;
//!
//! let mut selection = Selection::default();
//! selection.plugins.push(Plugin::new("mine", MyUnwinder::default));
//! let outcome = TestRunner::new(Config::with_cases(4)).run(&Chains::new(selection)?, |sketch| {
//!     prop_assert!(sketch.run().as_expected());
//!     Ok(())
//! });
//! assert!(outcome.is_ok(), "{outcome:?}");
//! # Ok::<(), stepwind_scenarios::Error>(())
//! ```

mod dice;
mod exhaustive;
mod fuzz;
mod grow;
mod setting;
mod shrink;
mod sketch;
mod strategy;
mod tidy;

pub use exhaustive::Survey;
pub use fuzz::Failure;
pub use sketch::Sketch;
pub use strategy::{ChainTree, Chains};
