use std::path::Path;

use stepwind_emu::program::{Prediction, ScriptEvent};
use unwind_core::{Arch, Os};

use super::predict;
use crate::{
    Error,
    engine::Engine,
    files::{Document, Shelf},
    schema::Scenario,
    yaml::Target,
};

const TIERS: &str = "
frames:
  native: { role: native }
  low: { role: script }
  high: { role: script, inlines: true, bails-out-to: low }
osr: { from: low, to: high }";

/// Evaluates functions whose entry is `m`. The names' values start at 109 for `m` and 97 for `a`.
fn evaluate(functions: &[&str]) -> Result<(Prediction, Engine), Error> {
    let target = Target { arch: Arch::X86_64, os: Os::Linux };
    let read = |shelf, text| Document::from_text(shelf, Path::new("t.yaml"), text);
    let engine: Engine = read(Shelf::Engines, TIERS)?.tree(target)?.read()?;
    let text = format!("entry: m\nfunctions: {{ {} }}", functions.join(", "));
    let chain = Scenario::read(&read(Shelf::Library, &text)?, target)?.chain("t", target)?;
    Ok((predict(&chain, &engine, 10_000)?, engine))
}

fn result(functions: &[&str]) -> Option<u64> {
    evaluate(functions).unwrap().0.result
}

fn events(functions: &[&str]) -> String {
    let (prediction, engine) = evaluate(functions).unwrap();
    let describe = |event: &ScriptEvent| match *event {
        ScriptEvent::Push { script, tier, inlined } => {
            let joint = if inlined { '@' } else { ':' };
            format!("{}{joint}{}", prediction.scripts[script as usize], engine.name(tier))
        }
        ScriptEvent::ChangeTier { tier, frames } => format!("{frames}>{}", engine.name(tier)),
        _ => "pop".into(),
    };
    prediction.script_events.iter().flatten().map(describe).collect::<Vec<_>>().join(" ")
}

fn fault(functions: &[&str]) -> String {
    evaluate(functions).unwrap_err().message().into()
}

#[test]
fn the_entry_absorbs_one_two_three() {
    assert_eq!(result(&["m: { params: 2, body: [work: 2] }"]), Some(((109 * 3 + 1) * 3 + 2) * 25));
}

#[test]
fn a_missing_argument_is_77_and_a_spare_one_is_ignored() {
    let call = |args| {
        let main = format!("m: {{ body: [call: {{ function: a, args: {args} }}] }}");
        result(&[&main, "a: { params: 2 }"])
    };
    assert_eq!(call(1), Some(109 * 3 + (97 * 3 + 110) * 3 + 77));
    assert_eq!(call(5), Some(109 * 3 + (97 * 3 + 110) * 3 + 111));
}

#[test]
fn a_tail_call_replaces_the_function() {
    let chain = ["m: { kind: low, body: [tail-call: a, work: 1] }", "a: { kind: high }"];
    assert_eq!((result(&chain), events(&chain)), (Some(97), "m:low pop a:high pop".into()));
}

#[test]
fn only_a_tier_that_inlines_inlines_and_only_scripts() {
    let main = |kind| format!("m: {{ kind: {kind}, body: [inline: a, inline: n] }}");
    let rest = ["a: { kind: low, body: [osr: high] }", "n: {}"];
    assert_eq!(events(&[&main("high"), rest[0], rest[1]]), "m:high a@high pop pop");
    assert_eq!(events(&[&main("low"), rest[0], rest[1]]), "m:low a:low 1>high pop pop");
}

#[test]
fn a_bailout_moves_the_frame_with_its_inlinees() {
    let chain = [
        "m: { kind: high, body: [inline: a, inline: b, bailout] }",
        "a: { kind: high, body: [bailout, inline: b] }",
        "b: { kind: high }",
    ];
    assert_eq!(events(&chain), "m:high a@high 2>low b:high pop pop b:high pop pop");
}

