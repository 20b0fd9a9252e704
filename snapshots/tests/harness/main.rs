//! The library as another crate uses it. Each test starts this program again, as that crate's test.

mod project;

use std::{env, fs, process::ExitCode};

use libtest_mimic::{Arguments, Trial};
use project::{Project, UNWINDER};
use stepwind_snapshots::{Plugin, unwind_core::native::Dwarf};

const ENGINE: &str = "extends: spidermonkey-frame-pointers
frames:
  ion: { slots: [arguments, this, callee-token, descriptor, return-address, saved-fp] }
";

const SCENARIO: &str = "engine: ../../jit.yaml
functions:
  main: { kind: native, body: [call: outer] }
  outer: { kind: ion, body: [call: inner] }
  inner: { kind: baseline, body: [work: 1] }
expect: { jit: known }
";

const NATIVE: &str = "engine: native\narch: x86_64\nfunctions: { main: { body: [work: 1] } }\n";

fn main() -> ExitCode {
    if let Ok(name) = env::var(UNWINDER) {
        let unwinder = (!name.is_empty()).then(|| Plugin::new(name, Dwarf::default));
        let tests = stepwind_snapshots::tests!("scenarios");
        return unwinder.into_iter().fold(tests, |tests, it| tests.unwinder(it)).run();
    }
    macro_rules! trials {
        ($($test:ident),*) => {
            vec![$(Trial::test(stringify!($test), || { $test(); Ok(()) })),*]
        };
    }
    let trials = trials![
        tests_are_listed_and_chosen_as_nextest_does_it,
        a_changed_slot_fails_the_engines_snapshots_alone,
        an_unexpected_fault_never_becomes_a_snapshot,
        a_removed_scenario_leaves_stale_snapshots,
        a_file_that_does_not_load_fails_and_keeps_its_snapshots,
        a_warning_fails,
        an_unwinder_runs_beside_the_listed_ones,
        namesakes_have_a_snapshot_each,
        a_missing_or_empty_folder_fails
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn accepted() -> Project {
    Project::with(&[("jit.yaml", ENGINE), ("scenarios/calls/deep one.yaml", SCENARIO)]).accepted()
}

fn tests_are_listed_and_chosen_as_nextest_does_it() {
    let project = accepted();
    let listed = project.test(&["--list", "--format", "terse"]).passes();
    let names: Vec<_> = listed.lines().filter_map(|line| line.strip_suffix(": test")).collect();
    assert_eq!(
        names,
        [
            "engines::jit::x86_64",
            "engines::jit::aarch64",
            "calls::deep one::x86_64",
            "calls::deep one::aarch64",
            "no_snapshot_is_stale",
            "nothing_is_ignored"
        ]
    );
    for name in names {
        assert!(project.test(&["--exact", name, "--nocapture"]).passes().contains(" 1 passed"));
    }
    assert!(project.test(&["aarch64"]).passes().contains(" 2 passed"));
}

fn a_changed_slot_fails_the_engines_snapshots_alone() {
    let project = accepted();
    project.write("jit.yaml", &ENGINE.replace("saved-fp]", "saved-fp, reserved: 2]"));
    project.test(&[]).fails(&["engines::jit::x86_64", "engines::jit::aarch64"]);
    let read = |name: &str| fs::read_to_string(project.snapshot(name)).unwrap();
    let (old, new) = (read("engines/jit.x86_64.snap"), read("engines/jit.x86_64.snap.new"));
    let added: Vec<_> = new.lines().skip(4).filter(|line| !old.contains(line)).collect();
    assert_eq!(added, ["  CFA-32   reserved, 2 words"]);
}

fn an_unexpected_fault_never_becomes_a_snapshot() {
    let scenario = SCENARIO.replace("known", "exact") + "arch: x86_64\n";
    let project = Project::with(&[("jit.yaml", ENGINE), ("scenarios/a/b c.yaml", &scenario)]);
    let printed = project.accept().fails(&["a::b c::x86_64"]);
    assert!(printed.contains("inner: truncated at 5 stops"), "{printed}");
    assert!(printed.contains("/scenarios/a/b c.yaml' --arch x86_64"), "{printed}");
    assert!(!project.snapshot("a").exists());
}

fn a_removed_scenario_leaves_stale_snapshots() {
    let project = Project::with(&[("scenarios/a.yaml", NATIVE), ("scenarios/b.yaml", NATIVE)]);
    // Another test's snapshot is none of its business.
    project.write("tests/snapshots/other__value.snap", "");
    let project = project.accepted();
    fs::remove_file(project.path("scenarios/b.yaml")).unwrap();
    let printed = project.test(&[]).fails(&["no_snapshot_is_stale"]);
    assert!(printed.contains("/b.x86_64.snap") && !printed.contains("/a.x86_64.snap"), "{printed}");
}

fn a_file_that_does_not_load_fails_and_keeps_its_snapshots() {
    for (file, text) in [("scenarios/calls/deep one.yaml", "functions: ["), ("jit.yaml", "[")] {
        let project = accepted();
        project.write(file, text);
        let printed = project.test(&[]).fails_somewhere();
        assert!(printed.contains(&format!("{file}:")), "{printed}");
        assert!(!printed.contains("delete them"), "{printed}");
    }
}

fn a_warning_fails() {
    let scenario = NATIVE.replace("} }", "}, idle: { body: [work: 1] } }");
    let project = Project::with(&[("scenarios/a.yaml", &scenario)]);
    let printed = project.accept().fails(&["nothing_is_ignored"]);
    assert!(printed.contains("`idle` is never called"), "{printed}");
}

fn an_unwinder_runs_beside_the_listed_ones() {
    let listed = format!("{NATIVE}expect: {{ mine: exact, framehop: exact }}");
    let mut project = Project::with(&[("scenarios/a.yaml", NATIVE), ("scenarios/b.yaml", &listed)]);
    project.unwinder = "mine";
    let project = project.accepted();
    let read = |name: &str| fs::read_to_string(project.snapshot(name)).unwrap();
    assert!(read("a.x86_64.snap").ends_with("\ndwarf: exact\n\nmine: exact\n"));
    assert!(read("b.x86_64.snap").ends_with("\nframehop: exact\n\nmine: exact\n"));
}

fn namesakes_have_a_snapshot_each() {
    let files = ["scenarios/a/x.yaml", "scenarios/b/x.yaml", "scenarios/y.yaml", "scenarios/y.yml"];
    let project = Project::with(&files.map(|file| (file, NATIVE))).accepted();
    for name in ["a/x", "b/x", "y.yaml", "y.yml"] {
        assert!(project.snapshot(&format!("{name}.x86_64.snap")).exists(), "{name}");
    }
}

fn a_missing_or_empty_folder_fails() {
    let project = Project::with(&[]);
    assert!(project.test(&[]).fails(&["there_are_scenarios"]).contains("there is no folder"));
    project.write("scenarios/notes.txt", "");
    assert!(project.test(&[]).fails_somewhere().contains("holds no scenario"));
}
