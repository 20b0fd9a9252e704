//! Tables that use aarch64's extensions to DWARF, and what is said of a table.

use stepwind_emu::{Run, report::TableDiagnosis};

use crate::folder::{run, select};

/// Runs `outer`, which counts its CFA from x29 and calls `inner`. That is `before`, a call of a leaf
/// from a frame record, `after` and a return.
fn judged(unwinder: &str, registers: bool, before: &str, after: &str) -> Run {
    let push = "stp x29, x30, [sp, #-16]!; .cfi_adjust_cfa_offset 16; .cfi_rel_offset x29, 0; \
                .cfi_rel_offset x30, 8; mov x29, sp";
    let pop = "ldp x29, x30, [sp], #16; .cfi_def_cfa sp, 0; .cfi_restore x29, x30";
    let text = format!(
        "arch: aarch64\nos: linux\npac: true\nregisters: {registers}\nfunctions:
  main: {{ body: [call: outer] }}
  outer: {{ asm: {{ aarch64: '{push}; .cfi_def_cfa_register x29; bl inner; {pop}; ret' }} }}
  inner: {{ asm: {{ aarch64: '{before}; {push}; bl leaf; {pop}; {after}; ret' }} }}
  leaf: {{ asm: {{ aarch64: ret }} }}"
    );
    let run = run(&text, select(|s| s.unwinders = vec![unwinder.into()])).runs.remove(0);
    assert_eq!(run.error, None);
    run
}

fn is_exact(before: &str, after: &str) -> bool {
    judged("dwarf", true, before, after).findings.is_empty()
}

#[test]
fn a_signature_can_be_declared_in_any_way_but_must_be() {
    for [signed, plain] in [
        [".cfi_val_expression 34, lit1", ".cfi_val_expression 34, lit0"],
        [".cfi_negate_ra_state_with_pc"; 2],
        [".cfi_b_key_frame; .cfi_mte_tagged_frame; .cfi_negate_ra_state", ".cfi_negate_ra_state"],
    ] {
        assert!(is_exact(&format!("pacibsp; {signed}"), &format!("autibsp; {plain}")), "{signed}");
    }
    assert!(!is_exact("pacibsp; .cfi_val_expression 34, lit0", "autibsp"));
}

#[test]
fn a_cfa_scaled_by_the_vector_length_counts_two_granules() {
    let with_vectors = |bytes: u32| {
        let cfa = ".cfi_def_cfa_expression breg sp 0, bregx 46 0, lit16, mul, plus";
        format!("sub sp, sp, #{bytes}; {cfa}; nop; add sp, sp, #{bytes}; .cfi_def_cfa sp, 0")
    };
    assert!(is_exact(&with_vectors(32), "nop"));
    assert!(!is_exact(&with_vectors(64), "nop"));
}

#[test]
fn a_table_that_loses_a_tagged_frame_pointer_is_wrong_whichever_unwinder_meets_it() {
    let (tag, untag) = ("orr x29, x29, #0x1000000000000000", "and x29, x29, #0xefffffffffffffff");
    let wrong = Some(TableDiagnosis::WrongRegister { register: "x29".into() });
    for (unwinder, registers) in
        [("dwarf", false), ("dwarf", true), ("frame-pointer", false), ("frame-pointer", true)]
    {
        let run = judged(unwinder, registers, tag, untag);
        let at_call = run.findings.iter().find(|finding| finding.instruction == "bl leaf").unwrap();
        let blame = at_call.blame.as_ref().unwrap();
        assert_eq!((blame.frame.base(), &blame.table), ("inner", &wrong), "{unwinder}");
    }
}
