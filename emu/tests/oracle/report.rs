//! What a run reports besides its verdicts.

use std::{
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use serde_json::json;
use stepwind_emu::{
    Expectation, Fault, Options, Report, Sampler, Subject, Verdict, check, observe,
};
use unwind_core::{View, native::FramePointer};

use crate::{
    marks::inlining,
    program::{DATA, chain, on_both},
    verdicts::stray,
    watch::{edited, run, run_with},
};

fn frame_pointer(name: &str) -> Subject<'static> {
    Subject::new(name, Box::new(FramePointer::default()))
}

#[test]
fn json_keeps_the_contract() {
    let report =
        serde_json::to_value(Report::new(vec![run(&chain()[0], frame_pointer("fp"))])).unwrap();
    let run = &report["runs"][0];
    let header = json!({
        "name": "test", "arch": "x86_64", "os": "linux", "sampler": "signal", "unwinder": "fp",
        "view": "physical", "as_expected": false, "error": null, "stops": 15, "stops_in_window": 0,
        "verdicts": {
            "exact": 6, "truncated": 3, "skipped": 6, "wrong": 0,
            "declined": 0, "crashed": 0, "unjudged": 0,
        },
    });
    let finding = json!({
        "function": "f", "offset": 0, "instruction": "push rbp", "verdict": "skipped",
        "count": 1, "first_stop": 3,
        "expected": [
            { "function": "f", "offset": 0 },
            { "function": "main", "offset": 9 },
            { "function": "_start", "offset": 12 },
        ],
    });
    assert_eq!(report["version"], 1);
    for (expected, actual) in [(header, run), (finding, &run["findings"][3])] {
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(&actual[key], value));
    }
}

#[test]
fn every_kind_of_frame_survives_json() {
    let program = &inlining()[0];
    let subject = edited(program, View::Merged, |_, frames| frames.push(stray(1)));
    let report = Report::new(vec![run(program, subject)]);
    assert_eq!(serde_json::from_value::<Report>(json!(report)).unwrap(), report);
}

#[test]
fn an_address_that_is_not_code_is_named_for_what_it_points_to() {
    let program = &chain()[0];
    let subject = edited(program, View::Physical, |_, frames| {
        *frames = vec![stray(frames[0].sp.unwrap()), stray(DATA), stray(1)];
    });
    let names: Vec<_> =
        run(program, subject).findings[0].actual.iter().map(|f| f.to_string()).collect();
    assert_eq!(names, ["<stack>", "<heap>", "<garbage>"]);
}

#[test]
fn blame_falls_on_the_last_frame_that_is_right() {
    for program in chain() {
        let subject = edited(&program, View::Physical, |place, frames| {
            if place == "body" {
                frames[2] = frames[3];
            }
        });
        let run = run(&program, subject);
        let blame = run.findings[0].blame.as_ref().unwrap();
        assert_eq!((blame.index, blame.frame.base()), (1, "f"));
        assert_eq!((blame.caller_sp, blame.answered_caller_sp), (Some(16), Some(32)));
        assert_eq!(run.rootless.stops, 0, "a wrong stack can still reach the root");
    }
}

#[test]
fn coverage_lists_what_never_ran_and_counts_each_region() {
    for mut program in on_both(|b| {
        b.function("main").enter().label("loop").count_down("loop").label("rest").jump("out");
        b.call("unused").nop().label("out").exit().function("unused").ret();
    }) {
        program.arguments = vec![5];
        let run = run(&program, frame_pointer("fp"));
        let [main] = &run.functions[..] else { panic!("{:?}", run.functions) };
        assert_eq!((main.stops, main.cycles, main.instructions_run), (run.stops, run.cycles, 7));
        assert_eq!((main.regions[0].name.as_str(), main.regions[0].stops), ("loop", 10));
        let [call] = &main.never_ran[..] else { panic!("{:?}", main.never_ran) };
        assert!(["call unused", "bl unused"].contains(&call.text.as_str()), "{}", call.text);
    }
}

#[test]
fn disassembly_has_names_in_place_of_addresses() {
    let texts = on_both(|b| _ = b.function("f").address("b").ret())
        .map(|program| run(&program, frame_pointer("fp")).findings.remove(0).instruction);
    assert_eq!(texts, ["lea rcx, [rip + <script b>]", "adr x2, <script b>"]);
}

#[test]
fn one_emulation_serves_each_unwinder_under_each_sampler() {
    let counted = Arc::new(AtomicU64::new(0));
    let (mut options, counter) = (Options::default(), counted.clone());
    options.samplers = vec![Sampler::Signal, Sampler::Copy];
    options.progress = Some(Arc::new(move |stops| _ = counter.fetch_add(stops, Ordering::Relaxed)));
    let runs = check(&chain()[1], &mut [frame_pointer("a"), frame_pointer("b")], &options);
    let order: Vec<_> =
        runs.iter().map(|run| format!("{} {}", run.unwinder, run.sampler)).collect();
    assert_eq!(order, ["a signal", "a copy", "b signal", "b copy"]);
    assert_eq!(counted.load(Ordering::Relaxed), 15);
    assert_eq!(runs[0], run_with(&chain()[1], frame_pointer("a"), |_| {}));
}

#[test]
fn an_observer_sees_each_verdict_and_can_end_the_run() {
    let never = Expectation::faults([Fault::new(Verdict::Crashed)]);
    let mut seen = Vec::new();
    let subjects = &mut [frame_pointer("fp").expecting(never)];
    let observed = observe(&chain()[0], subjects, &Options::default(), |stop| {
        seen.extend(stop.judgements().map(|judgement| judgement.finding().verdict));
        if stop.number() == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert_eq!(seen, [Verdict::Truncated, Verdict::Truncated, Verdict::Exact, Verdict::Skipped]);
    let run = &observed.runs[0];
    assert_eq!((run.stops, &run.error, run.absent_faults.len()), (4, &None, 0));
}
