//! An engine's layouts on one target, as reviews compare them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use unwind_core::{Arch, Os};

/// What an engine file comes to on one target, before any scenario's `override`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Design {
    /// The engine's name.
    pub name: String,
    /// The instruction set.
    pub arch: Arch,
    /// The operating system.
    pub os: Os,
    /// The names of the runs that use it.
    pub programs: Vec<String>,
    /// Each kind of frame by its name, then the engine's other settings.
    pub parts: Vec<Part>,
    /// The glue for each pair of kinds that can call one another.
    pub routes: Vec<Route>,
    /// The known faults, as the file writes them.
    pub known: Vec<String>,
}

/// A kind of frame, or the rest of an engine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// The kind's name, or `None` for the rest.
    pub kind: Option<String>,
    /// Its slots from high address to low, each with the offset of its lowest word from the CFA.
    pub slots: Vec<(String, i32)>,
    /// Its other keys. A hook has an item for each store or action, and a list for each element.
    pub fields: IndexMap<String, Vec<String>>,
}

/// The glue on a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Route {
    /// The caller's kind.
    pub from: String,
    /// The callee's.
    pub to: String,
    /// What sets the call apart from a plain one, whose glue is different.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// The kinds between them, outermost first.
    pub via: Vec<String>,
}

impl Design {
    /// One with nothing in it yet.
    pub fn new(name: impl Into<String>, arch: Arch, os: Os) -> Self {
        let (programs, parts, routes, known) = Default::default();
        Self { name: name.into(), arch, os, programs, parts, routes, known }
    }
}
