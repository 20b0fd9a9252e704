//! What is wrong with a scenario or an engine, and where.

use crate::yaml::Origin;

/// A fault in the input.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    origin: Origin,
}

impl Error {
    /// A fault in what was written at `origin`.
    pub fn at(origin: &Origin, message: impl Into<String>) -> Self {
        Self { message: message.into(), origin: origin.clone() }
    }

    /// `name` is not one of the `known` names for a `what`.
    pub fn unknown<'a>(
        origin: &Origin,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        Self::at(origin, format!("unknown {what} `{name}`: expected one of {}", known.join(", ")))
    }

    /// Where the fault is.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }
}
