use unwind_core::Arch::{Aarch64, X86_64};
use unwind_core::native::{Dwarf, Start, SystemTables};
use unwind_core::{
    Answer, CodeAddress, Ending, Location, Method, Os, Process, Register, UnwindError, Unwinder,
};

use crate::tables::{CallFrames, F, G, ROOT};
use crate::thread::{SIGNATURE, Thread, Walk, rule_at};

const ADVANCE: u8 = 0x40;
const OFFSET: u8 = 0x80;
const RESTORE: u8 = 0xc0;
const UNDEFINED: u8 = 0x07;
const SAME_VALUE: u8 = 0x08;
const REGISTER: u8 = 0x09;
const REMEMBER: u8 = 0x0a;
const RESTORE_STATE: u8 = 0x0b;
const DEF_CFA: u8 = 0x0c;
const DEF_CFA_REGISTER: u8 = 0x0d;
const DEF_CFA_OFFSET: u8 = 0x0e;
const DEF_CFA_EXPRESSION: u8 = 0x0f;
const EXPRESSION: u8 = 0x10;
const DEF_CFA_SF: u8 = 0x12;
const VAL_OFFSET: u8 = 0x14;
const VAL_EXPRESSION: u8 = 0x16;
const NEGATE_RA_STATE: u8 = 0x2d;

const RCX: u8 = 2;
const RBX: u8 = 3;
const RBP: u8 = 6;
const RSP: u8 = 7;
const RIP: u8 = 16;
const BREG: u8 = 0x70;
const DEREF: u8 = 0x06;

/// `push rbp; mov rbp, rsp`
const PROLOGUE: [u8; 8] =
    [ADVANCE + 1, DEF_CFA_OFFSET, 16, OFFSET + RBP, 2, ADVANCE + 3, DEF_CFA_REGISTER, RBP];

/// A return address in the root.
const BACK: u64 = ROOT + 5;

fn x86(instructions: &[u8]) -> Process {
    CallFrames::eh_frame(X86_64).function(F, instructions).function(G, &PROLOGUE).root().process()
}

fn arm(instructions: &[u8]) -> Process {
    CallFrames::eh_frame(Aarch64).function(F, instructions).root().process()
}

fn unwind(thread: Thread, process: &Process) -> Walk {
    thread.unwind(Dwarf::default(), process)
}

fn in_f(stack: &[u64]) -> Thread {
    Thread::at(X86_64, F).with_words(0x7000, stack)
}

#[test]
fn each_instruction_gets_its_own_row() {
    let process = x86(&PROLOGUE);
    assert_eq!(rule_at(&process, F), "CFA = rsp+8, return address at CFA-8");
    assert_eq!(rule_at(&process, F + 3), "CFA = rsp+16, return address at CFA-8, rbp at CFA-16");
    assert_eq!(rule_at(&process, F + 4), "CFA = rbp+16, return address at CFA-8, rbp at CFA-16");
}

#[test]
fn a_saved_register_is_recovered_and_finds_the_next_frame() {
    let thread = in_f(&[0x7020, G + 9, 0, 0, 77, BACK]).with("rbx", 5);
    let walk = unwind(thread, &x86(&[DEF_CFA_OFFSET, 16, OFFSET + RBP, 2]));
    assert_eq!(walk.callers(), [(G + 9, 0x7010), (BACK, 0x7030)]);
    assert_eq!((walk.recovered(2, "rbp"), walk.recovered(2, "rbx")), (Some(77), Some(5)));
    assert_eq!(walk.answer.frames()[1].method, Method::Dwarf);
    assert_eq!(walk.ending, Ok(Ending::Root));
}

#[test]
fn a_return_address_is_looked_up_in_the_call_before_it() {
    let thread = in_f(&[ROOT]).with("rbp", 0x7010).with_words(0x7010, &[0, BACK]);
    assert_eq!(unwind(thread, &x86(&[])).callers(), [(ROOT, 0x7008), (BACK, 0x7020)]);
}

#[test]
fn a_slot_that_cannot_be_read_matters_only_if_its_register_is_needed() {
    let process = x86(&[OFFSET + RBP, 2]);
    assert_eq!(unwind(in_f(&[BACK]), &process).ending, Ok(Ending::Root));
    assert_eq!(unwind(in_f(&[G + 9]), &process).ending, Err(UnwindError::Unreadable(0x6ff8)));
}

#[test]
fn register_rules_all_read_the_callees_values() {
    let thread = in_f(&[BACK]).with("rbx", 1).with("rbp", 2);
    let walk = unwind(thread, &x86(&[REGISTER, RBX, RBP, REGISTER, RBP, RBX]));
    assert_eq!((walk.recovered(1, "rbx"), walk.recovered(1, "rbp")), (Some(2), Some(1)));
}

