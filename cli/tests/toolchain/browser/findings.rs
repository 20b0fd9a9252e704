//! Each finding is one press away and is explained, and each stop shows what is true of it.

use serde_json::{Value, json};
use stepwind_emu::{Finding, Run};

use super::{address_of, chromium::Chromium, driver::Browser};
use crate::sandbox::Sandbox;

/// `rectifier-caller-broken`, less the expectation of its last fault.
const ONE_FAULT_SHORT: &str = "extends: rectifier-caller-broken
expect:
  jit:
    - { verdict: truncated, in: prologue, function: callee, missing: caller }
    - { verdict: wrong, in: [rectifier, baseline-stub, exit], extra: callee }
    - { verdict: wrong, in: [baseline-stub, exit, vm, exit-stub], extra: garbage }";

fn in_order(run: &Run) -> Vec<&Finding> {
    let mut findings: Vec<_> = run.findings.iter().collect();
    findings.sort_by_key(|finding| (finding.is_expected(), finding.example_stop));
    findings
}

/// The page is open at the first finding of `run`.
fn visit_each_finding(browser: &mut Chromium, run: &Run) {
    let findings = in_order(run);
    for (finding, number) in findings.iter().zip(1..) {
        let standing = if finding.is_expected() { "expected" } else { "not expected" };
        let position = browser.text("position");
        let wanted = format!("{number} of {}, {standing}", findings.len());
        assert!(position.starts_with(&wanted), "{position} is not {wanted}");
        assert_eq!(browser.stop(), finding.example_stop);
        browser.press("n");
    }
    assert_eq!(browser.stop(), findings[0].example_stop);
    assert_eq!(browser.text("notice"), "Round to the first finding.");
    for finding in findings.iter().rev() {
        browser.press("p");
        assert_eq!(browser.stop(), finding.example_stop);
    }
}

#[test]
fn each_finding_takes_one_press_and_the_ends_wrap() {
    let (sandbox, mut browser) = (Sandbox::new(), Chromium::new());
    let runs = sandbox.page("rectifier-caller-broken", 0);
    assert_eq!(runs.len(), 2);
    for run in runs {
        assert!(run.findings.len() >= 10);
        browser.open(&sandbox, &address_of(&run));
        visit_each_finding(&mut browser, &run);
    }
}

#[test]
fn unexpected_findings_come_first_and_stand_out_on_the_timeline() {
    let (sandbox, mut browser) = (Sandbox::new(), Chromium::new());
    sandbox.write("short.yaml", ONE_FAULT_SHORT);
    let run = sandbox.page("short.yaml --arch x86_64", 1).remove(0);
    browser.open(&sandbox, "");
    visit_each_finding(&mut browser, &run);
    assert!(browser.text("explanation").contains("jit, suspend sampler: wrong, not expected"));
    let stops: u64 = run.findings.iter().map(|finding| finding.unexpected).sum();
    assert!(browser.text("legend").starts_with(&format!("{stops} wrong, not expected")));

    browser.type_stop(0);
    let findings = in_order(&run);
    let (unexpected, expected) = (findings[0], findings[findings.len() - 2]);
    assert!(expected.is_expected() && expected.verdict == unexpected.verdict);
    let [unexpected, expected] = [unexpected, expected].map(|finding| {
        browser.see(&format!("paint('timeline', {}.5 / {})", finding.example_stop, run.stops))
    });
    assert!(unexpected["wrong"].as_u64().unwrap() > expected["wrong"].as_u64().unwrap() + 10);
    assert!(unexpected["ink"].is_u64() && expected["ink"].is_null(), "a flag marks it");
}

/// What the page shows after each of `count` presses of a key.
fn walk(browser: &mut Chromium, key: &str, count: usize) -> Vec<(u64, String, Vec<String>)> {
    let seen = browser.see(&format!(
        "Array.from({{ length: {count} }}, () => {{
            const seen = [stop(), text('explanation'), stack()];
            dispatchEvent(new KeyboardEvent('keydown', {{ key: '{key}' }}));
            return seen;
        }})"
    ));
    serde_json::from_value(seen).unwrap()
}

