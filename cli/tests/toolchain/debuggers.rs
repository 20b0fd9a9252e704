//! The adapters for gdb and lldb.

use crate::{
    ARCHS,
    adapters::agree,
    sandbox::{Outcome, Sandbox},
};

/// A debugger starts within the time of its first answer.
const PATIENT: &str = "--unwinder-timeout 60";
const BOTH: &str = "--unwinder-cmd adapters/gdb --unwinder-cmd adapters/lldb --unwinder-timeout 60";

#[test]
fn they_recover_every_register_of_compiled_code_from_a_copy_of_the_stack() {
    let sandbox = Sandbox::with_sources("programs").and_adapters();
    for (arch, more) in [("x86_64", ""), ("aarch64", "-mbranch-protection=pac-ret")] {
        sandbox.shell(&format!(
            "{arch}-linux-gnu-gcc -O2 {more} -shared -fPIC -Wl,-Bsymbolic shapes.c"
        ));
        let flags = "--entry run --arg 3 --only use --all-registers --sampler copy";
        let outcome = sandbox.run(&format!("stepwind check a.out {flags} {BOTH}"));
        outcome.exits(0).prints("2 runs of 1 program");
    }
}

#[test]
fn gdb_is_misled_by_a_false_table_at_the_same_stops_as_dwarf() {
    let flags = format!("--unwinder dwarf --unwinder-cmd adapters/gdb {PATIENT}");
    let runs = agree(&Sandbox::new().and_adapters(), &format!("separated-cfi-broken {flags}"));
    assert!(!runs[0].findings.is_empty());
}

#[test]
fn they_walk_from_a_signal_handler_through_shared_libraries() {
    let sandbox = Sandbox::with_sources("corpus").and_adapters();
    for arch in ARCHS {
        sandbox.shell(&format!("{arch}-linux-gnu-gcc -O2 signals.c"));
        sandbox.run(&format!("stepwind check --only count {BOTH} --run ./a.out")).exits(0);
    }
}

#[test]
fn frames_that_only_debug_information_has_are_left_out() {
    let sandbox = Sandbox::new().and_adapters();
    sandbox.write(
        "inlined.c",
        "__attribute__((noipa)) long leaf(long n) { return n + 1; }
         __attribute__((noipa)) long tail(long n) { return leaf(n * 3); }
         static inline long inlined(long n) { return tail(n) * tail(n + 2); }
         long run(long n) { return inlined(n) + 1; }",
    );
    sandbox.shell("cc -O2 -g -nostdlib -static -Wl,-e,run inlined.c");
    sandbox.run(&format!("stepwind check a.out --entry run {BOTH}")).exits(0);
}

/// With no table, gdb needs the function's symbol to find its prologue.
#[test]
fn a_modules_file_is_looked_for_in_the_given_folders_and_missed_aloud() {
    let sandbox = Sandbox::with_sources("programs").and_adapters();
    sandbox.shell(
        "mkdir 'a folder'
         cc -O0 -fno-asynchronous-unwind-tables -static shapes.c main.c -o 'a folder/prog'
         cc -O1 -static shapes.c main.c -o prog",
    );
    let check = |adapter: &str| {
        let flags = format!("--only use --unwinder-cmd \"{adapter}\" {PATIENT}");
        sandbox.run(&format!("stepwind check 'a folder/prog' {flags}"))
    };
    assert_eq!(check("adapters/gdb 'a folder'").exits(0).err, "");
    assert!(check("adapters/gdb").exits(1).err.contains("found no file for `prog`"));
}

#[test]
fn a_debugger_that_is_absent_or_dies_is_named() {
    let sandbox = Sandbox::new().and_adapters();
    let with = |gdb| {
        let line = "stepwind check plt-entry --unwinder-cmd adapters/gdb";
        Outcome::of(sandbox.command(line).env("GDB", gdb)).exits(1)
    };
    with("no-such-gdb").prints("`no-such-gdb` is not installed");
    assert!(with("false").err.contains("false: it has ended without connecting"));
}

#[test]
fn they_refuse_other_systems_with_a_reason() {
    let sandbox = Sandbox::new().and_adapters();
    sandbox.fixture("workload.x86_64.dll", "a.dll");
    let outcome = sandbox.run(&format!("stepwind check a.dll --entry run {BOTH}"));
    outcome.exits(1).prints("takes Linux programs only");
}
