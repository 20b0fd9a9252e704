//! Tests that run the system's compilers.

mod tables;
