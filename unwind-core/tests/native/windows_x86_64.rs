use unwind_core::Arch::X86_64;
use unwind_core::native::{Windows, WindowsSettings};
use unwind_core::{CodeAddress, Ending, Method, Process, UnwindError};

use crate::tables::{F, G, XDATA, windows, words};
use crate::thread::{Thread, rule_at, rule_for};

const ENTRY: [u32; 3] = [F as u32, G as u32, XDATA];

/// `push rbx; sub rsp, 48`
const PUSH_AND_SUB: [u8; 8] = [1, 5, 2, 0, 5, 0x52, 1, 0x30];
const BODY: &str = "CFA = rsp+64, return address at CFA-8, rbx at CFA-16";
const BARE: &str = "CFA = rsp+8, return address at CFA-8";

fn function(record: &[u8]) -> Process {
    windows(X86_64, &ENTRY, record, &[])
}

/// The rule at `code`, 16 bytes into a function.
fn at_code(record: &[u8], code: &[u8]) -> String {
    rule_at(&windows(X86_64, &ENTRY, record, &[&[0x90; 16], code].concat()), F + 16)
}

#[test]
fn a_prologue_is_undone_only_as_far_as_it_has_run() {
    let rules = [F, F + 1, F + 5].map(|pc| rule_at(&function(&PUSH_AND_SUB), pc));
    assert_eq!(rules, [BARE, "CFA = rsp+16, return address at CFA-8, rbx at CFA-16", BODY]);
}

#[test]
fn large_allocations_and_far_saves_have_operands() {
    let record = [
        &[1, 16, 13, 0][..],
        &[16, 0x69, 0, 0, 1, 0],
        &[16, 0x68, 1, 0],
        &[12, 0xc5, 8, 0, 1, 0],
        &[8, 0x11, 0, 0, 1, 0],
        &[4, 0x01, 0, 1],
    ];
    let rule = "CFA = rsp+67592, return address at CFA-8, r12 at CFA-2048";
    assert_eq!(rule_at(&function(&record.concat()), F + 16), rule);
}

/// `push rbp; sub rsp, 64; mov [rsp+8], rsi; lea rbp, [rsp+32]`
const WITH_FRAME: [u8; 14] = [1, 15, 5, 0x25, 15, 0x03, 10, 0x64, 1, 0, 5, 0x72, 1, 0x50];

#[test]
fn saves_count_from_the_frame_register_once_it_is_set() {
    let saves = "return address at CFA-8, rsi at CFA-72, rbp at CFA-16";
    assert_eq!(rule_at(&function(&WITH_FRAME), F + 10), format!("CFA = rsp+80, {saves}"));
    assert_eq!(rule_at(&function(&WITH_FRAME), F + 15), format!("CFA = rbp+48, {saves}"));
}

#[test]
fn an_epilogue_is_run_forward_from_the_machine_code() {
    let pops = "return address at CFA-8, r15 at CFA-24, rdi at CFA-16";
    let starts: [(&[u8], _); 5] = [
        (&[], "rsp+24"),
        (&[0x48, 0x83, 0xc4, 0x10], "rsp+40"),
        (&[0x48, 0x81, 0xc4, 0, 1, 0, 0], "rsp+280"),
        (&[0x48, 0x8d, 0x65, 0xf8], "rbp+16"),
        (&[0x48, 0x8d, 0xa5, 0, 1, 0, 0], "rbp+280"),
    ];
    for (start, cfa) in starts {
        let code = [start, &[0x41, 0x5f, 0x5f, 0xc3]].concat();
        assert_eq!(at_code(&WITH_FRAME, &code), format!("CFA = {cfa}, {pops}"));
    }
}

#[test]
fn returns_and_tail_calls_end_an_epilogue() {
    let ends: [&[u8]; 8] = [
        &[0xc2, 8, 0],
        &[0xf3, 0xc3],
        &[0xf2, 0xc3],
        &[0xeb, 0xed],
        &[0xeb, 0xee],
        &[0xe9, 0, 1, 0, 0],
        &[0xff, 0x25, 0, 0, 0, 0],
        &[0x49, 0xff, 0xe3],
    ];
    for end in ends {
        assert_eq!(at_code(&PUSH_AND_SUB, end), BARE, "{end:x?}");
    }
}

#[test]
fn other_jumps_and_adjustments_are_the_body() {
    let lookalikes: [&[u8]; 6] = [
        &[0xeb, 0xef],
        &[0xe9, 1, 0, 0, 0],
        &[0xff, 0xe0],
        &[0x48, 0xff, 0xd0],
        &[0x5b, 0x90, 0xc3],
        &[0x48, 0x8d, 0x65, 8, 0xc3],
    ];
    for code in lookalikes {
        assert_eq!(at_code(&PUSH_AND_SUB, code), BODY, "{code:x?}");
    }
}

/// A fragment at [`G`] with this record, followed by its link to the function at [`F`].
fn with_fragment(record: &[u8], code: &[u8]) -> Process {
    let pdata = [ENTRY, [G as u32, G as u32 + 0x100, XDATA + 8]].concat();
    let xdata = [&PUSH_AND_SUB, record, &words(&ENTRY)].concat();
    windows(X86_64, &pdata, &xdata, &[&[0x90; 0x100], code].concat())
}

#[test]
fn a_fragment_undoes_its_own_codes_and_then_all_of_its_parents() {
    let odd_count_with_padding = [0x21, 5, 3, 0, 5, 0x65, 32, 0, 0, 0, 0, 0];
    let process = with_fragment(&odd_count_with_padding, &[]);
    assert_eq!(rule_at(&process, G), BODY);
    assert_eq!(rule_at(&process, G + 5), BODY.replace("rbx", "rsi at CFA-32, rbx"));
}

