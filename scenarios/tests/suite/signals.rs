//! Signals that arrive at a place.

use std::ops::ControlFlow;

use stepwind_emu::observe;
use stepwind_scenarios::suite::Selection;
use unwind_core::View;

use crate::folder::{Folder, assert_holds};

const FUNCTIONS: &str = "
functions:
  main: { body: [call: f, call: g] }
  f: { asm: 'nop; here: nop; nop; nop; nop; ret' }
  g: { asm: 'here: nop; ret' }
  script: { kind: baseline }
  handler: { asm: ret }
  other: { asm: ret }
";

#[test]
fn a_signal_interrupts_its_instruction_and_a_handler_can_be_interrupted_too() {
    let signals = "signals: [{ at: f+4, handler: handler, own-stack: true }, { at: handler, handler: other }]";
    let folder = Folder::with(&[("a.yaml", &format!("{signals}{FUNCTIONS}"))]);
    for case in folder.suite("a.yaml", Selection::default()).cases() {
        let (compiled, mut stacks) = (case.compile().unwrap(), Vec::new());
        let observed = observe(
            &compiled.program,
            &mut compiled.subjects().unwrap(),
            &compiled.options,
            |stop| {
                if stop.function().name == "other" {
                    stacks.extend(
                        stop.named_truth(View::Physical)
                            .iter()
                            .take(5)
                            .map(|frame| frame.name.to_string()),
                    );
                }
                ControlFlow::Continue(())
            },
        );
        let trampoline = "__kernel_rt_sigreturn+0";
        assert_eq!(stacks, ["other+0", trampoline, "handler+0", trampoline, "f+4"]);
        assert!(observed.runs[0].as_expected, "{:?}", observed.runs[0]);
    }
}

#[test]
fn a_signal_that_cannot_arrive_is_refused() {
    for (keys, message) in [
        ("signals: [{ at: her, handler: handler }]", "did you mean `here`"),
        (
            "signals: [{ at: here, handler: handler }]",
            "more than one `here`: say which, as in `f.here`",
        ),
        ("signals: [{ at: g+0x40, handler: handler }]", "bytes long"),
        ("signals: [{ at: other, handler: handler }]", "the signal at other+0 never arrives"),
        ("signals: [{ at: f.here, handler: handlr }]", "did you mean `handler`"),
        ("signals: [{ at: f, handler: script }]", "must be native code"),
        (
            "os: windows\nsignals: [{ at: f, handler: handler }]",
            "is for Linux, and this is windows",
        ),
    ] {
        assert_holds(
            &Folder::with(&[("a.yaml", &format!("{keys}{FUNCTIONS}"))]).error("a.yaml"),
            &[message],
        );
    }
}
