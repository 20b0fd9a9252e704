//! Tests that run the system's compilers.

mod command;
mod programs;
mod tables;
