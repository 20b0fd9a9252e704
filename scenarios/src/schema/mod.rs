//! What a scenario file may say.

mod function;

pub use function::{Body, Call, Function, Step};