#[test]
fn a_jump_from_a_fragment_back_to_its_function_is_no_tail_call() {
    assert_eq!(rule_at(&with_fragment(&[0x21, 0, 0, 0], &[0xeb, 0x80]), G), BODY);
}

#[test]
fn an_entry_can_stand_for_another_and_the_table_can_be_padded() {
    let pdata = [ENTRY, [G as u32, G as u32 + 0x100, 0x3001], [0; 3], [0; 3], [0; 3]].concat();
    assert_eq!(rule_at(&windows(X86_64, &pdata, &PUSH_AND_SUB, &[]), G), BODY);
}

#[test]
fn version_2_finds_epilogues_by_its_list_and_undoes_the_pushes_still_to_be_popped() {
    // push rbx; push r12; sub rsp, 48. Epilogues of 4 bytes end the function and lie 0x1f0 before.
    let record = [2, 7, 5, 0, 4, 0x16, 0xf0, 0x16, 7, 0x52, 3, 0xc0, 1, 0x30];
    let end = F + 0x200;
    let process = windows(X86_64, &[F as u32, end as u32, XDATA], &record, &[]);
    let both =
        |size| format!("CFA = rsp+{size}, return address at CFA-8, r12 at CFA-24, rbx at CFA-16");
    for start in [F + 0x10, end - 4] {
        let rules = [start - 1, start, start + 2, start + 3].map(|pc| rule_at(&process, pc));
        assert_eq!(rules, [both(72), both(24), BODY.replace("64", "16"), BARE.into()]);
    }
    assert_eq!(rule_at(&process, F + 0x14), both(72));
}

#[test]
fn version_2_takes_an_epilogue_that_it_does_not_list_for_the_body() {
    assert_eq!(at_code(&[2, 5, 2, 0, 5, 0x52, 1, 0x30], &[0xc3]), BODY);
    let padded_and_not_at_the_end = [2, 5, 4, 0, 2, 0x06, 0, 0x06, 5, 0x52, 1, 0x30];
    assert_eq!(rule_at(&function(&padded_and_not_at_the_end), G - 1), BODY);
}

#[test]
fn a_version_2_fragment_pops_what_its_parent_pushed() {
    let process = with_fragment(&[0x22, 0, 2, 0, 2, 0x16, 0, 0x06], &[]);
    let rules = [0xfd, 0xfe, 0xff].map(|offset| rule_at(&process, G + offset));
    assert_eq!(rules, [BODY, &BODY.replace("64", "16"), BARE]);
}

#[test]
fn a_version_2_epilogue_may_pop_the_flags_and_return_from_an_interrupt() {
    let process = function(&[2, 2, 5, 0, 3, 0x16, 0, 0x06, 2, 0x30, 1, 0x02, 0, 0x0a]);
    let rules = [G - 2, G - 1].map(|pc| rule_at(&process, pc));
    let resume =
        |at| format!("CFA at rsp+{}, return address at rsp+{at}, caller interrupted", at + 24);
    assert_eq!(rules, [resume(8), resume(0)]);
}

#[test]
fn a_machine_frame_holds_the_interrupted_pc_and_stack_pointer() {
    assert_eq!(
        rule_at(&function(&[1, 1, 2, 0, 1, 0x50, 0, 0x1a]), F + 1),
        "CFA at rsp+40, return address at rsp+16, rbp at rsp+0, caller interrupted"
    );
}

#[test]
fn a_return_address_is_looked_up_as_it_is() {
    let process = function(&PUSH_AND_SUB);
    assert_eq!(rule_for(&process, CodeAddress::Return(G - 1)), BODY);
    assert_eq!(rule_for(&process, CodeAddress::Return(G)), "no unwind table covers 0x1100");
}

#[test]
fn bad_records_are_named() {
    let circle = [&[0x21, 0, 0, 0][..], &words(&ENTRY)].concat();
    let cases: [(&[u8], _); 6] = [
        (&[], "an RVA is in no section"),
        (&[3, 0, 0, 0], "a version other than 1 or 2"),
        (&[1, 0, 1, 0, 0, 0x01], "runs past the end"),
        (&[1, 0, 1, 0, 0, 0x0b], "not a known one"),
        (&[1, 0, 1, 0, 0, 0x03], "none is named"),
        (&circle, "does not end"),
    ];
    for (record, reason) in cases {
        let error = rule_at(&function(record), F);
        assert!(error.contains(reason), "{error}");
    }
}

fn leaf_called_by_f() -> Thread {
    Thread::at(X86_64, G).with_words(0x7000, &[F + 9]).with_words(0x7038, &[42, 0])
}

#[test]
fn a_walk_goes_from_a_leaf_to_a_null_return_address() {
    let walk = leaf_called_by_f().unwind(Windows::default(), &function(&PUSH_AND_SUB));
    assert_eq!(walk.callers(), [(F + 9, 0x7008)]);
    assert_eq!(walk.answer.frames()[1].method, Method::Leaf);
    assert_eq!(walk.ending, Ok(Ending::Root));
}

#[test]
fn the_walk_stops_in_the_jit_region_only_if_told_to() {
    let mut process = function(&PUSH_AND_SUB);
    process.jit_region = F..G;
    assert_eq!(leaf_called_by_f().unwind(Windows::default(), &process).ending, Ok(Ending::Root));
    let mut settings = WindowsSettings::default();
    settings.stop_at_jit = true;
    let walk = leaf_called_by_f().unwind(Windows::new(settings), &process);
    assert_eq!(walk.callers(), [(F + 9, 0x7008)]);
    assert_eq!(walk.ending, Err(UnwindError::InJitCode(F + 9)));
}
