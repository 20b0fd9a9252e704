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

/// How the call of `entry` ends on each architecture of the files: `None` is well.
pub fn endings(
    files: &[&str],
    entry: Option<&str>,
    arguments: &[u64],
) -> Vec<(String, Option<String>)> {
    let programs = files.iter().flat_map(|file| load(file, entry, arguments).unwrap());
    let run = |program| crate::judge::natively(&program, Default::default());
    programs.map(run).map(|run| (format!("{} on {}", run.name, run.arch), run.error)).collect()
}

#[track_caller]
pub fn assert_returns(files: &[&str], entry: Option<&str>, arguments: &[u64]) {
    for (name, error) in endings(files, entry, arguments) {
        assert_eq!(error, None, "{name}");
    }
}

#[track_caller]
pub fn assert_fails(files: &[&str], entry: &str, reason: &str) {
    for (name, error) in endings(files, Some(entry), &[]) {
        assert!(error.as_ref().is_some_and(|error| error.ends_with(reason)), "{name}: {error:?}");
    }
}
