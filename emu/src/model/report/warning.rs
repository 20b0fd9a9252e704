//! Something that a user wrote, and that had no effect.

use serde::{Deserialize, Serialize};

/// Something that a user wrote, and that had no effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// What it is.
    pub message: String,
}
