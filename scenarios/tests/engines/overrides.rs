//! Unusual engines run every transition, and their tables stay exact.

use crate::suite;

fn assert_tour_runs(change: &str, registers: bool) {
    let text = format!(
        "extends: ideal-tour
engine: spidermonkey-frame-pointers
os: linux
registers: {registers}
override: {{ tables: true, {change} }}
expect: {{ linux: {{ jit: null, gecko: null, dwarf: exact }} }}"
    );
    suite(&text).assert_as_expected();
}

#[test]
fn a_frame_changes_to_and_from_a_tier_that_clobbers_its_frame_pointer() {
    assert_tour_runs("frames: { ion: { clobbers: { x86_64: [rbp], aarch64: [x29] } } }", true);
}

#[test]
fn glue_on_the_second_stack_pointer_calls_scripts_on_the_real_one() {
    let kinds = ["baseline-interpreter", "baseline", "ion", "rectifier"];
    let frames = kinds.map(|kind| format!("{kind}: {{ real-stack-pointer: true }}"));
    // Their tables do not say that x28 is lost.
    assert_tour_runs(&format!("frames: {{ {} }}", frames.join(", ")), false);
}

#[test]
fn tracked_frames_pop_their_arguments() {
    let kinds = ["baseline-interpreter", "baseline", "ion", "rectifier"];
    let frames = kinds.map(|kind| format!("{kind}: {{ pops-arguments: true }}"));
    assert_tour_runs(&format!("frames: {{ {} }}", frames.join(", ")), true);
}

#[test]
fn declining_is_known_only_where_the_scenario_gives_a_reason() {
    let never_resumes = "functions: { main: { body: [suppress: [work: 1], work: 1] } }
override: { suppress: { leave: [] } }
expect: { jit: known }";
    let report = suite(never_resumes).run();
    let mut unexpected = report.runs.iter().flat_map(|run| run.unexpected());
    assert!(unexpected.any(|finding| finding.verdict == stepwind_emu::Verdict::Declined));
}

#[test]
fn an_unjudged_stop_is_in_no_window() {
    let report = suite("extends: rectifier\nonly: main\nexpect: { jit: known }").run();
    assert!(report.runs.iter().all(|run| run.stops > 0 && run.stops_in_window == 0));
}
