//! The renderers, on reports written out here so that each test shows its whole input.

use serde_json::{Value, json};
use unwind_core::{Arch, Os, View};

use super::*;
use crate::model::{Finding, Report, Run, Sampler, Verdict};

/// `f+4 main+9` as frames. `main+9?` is optional.
fn frames(text: &str) -> Vec<Value> {
    let frame = |frame: &str| {
        let (function, offset) = frame.trim_end_matches('?').rsplit_once('+').unwrap();
        let offset: u64 = offset.parse().unwrap();
        json!({ "function": function, "offset": offset, "optional": frame.ends_with('?') })
    };
    text.split(' ').map(frame).collect()
}

/// An unexpected stop at the top of `truth`, blamed on the last frame that `answer` has right.
fn finding(instruction: &str, verdict: Verdict, truth: &str, answer: &str) -> Finding {
    let (truth, answer) = (frames(truth), frames(answer));
    let index = truth.iter().zip(&answer).take_while(|(a, b)| a == b).count() - 1;
    let finding = json!({
        "function": truth[0]["function"], "offset": truth[0]["offset"], "size": 4,
        "instruction": instruction, "verdict": verdict, "count": 1, "unexpected": 1, "cycles": 10,
        "first_stop": 7, "example_stop": 7, "expected": truth, "actual": answer,
        "blame": { "index": index, "frame": truth[index] },
    });
    serde_json::from_value(finding).unwrap()
}

/// A stop that loses its caller.
fn skipping(place: &str, instruction: &str) -> Finding {
    let (truth, answer) = (format!("{place} main+8 _start+4"), format!("{place} _start+4"));
    finding(instruction, Verdict::Skipped, &truth, &answer)
}

/// A run of 100 stops of 10 cycles each.
fn run(name: &str, unwinder: &str, findings: Vec<Finding>) -> Run {
    let target = (Arch::Aarch64, Os::Linux);
    let mut run = Run::new(name, target, Sampler::Signal, unwinder, View::Physical);
    (run.stops, run.cycles) = (100, 1000);
    let exact = (Verdict::Exact, 100 - findings.len() as u64);
    for (verdict, stops) in findings.iter().map(|finding| (finding.verdict, 1)).chain([exact]) {
        run.verdicts[verdict] += stops;
        run.verdict_cycles[verdict] += 10 * stops;
    }
    Run { as_expected: findings.iter().all(Finding::is_expected), findings, ..run }
}

