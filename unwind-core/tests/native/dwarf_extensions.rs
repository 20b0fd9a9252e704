//! What aarch64 adds to DWARF, and what is valid but beyond the reader.

use unwind_core::Arch::{Aarch64, X86_64};
use unwind_core::native::{Dwarf, Start};
use unwind_core::{Ending, Process, UnwindError};

use crate::tables::{CallFrames, F, G, ROOT};
use crate::thread::{SIGNATURE, Thread, rule_at};

const BACK: u64 = ROOT + 4;
const ADVANCE_4: u8 = 0x44;
const DEF_CFA_OFFSET: u8 = 0x0e;
const DEF_CFA_EXPRESSION: u8 = 0x0f;
const VAL_EXPRESSION: u8 = 0x16;
const NEGATE_WITH_PC: u8 = 0x2c;
const NEGATE: u8 = 0x2d;
const RA_SIGN_STATE: u8 = 34;
const VG: u8 = 46;

fn arm(instructions: &[u8]) -> Process {
    CallFrames::eh_frame(Aarch64).function(F, instructions).root().process()
}

fn strips(thread: Thread, process: &Process) -> bool {
    thread.with("x30", BACK | SIGNATURE).unwind(Dwarf::default(), process).callers()[0].0 == BACK
}

fn strips_at(process: &Process) -> [bool; 3] {
    [F, F + 4, F + 8].map(|pc| strips(Thread::at(Aarch64, pc), process))
}

#[test]
fn the_b_key_and_memory_tags_change_no_rule() {
    for letters in [&b"zB\0"[..], b"zG\0", b"zBG\0"] {
        for frames in [CallFrames::eh_frame(Aarch64), CallFrames::debug_frame(Aarch64)] {
            let process = frames.entry(letters, F, &[NEGATE, DEF_CFA_OFFSET, 16]).process();
            assert_eq!(rule_at(&process, F), "CFA = sp+16, signed return address in x30");
        }
    }
    let process = CallFrames::eh_frame(Aarch64).entry(b"zBSG\0", F, &[]).process();
    assert_eq!(rule_at(&process, F), "CFA = sp+0, return address in x30, caller interrupted");
}

#[test]
fn an_expression_can_declare_a_signature() {
    let state = |literal: u8| [ADVANCE_4, VAL_EXPRESSION, RA_SIGN_STATE, 1, 0x30 + literal];
    assert_eq!(strips_at(&arm(&[state(1), state(0)].concat())), [false, true, false]);
    assert_eq!(strips_at(&arm(&[state(3), state(2)].concat())), [false, true, false]);
}

#[test]
fn the_signing_state_can_depend_on_the_frame() {
    let process = arm(&[VAL_EXPRESSION, RA_SIGN_STATE, 2, 0x70 + 9, 0]);
    let stripped = [0, 1].map(|x9| strips(Thread::at(Aarch64, F).with("x9", x9), &process));
    assert_eq!(stripped, [false, true]);
    assert!(rule_at(&process, F).ends_with("signing state = (x9+0)"));
}

#[test]
fn signing_with_the_pc_is_signing_and_an_operand_is_not_taken_for_it() {
    let lookalikes = [DEF_CFA_OFFSET, NEGATE_WITH_PC, VAL_EXPRESSION, 19, 2, 0x08, NEGATE_WITH_PC];
    let toggles = [ADVANCE_4, NEGATE_WITH_PC, ADVANCE_4, NEGATE_WITH_PC];
    let process = arm(&[&lookalikes[..], &toggles].concat());
    assert_eq!(strips_at(&process), [false, true, false]);
    assert_eq!(rule_at(&process, F + 4), "CFA = sp+44, signed return address in x30, x19 = (44)");
}

/// The CFA is sp + 8 * VG, and the return address is just below it.
const SCALED: [u8; 11] = [DEF_CFA_EXPRESSION, 8, 0x8f, 0, 0x38, 0x92, VG, 0, 0x1e, 0x22, 0x80 + 30];

fn scaled_frame(more: &[u8]) -> Process {
    let frames = CallFrames::eh_frame(Aarch64).function(F, &[&SCALED[..], &[1]].concat());
    frames.function(G, more).root().process()
}

#[test]
fn vg_is_the_threads_own_or_else_two() {
    let (process, thread) =
        (scaled_frame(&[]), Thread::at(Aarch64, F).with_words(0x7000, &[BACK; 8]));
    assert_eq!(thread.unwind(Dwarf::default(), &process).callers(), [(BACK, 0x7010)]);
    assert!(rule_at(&process, F).starts_with("CFA = (sp+0 8 vg+0 mul plus)"));
    let thread = thread.with_numbered(VG.into(), 4);
    for start in [Start::Interrupted, Start::Resumed { pc: F + 4, sp: 0x7000, fp: 0 }] {
        assert_eq!(thread.walk(Dwarf::default(), &process, start).callers(), [(BACK, 0x7020)]);
    }
}

#[test]
fn a_function_that_enters_streaming_mode_saves_its_callers_vg() {
    let process = scaled_frame(&[DEF_CFA_OFFSET, 16, 0x80 + VG, 2]);
    let thread = Thread::at(Aarch64, G).with("x30", F + 4).with_words(0x7000, &[8]);
    let walk = thread.with_words(0x7048, &[BACK]).unwind(Dwarf::default(), &process);
    assert_eq!(walk.callers(), [(F + 4, 0x7010), (BACK, 0x7050)]);
}

#[test]
fn what_is_valid_and_beyond_the_reader_is_not_called_malformed() {
    let cfa = |code: &[u8]| [&[DEF_CFA_EXPRESSION, code.len() as u8], code].concat();
    let cases = [
        (vec![0x2f, 3, 1], "a vendor's own instruction"),
        (vec![0x09, 16, 17], "not a general-purpose one"),
        (cfa(&[0xf1, 0]), "a vendor's own operation"),
        (cfa(&[0x30, 0x9b]), "a thread-local"),
        (cfa(&[0x2f, 0xfd, 0xff]), "more than 1,000 operations"),
        (cfa(&[0x30; 65]), "more than 64 values"),
    ];
    for (instructions, reason) in cases {
        let process = CallFrames::eh_frame(X86_64).function(F, &instructions).process();
        let ending = Thread::at(X86_64, F).unwind(Dwarf::default(), &process).ending;
        let is_named =
            matches!(ending, Err(UnwindError::UnsupportedTable(F, what)) if what.contains(reason));
        assert!(is_named, "{reason}: {ending:?}");
    }
}

#[test]
fn an_unknown_augmentation_is_unsupported_and_hides_no_later_entry() {
    let process =
        CallFrames::eh_frame(Aarch64).entry(b"zQ\0", G, &[]).function(F, &[]).root().process();
    let ending =
        |pc| Thread::at(Aarch64, pc).with("x30", BACK).unwind(Dwarf::default(), &process).ending;
    assert_eq!(ending(F), Ok(Ending::Root));
    assert_eq!(ending(G), Err(UnwindError::UnsupportedTable(G, "an unknown augmentation")));
}
