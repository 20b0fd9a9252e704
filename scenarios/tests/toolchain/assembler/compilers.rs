//! A compiler's whole `-S` output, pasted into a scenario, is the function that it compiled.
//!
//! Its instructions and unwind tables must be those that the compiler's own assembler makes. What
//! that leaves to a linker is checked by running it: it must return what it returns on this machine.

use std::{collections::BTreeMap, fs, path::Path, process::Command};

use rayon::prelude::*;
use stepwind_scenarios::{
    files::{Document, Shelf},
    suite::{Compiled, Selection, Suite},
};
use tempfile::TempDir;
use unwind_core::{
    Arch::{self, Aarch64, X86_64},
    Os,
};

use super::object_code::Code;

const FUNCTIONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/toolchain/assembler/functions");
const C_FUNCTIONS: usize = 7;

const LEVELS: [&str; 4] = ["-O0", "-O0 -g", "-O2", "-O2 -g"];

/// Runs a command line, then `more`, in the folder of the sources.
fn run(line: &str, more: &[&Path]) -> String {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    let output = command.args(words).args(more).current_dir(FUNCTIONS).output();
    let output = output.unwrap_or_else(|error| panic!("{line}: {error}"));
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// What `f` returns, in the source file or the object that `input` names.
fn native_result(input: &str) -> i64 {
    let folder = TempDir::new().unwrap();
    let program = folder.path().join("program");
    run(&format!("cc main.c {input} -o"), &[&program]);
    run(program.to_str().unwrap(), &[]).parse().unwrap()
}

/// A scenario whose `main` traps unless `f(5)` returns `result`.
fn scenario(arch: Arch, os: Os, text: &str, result: i64) -> Result<Compiled, String> {
    let (main, identity) = match (arch, os) {
        (X86_64, _) => (
            format!(
                "sub rsp, 40; mov edi, 5; mov ecx, 5; call f; mov rcx, {result}; cmp rax, rcx; \
                 je 1f; ud2; 1: add rsp, 40; ret"
            ),
            if os == Os::Windows { "mov rax, rcx; ret" } else { "mov rax, rdi; ret" },
        ),
        (Aarch64, _) => (
            format!(
                "str lr, [sp, #-16]!; mov x0, #5; bl f; ldr x1, ={result}; cmp x0, x1; b.eq 1f; \
                 udf #0; 1: ldr lr, [sp], #16; ret"
            ),
            "ret",
        ),
    };
    let text: String = text.lines().map(|line| format!("      {line}\n")).collect();
    let yaml = format!(
        "arch: {arch}\nos: {os}\nengine: native\nexpect: {{ frame-pointer: known }}\nfunctions:\n  \
         main: {{ asm: '{main}' }}\n  helper: {{ asm: '{identity}' }}\n  \
         rare: {{ asm: '{identity}' }}\n  f:\n    asm: |\n{text}"
    );
    let document = Document::from_text(Shelf::Library, "pasted.yaml".as_ref(), &yaml);
    let suite = document.and_then(|document| Suite::of(document, Selection::default()));
    suite.and_then(|suite| suite.cases()[0].compile()).map_err(|error| error.to_string())
}

/// `assembler` is the command that makes an object of `text`.
fn compare(arch: Arch, os: Os, text: &str, assembler: &str, result: i64) -> Result<(), String> {
    let compiled = scenario(arch, os, text, result)?;
    let folder = TempDir::new().unwrap();
    let (source, object) = (folder.path().join("f.s"), folder.path().join("f.o"));
    fs::write(&source, text).unwrap();
    run(&format!("{assembler} -c -o"), &[&object, &source]);
    Code::of_object(arch, os, &fs::read(object).unwrap()).compare(&compiled.program, "f")?;
    let runs = compiled.run().map_err(|error| error.to_string())?;
    runs[0].error.clone().map_or(Ok(()), Err)
}

/// Compiles every C function at every level, with each of `variants` of the flags.
fn pastes(arch: Arch, os: Os, compiler: &str, variants: &[&str]) {
    let results: BTreeMap<_, _> =
        (0..C_FUNCTIONS).map(|n| (n, native_result(&format!("-DONLY={n} functions.c")))).collect();
    let flags =
        variants.iter().flat_map(|variant| LEVELS.map(|level| format!("{level} {variant}")));
    let cases: Vec<_> = flags.flat_map(|f| results.iter().map(move |r| (f.clone(), r))).collect();
    let faults = cases.par_iter().filter_map(|(flags, (number, result))| {
        let line = format!("{compiler} {flags} -DONLY={number} functions.c -S -o -");
        let fault = compare(arch, os, &run(&line, &[]), compiler, **result).err()?;
        Some(format!("{line}\n{fault}\n"))
    });
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{} of {}:\n{}", faults.len(), cases.len(), faults.join("\n"));
}

#[test]
fn gcc_for_x86_64() {
    let variants = ["-fPIC", "-fPIC -masm=intel -fno-plt", "-fno-pic", "-fno-pic -masm=intel"];
    pastes(X86_64, Os::Linux, "x86_64-linux-gnu-gcc -fno-stack-protector", &variants);
}

#[test]
fn gcc_for_aarch64() {
    let variants = ["-mno-outline-atomics", "-fPIC -march=armv8.3-a -mbranch-protection=standard"];
    pastes(Aarch64, Os::Linux, "aarch64-linux-gnu-gcc -fno-stack-protector", &variants);
}

#[test]
fn clang_for_linux() {
    let variants = ["-fPIC", "-fno-pic -masm=intel"];
    pastes(X86_64, Os::Linux, "clang-19 --target=x86_64-linux-gnu", &variants);
    pastes(
        Aarch64,
        Os::Linux,
        "clang-19 --target=aarch64-linux-gnu",
        &["-fPIC -mno-outline-atomics"],
    );
}

#[test]
fn clang_for_macos() {
    let variants = ["-fno-stack-protector"];
    pastes(X86_64, Os::Macos, "clang-19 --target=x86_64-apple-macos11", &variants);
    pastes(Aarch64, Os::Macos, "clang-19 --target=arm64-apple-macos11", &variants);
}

#[test]
fn clang_for_windows() {
    // Without the flag, a frame of no fixed size calls `__chkstk`.
    let [att, intel] = ["-mno-stack-arg-probe", "-mno-stack-arg-probe -masm=intel"];
    pastes(X86_64, Os::Windows, "clang-19 --target=x86_64-windows-msvc", &[att, intel]);
    pastes(Aarch64, Os::Windows, "clang-19 --target=aarch64-windows-msvc", &[att]);
}

#[test]
fn rustc_for_this_machine() {
    let arch = if cfg!(target_arch = "aarch64") { Aarch64 } else { X86_64 };
    let rustc = "rustc --edition 2024 --crate-type lib -Coverflow-checks=off function.rs";
    let folder = TempDir::new().unwrap();
    let (text, object) = (folder.path().join("f.s"), folder.path().join("f.o"));
    run(&format!("{rustc} -O --emit obj -o"), &[&object]);
    let result = native_result(object.to_str().unwrap());
    for level in LEVELS.map(|level| level.replace("-O", "-Copt-level=")) {
        for syntax in ["att", "intel"] {
            let line =
                format!("{rustc} {level} -Cllvm-args=-x86-asm-syntax={syntax} --emit asm -o");
            run(&line, &[&text]);
            let text = fs::read_to_string(&text).unwrap();
            compare(arch, Os::Linux, &text, "clang-19", result)
                .unwrap_or_else(|e| panic!("{line}\n{e}"));
        }
    }
}
