//! A known fault reaches as far as its reason does, and no further.

use stepwind_scenarios::suite::{Plugin, Selection};
use unwind_core::{Answer, Ending, Process, Sample, UnwindError, Unwinder, View};

use crate::selected;

/// Finds no script anywhere, and ends in this way.
struct Idle(Ending);

impl Unwinder for Idle {
    fn view(&self) -> View {
        View::Script
    }

    fn attach(&mut self, _: &Process) -> Result<(), UnwindError> {
        Ok(())
    }

    fn unwind(&mut self, _: &Sample<'_>, _: &mut Answer) -> Result<Ending, UnwindError> {
        Ok(self.0)
    }
}

/// `jit` must pass where `leaf` runs, and an unwinder that does nothing must fail at each stop there.
#[track_caller]
fn assert_not_excused(ending: Ending, scenario: &str) {
    let mut selection = Selection::default();
    selection.unwinders = vec!["jit".into()];
    selection.plugins = vec![Plugin::new("idle", move || Idle(ending)).like("jit")];
    let text =
        format!("{scenario}\n  leaf: {{ body: [work: 1] }}\nonly: leaf\nexpect: {{ jit: known }}");
    for pair in selected(&text, selection).run().runs.chunks(2) {
        let [jit, idle] = pair else { panic!("{pair:?}") };
        let unexpected: u64 = idle.findings.iter().map(|finding| finding.unexpected).sum();
        assert!(jit.as_expected && unexpected == idle.verdicts.judged(), "{pair:?}");
    }
}

#[test]
fn declining_ends_when_the_profiler_starts() {
    let scenario = "functions:\n  main: { body: [start-profiler, call: leaf] }";
    assert_not_excused(Ending::Declined, scenario);
}

#[test]
fn a_dummy_entry_does_not_excuse_the_callees_of_a_script_that_catches() {
    let scenario = "functions:
  main:    { body: [call: old, call: catcher] }
  old:     { kind: ion, body: [start-profiler] }
  catcher: { kind: baseline, body: [try: { body: [call: callee] }] }
  callee:  { kind: baseline, body: [call: leaf] }";
    assert_not_excused(Ending::Root, scenario);
}

#[test]
fn a_dummy_entry_does_not_excuse_an_older_activation() {
    let scenario = "functions:
  main:  { body: [call: outer] }
  outer: { kind: baseline, body: [call: sort] }
  sort:  { body: [call: old] }
  old:   { kind: ion, body: [start-profiler, call: leaf] }";
    assert_not_excused(Ending::Root, scenario);
}

#[test]
fn osr_on_aarch64_does_not_excuse_a_jit_callee() {
    let scenario = "engine: spidermonkey-descriptors
functions:
  main:   { body: [call: hot] }
  hot:    { kind: interpreter, body: [osr: baseline, call: callee] }
  callee: { kind: baseline, body: [call: leaf] }";
    assert_not_excused(Ending::Root, scenario);
}

#[test]
fn an_inline_cache_does_not_excuse_the_loss_of_its_owner() {
    let scenario = "engine: spidermonkey-descriptors
functions:
  main:  { body: [call: owner] }
  owner: { kind: ion, body: [call: { function: leaf, as: accessor }] }";
    assert_not_excused(Ending::Root, scenario);
}

/// Runs `functions` on each SpiderMonkey engine, with all that lengthens their code.
#[track_caller]
fn assert_within_bounds(functions: &str) {
    for engine in ["spidermonkey-frame-pointers", "spidermonkey-descriptors", "spidermonkey-128"] {
        for start in ["work: 1", "start-profiler"] {
            let text = format!(
                "engine: {engine}
os: [linux, windows]
pac: true
expect: {{ jit: known, gecko: known }}
functions:
  main:  {{ body: [{start}, call: outer] }}
  leaf:  {{ body: [work: 1] }}{functions}"
            );
            selected(&text, Selection::default()).assert_as_expected();
        }
    }
}

#[test]
fn osr_may_carry_any_number_of_loops_and_handlers() {
    let steps = "[call: leaf, bailout, osr: baseline, call: leaf, osr: ion]".to_owned();
    let body = (0..4).fold(steps, |body, _| {
        format!("[repeat: {{ times: 1, body: [try: {{ body: {body} }}] }}]")
    });
    assert_within_bounds(&format!("\n  outer: {{ kind: ion, body: {body} }}"));
}

#[test]
fn the_longest_resume_is_within_its_bound() {
    assert_within_bounds(
        "
  outer: { body: [resume: gen] }
  gen:   { kind: ion, body: [call: leaf, invalidate: gen] }",
    );
}

#[test]
fn the_longest_path_through_the_exit_stub_is_within_its_bound() {
    assert_within_bounds(
        "
  outer:  { kind: ion, body: [call: { function: getter, args: 0, as: accessor }] }
  getter: { kind: ion, params: 3, body: [call: leaf, invalidate: getter] }",
    );
}

#[test]
fn the_longest_search_for_a_handler_is_within_its_bound() {
    assert_within_bounds(
        "
  outer:   { kind: ion, body: [try: { body: [call: inner] }] }
  inner:   { kind: ion, body: [call: leaf, bailout, call: thrower] }
  thrower: { body: [throw] }",
    );
}

#[test]
fn the_longest_way_out_of_an_entry_frame_is_within_its_bound() {
    let may_throw = "repeat: { times: 0, body: [throw] }";
    for (engine, kind) in [("wasmtime-like", "wasm"), ("javascriptcore-like", "baseline")] {
        for (params, last) in [(0, "throw"), (1, "tail-call: leaf"), (2, "call: leaf")] {
            let text = format!(
                "engine: {engine}
os: [linux, windows]
pac: true
sampler: suspend
expect: {{ jit: known }}
functions:
  main:  {{ kind: {kind}, body: [call: host] }}
  host:  {{ body: [try: {{ body: [call: inner] }}] }}
  inner: {{ kind: {kind}, params: {params}, body: [{may_throw}, {last}] }}
  leaf:  {{}}"
            );
            selected(&text, Selection::default()).assert_as_expected();
        }
    }
}
