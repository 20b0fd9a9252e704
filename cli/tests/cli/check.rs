//! Exit statuses, flags and formats.

use serde_json::json;

use crate::{LATE, Sandbox};

#[test]
fn the_exit_status_says_who_is_at_fault() {
    let sandbox = Sandbox::with_faults();
    sandbox.run("stepwind check late.yaml --arch aarch64").exits(0).prints("all as expected");
    sandbox.run("stepwind check late.yaml").exits(1).prints("1 not as expected");
    sandbox.run("stepwind check late.yaml --max-stops 3").refuses("--max-stops");
    sandbox.run("stepwind check late.yaml --skip main --skip leaf").refuses("no stop was judged");
}

#[test]
fn an_expected_fault_passes_and_is_brief_unless_asked_for() {
    let sandbox = Sandbox::new();
    let fault = "{ verdict: [truncated, wrong], in: leaf+1, reason: The row comes late. }";
    sandbox.write("late.yaml", format!("{LATE}arch: x86_64\nexpect: {{ dwarf: [{fault}] }}"));
    let brief = sandbox.run("stepwind check late.yaml").exits(0).prints("The row comes late.");
    assert!(!brief.out.contains("true stack"));
    sandbox.run("stepwind check late.yaml --verbose").exits(0).prints("true stack");
    sandbox.run("stepwind explain late.yaml").prints("expected: The row comes late.");
    sandbox.run("stepwind check late.yaml --arch aarch64").exits(1).prints("never happened");
}

#[test]
fn json_has_the_fields_that_scripts_rely_on() {
    let sandbox = Sandbox::with_faults();
    let outcome = sandbox.run("stepwind check late.elf --entry top --format json").exits(1);
    let names = ["name", "arch", "os", "sampler", "unwinder", "view", "as_expected", "error"];
    assert_eq!(outcome.fields(&names), ["late.elf x86_64 linux signal dwarf physical false null"]);
    assert_eq!(outcome.fields(&["stops", "stops_in_window"]), ["20 0"]);
    let run = &outcome.runs()[0];
    let verdicts = json!({ "exact": 18, "truncated": 0, "skipped": 2, "wrong": 0,
                           "declined": 0, "crashed": 0, "unjudged": 0 });
    assert_eq!(run["verdicts"], verdicts);
    let finding = json!({ "function": "f", "offset": 14, "instruction": "test eax, eax",
                          "verdict": "skipped", "count": 1, "first_stop": 12 });
    for (key, value) in finding.as_object().unwrap() {
        assert_eq!(&run["findings"][0][key], value, "{key}");
    }
    assert_eq!(run["findings"][0]["expected"][1], json!({ "function": "a", "offset": 9 }));
    assert_eq!(run["findings"][0]["actual"][1]["function"], "top");
}

#[test]
fn repeated_flags_multiply_and_override_the_file() {
    let sandbox = Sandbox::with_faults();
    let outcome = sandbox.run(
        "stepwind check late.yaml --format json --arch arm64 --os macos \
         --unwinder framehop --unwinder dwarf --sampler copy,suspend",
    );
    assert_eq!(
        outcome.fields(&["arch", "os", "unwinder", "sampler"]),
        ["framehop copy", "framehop suspend", "dwarf copy", "dwarf suspend"]
            .map(|rest| format!("aarch64 macos {rest}"))
    );
}

#[test]
fn only_and_skip_narrow_what_is_judged() {
    let sandbox = Sandbox::with_faults();
    sandbox.run("stepwind check late.elf --entry top --skip f").exits(0).prints("unjudged");
    sandbox.run("stepwind check late.elf --entry top --only f").exits(1).prints("8 answers");
}

#[test]
fn an_argument_may_be_hexadecimal() {
    let sandbox = Sandbox::new();
    sandbox.fixture("workload.aarch64.elf", "work");
    let stops = |arg: &str| {
        let line = format!("stepwind check work --entry run --arg {arg} --format json");
        sandbox.run(&line).fields(&["stops"])
    };
    assert_eq!(stops("0x2"), stops("2"));
    assert_ne!(stops("1"), stops("2"));
}

#[test]
fn the_report_does_not_depend_on_the_number_of_jobs() {
    let sandbox = Sandbox::new();
    (0..6).for_each(|number| sandbox.write(&format!("all/{number}.yaml"), LATE));
    let [one, many] = [1, 5].map(|jobs| sandbox.run(&format!("stepwind check all --jobs {jobs}")));
    assert_eq!(one.exits(1).prints("explain all/5.yaml").out, many.out);
}

#[test]
fn the_other_formats_keep_the_exit_status() {
    let sandbox = Sandbox::with_faults();
    let format = |name| sandbox.run(&format!("stepwind check late.yaml --format {name}")).exits(1);
    format("junit").prints(r#"tests="2" failures="1" errors="0""#).prints("stepwind explain");
    format("table").prints("| `late` | aarch64 | 100% |");
}

#[test]
fn a_command_that_dies_is_the_unwinders_fault() {
    let sandbox = Sandbox::with_faults();
    let outcome = sandbox.run("stepwind check late.elf --entry top --unwinder-cmd false");
    outcome.exits(1).prints("crashed").prints("--unwinder-cmd false --stop 0");
}
