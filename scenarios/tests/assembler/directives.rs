//! Labels, regions, marks, comments and the places of errors.

use std::collections::BTreeMap;

use stepwind_emu::program::{Mark, Operand};
use stepwind_scenarios::{
    assembler::{Unit, link, parse},
    files::{Document, Shelf},
    yaml::{Located, Target},
};
use unwind_core::{
    Arch::{Aarch64, X86_64},
    KindId, Os, Register,
};

use crate::{
    instructions::{encodes, refuses},
    snippet::{BASE, Scenario, assemble},
};

#[test]
fn comments_and_separators_follow_the_gnu_assembler() {
    encodes(X86_64, &[("nop # é; ret\r\n/* a\nb */ PUSH/**/RBX; ret // c", "90 53 c3")]);
    encodes(Aarch64, &[("# a\nmov x0, # 1 // b", "d2800020")]);
}

#[test]
fn a_numeric_label_means_its_nearest_definition() {
    encodes(X86_64, &[("1: nop; 1: jmp 1b; jmp 1f; 1: jmp .; 1: ret", "90 ebfe eb00 ebfe c3")]);
    refuses(X86_64, &[("1: jmp 1f", "no label `1:` after"), ("jmp 1b; 1:", "before")]);
}

#[test]
fn a_function_can_have_any_name() {
    encodes(
        X86_64,
        &[
            ("call on-click", "e8 fb1f0000"),
            ("lea rax, [rip + on-click]", "488d05 f91f0000"),
            ("call \"rax\"", "e8 fb2f0000"),
            ("call rax", "ffd0"),
        ],
    );
    encodes(Aarch64, &[("bl on-click", "94000800")]);
}

#[test]
fn a_wrong_name_is_reported_with_the_nearest_right_one() {
    refuses(
        X86_64,
        &[
            ("call fat", "did you mean `far`"),
            ("again: jmp agian", "did you mean `again`"),
            ("nop; .cfi_def_cfa_ofset 8", "did you mean `.cfi_def_cfa_offset`"),
            ("a: nop; a: ret", "defined twice"),
            ("nop; .seh_set_fp", "unknown x86_64 directive"),
            ("nop; .cfi_offset x19, -16", "an x86_64 register"),
            ("nop; .mark_change_tier ion", "unknown tier `ion`"),
        ],
    );
}

#[test]
fn literals_follow_the_function() {
    let code = "58000080 180000a1 d65f03c0 d503201f 10001000 00000000 ffffffff";
    encodes(Aarch64, &[("ldr x0, =g; ldr w1, =-1; ret", code)]);
}

#[test]
fn data_can_be_repeated_computed_and_aligned() {
    let source = ".rept 2; .byte 2*(3+4), -1; .endr; .word 1<<8; .balign 8; a: .quad a";
    encodes(X86_64, &[(source, "0eff0eff 0001 9090 0800001000000000")]);
}

#[test]
fn a_label_names_the_code_up_to_the_next_one() {
    let source = "nop; a: b: nop; .region slow-path; nop; 1: nop; .endregion; nop";
    let unit = assemble(X86_64, Os::Linux, source).unwrap();
    let regions = unit.functions[0].regions.iter();
    let regions = regions.map(|r| (r.name.as_str(), r.range.start - BASE..r.range.end - BASE));
    assert!(regions.eq([("a", 1..3), ("b", 1..3), ("slow-path", 2..4), ("1", 3..5)]));
    refuses(X86_64, &[("a: nop; .endregion a", "ends no open `.region`")]);
}

#[test]
fn every_mark_has_a_directive() {
    let source = r#"
        .mark_push_script on-click, baseline-interpreter
        .mark_push_script rdi, baseline-interpreter, inlined
        .mark_push_label "Paint, then: flush"
        nop
        .mark_settle; .mark_leave; .mark_pop
        .mark_change_tier baseline-interpreter, 3
        .mark_push_frame 1f, 32, 1
        .mark_set_return_address rax
        .mark_pops_arguments 16
        .mark_move_frame -32
        .mark_pop_after_jump
        .mark_unwind_to 2
     1: ret"#;
    let (tier, at) = (KindId(2), |offset| Operand::Constant(BASE + offset));
    let on_entry = [
        Mark::PushScript { script: at(0x2000), tier, inlined: false },
        Mark::PushScript { script: Operand::Register(Register(5)), tier, inlined: true },
        Mark::PushLabel { label: at(0x1000) },
    ];
    let later = [
        Mark::Settle,
        Mark::Leave,
        Mark::Pop,
        Mark::ChangeTier { tier, frames: 3 },
        Mark::PushFrame { return_address: at(1), below: 32, scripts: 1 },
        Mark::SetReturnAddress(Operand::Register(Register(0))),
        Mark::PopsArguments(16),
        Mark::MoveFrame(-32),
        Mark::PopAfterJump,
        Mark::UnwindTo { keep: 2 },
    ];
    let expected = [&on_entry.map(|mark| (BASE, mark))[..], &later.map(|mark| (BASE + 1, mark))];
    assert_eq!(assemble(X86_64, Os::Linux, source).unwrap().functions[0].marks, expected.concat());
}

#[test]
fn a_directive_that_no_table_can_hold_is_an_error() {
    refuses(
        X86_64,
        &[
            ("nop; .cfi_offset rbx, -12", "not a multiple of 8"),
            ("nop; .cfi_restore_state", "no `.cfi_remember_state`"),
            ("nop; .cfi_negate_ra_state", "only aarch64"),
            ("nop; .cfi_def_cfa rsp", "expected `,`"),
            ("nop; .cfi_def_cfa_expression dreef", "did you mean `deref`"),
            (".cfi_startproc; nop; .cfi_startproc", "nothing has ended"),
            ("nop; .seh_stackalloc 12", "not a multiple of 8"),
            ("nop; .seh_setframe rbp, 256", "up to 240"),
            (".space 256; .seh_endprologue", "at most 255 bytes"),
            (".seh_endprologue; push rbx; .seh_pushreg rbx", "neither a prologue nor an epilogue"),
            ("nop; .seh_endchained", "no `.seh_startchained`"),
        ],
    );
    refuses(
        Aarch64,
        &[
            ("nop; nop; .seh_nop; .seh_endprologue", "1 for 2"),
            ("nop; .seh_stackalloc 8", "no ARM64 unwind code has room"),
            ("nop; .seh_save_reg x0, 8", "one of x19 to x30"),
            (".seh_startepilogue; ret", "no `.seh_endepilogue`"),
        ],
    );
}

#[test]
fn an_error_points_at_its_line_in_the_yaml() {
    let position = |fault: &str| {
        let text = format!("# A function.\nf: |\n  nop /* a\n  b */\n\n    {fault}\n  ret\n");
        let document = Document::from_text(Shelf::Library, "f.yaml".as_ref(), &text).unwrap();
        let tree = document.tree(Target { arch: X86_64, os: Os::Linux }).unwrap();
        let source = &tree.read::<BTreeMap<String, Located<String>>>().unwrap()["f"];
        let linked = parse(X86_64, Os::Linux, "f", source, &Scenario).and_then(|listing| {
            let unit = Unit { name: "test".into(), address: BASE, listings: vec![listing] };
            link(X86_64, Os::Linux, &[unit], &BTreeMap::new())
        });
        linked.unwrap_err().origin().position()
    };
    // These are found while splitting, encoding, linking and writing tables.
    for fault in ["call \"g", "mov rax, ebx", "jmp g.nowhere", ".cfi_offset rbx, -12"] {
        assert_eq!(position(fault), Some((6, 5)), "{fault}");
    }
}