#[test]
fn an_invalidated_frame_bails_out_as_control_returns_to_it() {
    let chain = [
        "m: { body: [call: a, call: a] }",
        "a: { kind: high, body: [inline: b, osr: high] }",
        "b: { kind: low, body: [call: c] }",
        "c: { kind: high, body: [invalidate: a] }",
    ];
    let (first, second) =
        ("a:high b@high c:high pop 2>low pop pop", "a:low b:low c:high pop pop pop");
    assert_eq!(events(&chain), format!("{first} {second}"));
    assert_eq!(events(&["m: { kind: high, body: [invalidate: m] }"]), "m:high 1>low pop");
}

#[test]
fn a_catch_pops_what_is_above_it_and_then_bails_out() {
    let chain = [
        "m: { kind: high, body: [inline: a] }",
        "a: { kind: low, body: [try: { body: [inline: b, work: 9], catch: [work: 1] }] }",
        "b: { kind: low, body: [throw] }",
    ];
    assert_eq!(events(&chain), "m:high a@high b@high pop 2>low pop pop");
    assert_eq!(result(&chain), Some(109 * 3 + (97 * 3 + 98) * 5));
}

#[test]
fn an_uncaught_throw_is_the_result() {
    let chain = [
        "m: { kind: low, body: [try: { body: [throw], catch: [call: a] }] }",
        "a: { body: [throw] }",
    ];
    assert_eq!((result(&chain), events(&chain)), (Some(97), "m:low pop".into()));
}

#[test]
fn a_generator_keeps_its_loop_counter_and_starts_afresh_after_returning() {
    let chain = [
        "m: { body: [repeat: { times: 4, body: [resume: a] }] }",
        "a: { kind: low, body: [repeat: { times: 2, body: [work: 1, osr: high, yield] }] }",
    ];
    let absorbed =
        [97 * 5, 97 * 25, 97 * 25, 97 * 5].into_iter().fold(109, |value, x| value * 3 + x);
    assert_eq!(result(&chain), Some(absorbed));
    assert_eq!(events(&chain), "a:low 1>high pop a:low 1>high pop a:low pop a:low 1>high pop");
}

#[test]
fn assembly_is_predicted_only_while_it_has_no_effects() {
    let with = |code: &str, callee: &str| {
        let asm = format!("a: {{ asm: '{code}' }}");
        let prediction = evaluate(&["m: { body: [call: a] }", &asm, callee]).unwrap().0;
        (prediction.result, prediction.script_events.is_some())
    };
    assert_eq!(with("call b; ret", "b: { body: [work: 1] }"), (Some(327), true));
    assert_eq!(with("sub rbx, 1; ret", "b: { kind: low }"), (Some(327), true));
    assert_eq!(with("call b; ret", "b: { kind: low }"), (None, false));
    assert_eq!(with("call b; ret", "b: { body: [throw] }"), (None, false));
    assert_eq!(with(".mark_pop", "b: {}"), (None, false));
    assert_eq!(result(&["m: { asm: ret }"]), None);
    assert_eq!(result(&["m: { body: [tail-call: a] }", "a: { asm: ret }"]), None);
}

#[test]
fn what_cannot_run_is_an_error() {
    let forever = "repeat: { times: 4000000000, body: [repeat: { times: 0, body: [] }] }";
    for (main, other, expected) in [
        ("call: a", "body: [call: m]", "endless recursion: m -> a -> m"),
        ("tail-call: a", "body: [tail-call: m]", "over 1024 calls and tail calls"),
        (forever, "", "the run takes over 10000 steps"),
        ("work: 4000000000", "", "the scenario has over 100000 steps"),
        ("call: aa", "", "unknown function `aa`: did you mean `a`?"),
        ("osr: hihg", "", "unknown kind `hihg`: did you mean `high`?"),
        ("call: a", "body: [yield]", "`a` yields, so it must be entered by `resume`"),
        ("resume: a", "body: [resume: a]", "`a` is resumed here while it runs"),
        ("discard: m", "", "`m` is discarded here while it runs"),
        ("discard: a, call: a", "", "`a` runs here after its code was discarded"),
        ("discard: a", "reuses: m", "`a` is discarded here before it has any code"),
        ("call: a", "reuses: m", "`a` runs here before `m`"),
    ] {
        let found = fault(&[&format!("m: {{ body: [{main}] }}"), &format!("a: {{ {other} }}")]);
        assert!(found.starts_with(expected), "{main}: {found}");
    }
}
