//! Each verdict can be earned.

use proptest::prelude::*;
use stepwind_emu::{Run, Subject, Verdict, program::Mark};
use unwind_core::{
    Answer, Arch, CodeAddress, Ending, Frame, Location, Method, Process, Sample, UnwindError,
    Unwinder, View,
};

use crate::{
    program::{DATA, ION, SCRIPTS, chain, on, on_both, push_script},
    watch::{each_stop, edited, planted, run, run_with},
};

pub fn stray(address: u64) -> Frame {
    Frame::new(Location::Code(CodeAddress::Return(address)), Method::Unspecified)
}

/// The verdict on an answer that is true except in the body of `g`, where it is `g f main _start`
/// after `edit`.
fn verdict(edit: fn(&mut Vec<Frame>)) -> Verdict {
    let [x86_64, aarch64] = chain().map(|program| {
        let in_body =
            move |place: &str, frames: &mut _| _ = (place == "body").then(|| edit(frames));
        let run = run(&program, edited(&program, View::Physical, in_body));
        assert_eq!(run.as_expected, run.findings.is_empty());
        run.findings.first().map_or(Verdict::Exact, |finding| finding.verdict)
    });
    assert_eq!(x86_64, aarch64);
    x86_64
}

#[test]
fn the_true_stack_is_exact() {
    assert_eq!(verdict(|_| {}), Verdict::Exact);
}

#[test]
fn a_prefix_is_truncated_even_if_it_only_lacks_the_root() {
    assert_eq!(verdict(|frames| frames.truncate(3)), Verdict::Truncated);
    assert_eq!(verdict(Vec::clear), Verdict::Truncated);
}

#[test]
fn a_subsequence_is_skipped() {
    assert_eq!(verdict(|frames| _ = frames.remove(1)), Verdict::Skipped);
    assert_eq!(verdict(|frames| _ = frames.remove(0)), Verdict::Skipped);
}

#[test]
fn anything_else_is_wrong() {
    assert_eq!(verdict(|frames| frames.swap(1, 2)), Verdict::Wrong);
    assert_eq!(verdict(|frames| frames.insert(1, frames[1])), Verdict::Wrong);
    assert_eq!(verdict(|frames| frames[2] = stray(DATA)), Verdict::Wrong);
    assert_eq!(verdict(|frames| frames.push(stray(0))), Verdict::Wrong);
}

#[track_caller]
fn assert_all(subject: Subject<'_>, verdict: Verdict, ended: Option<&str>) {
    let run = run(&chain()[0], subject);
    assert_eq!((run.verdicts[verdict], &run.error, run.as_expected), (run.stops, &None, false));
    assert_eq!(run.findings[0].ended.as_deref(), ended);
    assert_eq!(run.rootless.stops, run.stops);
}

#[test]
fn no_sample_is_declined() {
    assert_all(planted(View::Physical, |_, _| Ok(Ending::Declined)), Verdict::Declined, None);
}

#[test]
fn a_panic_or_a_walk_with_no_end_is_crashed_and_the_run_goes_on() {
    let panics = planted(View::Physical, |_, _| panic!("planted"));
    assert_all(panics, Verdict::Crashed, Some("panicked: planted"));
    let dies = planted(View::Physical, |_, _| Err(UnwindError::Crashed("died".into())));
    assert_all(dies, Verdict::Crashed, Some("died"));
    let circles = planted(View::Physical, |_, answer| {
        loop {
            answer.push(stray(1))?
        }
    });
    assert_all(circles, Verdict::Crashed, Some("too many frames"));
}

#[test]
fn an_unwinder_that_cannot_attach_is_crashed() {
    struct Refuses;
    impl Unwinder for Refuses {
        fn view(&self) -> View {
            View::Script
        }
        fn attach(&mut self, _: &Process) -> Result<(), UnwindError> {
            Err(UnwindError::Other("no".into()))
        }
        fn unwind(&mut self, _: &Sample<'_>, _: &mut Answer) -> Result<Ending, UnwindError> {
            Ok(Ending::Root)
        }
    }
    assert_all(Subject::new("it", Box::new(Refuses)), Verdict::Crashed, Some("cannot attach: no"));
}

#[test]
fn an_early_end_says_why_without_an_address() {
    let subject = planted(View::Physical, |sample, _| Err(UnwindError::Unreadable(sample.sp)));
    assert_all(subject, Verdict::Truncated, Some("cannot read memory at <stack>"));
}

#[test]
fn nobody_is_asked_while_frames_are_abandoned() {
    for program in on_both(|b| {
        b.function("main").enter().save_sp().call("f").label("caught").exit();
        b.caller("f", "g").function("g").restore_sp().jump_far("caught");
    }) {
        let run = run(&program, edited(&program, View::Physical, |_, _| {}));
        assert_eq!((run.verdicts[Verdict::Unjudged], run.as_expected), (2, true));
    }
}

