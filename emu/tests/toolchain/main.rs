//! Tests that run the system's compilers.

mod command;
mod flow;
mod programs;
mod strides;
mod tables;
