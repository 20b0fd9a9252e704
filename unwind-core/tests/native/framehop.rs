use unwind_core::Arch::{Aarch64, X86_64};
use unwind_core::native::{Framehop, Start};
use unwind_core::{Os, UnwindError};

use crate::tables::{CallFrames, F, G, ROOT, XDATA, process, unwind_info, windows};
use crate::thread::{SIGNATURE, Thread};

/// With no frame pointer to fall back on, only the table can find this caller.
fn in_a_frame_of_32_bytes() -> Thread {
    Thread::at(X86_64, F + 16).with("rbp", 0).with_words(0x7018, &[ROOT + 5])
}

#[test]
fn eh_frame_debug_frame_and_compact_unwind_are_read() {
    let dwarf = |frames: CallFrames| frames.function(F, &[0x0e, 32]).root().process();
    let sections = [("__unwind_info", 0x2000, &unwind_info(&[0x0204_0000])[..])];
    let processes = [
        dwarf(CallFrames::eh_frame(X86_64)),
        dwarf(CallFrames::debug_frame(X86_64)),
        process(X86_64, Os::Macos, &sections),
    ];
    for process in processes {
        let walk = in_a_frame_of_32_bytes().unwind(Framehop::default(), &process);
        assert_eq!(walk.callers(), [(ROOT + 5, 0x7020)]);
    }
}

#[test]
fn pdata_is_read_with_any_frame_register() {
    let frame_in_r13 = [1, 8, 2, 13, 8, 0x03, 4, 0x22];
    let process = windows(X86_64, &[F as u32, G as u32, XDATA], &frame_in_r13, &[]);
    let mut thread = in_a_frame_of_32_bytes().with("rsp", 0x6000);
    for register in ["rbx", "rsi", "rdi", "r12", "r13", "r14", "r15"] {
        thread = thread.with(register, if register == "r13" { 0x7000 } else { 0 });
    }
    assert_eq!(thread.unwind(Framehop::default(), &process).callers(), [(ROOT + 5, 0x7020)]);
}

#[test]
fn signatures_are_stripped() {
    let process = CallFrames::eh_frame(Aarch64).function(F, &[]).root().process();
    let thread = Thread::at(Aarch64, F).with("x29", 0).with("x30", (ROOT + 4) | SIGNATURE);
    assert_eq!(thread.unwind(Framehop::default(), &process).callers(), [(ROOT + 4, 0x7000)]);
}

#[test]
fn a_resumed_walk_starts_from_the_given_registers() {
    let thread = Thread::at(X86_64, F).with_words(0x7100, &[0x7200, ROOT]);
    let start = Start::Resumed { pc: G, sp: 0x70f0, fp: 0x7100 };
    let walk = thread.walk(Framehop::default(), &process(X86_64, Os::Linux, &[]), start);
    assert_eq!((walk.callers(), walk.recovered(1, "rbp")), (vec![(ROOT, 0x7110)], Some(0x7200)));
    assert_eq!(walk.ending, Err(UnwindError::Unreadable(0x7200)));
}
