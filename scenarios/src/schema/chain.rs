//! A scenario's functions, for one target.

use indexmap::IndexMap;
use unwind_core::{Arch, Os};

use super::{Body, Call, Function, Step};
use crate::{
    Error, limits,
    yaml::{Located, Origin, Target},
};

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

impl Chain {
    /// A chain whose entry, which has this name, does nothing.
    pub fn of_one_function(Target { arch, os }: Target, name: &str) -> Self {
        let functions = IndexMap::from([(name.to_owned(), Located::default())]);
        Self { name: name.into(), arch, os, pac: false, entry: name.to_owned().into(), functions }
    }

    /// Its architecture and system.
    pub fn target(&self) -> Target {
        Target { arch: self.arch, os: self.os }
    }

    /// Checks that each function named exists, and that the code is of a size to generate.
    pub fn validate(&self) -> Result<(), Error> {
        if let Some((_, extra)) = self.functions.get_index(limits::FUNCTIONS) {
            let message = format!("a scenario can have at most {} functions", limits::FUNCTIONS);
            return Err(Error::at(&extra.origin, message));
        }
        self.index_of(&self.entry, &self.entry.origin).map_err(|error| {
            Error::at(error.origin(), format!("the run has no entry: {}", error.message()))
        })?;
        let mut written = 0;
        for (name, function) in &self.functions {
            if name.is_empty() || name.contains(char::is_control) {
                let message = "a function's name must not be empty or hold control characters";
                return Err(Error::at(&function.origin, message));
            }
            if let Some(reused) = &function.reuses {
                self.index_of(reused, &reused.origin)?;
            }
            for step in function.all_steps() {
                if let Some(name) = step.function() {
                    self.index_of(name, &step.origin)?;
                }
                written += step.size();
                if written > limits::STEPS_WRITTEN {
                    let message = format!(
                        "the scenario has over {} steps, with `work: N` counted as N: use `repeat`",
                        limits::STEPS_WRITTEN
                    );
                    return Err(Error::at(&step.origin, message));
                }
            }
        }
        Ok(())
    }

    /// The position of the function whose name was written at `origin`.
    pub(crate) fn index_of(&self, name: &str, origin: &Origin) -> Result<usize, Error> {
        let names = self.functions.keys().map(String::as_str);
        let unknown = || Error::unknown(origin, "function", name, names);
        self.functions.get_index_of(name).ok_or_else(unknown)
    }
}

impl Function {
    /// The kind of a function that states none.
    pub const DEFAULT_KIND: &str = "native";

    /// The kind of frame that it starts in.
    pub fn kind_name(&self) -> &str {
        self.kind.as_ref().map_or(Self::DEFAULT_KIND, |kind| kind)
    }

    /// Its steps in the order written, those inside other steps included.
    pub fn all_steps(&self) -> impl Iterator<Item = &Located<Step>> {
        let mut pending: Vec<_> = self.body.iter().rev().collect();
        std::iter::from_fn(move || {
            let step = pending.pop()?;
            pending.extend(step.bodies().into_iter().flatten().rev());
            Some(step)
        })
    }
}

impl Step {
    /// The function that it names.
    pub fn function(&self) -> Option<&str> {
        match self {
            Self::Invalidate(name) | Self::Resume(name) | Self::Discard(name) => Some(name),
            _ => self.call().map(|call| call.function.as_str()),
        }
    }

    /// What it counts for against a limit.
    pub(crate) fn size(&self) -> u64 {
        if let Self::Work(count) = self { u64::from(*count).max(1) } else { 1 }
    }

    /// The call that it makes.
    pub(crate) fn call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) | Self::TailCall(call) | Self::Inline(call) => Some(call),
            _ => None,
        }
    }

    pub(crate) fn bodies(&self) -> Vec<&Body> {
        match self {
            Self::Repeat { body, .. } | Self::Label { body, .. } | Self::Suppress(body) => {
                vec![body]
            }
            Self::Try { body, catch } => vec![body, catch],
            _ => Vec::new(),
        }
    }

    pub(crate) fn bodies_mut(&mut self) -> Vec<&mut Body> {
        match self {
            Self::Repeat { body, .. } | Self::Label { body, .. } | Self::Suppress(body) => {
                vec![body]
            }
            Self::Try { body, catch } => vec![body, catch],
            _ => Vec::new(),
        }
    }
}