#[test]
fn an_undefined_register_is_lost_and_a_restored_one_is_kept() {
    let rules = [UNDEFINED, RBP, OFFSET + RBX, 1, RESTORE + RBX, OFFSET + 12, 1, SAME_VALUE, 12];
    let walk = unwind(in_f(&[G + 9]).with("rbp", 1).with("rbx", 2).with("r12", 3), &x86(&rules));
    assert_eq!((walk.recovered(1, "rbx"), walk.recovered(1, "r12")), (Some(2), Some(3)));
    assert_eq!(walk.ending, Err(UnwindError::UnknownRegister(Register(RBP.into()))));
}

#[test]
fn remembered_states_nest_deeply() {
    let rules = [&[REMEMBER; 9][..], &[DEF_CFA_OFFSET, 64, ADVANCE + 1], &[RESTORE_STATE; 9]];
    let process = x86(&rules.concat());
    assert_eq!(rule_at(&process, F), "CFA = rsp+64, return address at CFA-8");
    assert_eq!(rule_at(&process, F + 1), "CFA = rsp+8, return address at CFA-8");
}

#[test]
fn a_popped_return_address_can_be_in_a_register_on_x86_64() {
    let process = x86(&[DEF_CFA_OFFSET, 0, REGISTER, RIP, RCX]);
    assert_eq!(rule_at(&process, F), "CFA = rsp+0, return address in rcx");
    assert_eq!(unwind(in_f(&[]).with("rcx", BACK), &process).callers(), [(BACK, 0x7000)]);
}

#[test]
fn the_cfa_can_be_below_any_register_and_restore_it() {
    let process = arm(&[DEF_CFA_SF, 28, 2, VAL_OFFSET, 28, 1]);
    let walk = unwind(Thread::at(Aarch64, F).with("x28", 0x7030).with("x30", BACK), &process);
    assert_eq!(walk.callers(), [(BACK, 0x7020)]);
    assert_eq!(walk.recovered(1, "x28"), Some(0x7018));
}

#[test]
fn a_rule_for_the_stack_pointer_overrides_the_cfa() {
    let process = x86(&[DEF_CFA, RBX, 0, OFFSET + RSP, 2]);
    let thread = in_f(&[]).with("rbx", 0x110).with_words(0x100, &[0x7040, BACK]);
    assert_eq!(unwind(thread, &process).callers(), [(BACK, 0x7040)]);
}

#[test]
fn a_plt_expression_reads_the_pc() {
    let expression = [BREG + RSP, 8, BREG + RIP, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22];
    let process = x86(&[&[DEF_CFA_EXPRESSION, 11][..], &expression].concat());
    let at = |pc| unwind(Thread::at(X86_64, pc).with_words(0x7000, &[BACK, BACK + 1]), &process);
    assert_eq!(at(F + 6).callers(), [(BACK, 0x7008)]);
    assert_eq!(at(F + 11).callers(), [(BACK + 1, 0x7010)]);
    assert_eq!(
        rule_at(&process, F),
        "CFA = (rsp+8 pc+0 15 and 11 ge 3 shl plus), return address at CFA-8"
    );
}

#[test]
fn register_expressions_start_with_the_cfa_on_their_stack() {
    let plus_eight = [2, 0x23, 8];
    let rules = [&[EXPRESSION, RBX][..], &plus_eight, &[VAL_EXPRESSION, RBP], &plus_eight];
    let walk = unwind(in_f(&[BACK, 0, 42]), &x86(&rules.concat()));
    assert_eq!((walk.recovered(1, "rbx"), walk.recovered(1, "rbp")), (Some(42), Some(0x7010)));
}

#[test]
fn an_expression_that_underflows_or_is_not_for_call_frames_is_malformed() {
    let (frame_base, underflow) = ([0x91, 0, 0x96], [0x22; 3]);
    for expression in [frame_base, underflow] {
        let walk = unwind(in_f(&[]), &x86(&[&[DEF_CFA_EXPRESSION, 3][..], &expression].concat()));
        assert!(matches!(walk.ending, Err(UnwindError::MalformedTable(F, _))), "{expression:?}");
    }
}

#[test]
fn the_caller_of_a_signal_trampoline_is_interrupted_at_its_own_address() {
    let rules = [DEF_CFA_EXPRESSION, 3, BREG + RSP, 0, DEREF, EXPRESSION, RIP, 2, BREG + RSP, 8];
    let frames = CallFrames::eh_frame(X86_64).signal_trampoline(F, &rules).function(G, &[]).root();
    let walk = unwind(in_f(&[0x7010, G, BACK]), &frames.process());
    assert_eq!(walk.answer.frames()[1].location, Location::Code(CodeAddress::Interrupted(G)));
    assert_eq!(walk.callers(), [(G, 0x7010), (BACK, 0x7018)]);
}

#[test]
fn a_signature_is_stripped_only_where_the_table_declares_it() {
    let mut process = arm(&[ADVANCE + 4, NEGATE_RA_STATE, ADVANCE + 4, NEGATE_RA_STATE]);
    let caller = |pc, process: &Process| {
        unwind(Thread::at(Aarch64, pc).with("x30", BACK | SIGNATURE), process).callers()[0].0
    };
    let callers = [F, F + 4, F + 8].map(|pc| caller(pc, &process));
    assert_eq!(callers, [BACK | SIGNATURE, BACK, BACK | SIGNATURE]);
    process.os = Os::Macos;
    assert_eq!(caller(F, &process), BACK);
}

