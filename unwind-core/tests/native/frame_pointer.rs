use unwind_core::native::{FramePointer, Start};
use unwind_core::{Arch, CodeAddress, Ending, Frame, Method, Os, UnwindError, Unwinder};

use crate::tables::{F, G, ROOT, process};
use crate::thread::{SIGNATURE, STACK, Thread, Walk};

fn walk(fp: u64, records: &[u64]) -> Walk {
    let thread = Thread::at(Arch::Aarch64, F).with("sp", 0x7010).with("x29", fp);
    let process = process(Arch::Aarch64, Os::Linux, &[]);
    thread.with_words(0x7010, records).unwind(FramePointer::default(), &process)
}

#[test]
fn a_chain_ends_at_a_zero_record_or_a_null_link() {
    for records in [&[0x7020, G, 0x7030, ROOT, 0, 0][..], &[0x7020, G, 0, ROOT]] {
        let walk = walk(0x7010, records);
        assert_eq!(walk.callers(), [(G, 0x7020), (ROOT, 0x7030)]);
        assert_eq!(walk.recovered(1, "x29"), Some(0x7020));
        assert_eq!(walk.ending, Ok(Ending::Root));
    }
}

#[test]
fn a_record_with_a_bad_link_is_not_reported() {
    for link in [0x7020, 0x7010, 0x7032, STACK.end - 8, STACK.end, u64::MAX - 3, 7] {
        let walk = walk(0x7010, &[0x7020, G, link, ROOT]);
        assert_eq!(walk.callers(), [(G, 0x7020)]);
        assert_eq!(walk.ending, Err(UnwindError::BadFramePointer(link)));
    }
}

#[test]
fn a_frame_pointer_below_the_stack_pointer_is_not_followed() {
    assert_eq!(walk(0x7008, &[0, G]).ending, Err(UnwindError::BadFramePointer(0x7008)));
}

#[test]
fn signatures_are_stripped() {
    assert_eq!(walk(0x7010, &[0, G | SIGNATURE]).callers(), [(G, 0x7020)]);
}

#[test]
fn a_resumed_walk_starts_from_the_given_registers() {
    let thread = Thread::at(Arch::X86_64, F).with_words(0x7100, &[0, ROOT]);
    let start = Start::Resumed { pc: G, sp: 0x70f0, fp: 0x7100 };
    let walk = thread.walk(FramePointer::default(), &process(Arch::X86_64, Os::Linux, &[]), start);
    let resumed = Frame::code(CodeAddress::Return(G), 0x70f0, Method::ResumePoint);
    let root = Frame::code(CodeAddress::Return(ROOT), 0x7110, Method::FramePointer);
    assert_eq!(walk.answer.frames(), [resumed, root]);
}

#[test]
fn only_frames_of_the_answer_are_explained() {
    let thread = Thread::at(Arch::X86_64, F).with("rbp", 3);
    let explain = |frame| FramePointer::default().explain(&thread.sample(), frame);
    assert_eq!(explain(0).unwrap(), "frame record at rbp: return address at rbp+8, rbp at rbp+0");
    assert_eq!(explain(1), None);
}
