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

/// Loops and handlers lengthen the glue that moves a frame, and so do signing and the profiler's switch.
#[test]
fn no_bound_is_too_short_for_a_script_with_much_to_carry() {
    let nested = |steps: &str| {
        (0..4).fold(format!("[{steps}]"), |body, _| {
            format!("[repeat: {{ times: 1, body: [try: {{ body: {body} }}] }}]")
        })
    };
    let moves = nested("call: leaf, bailout, osr: baseline, call: leaf, osr: ion, call: thrower");
    let resumes = nested("yield, osr: ion, call: leaf, yield");
    for engine in ["spidermonkey-frame-pointers", "spidermonkey-descriptors"] {
        let text = format!(
            "engine: {engine}
pac: true
functions:
  main:    {{ body: [start-profiler, call: outer] }}
  outer:   {{ kind: baseline-interpreter, body: [call: hot, resume: gen, resume: gen, resume: gen] }}
  hot:     {{ kind: ion, params: 9, body: {moves} }}
  gen:     {{ kind: baseline, body: {resumes} }}
  thrower: {{ kind: baseline, body: [throw] }}
  leaf:    {{ body: [work: 1] }}
expect: {{ jit: known, gecko: known }}"
        );
        selected(&text, Selection::default()).assert_as_expected();
    }
}
