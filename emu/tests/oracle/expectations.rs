//! A fault accounts for the stops that it describes, and for no others.

use serde_json::{Value, json};
use stepwind_emu::{Expectation, Fault, Program, Run, Subject, Verdict};
use unwind_core::{Frame, View, native::FramePointer};

use crate::{
    marks::inlining,
    program::{chain, on_both},
    verdicts::stray,
    watch::{edited, run},
};

fn expectation(value: Value) -> Expectation {
    serde_json::from_value(value).unwrap()
}

/// Whether `fault` accounts for an answer that is true except at `place`.
fn accounts(
    program: &Program,
    view: View,
    place: &str,
    edit: fn(&mut Vec<Frame>),
    fault: Value,
) -> bool {
    let subject = edited(program, view, |at, frames| _ = (at == place).then(|| edit(frames)));
    let run = run(program, subject.expecting(expectation(json!([fault]))));
    assert!(!run.findings.is_empty());
    run.as_expected
}

fn with_verdict(verdict: &str, mut fields: Value) -> Value {
    fields["verdict"] = verdict.into();
    fields
}

#[test]
fn each_field_narrows_a_fault() {
    let program = &chain()[1];
    let fits = |fields| {
        let fault = with_verdict("skipped", fields);
        accounts(program, View::Physical, "epilogue", |frames| _ = frames.remove(1), fault)
    };
    for (field, right, wrong) in [
        ("in", json!("epilogue"), json!("prologue")),
        ("in", json!(["f", "g"]), json!(["f", "main"])),
        ("in", json!("g+0x10"), json!("g+12")),
        ("function", json!("g"), json!("epilogue")),
        ("under", json!("main"), json!("body")),
        ("under", json!("f+12"), json!("f+8")),
        ("above", json!("main"), json!("f")),
        ("above", json!(["main", "_start"]), json!(["main", "g"])),
        ("above", json!("_start"), json!("body")),
        ("after", json!("body"), json!("f+12")),
        ("after", json!("epilogue"), json!("main+12")),
        ("until", json!("f+12"), json!("g+2")),
        ("until", json!("main+12"), json!("body")),
        ("until", json!("f+12"), json!("epilogue")),
        ("missing", json!("in:f"), json!("in:g")),
        ("missing", json!("caller"), json!("top")),
        ("missing", json!("f"), json!("main")),
        ("missing", json!("caller-of:g"), json!("caller-of:f")),
        ("missing", json!("caller-of:epilogue"), json!("caller-of:prologue")),
        ("missing", json!("native"), json!(["glue", "none"])),
        ("arch", json!("arm64"), json!("x86_64")),
        ("os", json!("linux"), json!(["macos", "windows"])),
        ("sampler", json!("signal"), json!("copy")),
    ] {
        assert!(fits(json!({ field: right })), "{field}: {right}");
        assert!(!fits(json!({ field: wrong })), "{field}: {wrong}");
    }
    assert!(fits(json!({ "extra": "none" })));
    let other_verdict = json!({ "verdict": ["wrong", "truncated"] });
    assert!(!accounts(program, View::Physical, "body", |f| _ = f.remove(1), other_verdict));
}

#[test]
fn every_missing_and_extra_frame_must_fit() {
    let program = &chain()[0];
    let fits = |edit, verdict, fields| {
        accounts(program, View::Physical, "body", edit, with_verdict(verdict, fields))
    };
    let two_missing = |frames: &mut Vec<Frame>| _ = frames.drain(1..3);
    assert!(!fits(two_missing, "skipped", json!({ "missing": "caller" })));
    assert!(fits(two_missing, "skipped", json!({ "missing": ["caller", "main"] })));
    let replaced = |frames: &mut Vec<Frame>| frames[1] = stray(1);
    assert!(fits(replaced, "wrong", json!({ "missing": "caller", "extra": "garbage" })));
    assert!(!fits(replaced, "wrong", json!({ "missing": "any", "extra": "native" })));
}

#[test]
fn selectors_tell_scripts_and_labels_apart() {
    // At `labelled` the truth is: sin, the label, b inlined, a, main, _start.
    let program = &inlining()[0];
    let fits = |edit, missing: Value| {
        let fault = json!({ "verdict": "skipped", "missing": missing });
        accounts(program, View::Merged, "labelled", edit, fault)
    };
    for selector in ["label", "parsing"] {
        assert!(fits(|frames| _ = frames.remove(1), selector.into()));
        assert!(!fits(|frames| _ = frames.remove(2), selector.into()));
    }
    for selector in ["inlined", "b"] {
        assert!(fits(|frames| _ = frames.remove(2), selector.into()));
        assert!(!fits(|frames| _ = frames.remove(3), selector.into()));
    }
    for selector in ["top-script", "ion"] {
        assert!(fits(|frames| _ = frames.drain(2..4), selector.into()));
        assert!(!fits(|frames| _ = frames.drain(2..5), selector.into()));
    }
}

