//! A scenario's functions, for one target.

use indexmap::IndexMap;
use unwind_core::{Arch, Os};

use super::Function;
use crate::yaml::Located;

/// What the code generator compiles and the direct evaluation runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain {
    /// The name that reports give it.
    pub name: String,
    /// The architecture.
    pub arch: Arch,
    /// The system.
    pub os: Os,
    /// Whether return addresses are signed. It is never set on x86-64.
    pub pac: bool,
    /// The function that the run calls.
    pub entry: Located<String>,
    /// The functions by name, in the order written.
    pub functions: IndexMap<String, Located<Function>>,
}
