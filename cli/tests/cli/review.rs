//! What `stepwind diff` tells a reviewer about a change to an engine.

use std::{fs, sync::LazyLock};

use crate::{Outcome, Sandbox, TWO_SCRIPTS};

const CHECK: &str = "stepwind check frames transitions --format json";
/// What the released `check baseline --arch x86_64 --unwinder jit --format json` printed.
const FIRST_RELEASE: &str = include_str!("../reports/first-release.json");
/// GitHub's limit on a comment.
const COMMENT: usize = 65_536;

static BEFORE: LazyLock<String> = LazyLock::new(|| Sandbox::new().run(CHECK).exits(0).out);

/// With `old.json`, and `new.json` from the default engine with these `frames`.
fn changed(frames: &str, status: i32) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("e.yaml", format!("extends: spidermonkey-frame-pointers\nframes: {frames}"));
    sandbox.write("old.json", &*BEFORE);
    sandbox.write("new.json", sandbox.run(&format!("{CHECK} --engine e.yaml")).exits(status).out);
    sandbox
}

impl Sandbox {
    /// The diff's first screen, which ends at the first folded section.
    #[track_caller]
    fn diff(&self, files: &str, status: i32) -> Outcome {
        let plain = self.run(&format!("stepwind diff {files}")).exits(0);
        let mut outcome = self.run(&format!("stepwind diff {files} --fail-if-worse")).exits(status);
        assert_eq!(plain.out, outcome.out);
        assert!(outcome.out.len() < COMMENT);
        outcome.out.truncate(outcome.out.find("<details>").unwrap_or(outcome.out.len()));
        assert!(outcome.out.lines().count() <= 40, "{}", outcome.out);
        outcome.prints(["nothing got worse", "something got worse"][usize::from(status == 1)])
    }
}

impl Outcome {
    #[track_caller]
    fn prints_in_order(self, texts: &[&str]) {
        let mut rest = &*self.out;
        for text in texts {
            rest = rest.split_once(text).unwrap_or_else(|| panic!("{text:?}:\n{}", self.out)).1;
        }
    }
}

#[test]
fn swapped_slots_are_one_line_and_no_fault() {
    let slots = "arguments, this, descriptor, callee-token, return-address, saved-fp";
    let frames = format!(
        "{{ ion: &js {{ slots: [{slots}] }}, rectifier: *js,
            baseline: &b {{ slots: [{slots}, reserved: 9] }}, baseline-interpreter: *b }}"
    );
    let diff = changed(&frames, 0).diff("old.json new.json", 0).prints("No fault changed");
    let lines: Vec<_> = diff.out.lines().filter(|line| line.starts_with(['-', '|'])).collect();
    let [line] = lines[..] else { panic!("{}", diff.out) };
    for part in ["`baseline`", "`ion`", "`rectifier`", "`callee-token`", "swapped"] {
        assert!(line.contains(part), "{line}");
    }
}

#[test]
fn added_slots_show_with_the_faults_that_they_lengthen() {
    let saved = "{ x86_64: [r13, r14], aarch64: [x21, x22] }";
    let slots = format!("[descriptor, return-address, saved-fp, stub-pointer, {saved}]");
    let sandbox = changed(&format!("{{ baseline-stub: {{ slots: {slots} }} }}"), 0);
    let diff = sandbox.diff("old.json new.json", 1);
    assert!(!diff.out.contains("came") && !diff.out.contains("went"), "{}", diff.out);
    diff.prints_in_order(&["No run stopped", "`baseline-stub`", "r13", "| grew |"]);
    sandbox.diff("new.json old.json", 0).prints("| shrank |");
}

#[test]
fn a_moved_slot_shows_after_the_runs_that_it_breaks() {
    let frames =
        "{ baseline-stub: { slots: [descriptor, return-address, stub-pointer, saved-fp] } }";
    let sandbox = changed(frames, 1);
    let order = ["**Runs that stopped", "`baseline-stub`", "`stub-pointer`", "came, unexpected"];
    sandbox.diff("old.json new.json", 1).prints_in_order(&order);
}

