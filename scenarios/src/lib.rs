//! Compiles YAML chains of JIT and native frames into programs for Stepwind to run.

pub mod assembler;
pub mod engine;
mod error;
pub mod files;
pub mod limits;
pub mod schema;
pub mod yaml;

pub use error::Error;