#[test]
fn above_hides_older_frames_from_under() {
    let fits = |under| {
        let fault = json!({ "verdict": "skipped", "above": "main", "under": under });
        accounts(&chain()[0], View::Physical, "body", |frames| _ = frames.remove(1), fault)
    };
    assert_eq!([fits("f"), fits("main"), fits("_start")], [true, false, false]);
}

#[test]
fn jit_frame_is_the_host_of_the_youngest_script_in_any_view() {
    for view in [View::Physical, View::Merged] {
        let fits = |place| {
            let fault = json!({ "verdict": "skipped", "jit-frame": place });
            accounts(&inlining()[0], view, "labelled", |frames| _ = frames.remove(0), fault)
        };
        assert_eq!([fits("code"), fits("sin"), fits("main")], [true, false, false]);
    }
}

#[test]
fn places_in_selectors_reach_the_frames_that_a_view_hides() {
    // At `labelled` the truth is: sin, the label, b inlined, a, main, _start. `code` hosts a and b.
    let fits = |edit, missing: &str| {
        let fault = json!({ "verdict": "skipped", "missing": missing });
        accounts(&inlining()[0], View::Merged, "labelled", edit, fault)
    };
    assert!(fits(|frames| _ = frames.drain(2..4), "in:code"));
    assert!(!fits(|frames| _ = frames.drain(1..4), "in:code"));
    assert!(fits(|frames| _ = frames.remove(4), "caller-of:code"));
    assert!(!fits(|frames| _ = frames.remove(4), "caller-of:sin"));
    assert!(!fits(|frames| _ = frames.remove(3), "caller-of:sin"));
}

#[test]
fn the_caller_is_found_among_frames_that_look_alike() {
    for mut program in on_both(|b| {
        b.caller("main", "f").function("f").enter().count_down("again").label("deepest").nop();
        b.label("out").exit().label("again").call("f").exit();
    }) {
        program.arguments = vec![4];
        let fault = json!({ "verdict": "skipped", "missing": "caller" });
        assert!(accounts(&program, View::Physical, "deepest", |f| _ = f.remove(1), fault));
    }
}

fn frame_pointer(expectation: Expectation) -> Run {
    let subject = Subject::new("frame-pointer", Box::new(FramePointer::default()));
    run(&chain()[0], subject.expecting(expectation))
}

fn anywhere() -> Value {
    json!({ "verdict": ["skipped", "truncated"], "reason": "no record yet" })
}

#[test]
fn a_listed_fault_must_occur_unless_it_is_for_another_target() {
    let never = json!({ "verdict": "wrong", "in": ["body", "f"] });
    let run = frame_pointer(expectation(json!([anywhere(), never])));
    assert_eq!(run.absent_faults, ["{ verdict: wrong, in: [body, f] }"]);
    assert!(!run.as_expected && run.unexpected().count() == 0);

    let elsewhere = json!({ "verdict": "wrong", "arch": "aarch64" });
    let overlapping = json!({ "verdict": "skipped", "in": "prologue" });
    assert!(frame_pointer(expectation(json!([anywhere(), elsewhere, overlapping]))).as_expected);
}

#[test]
fn a_known_fault_need_not_occur_and_counts_only_where_known_is_written() {
    let known = [serde_json::from_value(anywhere()).unwrap(), Fault::new(Verdict::Crashed)];
    let run = frame_pointer(expectation(json!("known")).with_known(known.clone()));
    assert!(run.as_expected && run.findings[0].known);
    assert_eq!(run.findings[0].reason.as_deref(), Some("no record yet"));
    assert!(frame_pointer(expectation(json!(["known"])).with_known(known.clone())).as_expected);
    assert!(!frame_pointer(expectation(json!("exact")).with_known(known)).as_expected);
}