#[test]
fn a_caller_has_no_link_register_left() {
    let walk = unwind(Thread::at(Aarch64, F).with("x30", F + 8), &arm(&[DEF_CFA_OFFSET, 16]));
    assert_eq!(walk.callers(), [(F + 8, 0x7010)]);
    assert_eq!(walk.ending, Err(UnwindError::UnknownRegister(Register(30))));
}

#[test]
fn a_circle_is_found_early() {
    let swap = [DEF_CFA_OFFSET, 0, REGISTER, RIP, RBX, REGISTER, RBX, RBP, REGISTER, RBP, RBX];
    let walk = unwind(in_f(&[]).with("rbx", F + 1).with("rbp", F + 2), &x86(&swap));
    assert_eq!((walk.callers().len(), walk.ending), (3, Err(UnwindError::Circle)));
}

#[test]
fn code_without_a_table_ends_the_walk_with_no_guess() {
    let thread = in_f(&[0x4000]).with("rbp", 0x7010).with_words(0x7010, &[0, BACK]);
    let walk = unwind(thread, &x86(&[]));
    assert_eq!(walk.callers(), [(0x4000, 0x7008)]);
    assert_eq!(walk.ending, Err(UnwindError::NoTable(0x4000)));
}

#[test]
fn damage_spares_the_entries_before_it_and_is_not_called_a_missing_table() {
    let mut frames = CallFrames::eh_frame(X86_64).function(F, &[]).root();
    frames.bytes.truncate(frames.bytes.len() - 4);
    let ending = unwind(in_f(&[BACK]), &frames.process()).ending;
    assert!(matches!(ending, Err(UnwindError::MalformedTable(BACK, _))), "{ending:?}");
}

#[test]
fn debug_frame_fills_in_for_eh_frame_in_a_moved_module() {
    const BIAS: u64 = 0x10_0000;
    let mut process = CallFrames::eh_frame(X86_64).root().process();
    let debug = CallFrames::debug_frame(X86_64).function(F, &[DEF_CFA_OFFSET, 16]).process();
    let module = &mut process.modules[0];
    module.sections[0].address += BIAS;
    module.sections.extend(debug.modules[0].sections.clone());
    (module.range, module.bias) = (BIAS..2 * BIAS, BIAS);
    let walk = unwind(Thread::at(X86_64, BIAS + F).with_words(0x7008, &[BIAS + BACK]), &process);
    assert_eq!((walk.callers(), walk.ending), (vec![(BIAS + BACK, 0x7010)], Ok(Ending::Root)));
}

#[test]
fn a_resumed_walk_knows_no_register_but_its_three() {
    let thread = in_f(&[]).with("rbx", 0x7100).with_words(0x7100, &[0, BACK]);
    let process = x86(&[DEF_CFA, RBX, 16]);
    let from =
        |pc| thread.walk(Dwarf::default(), &process, Start::Resumed { pc, sp: 0x7080, fp: 0x7100 });
    assert_eq!(from(G + 9).callers(), [(BACK, 0x7110)]);
    assert_eq!(from(F + 9).ending, Err(UnwindError::UnknownRegister(Register(RBX.into()))));
}

#[test]
fn attaching_again_forgets_cached_rules() {
    let (mut dwarf, thread) = (Dwarf::default(), in_f(&[BACK, BACK]));
    let stack_pointers = [8, 16].map(|size| {
        let mut answer = Answer::default();
        dwarf.attach(&x86(&[DEF_CFA_OFFSET, size])).unwrap();
        dwarf.unwind(&thread.sample(), &mut answer).unwrap();
        answer.frames()[1].sp
    });
    assert_eq!(stack_pointers, [Some(0x7008), Some(0x7010)]);
}

#[test]
fn the_frame_at_which_a_walk_fails_is_explained() {
    let (mut dwarf, thread) = (Dwarf::default(), in_f(&[G + 9]));
    dwarf.attach(&x86(&[])).unwrap();
    let rule = "CFA = rbp+16, return address at CFA-8, rbp at CFA-16";
    assert_eq!(dwarf.explain(&thread.sample(), 1).as_deref(), Some(rule));
    assert_eq!(dwarf.explain(&thread.sample(), 2), None);
}

#[test]
fn the_cfa_is_told_even_if_the_return_address_cannot_be_read() {
    let mut tables = SystemTables::of(&x86(&[]));
    let thread = in_f(&[]).with("rbp", 0x7100);
    let step = tables.step(&thread.sample(), CodeAddress::Return(G + 9)).unwrap();
    assert_eq!((step.cfa, step.caller), (Ok(0x7110), Err(UnwindError::Unreadable(0x7108))));
}
