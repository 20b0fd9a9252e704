//! Finds the compiled files.

use std::path::{Path, PathBuf};

use stepwind_emu::{
    Program,
    load::{Binary, LoadError},
};

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/bin")
}

pub fn bytes(file: &str) -> Vec<u8> {
    std::fs::read(folder().join(file)).unwrap()
}

/// A program for each architecture of the file.
pub fn load(file: &str, entry: Option<&str>, arguments: &[u64]) -> Result<Vec<Program>, LoadError> {
    let binary = Binary::open(folder().join(file))?;
    binary.architectures().iter().map(|&arch| binary.load(arch, entry, arguments)).collect()
}
