//! What ran, and so was checked, and what did not.

use serde::{Deserialize, Serialize};

/// How much of a function ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionCoverage {
    /// Its name.
    pub name: String,
    /// In a launched program, the module that holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// The kind of frame that it runs in.
    pub kind: Option<String>,
    /// The stops in it.
    pub stops: u64,
    /// Their cycles.
    pub cycles: u64,
    /// How many different instructions of it ran.
    pub instructions_run: u64,
    /// Its instructions that never ran, and so are unchecked. Padding is left out.
    pub never_ran: Vec<Instruction>,
    /// Its regions. Those with one name are added up.
    pub regions: Vec<RegionCoverage>,
}

/// How much time a region took.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RegionCoverage {
    /// Its name.
    pub name: String,
    /// The stops in it.
    pub stops: u64,
    /// Their cycles.
    pub cycles: u64,
}

/// An instruction of a function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Instruction {
    /// Its distance from the start of the function.
    pub offset: u64,
    /// Its length in bytes.
    pub size: u8,
    /// Its disassembly, with names in place of code addresses.
    pub text: String,
}
