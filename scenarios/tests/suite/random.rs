//! Random and exhaustive chains raise no false alarm, and find what is planted.

use std::{collections::BTreeSet, ops::Range};

use proptest::strategy::ValueTree;
use stepwind_emu::render::Text;
use stepwind_scenarios::{
    files::{Document, Shelf},
    random::{Chains, Failure},
    suite::{Selection, Suite},
    yaml::Target,
};
use unwind_core::Arch;

use crate::folder::{Folder, select};

const ENGINES: [&str; 3] = ["ideal", "spidermonkey-frame-pointers", "spidermonkey-descriptors"];

fn chains(engine: &str, unwinders: &[&str]) -> Chains {
    let selection = select(|s| {
        s.engine = Some(Document::find(Shelf::Engines, engine).unwrap());
        s.unwinders = unwinders.iter().map(|name| name.to_string()).collect();
    });
    Chains::new(selection).unwrap()
}

#[track_caller]
fn assert_none(failure: Option<Failure>) {
    if let Some(Failure { sketch, report, .. }) = failure {
        panic!("{sketch}\n{}", Text::new(&report).page());
    }
}

/// Runs chains on which `unwinder` must have no inexact stop at all, known or not.
fn assert_exact(engine: &str, unwinder: &str, seeds: Range<u64>) {
    assert_none(chains(engine, &[unwinder]).fuzz(seeds, 0, |report| {
        assert!(report.runs.iter().all(|run| !run.as_expected || run.findings.is_empty()));
    }));
}

#[test]
fn jit_is_exact_on_the_ideal_engine() {
    assert_exact("ideal", "jit", 0..100);
}

#[test]
fn the_spidermonkey_engines_show_only_their_known_faults() {
    assert_none(chains(ENGINES[1], &["jit", "gecko"]).fuzz(100..200, 0, |_| {}));
    assert_none(chains(ENGINES[2], &["jit", "gecko"]).fuzz(200..300, 0, |_| {}));
}

#[test]
fn dwarf_is_exact_with_tables_on() {
    for (engine, first) in ENGINES.into_iter().zip([300, 330, 360]) {
        assert_exact(engine, "dwarf", first..first + 30);
    }
}

#[test]
fn windows_is_exact_with_tables_on() {
    assert_exact(ENGINES[0], "windows", 400..460);
    assert_exact(ENGINES[1], "windows", 430..460);
}

#[test]
fn an_engine_with_no_profiler_is_walked_by_its_tables() {
    let chains = chains("v8-like", &[]);
    assert_eq!(chains.seeded(0).current().run().runs[0].unwinder, "dwarf");
    assert_none(chains.fuzz(460..490, 0, |_| {}));
}

/// Each run is held to its prediction, so equal predictions mean equal runs.
#[test]
fn both_architectures_give_the_same_result_and_script_stacks() {
    let chains = chains(ENGINES[1], &["jit"]);
    for seed in 500..530 {
        let mut sketch = chains.seeded(seed).current();
        let [one, other] = Arch::ALL.map(|arch| {
            sketch.chain.arch = arch;
            let compiled = sketch.suite().unwrap().cases()[0].compile().unwrap();
            assert_eq!(compiled.run().unwrap()[0].error, None, "{sketch}");
            compiled.program.prediction.unwrap()
        });
        assert!(one.result.is_some() && one.script_events.is_some() && one == other, "{sketch}");
    }
}

#[test]
fn chains_reach_every_kind_step_and_target_and_read_back_unchanged() {
    let chains = chains(ENGINES[1], &[]);
    let (mut kinds, mut steps, mut targets) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for seed in 0..150 {
        let sketch = chains.seeded(seed).current();
        let read = sketch.suite().unwrap().cases()[0].scenario().unwrap();
        assert_eq!(read.chain(&sketch.chain.name, sketch.chain.target()).unwrap(), sketch.chain);
        targets.insert(sketch.chain.target());
        for function in sketch.chain.functions.values() {
            kinds.insert(function.kind_name().to_owned());
            steps.extend(function.all_steps().map(|step| name(&serde_json::json!(step))));
        }
    }
    assert!(targets.into_iter().eq(Target::all()));
    let engine = chains.seeded(0).current().suite().unwrap().cases()[0].compile().unwrap().engine;
    let functions = engine.frames.into_iter().filter(|(_, frame)| frame.role.runs_functions());
    assert_eq!(kinds, functions.map(|(name, _)| name).collect());
    let schema = schemars::schema_for!(stepwind_scenarios::schema::Step).to_value();
    let variants = schema["oneOf"].as_array().unwrap().iter();
    assert_eq!(steps, variants.map(|v| name(v.get("const").unwrap_or(&v["properties"]))).collect());
}

/// A step's name: the value itself, or its one key.
fn name(step: &serde_json::Value) -> String {
    step.as_str().or_else(|| Some(step.as_object()?.keys().next()?)).unwrap().into()
}

#[test]
fn a_planted_fault_is_found_shrunk_and_saved_as_a_file_that_fails() {
    let broken = "extends: spidermonkey-frame-pointers\nexit-stub: { on-frame: [] }";
    let folder = Folder::with(&[("engines/broken.yaml", broken)]);
    let chains = chains(folder.path("engines/broken.yaml").to_str().unwrap(), &["jit"]);
    let failure = chains.fuzz(0..100, 1, |_| {}).expect("the fault is found");
    assert!(failure.sketch.chain.functions.len() <= 3, "{}", failure.sketch);
    assert_eq!(chains.fuzz(0..100, 3, |_| {}).unwrap().sketch.chain, failure.sketch.chain);

    let saved = failure.save(&folder.path("found")).unwrap();
    assert!(std::fs::read_to_string(&saved).unwrap().contains("engine: ../engines/broken.yaml"));
    let report = Suite::gather(&[saved], Selection::default()).unwrap().run();
    assert!(!report.as_expected() && !report.has_errors());
    assert_eq!(report, failure.report);
}

#[test]
fn chains_of_two_calls_use_every_rule_and_all_of_the_exit_stub() {
    for engine in ENGINES {
        let survey = chains(engine, &["jit"]).survey(2, 0, |_| {}, |_| {}).unwrap();
        assert!(survey.is_complete(), "{engine}: {:#?} {:#?}", survey.rules, survey.exit_stub_gaps);
        assert_none(survey.failure);
    }
}

#[test]
fn chains_of_one_call_leave_rules_and_branches_unused() {
    let survey = chains(ENGINES[1], &["jit"]).survey(1, 0, |_| {}, |_| {}).unwrap();
    assert!(survey.rules.iter().any(|rule| rule.1 == 0) && !survey.exit_stub_gaps.is_empty());
}
