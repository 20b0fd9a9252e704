//! Each of the oracle's checks on itself can fire, and names the instruction.

use stepwind_emu::{
    Program,
    program::{Mark, Operand, Prediction, ScriptEvent},
};
use unwind_core::{Arch, View};

use crate::{
    marks::inlining,
    program::{BASELINE, ION, SCRIPTS, inline_script, on, on_both, push_script},
    watch::{assert_fails, each_stop, edited, run},
};

fn predicting(mut program: Program, set: impl FnOnce(&mut Prediction)) -> Program {
    let prediction = program.prediction.insert(Prediction::default());
    prediction.scripts = SCRIPTS.map(String::from).into();
    set(prediction);
    program
}

#[test]
fn a_return_to_another_address_is_an_error_and_no_finding() {
    for program in on_both(|b| {
        b.function("main").enter().call("f").nop().label("later").exit();
        b.function("f").redirect("later").ret();
    }) {
        assert_fails(&program, &["f+", "(`ret`) returns to main+", "must return to main+"]);
        let run = run(&program, edited(&program, View::Physical, |_, _| {}));
        assert!(run.error.is_some() && run.findings.is_empty() && !run.as_expected);
    }
}

#[test]
fn a_return_that_leaves_something_on_the_stack_is_an_error() {
    // push qword ptr [rsp], or sub sp, sp, #8
    for program in on_both(|b| {
        b.caller("main", "f").function("f").either(&[0xff, 0x34, 0x24], &[0xd100_23ff]).ret();
    }) {
        assert_fails(&program, &["(`ret`)", "8 bytes too low"]);
    }
}

#[test]
fn in_a_scenario_a_callee_pops_only_what_it_says() {
    let popping = |marks: &[Mark<&'static str>]| {
        on(Arch::Aarch64, |b| {
            b.function("main").enter().move_sp(-16).call("f").exit();
            b.function("f").marks(marks).move_sp(16).ret();
        })
    };
    assert_eq!(each_stop(&popping(&[]), |_| {}), None);
    assert_fails(&predicting(popping(&[]), |_| {}), &["f+4", "16 bytes too high"]);
    assert_eq!(each_stop(&predicting(popping(&[Mark::PopsArguments(16)]), |_| {}), |_| {}), None);

    let ret_16 = on(Arch::X86_64, |b| {
        b.function("main")
            .enter()
            .move_sp(-16)
            .call("f")
            .exit()
            .function("f")
            .x86_64(&[0xc2, 16, 0]);
    });
    assert_eq!(each_stop(&predicting(ret_16, |_| {}), |_| {}), None);
}

#[test]
fn a_synthesised_frame_is_audited_like_any_other() {
    let announcing = |name, below| {
        on_both(|b| {
            b.function("main").enter().address("back").either(&[0x51], &[0xaa02_03fe]).jump("f");
            b.label("back").nop().label("later").exit().function("f");
            let return_address = Operand::Constant(name);
            b.marks(&[Mark::PushFrame { return_address, below, scripts: 0 }]).ret();
        })
        .map(|program| predicting(program, |_| {}))
    };
    announcing("back", 16).iter().for_each(|program| assert_eq!(each_stop(program, |_| {}), None));
    announcing("later", 16).iter().for_each(|program| assert_fails(program, &["must return to"]));
    announcing("back", 32).iter().for_each(|program| assert_fails(program, &["16 bytes too high"]));
}

#[test]
fn a_host_may_not_return_under_a_running_script() {
    for program in on_both(|b| _ = b.jit("f").marks(&[push_script("a", ION), Mark::Settle]).ret()) {
        assert_fails(&program, &["f+0 (`ret`) returns while `a` is still running"]);
    }
}

#[test]
fn a_mark_that_makes_no_sense_is_an_error() {
    let return_address = Operand::Constant("f");
    for (mark, message) in [
        (Mark::Pop, "pops a frame, and there is none"),
        (Mark::Leave, "leaves a frame, and there is none"),
        (inline_script("a"), "inlines `a`, but no script is running"),
        (push_script("f", ION), "which is no script"),
        (Mark::PushLabel { label: Operand::Constant("a") }, "which is no label"),
        (Mark::ChangeTier { tier: ION, frames: 1 }, "moves 1 script frames, and there are fewer"),
        (Mark::PushFrame { return_address, below: 0, scripts: 2 }, "moves 2 script frames"),
        (Mark::UnwindTo { keep: 1 }, "keeps 1 frames of 0"),
    ] {
        for program in on_both(|b| _ = b.function("f").marks(&[mark]).ret()) {
            assert_fails(&program, &["f+0 (`ret`) has a mark that", message]);
        }
    }
}

#[test]
fn scripts_must_come_and_go_as_predicted() {
    let push = |script, tier, inlined| ScriptEvent::Push { script, tier, inlined };
    let (a, b, pop) = (push(0, ION, false), push(1, ION, true), ScriptEvent::Pop);
    for program in inlining() {
        let with = |events: &[ScriptEvent]| {
            predicting(program.clone(), |prediction| prediction.script_events = Some(events.into()))
        };
        assert_eq!(each_stop(&with(&[a, b, pop, pop]), |_| {}), None);
        let wrong_tier = with(&[push(0, BASELINE, false)]);
        assert_fails(&wrong_tier, &["code+0", "`a` (ion), but", "`a` (baseline)"]);
        assert_fails(&with(&[a, push(2, ION, true)]), &["event 1", "`c` (ion, inlined)"]);
        assert_fails(
            &with(&[a, b, pop]),
            &["(`ret`)", "a pop, but the scenario calls for no more"],
        );
        assert_fails(&with(&[a, b, pop, pop, a]), &["still calls for a push of `a`"]);
    }
}

#[test]
fn the_result_must_be_as_predicted() {
    // mov eax, 7, or mov x0, #7
    for program in
        on_both(|b| _ = b.function("f").either(&[0xb8, 7, 0, 0, 0], &[0xd280_00e0]).ret())
    {
        let with = |result| predicting(program.clone(), |p| p.result = Some(result));
        assert_eq!(each_stop(&with(7), |_| {}), None);
        assert_fails(&with(8), &["(`ret`)", "result 0x7", "gives 0x8"]);
    }
}

#[test]
fn a_link_register_that_nobody_restored_is_an_error_and_not_a_loop() {
    let program = on(Arch::Aarch64, |b| _ = b.function("f").call("g").ret().function("g").ret());
    assert_fails(&program, &["f+4 (`ret`) returns to f+4", "must return to _start"]);
}

#[test]
fn a_jump_past_the_root_is_an_error_and_not_the_end() {
    for program in on_both(|b| {
        b.function("main").move_sp(16).save_sp().move_sp(-16).enter().call("f");
        b.function("f").restore_sp().jump_far("beyond").function("g").nop().label("beyond").ret();
    }) {
        assert_fails(&program, &["f+", "abandons the entry's own frame"]);
    }
}
