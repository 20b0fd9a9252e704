//! An estimate of how long each instruction takes, so that a stop can be weighed by how likely a
//! sample is to land on it.
//!
//! A [`Cost`] is worked out once for each instruction, and a model turns the stream of
//! instructions into [`Cycles`]: the simple [`Pipeline`], or the detailed [`Core`]. `docs/cycles.md`
//! has both, and what they leave out.

mod aarch64;
mod cost;
mod detailed;
mod pipeline;
#[cfg(test)]
mod tests;
mod time;
mod x86_64;

pub use cost::Cost;
pub use detailed::Core;
pub use pipeline::Pipeline;
pub use time::Cycles;
use unwind_core::Arch;

/// The CPU that the simple model of `arch` follows, as LLVM names it.
pub const fn modelled_cpu(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 => "skylake",
        Arch::Aarch64 => "cortex-a72",
    }
}
