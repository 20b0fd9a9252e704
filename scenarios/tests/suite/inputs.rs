//! Which cases a suite has.

use std::sync::atomic::{AtomicUsize, Ordering};

use stepwind_scenarios::{
    export::executable,
    files::Shelf,
    suite::{Selection, Suite},
};
use unwind_core::{Arch, Os};

use crate::folder::{Folder, GOOD, assert_holds, select};

fn listed(suite: &Suite) -> Vec<String> {
    suite.cases().iter().map(|case| format!("{} {}", case.name(), case.target())).collect()
}

#[test]
fn a_scenario_runs_on_each_of_its_targets_once() {
    let text = format!(
        "arch: [arm64, AMD64, x86-64]\nos: {{ x86_64: [windows, linux], arm64: macos }}\n{GOOD}"
    );
    let suite = Folder::with(&[("größe.yml", &text)]).suite("größe.yml", Selection::default());
    assert_eq!(
        listed(&suite),
        ["größe x86_64 linux", "größe x86_64 windows", "größe aarch64 macos"]
    );
}

#[test]
fn a_selected_target_overrides_a_named_file_and_filters_a_folder() {
    let stated = format!("arch: x86_64\nos: macos\n{GOOD}");
    let folder = Folder::with(&[("any.yaml", GOOD), ("stated.yaml", &stated)]);
    let selection = select(|s| (s.archs, s.systems) = (vec![Arch::Aarch64], vec![Os::Windows]));
    assert_eq!(listed(&folder.suite("stated.yaml", selection.clone())), ["stated aarch64 windows"]);
    assert_eq!(listed(&folder.suite("", selection)), ["any aarch64 windows"]);
}

#[test]
fn a_selection_that_leaves_nothing_is_an_error() {
    let folder = Folder::with(&[("a.yaml", &format!("arch: x86_64\n{GOOD}"))]);
    let nothing = Suite::gather(&[folder.path("")], select(|s| s.archs = vec![Arch::Aarch64]));
    assert_holds(nothing.unwrap_err().message(), &["no scenario is for the selected targets"]);
}

#[test]
fn one_bad_file_does_not_stop_the_others_and_the_order_is_fixed() {
    let folder = Folder::with(&[
        ("b.yaml", "functions: ["),
        ("a.yaml", GOOD),
        ("deep/c.YML", GOOD),
        ("engine.yaml", "extends: ideal"),
        (".hidden/d.yaml", "["),
        ("notes.txt", "["),
    ]);
    let (suite, finished) = (folder.suite("", Selection::default()), AtomicUsize::new(0));
    let report = suite.run_with(4, |_, runs| _ = finished.fetch_add(runs.len(), Ordering::Relaxed));
    let outcomes: Vec<_> = report.runs.iter().map(|run| (&*run.name, run.as_expected)).collect();
    assert_eq!(outcomes, [("a", true), ("a", true), ("b", false), ("c", true), ("c", true)]);
    assert_eq!(finished.into_inner(), 5);
    assert_eq!(report, suite.run_with(1, |_, _| {}));
}

#[test]
fn a_path_that_holds_nothing_is_a_failing_case() {
    let folder = Folder::with(&[("empty/notes.txt", ""), ("blank.yaml", "# nothing")]);
    assert_holds(&folder.error("empty"), &["holds no scenario or binary"]);
    assert_holds(&folder.error("blank.yaml"), &["`blank.yaml` is empty"]);
    assert_holds(&folder.error("gone.yaml"), &["cannot read `gone.yaml`"]);
    assert_holds(&folder.error("gone"), &["unknown file or built-in scenario `gone`"]);
}

#[test]
fn a_built_in_scenario_goes_by_its_name() {
    let name = Shelf::Library.files()[0].name();
    let suite = Suite::gather(&[name], Selection::default()).unwrap();
    assert!(suite.cases().iter().all(|case| case.name() == name && case.compile().is_ok()));
}

#[test]
fn a_binary_is_known_by_its_magic_and_a_scenario_can_give_it_expectations() {
    let source = "arch: aarch64
functions: { main: { body: [call: inner] }, inner: { body: [work: 1] } }";
    let scenario = "binary: bin/a.out\nentry: inner
expect: { frame-pointer: [{ verdict: [skipped, truncated], in: inner }] }";
    let folder = Folder::with(&[
        ("source/a.yaml", source),
        ("cases/real.yaml", scenario),
        ("cases/bin/notes.txt", ""),
        ("typo.yaml", "extends: cases/real.yaml\nentry: iner"),
    ]);
    let compiled = folder.suite("source", Selection::default()).cases()[0].compile().unwrap();
    std::fs::write(folder.path("cases/bin/a.out"), executable(&compiled.program).unwrap()).unwrap();

    let alone = folder.suite("cases/bin", select(|s| s.entry = Some("inner".into())));
    let described = folder.suite("cases", Selection::default());
    assert_eq!(listed(&alone), ["a.out aarch64 linux"]);
    assert_eq!(listed(&described), ["real aarch64 linux"]);
    alone.assert_as_expected();
    described.assert_as_expected();
    assert_holds(&folder.error("typo.yaml"), &["did you mean `inner`?", "typo.yaml:2:8"]);
}
