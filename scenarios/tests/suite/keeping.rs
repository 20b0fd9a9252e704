//! Runs that keep less than all.

use stepwind_emu::{Keep, Report, render};
use stepwind_scenarios::suite::{Selection, Suite};
use unwind_core::Arch;

/// One scenario has only expected faults. Under `frame-pointer` it has others.
fn report(keep: Keep) -> Report {
    let mut selection = Selection::default();
    selection.unwinders = ["jit", "gecko", "frame-pointer"].map(String::from).into();
    (selection.archs, selection.registers, selection.keep) = (vec![Arch::X86_64], true, keep);
    Suite::gather(&["generator-frames-broken"], selection).unwrap().run()
}

#[test]
fn shared_stacks_render_as_whole_ones_do() {
    let (all, shared) = (report(Keep::All), report(Keep::Renderable));
    let has_stacks =
        |report: &Report| report.runs[0].findings.iter().any(|it| !it.expected.is_empty());
    assert!(has_stacks(&all) && !has_stacks(&shared));
    let outputs = |report| {
        let text = render::Text::new(report).verbose(true).page().to_string();
        [render::json(report), text, render::snapshot(&report.runs)]
    };
    assert_eq!(outputs(&shared), outputs(&all));
}

#[test]
fn verdicts_alone_still_say_which_runs_are_as_expected() {
    let (all, brief) = (report(Keep::All), report(Keep::Verdicts));
    let outcomes = |report: &Report| {
        report.runs.iter().map(|run| (run.as_expected, run.verdicts)).collect::<Vec<_>>()
    };
    assert_eq!(outcomes(&brief), outcomes(&all));
    assert!(all.runs.iter().any(|run| run.as_expected) && !all.as_expected());
    assert!(brief.runs.iter().all(|run| run.findings.is_empty()));
}
