//! `stepwind mutants`.

use crate::Sandbox;

/// A function that saves `rbx`, and then uses it.
const SAVES: &str = "
arch: x86_64
functions:
  main:
    asm:
      x86_64: |
        push rbx
        .cfi_def_cfa_offset 16
        .cfi_offset rbx, -16
        nop
        mov ebx, 7
        pop rbx
        .cfi_def_cfa_offset 8
        ret
";

/// The heading under which the one mutant with this name is listed.
fn fate(scenario: &str, name: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("case.yaml", scenario);
    let word = name.split([' ', '(']).max_by_key(|word| word.len()).unwrap();
    let command = format!("stepwind mutants case.yaml --named {word} --all --at-least 0");
    let out = sandbox.run(&command).exits(0).out;
    let lists = out.split("\n\n").filter(|list| list.contains(name));
    let headings: Vec<_> = lists.filter_map(|list| list.lines().next()).collect();
    assert_eq!(headings.len(), 1, "{name} in:\n{out}");
    headings[0].to_owned()
}

#[test]
fn a_lost_register_is_missed_until_registers_are_judged() {
    assert_eq!(fate(SAVES, "drop Offset(rbx, -16)"), "missed");
    assert_eq!(fate(&format!("{SAVES}registers: true"), "drop Offset(rbx, -16)"), "caught");
}

#[test]
fn a_mutant_that_spoils_no_exact_answer_is_harmless_or_masked() {
    let cautious = "
arch: x86_64
functions: { main: { asm: 'nop; .cfi_undefined rbx; nop; ret' } }";
    assert_eq!(fate(cautious, "drop Undefined(rbx)"), "harmless");
    // The return address is sought where 1 is, and with the mutant where 2 is. Only a walker that
    // the scenario does not run reads the table.
    let broken = "
arch: x86_64
functions:
  main:
    asm: |
      sub rsp, 16
      .cfi_def_cfa_offset 24
      mov qword ptr [rsp], 1
      mov qword ptr [rsp + 8], 2
      .cfi_def_cfa_offset 8
      add rsp, 16
      .cfi_def_cfa rsp, 8
      ret
expect: { frame-pointer: [verdict: truncated] }";
    assert_eq!(fate(broken, "alter DefCfaOffset(8)"), "masked");
}

#[test]
fn a_row_that_comes_late_but_in_time_is_equivalent() {
    assert_eq!(fate(SAVES, "delay Offset(rbx, -16)"), "equivalent");
    assert_eq!(fate(SAVES, "delay DefCfaOffset(16)"), "caught");
}

#[test]
fn a_fault_that_a_wide_expectation_admits_is_left_to_the_snapshot() {
    let lax = "
arch: x86_64
functions: { main: { body: [suppress: [work: 1], work: 1] } }
expect: { jit: [verdict: declined] }";
    let sandbox = Sandbox::new();
    sandbox.write("lax.yaml", lax);
    let out = sandbox.run("stepwind mutants lax.yaml --named delete").exits(1).out;
    // With no increment the count goes below zero, so both mutants still decline somewhere.
    assert!(out.starts_with("snapshot only\n"), "{out}");
    assert!(out.contains("Caught 0% of the 2 that change an answer."), "{out}");
}

#[test]
fn a_row_that_cannot_be_assembled_is_no_catch() {
    let farthest = "
arch: x86_64
os: windows
functions:
  main:
    asm:
      x86_64: |
        push rbp
        .seh_pushreg rbp
        sub rsp, 240
        .seh_stackalloc 240
        lea rbp, [rsp + 240]
        .seh_setframe rbp, 240
        .seh_endprologue
        add rsp, 240
        pop rbp
        ret";
    assert_eq!(fate(farthest, "alter SetFrame"), "unbuildable");
}

#[test]
fn each_store_of_a_label_push_is_needed() {
    let labelled = "
arch: aarch64
engine: ideal
functions:
  main:   { body: [call: script] }
  script: { kind: ion, body: [call: inner] }
  inner:  { body: [label: { name: Task, body: [work: 1] }] }
expect: { gecko: exact }";
    for field in ["entry.flags", "entry.stack-address", "entry.subject", "label-count"] {
        assert_eq!(fate(labelled, &format!("native: delete the store to {field}")), "caught");
    }
}

#[test]
fn a_scenario_that_fails_by_itself_catches_nothing() {
    let sandbox = Sandbox::with_faults();
    sandbox.run("stepwind mutants late.yaml").refuses("fails with no fault planted");
    sandbox.run("stepwind mutants late.elf").refuses("no mutant");
}

#[test]
fn the_library_catches_a_sample() {
    let out = Sandbox::new().run("stepwind mutants ideal --sample 20 --at-least 75").exits(0).out;
    assert!(out.contains("of the 20 with the equivalent ones"), "{out}");
}
