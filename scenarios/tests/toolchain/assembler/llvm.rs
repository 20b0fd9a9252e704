//! Runs LLVM's tools, each from bytes to bytes.

use std::process::{Command, Output};

use unwind_core::{Arch, Os};

fn output(tool: &str, arguments: &[&str], input: &[u8]) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let mut command = Command::new(format!("{tool}-19"));
    command.args(arguments).stdin(file.reopen().unwrap());
    command.output().unwrap_or_else(|error| panic!("{tool}-19: {error}"))
}

pub fn run(tool: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let Output { status, stdout, stderr } = output(tool, arguments, input);
    assert!(status.success() && stderr.is_empty(), "{tool}: {}", String::from_utf8_lossy(&stderr));
    stdout
}

/// The lines of what a tool says about a file, without their indentation.
pub fn read(tool: &str, option: &str, file: &[u8]) -> Vec<String> {
    let text = String::from_utf8(run(tool, &[option, "-"], file)).unwrap();
    text.lines().map(|line| line.trim().to_owned()).collect()
}

/// An object file, or the errors.
pub fn assemble(arch: Arch, os: Os, source: &str) -> Result<Vec<u8>, String> {
    let system = match os {
        Os::Macos => "apple-macos11",
        Os::Windows => "pc-windows-msvc",
        _ => "linux-gnu",
    };
    let option = match arch {
        Arch::X86_64 => "-x86-asm-syntax=intel",
        Arch::Aarch64 => "-mattr=+v8.5a",
    };
    let arguments = [&format!("-triple={arch}-{system}"), option, "-filetype=obj"];
    let Output { status, stdout, stderr } = output("llvm-mc", &arguments, source.as_bytes());
    if status.success() { Ok(stdout) } else { Err(String::from_utf8_lossy(&stderr).into()) }
}