fn assert_findings_are_explained(browser: &mut Chromium, run: &Run) {
    let findings = in_order(run);
    let seen = walk(browser, "n", findings.len());
    for (finding, (stop, explanation, stack)) in findings.iter().zip(seen) {
        let heading = format!("stop {stop}: {}+{} ", finding.function, finding.offset);
        assert!(explanation.starts_with(&heading), "{explanation}");
        assert!(explanation.contains("true stack"), "{explanation}");
        let optional = |is_optional| if is_optional { " (optional)" } else { "" };
        let truth = finding.expected.iter().map(|f| format!("{f}{}", optional(f.optional)));
        assert_eq!(stack, truth.collect::<Vec<_>>(), "{explanation}");
    }
}

#[test]
fn every_finding_of_a_folder_is_explained() {
    let (sandbox, mut browser) = (Sandbox::new(), Chromium::new());
    let mut runs = sandbox.page("frames --arch aarch64", 0);
    runs.retain(|run| !run.findings.is_empty());
    assert!(runs.len() > 5);
    for run in runs {
        browser.open(&sandbox, &address_of(&run));
        assert_findings_are_explained(&mut browser, &run);
    }
}

#[test]
fn findings_too_many_to_explain_in_full_still_show_both_stacks() {
    let (sandbox, mut browser) = (Sandbox::new(), Chromium::new());
    let body = format!("push rbx\\n{}pop rbx\\nret", "nop\\n".repeat(4100));
    let functions = format!("{{ main: {{ body: [call: bare] }}, bare: {{ asm: \"{body}\" }} }}");
    sandbox.write("many.yaml", format!("arch: x86_64\nfunctions: {functions}"));
    let run = sandbox.page("many.yaml", 1).remove(0);
    assert!(run.findings.len() > 4100);
    browser.open(&sandbox, "");
    browser.press("p");
    assert!(browser.text("position").starts_with("4,10"));
    let explanation = browser.text("explanation");
    assert!(explanation.contains("true stack") && explanation.contains("cause: "), "{explanation}");
    assert!(!explanation.contains("\nregisters"), "{explanation}");
    let stop = browser.stop();
    assert!(browser.text("note").ends_with(&format!("--stop {stop}")));
}

#[test]
fn in_a_million_stops_a_lone_fault_shows_and_each_stop_has_its_own_stack() {
    let (sandbox, mut browser) = (Sandbox::new(), Chromium::new());
    sandbox.write(
        "long.yaml",
        "arch: x86_64
functions:
  main: { kind: native, body: [call: spin, call: late, call: other] }
  other: { kind: native, body: [call: spin] }
  spin: { kind: native, body: [repeat: { times: 10000, body: [work: 50] }] }
  late: { asm: \"push rbx\\n pop rbx\\n ret\" }",
    );
    sandbox.page("long.yaml", 1);
    assert!(sandbox.path("page.html").metadata().unwrap().len() < 2 << 20);
    browser.open(&sandbox, "");
    let opening = sandbox.run("stepwind explain long.yaml").prints(": late+1 ").out;
    assert_eq!(browser.text("explanation"), opening);

    for (fraction, callers) in [(0.25, "main _start"), (0.75, "other main _start")] {
        browser.click("timeline", fraction);
        let stop = browser.stop();
        let names = browser.see("stack().map((frame) => frame.split('+')[0]).join(' ')");
        assert_eq!(names, format!("spin {callers}"));
        assert!(browser.text("explanation").starts_with(&format!("stop {stop}: spin+")));

        // The command in the note gives the same stack, offsets and all.
        let note = browser.text("note");
        let mut outcome = sandbox.run(note.split_once("run ").unwrap().1).exits(0);
        for frame in browser.see("stack()").as_array().unwrap().iter().flat_map(Value::as_str) {
            outcome = outcome.prints(&format!(" {frame} {frame} "));
        }
    }
    let shows = "Array.from({ length: 200 }, (_, x) => paint('timeline', 0.49 + x / 10000))
                 .some((column) => column.ink && column.exact && Object.keys(column).length === 3)";
    assert_eq!(browser.see(shows), json!(true));
    browser.press("p");
    assert_eq!(browser.text("explanation"), opening);
}
