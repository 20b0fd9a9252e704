//! What the language says beyond one family of engines, and what comes of it.

use std::path::Path;

use stepwind_emu::{Program, Verdict};
use stepwind_scenarios::{
    files::{Document, Shelf},
    random::Chains,
    suite::Selection,
};

use crate::{case, suite};

#[track_caller]
fn assert_fuzzes_clean(engine: &str, unwinder: &str, seeds: std::ops::Range<u64>) {
    let mut selection = Selection::default();
    selection.engine =
        Some(Document::from_text(Shelf::Engines, Path::new("e.yaml"), engine).unwrap());
    (selection.unwinders, selection.registers) = (vec![unwinder.into()], true);
    let failure = Chains::new(selection).unwrap().fuzz(seeds, 0, |_| {});
    assert_eq!(failure.map(|failure| failure.sketch.to_string()), None, "{engine}");
}

fn program(text: &str) -> Program {
    case(text).compile().unwrap().program
}

#[test]
fn random_chains_show_only_known_faults_and_true_tables() {
    for engine in ["hotspot-like", "wasmtime-like", "javascriptcore-like", "spidermonkey-128"] {
        assert_fuzzes_clean(&format!("extends: {engine}"), "jit", 0..25);
        assert_fuzzes_clean(&format!("extends: {engine}"), "dwarf", 25..50);
    }
}

#[test]
fn a_tail_call_keeps_ideal_exact() {
    let text =
        "extends: tail-call-between-scripts\nengine: ideal\nexpect: { jit: exact, gecko: exact }";
    suite(text).assert_as_expected();
}

#[test]
fn a_tail_call_corrects_the_size_in_its_descriptor() {
    let text = "engine: spidermonkey-descriptors
arch: x86_64
functions:
  main:  { body: [call: outer] }
  outer: { kind: baseline, body: [call: few] }
  few:   { kind: ion, body: [tail-call: many] }
  many:  { kind: ion, params: 5, body: [call: leaf] }
  leaf:  { body: [work: 1] }
only: leaf
expect: { jit: exact }";
    suite(text).assert_as_expected();
}

#[test]
fn tiers_with_different_headers_need_no_slot_for_the_callers_sp() {
    let engine = "extends: v8-like
frames:
  turbofan: { slots: [return-address, saved-fp], pops-arguments: false, tail-calls: true }
  ignition: { tail-calls: true }";
    assert_fuzzes_clean(engine, "dwarf", 0..40);
}

#[test]
fn one_rectifier_serves_every_callee() {
    let count = |engine: &str| {
        let functions = program(&format!("extends: shared-rectifier\nengine: {engine}")).functions;
        functions.iter().filter(|function| function.is_called("rectifier")).count()
    };
    assert_eq!((count("spidermonkey-128"), count("spidermonkey-frame-pointers")), (1, 4));
}

#[test]
fn interpreted_scripts_share_one_native_frame() {
    let depth = |engine: &str| {
        let text = format!(
            "engine: {engine}
functions:
  main:  {{ kind: interpreter, body: [call: inner] }}
  inner: {{ kind: interpreter, body: [call: leaf] }}
  leaf:  {{ kind: native-leaf }}
only: leaf
expect: {{ frame-pointer: known }}"
        );
        let run = case(&text).run().remove(0);
        run.findings[0].expected.len()
    };
    assert_eq!(depth("spidermonkey-128") + 1, depth("spidermonkey-frame-pointers"));
}

#[test]
fn without_its_red_zone_a_record_below_sp_is_lost() {
    for run in suite("extends: own-red-zone\noverride: { red-zone: 0 }").run().runs {
        assert!(!run.as_expected && run.verdicts[Verdict::Truncated] > 0, "{run:?}");
    }
}

#[test]
fn a_field_hides_a_value_of_its_name() {
    let text = "extends: ion
override:
  state: { runtime: [inherit, sp] }
  frames: { exit: { enter: [set: { sp: frame, exit-frame: sp }] } }";
    let with_other_name =
        text.replace("sp]", "mine]").replace("sp: f", "mine: f").replace(": sp", ": mine");
    let bytes = |text| program(text).segments.into_iter().map(|it| it.data).collect::<Vec<_>>();
    assert_eq!(bytes(text), bytes(&with_other_name));
}

#[test]
fn an_adapter_reads_its_arguments_before_it_writes_a_header_over_them() {
    let text = "engine: hotspot-like
override:
  frames:
    fast: { role: script, slots: [this, callee-token, return-address, saved-fp], frame-pointer: saved-fp }
  calls: [{ from: interpreted, to: fast, via: [i2c] }, { from: [c1, c2], to: fast, via: [native-wrapper] }, inherit]
functions:
  main: { kind: interpreted, body: [call: f] }
  f:    { kind: fast, params: 2 }
expect: { dwarf: exact }";
    suite(text).assert_as_expected();
}

#[test]
fn a_second_stack_pointer_comes_back_with_the_kept_sp() {
    let text = "extends: hotspot-tables\narch: aarch64\noverride: { registers: { stack: x20 } }";
    suite(text).assert_as_expected();
}

#[test]
fn a_catch_does_not_claim_a_register_that_the_thrower_had_saved() {
    let text = "engine: v8-like
arch: x86_64
all-registers: dwarf
override: { frames: { turbofan: { slots: [inherit, r14], clobbers: [r14] } } }
functions:
  main:    { kind: ignition, body: [try: { body: [call: thrower] }, work: 1] }
  thrower: { kind: turbofan, body: [throw] }
expect: { dwarf: exact }";
    suite(text).assert_as_expected();
}

#[test]
fn a_tail_call_that_moves_nothing_needs_no_frame_pointer() {
    assert_fuzzes_clean(
        "extends: hotspot-like\nframes: { c1: { tail-calls: true }, c2: { tail-calls: true } }",
        "dwarf",
        20..50,
    );
}
