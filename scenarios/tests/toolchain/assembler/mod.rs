//! The assembler against LLVM 19, and on what compilers write.

mod compilers;
mod encodings;
mod llvm;
mod object_code;
#[path = "../../assembler/samples/mod.rs"]
mod samples;
#[path = "../../assembler/snippet.rs"]
mod snippet;
mod tables;
