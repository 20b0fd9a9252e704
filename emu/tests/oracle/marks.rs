//! What marks do to the three views, and what their windows allow.

use stepwind_emu::{
    Program, Verdict,
    program::{Mark, Operand, Prediction},
};
use unwind_core::{Frame, Location, ScriptFrame, View};

use crate::{
    program::{BASELINE, ION, LABEL, inline_script, on_both, push_script},
    watch::{edited, run, stacks},
};

/// `main` calls JIT code that runs `a`, with `b` inlined, which calls `sin` under a label.
pub fn inlining() -> [Program; 2] {
    on_both(|b| {
        b.caller("main", "code").jit("code");
        b.label("entering").marks(&[push_script("a", ION)]).enter();
        b.label("body").marks(&[Mark::Settle]).nop();
        b.marks(&[inline_script("b"), Mark::Settle]).call("sin");
        b.label("leaving").marks(&[Mark::Pop, Mark::Leave]).exit();
        b.function("sin").marks(&[Mark::PushLabel { label: Operand::Constant(LABEL) }]).nop();
        b.label("labelled").marks(&[Mark::Settle]).nop().label("done").marks(&[Mark::Pop]).ret();
    })
}

#[test]
fn the_merged_view_hides_glue_and_shows_logical_frames_rootward_of_their_host() {
    for program in inlining() {
        let expected = [
            "main",
            "a:ion? main",
            "a:ion main",
            "b:ion^ a:ion main",
            "sin parsing? b:ion^ a:ion main",
            "sin parsing b:ion^ a:ion main",
            "sin b:ion^ a:ion main",
            "a:ion? main",
            "main",
        ];
        assert_eq!(stacks(&program, View::Merged), expected);
        let expected = ["", "a:ion?", "a:ion", "b:ion^ a:ion", "a:ion?", ""];
        assert_eq!(stacks(&program, View::Script), expected);
    }
}

#[test]
fn a_frame_may_be_absent_in_its_window_and_nowhere_else() {
    for program in inlining() {
        let run = run(&program, edited(&program, View::Script, |_, frames| frames.clear()));
        let is_in = |name: &str| run.findings.iter().any(|finding| finding.regions == [name]);
        assert!(is_in("body") && !is_in("entering") && !is_in("leaving"));
        assert_eq!(run.stops_in_window, 4);
    }
}

#[test]
fn the_physical_view_has_no_windows() {
    for program in inlining() {
        assert_eq!(run(&program, edited(&program, View::Physical, |_, _| {})).stops_in_window, 0);
    }
}

#[test]
fn a_window_does_not_excuse_the_caller_even_in_recursion() {
    for program in on_both(|b| {
        b.jit("outer").marks(&[push_script("a", ION), Mark::Settle]).enter().call("inner");
        b.marks(&[Mark::Leave]).exit();
        b.jit("inner").marks(&[push_script("a", ION), Mark::Leave]).ret();
    }) {
        let verdict = |count| {
            let subject = edited(&program, View::Script, move |place, frames| {
                if place == "inner" {
                    frames.resize(count, frames[0]);
                }
            });
            run(&program, subject).findings.first().map_or(Verdict::Exact, |f| f.verdict)
        };
        let expected = [Verdict::Truncated, Verdict::Exact, Verdict::Exact, Verdict::Wrong];
        assert_eq!([0, 1, 2, 3].map(verdict), expected);
    }
}

/// Ion code with `b` inlined in `a` is replaced by two baseline frames.
fn bailout() -> [Program; 2] {
    let mut programs = on_both(|b| {
        b.caller("main", "optimised").jit("optimised");
        b.marks(&[push_script("a", ION), inline_script("b"), Mark::Settle]).enter().jump("thunk");
        b.jit("thunk").marks(&[Mark::ChangeTier { tier: BASELINE, frames: 2 }]);
        // push rcx, or mov x30, x2
        b.address("rejoin").either(&[0x51], &[0xaa02_03fe]);
        let return_address = Operand::Constant("rejoin");
        b.marks(&[Mark::PushFrame { return_address, below: 16, scripts: 1 }]).jump("inner");
        b.jit("inner").marks(&[Mark::Settle]).nop().marks(&[Mark::Leave]).ret();
        b.jit("outer").nop().label("rejoin").nop().marks(&[Mark::Leave]).exit();
    });
    programs.iter_mut().for_each(|program| program.prediction = Some(Prediction::default()));
    programs
}

