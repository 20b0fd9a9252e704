//! Compiles YAML chains of JIT and native frames into programs for Stepwind to run.

pub mod assembler;
pub mod bookkeeping;
pub mod codegen;
pub mod engine;
mod error;
pub mod evaluate;
pub mod export;
pub mod files;
pub mod inspect;
mod json_schema;
pub mod limits;
pub mod mutants;
pub mod random;
pub mod recipe;
mod registry;
pub mod schema;
pub mod suite;
pub mod yaml;

pub use error::Error;
pub use json_schema::json_schema;
pub use registry::{BUILT_IN_UNWINDERS, UNWINDERS};
