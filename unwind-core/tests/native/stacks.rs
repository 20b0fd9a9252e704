//! Signal frames, and tables that lead from one stack to another.

use unwind_core::Arch::{self, Aarch64, X86_64};
use unwind_core::CodeAddress::{Interrupted, Return};
use unwind_core::native::{Dwarf, SystemTables};
use unwind_core::{Ending, Location, Os, Process, Section, UnwindError};

use crate::tables::{CallFrames, F, G, ROOT};
use crate::thread::{Thread, Walk};

const BACK: u64 = ROOT + 5;
/// In no module.
const TRAMPOLINE: u64 = 0x7f00_0000;
/// Below the running stack.
const OTHER_STACK: u64 = 0x5000;
/// `DW_CFA_def_cfa rbx, 16`
const CFA_FROM_RBX: [u8; 3] = [0x0c, 3, 16];

/// Two leaves and the root.
fn leaves(arch: Arch) -> Process {
    CallFrames::eh_frame(arch).function(F, &[]).function(G, &[]).root().process()
}

fn sigreturn(arch: Arch) -> [u64; 2] {
    match arch {
        X86_64 => [0x0f00_0000_0fc0_c748, 0x05],
        Aarch64 => [0xd400_0001_d280_1168, 0],
    }
}

/// A thread at `pc` with a signal frame at its stack pointer. The signal came at `interrupted`, in
/// a leaf that the root called. Other registers' slots hold 100 plus their index.
fn under_signal(arch: Arch, pc: u64, interrupted: u64, sp: u64) -> Thread {
    let (first, last) = match arch {
        X86_64 => (0x7028, (100..115).chain([sp, interrupted]).collect::<Vec<_>>()),
        Aarch64 => (0x7138, (100..130).chain([BACK, sp, interrupted]).collect()),
    };
    Thread::at(arch, pc).with_words(first, &last).with_words(sp, &[BACK])
}

fn with_trampoline(arch: Arch, pc: u64, interrupted: u64, sp: u64) -> Thread {
    under_signal(arch, pc, interrupted, sp).with_words(TRAMPOLINE, &sigreturn(arch))
}

fn unwind(thread: &Thread, process: &Process) -> Walk {
    thread.unwind(Dwarf::default(), process)
}

#[test]
fn a_handler_returns_to_a_trampoline_that_is_known_by_its_instructions() {
    let x86 = with_trampoline(X86_64, F, G, 0x7800).with("rsp", 0x6ff8);
    let x86 = x86.with_words(0x6ff8, &[TRAMPOLINE]);
    let arm = with_trampoline(Aarch64, F, G, 0x7800).with("x30", TRAMPOLINE);
    for (arch, thread) in [(X86_64, x86), (Aarch64, arm)] {
        let walk = unwind(&thread, &leaves(arch));
        let found: Vec<_> = walk.answer.frames().iter().map(|frame| frame.location).collect();
        let truth = [Interrupted(F), Return(TRAMPOLINE), Interrupted(G), Return(BACK)];
        assert_eq!((found, walk.ending), (truth.map(Location::Code).into(), Ok(Ending::Root)));
    }
}

#[test]
fn either_instruction_of_a_trampoline_leads_to_any_stack() {
    for (arch, second, popped) in [(X86_64, 7, 8), (Aarch64, 4, 0)] {
        for pc in [TRAMPOLINE, TRAMPOLINE + second] {
            for sp in [OTHER_STACK, 0x7000, 0x9000] {
                let walk = unwind(&with_trampoline(arch, pc, G, sp), &leaves(arch));
                assert_eq!(walk.callers(), [(G, sp), (BACK, sp + popped)]);
                assert_eq!(walk.ending, Ok(Ending::Root));
            }
        }
    }
}

#[test]
fn a_signal_frame_gives_back_every_register() {
    let x86 = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx".split(' ').collect();
    for (arch, names) in [(X86_64, x86), (Aarch64, Aarch64.register_names()[..30].to_vec())] {
        let thread = with_trampoline(arch, TRAMPOLINE, G, 0x7800);
        let step = SystemTables::of(&leaves(arch)).step(&thread.sample(), Return(TRAMPOLINE));
        let registers = step.unwrap().registers;
        for (value, name) in (100..).zip(names) {
            assert!(registers.contains(&(arch.register(name).unwrap(), value)), "{name}");
        }
    }
}

#[test]
fn a_signal_at_a_null_pc_is_not_the_root() {
    let walk = unwind(&with_trampoline(X86_64, TRAMPOLINE, 0, 0x7800), &leaves(X86_64));
    assert_eq!((walk.callers(), walk.ending), (vec![(0, 0x7800)], Err(UnwindError::NoTable(0))));
}

#[test]
fn a_trampoline_is_read_from_its_file_if_the_sampler_cannot_read_code() {
    let (mut process, address) = (leaves(Aarch64), 0x2800);
    let thread = under_signal(Aarch64, address, G, 0x7800);
    assert_eq!(unwind(&thread, &process).ending, Err(UnwindError::NoTable(address)));
    let data = sigreturn(Aarch64)[0].to_le_bytes().into();
    process.modules[0].sections.push(Section { name: ".text".into(), address, data });
    assert_eq!(unwind(&thread, &process).ending, Ok(Ending::Root));
    process.os = Os::Macos;
    assert_eq!(unwind(&thread, &process).ending, Err(UnwindError::NoTable(address)));
}

#[test]
fn a_signal_frame_that_leads_to_itself_is_a_circle() {
    let walk = unwind(&with_trampoline(Aarch64, TRAMPOLINE, TRAMPOLINE, 0x7000), &leaves(Aarch64));
    assert_eq!(walk.ending, Err(UnwindError::Circle));
}

fn switched(stack: &[u64]) -> Walk {
    let frames = CallFrames::eh_frame(X86_64).function(F, &CFA_FROM_RBX).function(G, &[]).root();
    let thread = Thread::at(X86_64, F).with("rbx", OTHER_STACK).with_words(OTHER_STACK + 8, stack);
    unwind(&thread, &frames.process())
}

#[test]
fn a_table_may_lead_to_another_stack() {
    let walk = switched(&[G + 9, BACK]);
    assert_eq!(walk.callers(), [(G + 9, OTHER_STACK + 16), (BACK, OTHER_STACK + 24)]);
    assert_eq!(walk.ending, Ok(Ending::Root));
    assert_eq!(switched(&[G + 9, F + 9]).ending, Err(UnwindError::Circle));
}

#[test]
fn a_caller_outside_the_stack_is_not_reported_if_it_is_not_code_or_has_no_stack() {
    let walk = switched(&[0xdead_0000]);
    let outside = Err(UnwindError::OutsideStack(OTHER_STACK + 16));
    assert_eq!((walk.callers(), walk.ending), (vec![], outside.clone()));
    let process = CallFrames::eh_frame(Aarch64).function(F, &CFA_FROM_RBX).root().process();
    let walk = unwind(&Thread::at(Aarch64, F).with("x3", OTHER_STACK).with("x30", BACK), &process);
    assert_eq!((walk.callers(), walk.ending), (vec![], outside));
}