fn text(runs: Vec<Run>) -> String {
    Text::new(&Report::new(runs)).page().to_string()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[test]
fn a_bad_function_is_one_finding_however_many_callees_it_has() {
    let beneath = |top: &str| {
        let (truth, answer) = (format!("{top} bad+8 main+8"), format!("{top} bad+8"));
        finding("ret", Verdict::Truncated, &truth, &answer)
    };
    let own = finding("bl a", Verdict::Truncated, "bad+4 main+8", "bad+4");
    let findings = vec![beneath("a+0"), beneath("a+4"), beneath("b+0"), own];
    let report = Report::new(vec![run("p", "mine", findings)]);
    let commands = ["stepwind explain p".to_owned()];
    let text = Text::new(&report).explained_by(&commands).page().to_string();
    assert_has(
        &text,
        "FAIL p: mine on aarch64 linux

  bad: truncated at 4 stops, 4.0% of cycles
    bad+4  bl a  truncated  1 stop
    while it calls: a (2 stops), b (1 stop)

    at bad+4  bl a
       true stack  mine
       bad+4       bad+4
    >  main+8      -

    stepwind explain p --stop 7
",
    );
    assert_eq!(text.matches("stepwind explain").count(), 1);
}

#[test]
fn a_frame_that_may_be_left_out_is_not_the_first_difference() {
    let lossy = finding("nop", Verdict::Skipped, "f+0 f+4? g+4 h+4 main+4", "f+0 g+4 main+4");
    let text = text(vec![run("p", "mine", vec![lossy])]);
    assert_has(
        &text,
        "       f+4 (optional)  -\n       g+4             g+4\n    >  h+4             -\n",
    );
}

#[test]
fn a_false_tier_is_marked_although_its_frame_may_be_left_out() {
    let stack = |tier: &str, optional: bool| {
        let frames = json!([{ "script": "f", "tier": tier, "inline_depth": 0, "optional": optional },
                            { "script": "g", "tier": "ion", "inline_depth": 0 }]);
        serde_json::from_value(frames).unwrap()
    };
    let (expected, actual) = (stack("ion", true), stack("baseline", false));
    let false_tier =
        Finding { verdict: Verdict::Wrong, expected, actual, ..skipping("f+0", "nop") };
    assert_has(
        &text(vec![run("p", "mine", vec![false_tier])]),
        ">  f (ion) (optional)  f (baseline)\n",
    );
}

#[test]
fn a_false_tier_shows_although_frames_are_missing_too() {
    let frame = |script, tier, optional| json!({ "script": script, "tier": tier, "inline_depth": 0, "optional": optional });
    let stack = |frames: &[_]| serde_json::from_value(json!(frames)).unwrap();
    let expected = stack(&[frame("f", "ion", true), frame("g", "ion", false)]);
    let actual = stack(&[frame("f", "baseline", false)]);
    let finding = Finding { verdict: Verdict::Wrong, expected, actual, ..skipping("f+0", "nop") };
    assert_has(&snapshot(&[run("p", "mine", vec![finding])]), "answer  [f (baseline)]");
}

#[test]
fn expected_faults_fit_on_a_page_unless_they_are_asked_for() {
    let program = |number: usize| {
        let reason = Some(format!("reason {}", number % 50));
        let known = Finding { unexpected: 0, reason, ..skipping("f+0", "nop") };
        run(&format!("p{number}"), "mine", vec![known])
    };
    let report = Report::new((0..300).map(program).collect());
    let brief = Text::new(&report).page().to_string();
    assert!(brief.lines().count() < 25, "{brief}");
    assert_has(&brief, "mine      30,000  99.0%     1.0%        -\n");
    assert_has(&brief, "50 expected faults, the 5 commonest");
    assert_has(&brief, "300 runs of 300 programs, 30,000 answers judged: all as expected");
    let full = Text::new(&report).verbose(true).page().to_string();
    assert_eq!(full.matches("true stack").count(), 300);
}

#[test]
fn a_fault_that_never_happened_is_named() {
    let absent_faults = vec!["{ verdict: wrong }".into()];
    let text = text(vec![Run { as_expected: false, absent_faults, ..run("p", "mine", vec![]) }]);
    assert_has(&text, "expected, but never happened: { verdict: wrong }");
    assert_has(&text, "1 not as expected");
}

#[test]
fn instructions_that_never_ran_are_listed() {
    let missed = [8, 12, 24].map(|offset| json!({ "offset": offset, "size": 4, "text": "nop" }));
    let functions = json!([{ "name": "f", "stops": 5, "cycles": 5, "instructions_run": 5,
                             "never_ran": missed, "regions": [] }]);
    let functions = serde_json::from_value(functions).unwrap();
    let text = text(vec![Run { functions, ..run("p", "mine", vec![]) }]);
    assert_has(&text, "3 of 8 instructions in the functions entered never ran");
    assert_has(&text, "  f  +8 to +12, +24\n");
}

#[test]
fn a_snapshot_joins_the_instructions_that_share_a_fault() {
    let mut findings: Vec<_> = (0..8).map(|n| skipping(&format!("f+{}", 4 * n), "nop")).collect();
    findings.push(Finding { regions: vec!["epilogue".into()], ..skipping("f+60", "ret") });
    findings.iter_mut().for_each(|finding| finding.unexpected = 0);
    assert_eq!(
        snapshot(&[run("p", "mine", findings), run("p", "dwarf", vec![])]),
        "\
unwinder  stops        exact    skipped  no root
mine        100   91 (91.0%)  9  (9.0%)        -
dwarf       100  100  (100%)          -        -

== mine

f: skipped
  +0      nop
  +4      nop
  +8      nop
          (3 more)
  +24     nop
  +28     nop
  +60     ret       epilogue
  true    f < [main] < _start
  answer  f < [] < _start
"
    );
}

#[test]
fn a_snapshot_puts_known_faults_last_and_in_brief() {
    let known = |finding| Finding { unexpected: 0, known: true, ..finding };
    let mut findings: Vec<_> =
        (0..4).map(|n| known(skipping(&format!("f+{}", 4 * n), "nop"))).collect();
    findings.push(known(skipping("f+60", "ret")));
    findings.push(known(finding("brk", Verdict::Wrong, "g+0 a+4 b+4", "g+0 x+4 b+4")));
    findings.push(skipping("h+0", "nop"));
    let text = snapshot(&[run("p", "mine", findings)]);
    let (own, known) = text.split_once("-- known\n").unwrap();
    assert_has(own, "h: skipped (UNEXPECTED)");
    assert_eq!(
        known,
        "\
f: skipped  f < [-main-] < _start
  +0    nop; (2 more); nop
  +60   ret
g: wrong  g < [-a-]{+x+} < b
  +0    brk
"
    );
}

#[test]
fn hostile_names_stay_text_in_every_format() {
    let name = "\x1b[2J</a>|`\n&";
    let runs = vec![run(name, name, vec![skipping(&format!("{name}+0"), name)])];
    let report = Report::new(runs);
    let (text, empty) = (Text::new(&report), Report::new(vec![]));
    let markdown = [matrix(&report), diff(&empty, &report)];
    let plain = [text.page().to_string(), snapshot(&report.runs), junit(&text)];
    for output in plain.iter().chain(&markdown) {
        assert!(!output.contains('\x1b'), "{output}");
    }
    assert_has(&plain[0], r"FAIL \u{1b}[2J</a>|`\n&: ");
    assert!(!plain[2].contains("</a>") && !plain[2].contains("\n&:"), "{}", plain[2]);
    markdown.iter().for_each(|output| assert_has(output, r"| `` \u{1b}[2J</a>\|`\n& `` "));
}

#[test]
fn junit_tells_failures_from_errors() {
    let error = Some("no `main`\nat all".into());
    let broken = Run { as_expected: false, error, ..run("q", "mine", vec![]) };
    let failing = run("p", "mine", vec![skipping("f+0", "nop")]);
    let xml = junit(&Text::new(&Report::new(vec![run("p", "dwarf", vec![]), failing, broken])));
    assert_has(&xml, r#"<testsuites name="stepwind" tests="3" failures="1" errors="1">"#);
    assert_has(&xml, r#"<testcase classname="p" name="dwarf on aarch64 linux"/>"#);
    assert_has(&xml, r#"<failure message="the unwinder is not as expected">FAIL p: mine"#);
    assert_has(&xml, r#"<error message="no `main`">"#);
}

#[test]
fn the_matrix_has_a_cell_for_each_unwinder_and_program() {
    let failing = run("p", "b", vec![skipping("f+0", "nop")]);
    let report = Report::new(vec![run("p", "a", vec![]), failing, run("q", "b", vec![])]);
    assert_eq!(
        matrix(&report),
        "\
| program  | target   | `a`   | `b`      |
| ---      | ---      | --:   | --:      |
| `p`      | aarch64  | 100%  | 99.0% !  |
| `q`      | aarch64  |       | 100%     |
| all      |          | 100%  | 99.5% !  |
"
    );
}

#[test]
fn a_diff_of_reports_with_no_causes_passes_over_code_that_only_moved() {
    let report = |findings| Report::new(vec![run("p", "mine", findings)]);
    let old =
        report(vec![skipping("f+0", "b f+8"), skipping("f+8", "ret"), skipping("g+0", "nop")]);
    let new =
        report(vec![skipping("f+4", "b f+12"), skipping("f+12", "ret"), skipping("h+0", "nop")]);
    assert!(!Diff::new(&old, &old).is_worse());
    let text = diff(&old, &new);
    assert_has(&text, "1 fault came, 1 fault went");
    assert_has(&text, "| **came, unexpected** | `h` |");
    assert_has(&text, "| went | `g` |");
}

#[test]
fn a_diff_does_not_call_a_fault_gone_when_its_run_failed() {
    let old = Report::new(vec![run("p", "mine", vec![skipping("f+0", "nop")])]);
    let new = Report::new(vec![Run { error: Some("no".into()), ..run("p", "mine", vec![]) }]);
    let text = diff(&old, &new);
    assert_has(&text, "1 run stopped being as expected. No fault changed.");
    assert_has(&text, "| **not as expected** | **error** |");
}

#[test]
fn a_diff_names_an_unreadable_input_by_its_target_alone() {
    let new = Report::new(vec![Run { error: Some("no".into()), ..run("p", "", vec![]) }]);
    assert_has(&diff(&Report::new(vec![]), &new), "| `p` | `aarch64 linux` | not run |");
}

#[test]
fn a_diff_of_any_size_fits_a_comment() {
    let name = |number: usize| format!("{number}{}", "\u{1b}|".repeat(400));
    let broken = |n| run(&name(n), &name(n / 9), vec![skipping(&(name(n / 3) + "+0"), "nop")]);
    let text = diff(&Report::new(vec![]), &Report::new((0..900).map(broken).collect()));
    assert!(text.len() < 65_536, "{}", text.len());
    assert_has(&text, "900 runs stopped being as expected. 300 faults came.");
    assert_has(&text, "which do not fit here");
}
