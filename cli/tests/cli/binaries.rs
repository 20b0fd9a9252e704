//! Binaries going in and coming out.

use std::{fs::File, process::Command};

use crate::{Outcome, Sandbox};

/// With 2 GB of address space.
fn capped(sandbox: &Sandbox, arguments: &str) -> Outcome {
    let line = format!("ulimit -v 2000000 && exec \"$0\" {arguments}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &line, env!("CARGO_BIN_EXE_stepwind")]).current_dir(sandbox.path(""));
    Outcome::of(&mut shell)
}

#[test]
fn a_static_executable_needs_no_flags() {
    let sandbox = Sandbox::new();
    sandbox.fixture("hosted.aarch64.elf", "a.out");
    sandbox.run("stepwind check a.out").exits(0).prints("dwarf");
}

#[test]
fn an_address_in_the_image_is_not_called_the_heap() {
    let sandbox = Sandbox::new();
    sandbox.fixture("linking.x86_64.so", "a.out");
    let outcome = sandbox.run("stepwind show a.out --entry weak_import").exits(0).prints("<data>");
    assert!(!outcome.out.contains("<heap>"), "{}", outcome.out);
}

#[test]
#[cfg(target_os = "linux")]
fn the_heap_fits_in_a_small_address_space_and_a_huge_file_refuses() {
    let sandbox = Sandbox::new();
    sandbox.fixture("hosted.x86_64.elf", "a.out");
    capped(&sandbox, "check a.out --entry fresh_memory").exits(0);
    File::options().write(true).open(sandbox.path("a.out")).unwrap().set_len(3 << 30).unwrap();
    capped(&sandbox, "check a.out").refuses("the file takes 3072 MiB, and the limit is 512 MiB");
}

#[test]
fn an_exported_scenario_has_the_same_fault_as_its_source() {
    let sandbox = Sandbox::with_faults();
    sandbox.run("stepwind export late.yaml --arch x86_64").exits(0).prints("late.x86_64.elf");
    let findings = |input| {
        let line = format!("stepwind check {input} --arch x86_64 --unwinder dwarf --format json");
        let run = sandbox.run(&line).exits(1).runs().remove(0);
        let place =
            |finding: &serde_json::Value| format!("{}+{}", finding["function"], finding["offset"]);
        run["findings"].as_array().unwrap().iter().map(place).collect::<Vec<_>>()
    };
    assert_eq!(findings("late.x86_64.elf --entry main"), findings("late.yaml"));
}

#[test]
fn a_binary_cannot_be_exported() {
    Sandbox::with_faults()
        .run("stepwind export late.elf --entry top")
        .refuses("is a binary already");
}
