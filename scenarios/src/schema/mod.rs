//! What a scenario file may say.

mod chain;
mod function;

pub use chain::Chain;
pub use function::{Body, Call, Function, Step};