/// Whether `own` and `known` account for an answer that is `g f main _start` after `edit`.
fn coincide(edit: fn(&mut Vec<Frame>), own: &[&Value], known: &[&Value]) -> bool {
    let program = &chain()[0];
    let subject = edited(program, View::Physical, |at, f| _ = (at == "body").then(|| edit(f)));
    let listed: Value = own.iter().copied().cloned().chain([json!("known")]).collect();
    let known = known.iter().map(|&fault| serde_json::from_value(fault.clone()).unwrap());
    let run = run(program, subject.expecting(expectation(listed).with_known(known)));
    assert!(!run.findings.is_empty());
    run.unexpected().count() == 0
}

#[test]
fn faults_coincide_only_if_a_known_one_strikes() {
    let skips = |name| json!({ "verdict": "skipped", "missing": name });
    let (f, main, g) = (&skips("f"), &skips("main"), &skips("g"));
    let both = |frames: &mut Vec<Frame>| _ = frames.drain(1..3);
    assert!(coincide(both, &[], &[f, main]) && coincide(both, &[f], &[main]));
    assert!(!coincide(both, &[], &[f, g]));
    assert!(!coincide(both, &[f, main], &[g]));
    for (key, place) in [("in", "prologue"), ("under", "epilogue")] {
        let elsewhere = json!({ "verdict": "skipped", "missing": "main", key: place });
        assert!(!coincide(both, &[], &[f, &elsewhere]));
    }
}

#[test]
fn a_coinciding_fault_excuses_only_what_its_verdict_allows() {
    let skips = &json!({ "verdict": "skipped", "missing": "f", "extra": "garbage" });
    let replaces = &json!({ "verdict": "wrong", "missing": "main", "extra": "garbage" });
    let replaced = |frames: &mut Vec<Frame>| _ = frames.splice(1..3, [stray(1)]);
    assert!(coincide(replaced, &[], &[skips, replaces]));
    let invents_another = &json!({ "verdict": "wrong", "missing": "main", "extra": "g" });
    assert!(!coincide(replaced, &[], &[skips, invents_another]));

    let both = |frames: &mut Vec<Frame>| _ = frames.drain(1..3);
    assert!(!coincide(both, &[], &[skips, replaces]));
    for verdict in ["truncated", "declined", "crashed"] {
        assert!(!coincide(both, &[], &[skips, &json!({ "verdict": verdict, "missing": "main" })]));
    }
    let ends_early = &json!({ "verdict": "truncated", "missing": "_start" });
    assert!(coincide(|frames| *frames = vec![frames[0], frames[2]], &[], &[skips, ends_early]));
}

#[test]
fn a_finding_shows_its_first_unexpected_stop() {
    let [program, _] = on_both(|b| {
        b.function("main").enter().call("first").call("second").exit();
        b.caller("first", "leaf").caller("second", "leaf").function("leaf").ret();
    });
    let subject =
        edited(&program, View::Physical, |at, frames| _ = (at == "leaf").then(|| frames.pop()));
    let only_first = expectation(json!([{ "verdict": "truncated", "under": "first" }]));
    let finding = run(&program, subject.expecting(only_first)).findings.remove(0);
    assert_eq!((finding.count, finding.unexpected, finding.fault), (2, 1, None));
    assert_eq!((finding.first_stop, finding.example_stop), (6, 13));
    assert_eq!(finding.expected[1].name.base(), "second");
}

#[test]
fn a_bad_expectation_says_what_is_wrong() {
    for (value, message) in [
        (json!("exakt"), "expected `exact` or `known`"),
        (json!({ "verdict": "wrong" }), "a list of faults"),
        (json!(["exact"]), "expected `known` or a fault"),
        (json!([{ "in": "f" }]), "missing field `verdict`"),
        (json!([{ "verdict": "exact" }]), "unknown variant `exact`"),
        (json!([{ "verdict": "wrong", "at": "f" }]), "unknown field `at`"),
        (json!([{ "verdict": "wrong", "in": [] }]), "empty list"),
        (json!([{ "verdict": "wrong", "arch": "mips" }]), "unknown architecture"),
        (json!([{ "verdict": "wrong", "unwinder": "jit" }]), "`unwinder` belongs"),
    ] {
        let error = serde_json::from_value::<Expectation>(value).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_misspelt_place_is_not_among_the_programs_names() {
    let fault =
        json!({ "verdict": "wrong", "in": ["code+4", "bodi"], "missing": ["top", "ion", "a"] });
    let fault: Fault = serde_json::from_value(fault).unwrap();
    let program = &inlining()[0];
    let unknown: Vec<_> =
        fault.names().filter(|name| !program.place_names().contains(name)).collect();
    assert_eq!(unknown, ["bodi"]);
}
