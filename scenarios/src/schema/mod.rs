//! What a scenario file may say.

mod chain;
mod function;
mod keys;
mod scenario;

pub use chain::Chain;
pub use function::{Body, Call, Function, Step};
pub(crate) use keys::owner_of;
pub use scenario::{Scenario, Signal};
