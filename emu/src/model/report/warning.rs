//! Something that a user wrote, and that had no effect.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Something that a user wrote, and that had no effect. It prints as its message and then the line
/// that it is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// What it is, in one line.
    pub message: String,
    /// The file that it is about. A warning about a flag has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line in that file, counted from 1. A warning about a whole file has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The column in that line, counted in characters from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The file's name and that line, underlined, for a font of fixed width.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
}

impl Warning {
    /// A warning with no place.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), file: None, line: None, column: None, quote: None }
    }

    /// `FILE:LINE:COLUMN`, or as much of that as it has.
    pub fn place(&self) -> Option<String> {
        let numbers = self.line.iter().chain(&self.column).map(|number| format!(":{number}"));
        Some(self.file.clone()? + &numbers.collect::<String>())
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.quote.iter().try_for_each(|quote| write!(f, "\n{quote}"))
    }
}
