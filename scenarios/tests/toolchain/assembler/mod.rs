//! The assembler against LLVM 19.

mod encodings;
mod llvm;
#[path = "../../assembler/samples/mod.rs"]
mod samples;
#[path = "../../assembler/snippet.rs"]
mod snippet;
mod tables;
