//! The assembler, through its public functions. `../toolchain` compares it with LLVM.

mod damage;
mod directives;
mod instructions;
mod linking;
mod manual;
mod samples;
mod snippet;
mod tables;
