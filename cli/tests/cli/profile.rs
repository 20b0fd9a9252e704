//! `stepwind profile` and `stepwind bookkeeping`.

use std::fs;

use crate::sandbox::Sandbox;

const CHAIN: &str = "
functions:
  main: { kind: native, body: [call: outer] }
  outer: { kind: ion, body: [repeat: { times: 10, body: [call: inner] }] }
  inner: { kind: ion, body: [work: 3] }
";

fn with_chain() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("chain.yaml", CHAIN);
    sandbox
}

#[test]
fn an_exact_unwinder_gives_the_true_profile() {
    let sandbox = Sandbox::new();
    sandbox.fixture("workload.aarch64.elf", "work");
    let outcome = sandbox.run("stepwind profile work --entry run --arg 1 --interval 7 --out o");
    outcome
        .exits(0)
        .prints("one every 7 cycles")
        .prints("\n0% of the samples")
        .prints("o/work.svg");
    let read = |name: &str| fs::read_to_string(sandbox.path(name)).unwrap();
    assert!(read("o/work.true.folded").contains("_start;run;chain;chain"));
    assert_eq!(read("o/work.true.folded"), read("o/work.unwound.folded"));
}

#[test]
fn a_profile_that_cannot_be_taken_or_written_is_an_error() {
    let sandbox = with_chain();
    for (flags, reason) in [
        ("--interval 0", "--interval"),
        ("--max-stops 5", "still running"),
        ("--out chain.yaml", "cannot create `chain.yaml`"),
    ] {
        let outcome = sandbox.run(&format!("stepwind profile chain.yaml {flags}")).exits(2);
        assert!(outcome.err.contains(reason), "{outcome:?}");
    }
}

#[test]
fn bookkeeping_grows_with_calls_except_in_the_ideal_engine() {
    let sandbox = with_chain();
    sandbox.write("more.yaml", CHAIN.replace("times: 10", "times: 11"));
    let instructions = |file: &str, engine: &str| -> u64 {
        let outcome = sandbox.run(&format!("stepwind bookkeeping {file} --arch x86_64")).exits(0);
        let row = outcome.out.lines().find(|line| line.starts_with(engine)).unwrap();
        row.split_whitespace().nth(2).unwrap().parse().unwrap()
    };
    let [ideal, frame_pointers, descriptors] =
        ["ideal", "spidermonkey-frame-pointers", "spidermonkey-descriptors"]
            .map(|engine| instructions("more.yaml", engine) - instructions("chain.yaml", engine));
    assert!(ideal == 0 && 0 < frame_pointers && frame_pointers < descriptors);
}

#[test]
fn bookkeeping_counts_scenarios_that_only_turn_tables_on() {
    let outcome = with_chain().run("stepwind bookkeeping ion-calls-ion --arch x86_64").exits(0);
    assert!(outcome.out.contains("Totals of 1 case."), "{}", outcome.out);
}
