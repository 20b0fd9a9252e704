//! `--distinct` and `--cycles`.

use crate::Sandbox;

const CHECK: &str = "stepwind check a.out --entry run --arg 2";

fn workload() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.fixture("workload.x86_64.elf", "a.out");
    sandbox
}

#[test]
fn distinct_says_how_many_stops_it_has_left_out() {
    let (sandbox, line) = (workload(), format!("{CHECK} --distinct"));
    let run = sandbox.run(&format!("{line} --format json")).exits(0).runs().remove(0);
    assert_eq!(run["repeats"], run["verdicts"]["unjudged"]);
    let [repeats, stops] = ["repeats", "stops"].map(|field| run[field].as_u64().unwrap());
    let grouped = stepwind_emu::render::figures::grouped;
    let words = format!("--distinct left out {} of {} stops", grouped(repeats), grouped(stops));
    sandbox.run(&line).exits(0).prints(&words);
    assert!(!sandbox.run(&format!("{CHECK} --format json")).out.contains("repeats"));
    sandbox.run(&line.replace("check", "profile")).refuses("a profile needs every stop");
}

#[test]
fn a_fault_that_only_repeats_show_is_not_called_absent() {
    let sandbox = Sandbox::new();
    let scenario = "arch: x86_64\nexpect: {dwarf: [{verdict: wrong}]}\n\
                    functions: {main: {body: [repeat: {times: 2, body: [work: 1]}]}}";
    sandbox.write("loop.yaml", scenario);
    sandbox.run("stepwind check loop.yaml").exits(1).prints("never happened");
    sandbox.run("stepwind check loop.yaml --distinct").exits(0);
}

#[test]
fn a_binary_has_the_detailed_model_and_a_scenario_the_simple_one_unless_a_flag_says() {
    let sandbox = workload();
    sandbox.write("late.yaml", crate::LATE);
    let model = |line: &str| {
        let run = sandbox.run(&format!("{line} --arch x86_64 --format json")).runs().remove(0);
        let is_said = sandbox.run(line).out.contains("from the detailed model");
        assert_eq!(is_said, run["cycle_model"] == "detailed");
        (is_said, run["cycles"].as_u64().unwrap())
    };
    for (line, is_detailed) in [(CHECK, true), ("stepwind check late.yaml", false)] {
        let [simple, detailed] =
            ["simple", "detailed"].map(|it| model(&format!("{line} --cycles {it}")));
        assert!(!simple.0 && detailed.0 && simple.1 != detailed.1);
        assert_eq!(model(line), if is_detailed { detailed } else { simple });
    }
    sandbox.run(&format!("{CHECK} --cycles fast")).refuses("`simple` or `detailed`");
}

#[test]
fn stops_that_distinct_leaves_out_change_no_fault() {
    let (sandbox, line) = (workload(), format!("{CHECK} --unwinder frame-pointer"));
    for (name, flag) in [("all.json", ""), ("few.json", "--distinct")] {
        sandbox.write(name, &sandbox.run(&format!("{line} --format json {flag}")).exits(1).out);
    }
    sandbox.run("stepwind diff all.json few.json").exits(0).prints("No fault changed");
    assert!(!sandbox.run("stepwind diff few.json all.json").out.contains("grew"));
    sandbox.run(&format!("{line} --write-baseline all")).exits(0);
    let few = sandbox.run(&format!("{line} --distinct --baseline all"));
    let few = few.exits(0);
    assert!(!(few.out + &few.err).contains("did not happen"));
    let written = sandbox.run(&format!("{line} --distinct --write-baseline few"));
    assert!(written.err.contains("may lack faults"));
}

#[test]
fn explain_says_that_distinct_has_left_a_stop_out() {
    let sandbox = Sandbox::new();
    sandbox.write("loop.yaml", "functions: {main: {body: [repeat: {times: 50, body: [work: 1]}]}}");
    sandbox.run("stepwind explain loop.yaml --distinct --stop 60").prints("--distinct has judged");
}

#[test]
fn stops_of_less_than_a_cycle_add_up_to_their_verdicts_share() {
    let sandbox = Sandbox::new();
    sandbox.fixture("late-annotation.x86_64.elf", "a.out");
    let run = sandbox.run("stepwind check a.out --entry top --format json").runs().remove(0);
    let number = |value: &serde_json::Value| value.as_u64().unwrap();
    let [exact, skipped] = ["exact", "skipped"].map(|it| number(&run["verdict_cycles"][it]));
    let found: u64 =
        run["findings"].as_array().unwrap().iter().map(|it| number(&it["cycles"])).sum();
    assert!(skipped > 0);
    assert_eq!((found, exact + skipped), (skipped, number(&run["cycles"])));
}
