//! Tests that need a system toolchain.

mod assembler;
mod cycles;
mod export;