#[test]
fn a_bailout_replaces_one_frame_with_several() {
    for program in bailout() {
        let physical = stacks(&program, View::Physical);
        assert_eq!(physical[3..], ["thunk outer main", "inner outer main", "outer main", "main"]);
        let script = stacks(&program, View::Script);
        let expected = ["b:ion^ a:ion", "b:baseline? a:baseline?", "b:baseline a:baseline"];
        assert_eq!(script[1..4], expected);
        assert_eq!(script[4..6], ["b:baseline? a:baseline", "a:baseline"]);
    }
}

#[test]
fn a_moving_frame_may_be_in_either_tier_until_it_settles() {
    let as_it_was = |_: &str, frames: &mut Vec<Frame>| {
        for (inline_depth, frame) in (0..).zip(frames.iter_mut().rev()) {
            let Location::Script(script) = frame.location else { continue };
            frame.location = Location::Script(ScriptFrame { tier: ION, inline_depth, ..script });
        }
    };
    for program in bailout() {
        let run = run(&program, edited(&program, View::Script, as_it_was));
        let mut functions: Vec<_> = run.findings.iter().map(|f| f.function.as_str()).collect();
        functions.dedup();
        assert_eq!(functions, ["inner", "outer"]);
    }
}

#[test]
fn a_frame_that_changes_host_may_show_at_either_but_not_at_both() {
    for program in on_both(|b| {
        b.function("interpret").marks(&[push_script("a", BASELINE), Mark::Settle]).enter();
        b.marks(&[Mark::ChangeTier { tier: ION, frames: 1 }]).address("back");
        b.either(&[0x51], &[0xaa02_03fe]).jump("code").label("back").exit();
        let return_address = Operand::Constant("back");
        b.jit("code").marks(&[Mark::PushFrame { return_address, below: 16, scripts: 1 }]);
        b.label("moving").nop().label("moved").marks(&[Mark::Settle, Mark::Leave]).ret();
    }) {
        let findings = |edit: fn(&mut Vec<Frame>)| {
            let edit = |place: &str, frames: &mut _| (place == "moving").then(|| edit(frames));
            let subject = edited(&program, View::Merged, |place, frames| _ = edit(place, frames));
            run(&program, subject).findings.len()
        };
        assert_eq!(findings(|_| {}), 0);
        assert_eq!(findings(|frames| frames.swap(0, 1)), 0);
        assert_eq!(findings(|frames| frames.insert(2, frames[0])), 1);
    }
}

#[test]
fn an_exception_pops_abandoned_scripts_and_trims_the_landing_frame() {
    for program in on_both(|b| {
        b.jit("catcher").marks(&[push_script("a", ION), inline_script("b"), Mark::Settle]);
        b.enter().save_sp().call("thrower");
        b.jit("thrower").marks(&[push_script("c", ION), Mark::Settle]).enter().call("tail");
        b.jit("tail").restore_sp().jump("handler");
        b.jit("handler").marks(&[Mark::UnwindTo { keep: 1 }]).nop().marks(&[Mark::Leave]).exit();
    }) {
        let expected = ["b:ion^ a:ion", "c:ion b:ion^ a:ion", "-", "a:ion", "a:ion?"];
        assert_eq!(stacks(&program, View::Script), expected);
        assert_eq!(stacks(&program, View::Physical).last().unwrap(), "handler");
    }
}

#[test]
fn a_script_makes_a_local_frame_firm() {
    for program in on_both(|b| {
        b.jit("interpreter").enter().call("resume").exit();
        b.label("resume").nop().marks(&[push_script("a", BASELINE), Mark::Leave]).ret();
    }) {
        let expected = ["interpreter interpreter?", "interpreter interpreter"];
        assert_eq!(stacks(&program, View::Physical)[1..3], expected);
    }
}

#[test]
fn a_frame_returns_where_its_mark_says() {
    for program in on_both(|b| {
        b.caller("main", "f").function("other").nop().label("elsewhere").exit();
        b.function("f").redirect("elsewhere");
        b.marks(&[Mark::SetReturnAddress(Operand::Constant("elsewhere"))]).ret();
    }) {
        assert_eq!(stacks(&program, View::Physical), ["main", "f main", "f other", "other"]);
    }
}