#[test]
fn a_dropped_store_shows_after_the_runs_that_it_breaks() {
    let sandbox = changed("{ ion: { before-call: [] } }", 1);
    let store = "`ion`: `before-call` loses `last-profiling-call-site = here`";
    let order = ["**Runs that stopped", store, "came, unexpected"];
    sandbox.diff("old.json new.json", 1).prints_in_order(&order);
}

#[test]
fn a_race_that_grows_fails_although_it_is_known() {
    let stores = "set: { last-profiling-call-site: 0 }, ".repeat(4);
    let hook = format!("[{stores}set: {{ last-profiling-frame: frame }}]");
    let sandbox = changed(&format!("{{ baseline: {{ enter: {hook} }} }}"), 1);
    let diff = sandbox.diff("old.json new.json", 1).prints("outlasts its `at-most`");
    let diff = diff.prints("5 to 9 on x86_64, 7 to 11 on aarch64");
    assert!(include_str!("../../../docs/diff.md").contains(diff.out.trim_end()), "{}", diff.out);
    sandbox.run("stepwind fuzz --engine e.yaml --cases 50").exits(1).prints("too long");
}

#[test]
fn a_change_to_what_is_checked_is_said_and_hides_no_growth() {
    let sandbox = Sandbox::new();
    let report = |file: &str, name: &str, more: &str| {
        let faults = "expect: { jit: [{ verdict: truncated, in: prologue }] }";
        sandbox.write("base.yaml", format!("{TWO_SCRIPTS}{faults}"));
        sandbox.write(name, format!("extends: base.yaml\n{more}"));
        sandbox.write(file, sandbox.run(&format!("stepwind check {name} --format json")).out);
    };
    report("old.json", "a.yaml", "");
    let later = "override: { frames: { baseline: { enter: [set: { exit-frame: 0 }, inherit] } } }";
    for (name, more, status, said) in [
        ("b.yaml", "", 0, "No fault changed. No longer checked: 1 run. Newly checked: 1 run."),
        ("b.yaml", later, 1, "1 fault grew"),
        (
            "a.yaml",
            "expect: { frame-pointer: known }",
            0,
            "No fault changed. Newly checked: 1 run.",
        ),
        ("a.yaml", "skip: [callee]\nexpect: { jit: exact }", 0, "With fewer stops judged: 1 run."),
    ] {
        report("new.json", name, more);
        sandbox.diff("old.json new.json", status).prints(said);
    }
}

#[test]
fn a_report_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::with_faults();
    let report = sandbox.run("stepwind check late.yaml --format json").exits(1).out;
    sandbox.write("old.json", &report);
    let same = sandbox.diff("old.json old.json", 0).out;
    let marked = format!("\u{feff}{}", report.replace('\n', "\r\n"));
    let wide = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    for bytes in [marked.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        sandbox.write("new.json", bytes);
        assert_eq!(sandbox.diff("old.json new.json", 0).out, same);
    }
    sandbox.write("new.json", &fs::read(sandbox.path("old.json")).unwrap()[..200]);
    sandbox.run("stepwind diff old.json new.json").refuses("new.json");
}

#[test]
fn a_report_of_the_first_release_compares_with_a_new_one() {
    let sandbox = Sandbox::new();
    let check = "stepwind check baseline --arch x86_64 --unwinder jit --format json";
    sandbox.write("old.json", FIRST_RELEASE);
    sandbox.write("new.json", sandbox.run(check).exits(0).out);
    sandbox.diff("old.json new.json", 0).prints("No fault changed");

    let hook = "[set: { exit-frame: 0 }, set: { last-profiling-frame: frame }]";
    let frames = format!("frames: {{ baseline: {{ enter: {hook} }} }}");
    sandbox.write("e.yaml", format!("extends: spidermonkey-frame-pointers\n{frames}"));
    sandbox.write("new.json", sandbox.run(&format!("{check} --engine e.yaml")).exits(1).out);
    sandbox.diff("old.json new.json", 1).prints("5 to 6 on x86_64");
}