#[test]
fn only_and_skip_leave_other_stops_unjudged_and_judging_none_is_an_error() {
    let judged = |only: &[&str], skip: &[&str]| {
        let run =
            run_with(&chain()[1], planted(View::Script, |_, _| Ok(Ending::Root)), |options| {
                options.only = only.iter().map(|&name| name.into()).collect();
                options.skip = skip.iter().map(|&name| name.into()).collect();
            });
        assert_eq!(run.stops, 15);
        run.error.map_or(Ok(run.verdicts.judged()), Err)
    };
    assert_eq!((judged(&["f"], &[]), judged(&[], &["f"])), (Ok(5), Ok(10)));
    assert!(judged(&["f"], &["f"]).unwrap_err().contains("no stop was judged"));
}

#[test]
fn a_false_stack_pointer_is_wrong_only_when_registers_are_judged() {
    let program = &chain()[0];
    let with = |registers| {
        let shift = |place: &str, frames: &mut Vec<Frame>| {
            if place == "body" {
                frames[2].sp = frames[2].sp.map(|sp| sp + 8);
            }
        };
        run_with(program, edited(program, View::Physical, shift), |o| o.registers = registers)
    };
    assert!(with(false).as_expected);
    let finding = with(true).findings.remove(0);
    let mismatch = finding.register.unwrap();
    assert_eq!((finding.verdict, mismatch.index), (Verdict::Wrong, 2));
    let values = [mismatch.register, mismatch.expected, mismatch.actual.unwrap()];
    assert_eq!(values, ["rsp", "sp+32", "sp+40"]);
    assert_eq!(finding.blame.unwrap().frame.base(), "f");
}

#[test]
fn a_callers_register_is_what_it_held_at_the_call() {
    for program in on_both(|b| _ = b.function("f").save_sp().ret()) {
        let register = program.process.arch.callee_saved(program.process.os)[0];
        let mut root = None;
        each_stop(&program, |stop| root = stop.truth(View::Physical).get(1).map(|f| f.location));
        let believes_it_unchanged = planted(View::Physical, |sample, answer| {
            answer.push(Frame::code(
                CodeAddress::Interrupted(sample.pc),
                sample.sp,
                Method::Leaf,
            ))?;
            answer.push(Frame::new(root.unwrap(), Method::Leaf))?;
            answer.recover(register, sample.register(register)?);
            Ok(Ending::Root)
        });
        let run: Run =
            run_with(&program, believes_it_unchanged, |options| options.registers = true);
        assert_eq!(
            (run.verdicts[Verdict::Exact], run.findings[0].instruction.as_str()),
            (1, "ret")
        );
        assert_eq!(run.findings[0].register.as_ref().unwrap().actual.as_deref(), Some("sp+0"));
    }
}

/// The best verdict over every choice of the optional frames, straight from the definitions.
fn by_definition(answer: &[usize], truth: &[(usize, bool)]) -> Verdict {
    let choices = (0..1 << truth.len()).map(|kept: usize| {
        let frames = truth.iter().enumerate().filter(|(i, frame)| !frame.1 || kept >> i & 1 == 1);
        let frames: Vec<_> = frames.map(|(_, frame)| frame.0).collect();
        let mut rest = frames.iter();
        match () {
            () if frames == answer => Verdict::Exact,
            () if frames.starts_with(answer) => Verdict::Truncated,
            () if answer.iter().all(|frame| rest.any(|other| other == frame)) => Verdict::Skipped,
            () => Verdict::Wrong,
        }
    });
    choices.min().unwrap()
}

proptest! {
    #[test]
    fn verdicts_follow_their_definitions_whichever_frames_are_optional(
        truth in prop::collection::vec((0..2_usize, any::<bool>()), 0..6),
        answer in prop::collection::vec(0..2_usize, 0..5),
    ) {
        let program = on(Arch::X86_64, |b| {
            b.function("f");
            for &(script, optional) in truth.iter().rev() {
                b.marks(&[push_script(SCRIPTS[script], ION), Mark::Settle]);
                b.marks(if optional { &[Mark::Leave] } else { &[] });
            }
            b.nop().marks(&vec![Mark::Pop; truth.len()]).ret();
        });
        let scripts: Vec<_> = program.scripts.keys().copied().collect();
        let subject = planted(View::Script, |_, frames| {
            for &index in &answer {
                let frame = unwind_core::ScriptFrame { script: scripts[index], tier: ION, inline_depth: 0 };
                frames.push(Frame::new(Location::Script(frame), Method::Unspecified))?;
            }
            Ok(Ending::Root)
        });
        let findings = run(&program, subject).findings;
        let verdict = findings.iter().find(|f| f.offset == 0).map_or(Verdict::Exact, |f| f.verdict);
        prop_assert_eq!(verdict, by_definition(&answer, &truth));
    }
}
