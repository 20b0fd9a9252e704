//! What a scenario file may say.

mod chain;
mod function;
mod scenario;

pub use chain::Chain;
pub use function::{Body, Call, Function, Step};
pub use scenario::{Scenario, Signal};
