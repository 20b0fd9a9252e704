//! Real JITs, on the scripts of `emu/fixtures/jits`. Node takes minutes, so `scripts/jits` has it.

use stepwind_emu::{Run, Verdict, report::TableDiagnosis};

use crate::Sandbox;

/// Runs a command under `dwarf`, which must print what it prints natively.
fn judged(flags: &str, command: &str) -> Run {
    let sandbox = Sandbox::with_sources("jits");
    let (run, printed) = sandbox.emulate(flags, command);
    assert_eq!(printed, sandbox.shell(command));
    let doubted: u64 = run.unjudged.iter().map(|line| line.stops).sum();
    assert!(doubted > 0 && doubted * 20 < run.verdicts.judged(), "{:?}", run.unjudged);
    run
}

#[test]
fn luajit_runs_traces_throws_and_yields_in_the_frame_of_its_interpreter() {
    let run = judged("", "luajit traces.lua");
    let in_traces: Vec<_> =
        run.findings.iter().filter(|finding| finding.function == "<code>").collect();
    assert!(!in_traces.is_empty());
    // It registers a table for its traces, which is there only to name a personality routine.
    assert!(
        in_traces
            .iter()
            .all(|finding| finding.blame.as_ref().unwrap().table != Some(TableDiagnosis::Missing))
    );
    assert!(in_traces.iter().all(|finding| {
        finding.expected.iter().filter(|frame| frame.name.base() == "<code>").count() == 1
    }));
}

#[test]
fn spidermonkey_bails_out_and_its_code_only_ever_cuts_a_walk_short() {
    let run =
        judged("--only '<code>'", "js102 --no-threads --ion-warmup-threshold=50 tiers.js 2000");
    assert_eq!(run.verdicts[Verdict::Truncated], run.verdicts.judged());
    assert!(run.unjudged.iter().any(|line| line.reason.to_string().contains("built by hand")));
}
