//! Tests that run the system's compilers.

mod command;
mod flow;
#[cfg(target_arch = "x86_64")]
mod native;
mod programs;
mod sframe;
mod strides;
mod tables;
