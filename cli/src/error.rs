//! What a command fails with.

/// What is wrong with the input. It is printed, and the exit status is 2.
pub type Error = Box<dyn std::error::Error>;
