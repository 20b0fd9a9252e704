//! `stepwind explain --report`: the rows that it calls right.

use crate::sandbox::Sandbox;

fn right_rows(arch: &str, function: &str, at: &str) -> Vec<String> {
    let sandbox = Sandbox::with_sources("rows");
    sandbox.shell(&format!("{arch}-linux-gnu-gcc -static {arch}.s"));
    let report = sandbox
        .run(&format!("stepwind explain --report --from {function} --at {at} --run ./a.out"));
    let report = report.exits(0).out.replace("return address", "ra");
    report.lines().filter_map(|line| Some(line.split_once("should be: ")?.1.into())).collect()
}

#[test]
fn after_sp_is_aligned_the_cfa_counts_from_whatever_holds_the_old_one() {
    let rows = ["rsp+16", "rax+8", "(rsp+16 deref 8 plus)", "rbx+8", "rsp+16"];
    let rows = rows.map(|cfa| format!("CFA = {cfa}, ra at CFA-8, rbx at CFA-16"));
    assert_eq!(right_rows("x86_64", "realigned", "realigned"), rows);
}

#[test]
fn a_slot_is_found_from_a_register_that_keeps_its_distance() {
    let rows = right_rows("x86_64", "varied", "varied");
    assert!(rows.contains(&"CFA = (rbp-8 deref), ra at CFA-8, rbp at (rbp+0)".into()), "{rows:?}");
    assert!(
        rows.iter().all(|row| !row.contains("rsp+16") && !row.contains("this run")),
        "{rows:?}"
    );
}

#[test]
fn the_row_of_a_call_must_hold_in_the_callee() {
    assert_eq!(right_rows("aarch64", "late", "leaf"), ["CFA = sp+16, ra at CFA-16"]);
}

/// The function also has local labels, which do not end it.
#[test]
fn registers_with_one_value_keep_their_own_slots() {
    let rows = ["", ", r12 at CFA-32", ", r12 at CFA-32, r13 at CFA-24"];
    let rows = rows.map(|saved| format!("CFA = rsp+32, ra at CFA-8{saved}"));
    assert_eq!(right_rows("x86_64", "zeros", "zeros"), rows);
}

#[test]
fn a_missing_table_is_written_out_in_full() {
    assert_eq!(
        right_rows("aarch64", "main", "main"),
        [
            "CFA = sp+0, ra in x30",
            "CFA = sp+32, ra at CFA-24, x29 at CFA-32",
            "CFA = sp+32, ra at CFA-24, x19 at CFA-16, x29 at CFA-32",
            "CFA = x29+32, ra at CFA-24, x19 at CFA-16, x29 at CFA-32",
            "CFA = sp+32, ra at CFA-24, x19 at CFA-16, x29 at CFA-32",
            "CFA = sp+0, ra in x30",
        ]
    );
}

#[test]
fn an_unwinders_own_fault_corrects_no_row_and_an_exact_stop_has_no_report() {
    let sandbox = Sandbox::with_sources("programs");
    sandbox.shell("x86_64-linux-gnu-gcc -O2 -static shapes.c main.c");
    let report = |unwinder| {
        sandbox.run(&format!(
            "stepwind explain a.out --report --entry run --arg 3 --unwinder {unwinder}"
        ))
    };
    let own =
        report("framehop").exits(0).prints("the table is right at drap+5, and the unwinder is not");
    assert!(!own.out.contains("should be"));
    assert!(report("dwarf").exits(2).err.contains("there is nothing to report"));
}

#[test]
fn no_row_is_corrected_where_the_format_can_have_none() {
    let sandbox = Sandbox::new();
    sandbox.fixture("sframe/unusual.v1.x86_64.elf", "unusual");
    let line = "stepwind explain unusual --report --entry top --unwinder sframe --at realigned";
    let report = sandbox.run(line).exits(0).prints("the format cannot describe realigned");
    assert!(!report.out.contains("should be"), "{}", report.out);
}
