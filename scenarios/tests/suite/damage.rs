//! A damaged file gives an error or a run, never a panic or a hang.
//!
//! Damage that stops at the parser tests only the parser, so most of these cases must run.

use std::{cell::Cell, path::Path};

use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed, TestRunner},
};
use stepwind_scenarios::{
    Error,
    files::{Document, Shelf},
    schema::Scenario,
    suite::{Selection, Suite},
};

use crate::{
    folder,
    slips::{self, PIECES},
};

/// The least share of the cases, in percent, that must get as far as running code.
const MUST_RUN: u32 = 60;

/// A scenario, the engine to run it on if that is not its own, and what chooses its target.
type Input = (String, Option<String>, Index);

fn texts(shelf: Shelf) -> Vec<String> {
    shelf.files().iter().map(|file| slips::essence(&file.text().unwrap())).collect()
}

fn damaged(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (text, slips::slip()).prop_filter_map("no change", |(text, slip)| slips::apply(&text, slip))
}

fn read(shelf: Shelf, text: &str) -> Result<Document, Error> {
    Document::from_text(shelf, Path::new("damaged.yaml"), text)
}

/// Whether any instruction ran.
fn run((scenario, engine, target): &Input) -> Result<bool, Error> {
    let engine = engine.as_ref().map(|text| read(Shelf::Engines, text)).transpose()?;
    let selection = folder::select(|s| (s.engine, s.max_stops) = (engine, Some(2000)));
    let suite = Suite::of(read(Shelf::Library, scenario)?, selection)?;
    let runs = target.get(suite.cases()).compile()?.run()?;
    assert!(!runs.is_empty());
    Ok(runs.iter().any(|run| run.stops > 0))
}

/// How many of the cases ran. Each of the others was refused at a place in a file or in generated code.
fn count_runs(cases: u32, inputs: impl Strategy<Value = Input>) -> u32 {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let ran = Cell::new(0);
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        match run(&input) {
            Ok(has_run) => ran.set(ran.get() + u32::from(has_run)),
            Err(error) => {
                let names_place =
                    ["`damaged.yaml`", "in `"].map(|it| error.message().starts_with(it));
                prop_assert!(error.origin().is_known() || names_place.contains(&true), "{error}");
            }
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    ran.get()
}

#[track_caller]
fn assert_most_run(cases: u32, inputs: impl Strategy<Value = Input>) {
    let ran = count_runs(cases, inputs);
    println!("{ran} of {cases} cases ran");
    assert!(100 * ran >= MUST_RUN * cases, "only {ran} of {cases} cases ran");
}

#[test]
fn a_damaged_scenario_is_refused_or_more_often_run() {
    assert_most_run(400, (damaged(select(texts(Shelf::Library))), Just(None), any::<Index>()));
}

#[test]
fn a_damaged_engine_is_refused_or_more_often_run() {
    let engine_of = |text: &String| {
        let suite = Suite::of(read(Shelf::Library, text).unwrap(), Selection::default()).unwrap();
        let engine = suite.cases()[0].scenario().unwrap().engine;
        let name = engine.as_ref().map_or(Scenario::DEFAULT_ENGINE, |name| name.as_str());
        let file = Shelf::Engines.files().into_iter().find(|file| file.name() == name);
        Some((text.clone(), slips::essence(&file?.text().unwrap())))
    };
    let pairs: Vec<_> = texts(Shelf::Library).iter().filter_map(engine_of).collect();
    let inputs = select(pairs).prop_flat_map(|(scenario, engine)| {
        (Just(scenario), damaged(Just(engine)).prop_map(Some), any::<Index>())
    });
    assert_most_run(300, inputs);
}

#[test]
fn a_heap_of_yaml_syntax_is_refused() {
    let heap = prop::collection::vec(select(PIECES), 0..30).prop_map(|pieces| pieces.concat());
    assert_eq!(count_runs(100, (heap, Just(None), any::<Index>())), 0);
}
