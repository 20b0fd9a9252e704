//! The files that commands write, and those that they must not write over.

use std::path::Path;

use stepwind_scenarios::suite::Suite;

use crate::{choices::Choices, error::Error, inputs::Process};

/// Refuses a path for an output of `check`, before anything runs.
pub fn guard(
    output: &Path,
    _suite: &Suite,
    _choices: &Choices,
    process: &Process,
) -> Result<(), Error> {
    process.check_page(output)
}
