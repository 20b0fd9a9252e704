//! A damaged file gives an error or a run, never a panic or a hang.

use std::path::Path;

use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};
use stepwind_scenarios::{
    Error,
    files::{Document, Shelf},
    suite::{Selection, Suite},
};

use crate::folder;

const PIECES: &[&str] = &[
    "",
    "\n",
    "\r",
    "\t",
    " ",
    "- ",
    ": ",
    ",",
    "[",
    "]",
    "{",
    "}",
    "|",
    ">",
    "'",
    "\"",
    "#",
    "&a ",
    "*a",
    "<<: ",
    "? ",
    "!",
    "%",
    "---",
    "~",
    "null",
    "inherit",
    "default",
    "x86_64",
    "windows",
    "0",
    "-1",
    "255",
    "4294967295",
    "99999999999999999999",
    "é",
    "\u{feff}",
    "\u{2028}",
    "\0",
    "main",
    "ion",
    "yield",
    "throw",
    "[]",
    "{}",
];

/// One of the files on `shelf`, with a few words or stretches replaced.
fn damaged(shelf: Shelf) -> impl Strategy<Value = String> {
    let without_comments = |text: String| {
        text.split_inclusive('\n').filter(|line| !line.trim().starts_with('#')).collect::<String>()
    };
    let texts: Vec<_> =
        shelf.files().iter().map(|file| without_comments(file.text().unwrap())).collect();
    let edit = (any::<Index>(), 0..3usize, prop::option::of(select(PIECES)), any::<Index>());
    (select(texts), prop::collection::vec(edit, 1..3)).prop_map(|(text, edits)| {
        let mut words: Vec<_> = text.split_inclusive([' ', '\n', ',', '[', ']']).collect();
        for (at, count, piece, elsewhere) in edits {
            let (at, piece) = (at.index(words.len()), piece.unwrap_or(*elsewhere.get(&words)));
            words.splice(at..words.len().min(at + count), [piece]);
        }
        words.concat()
    })
}

fn run(scenario: &str, mut selection: Selection) -> Result<(), Error> {
    let document = Document::from_text(Shelf::Library, Path::new("damaged.yaml"), scenario)?;
    selection.max_stops = Some(2000);
    let runs = Suite::of(document, selection)?.cases()[0].run();
    assert!(!runs.is_empty());
    Ok(())
}

fn explains_itself(outcome: Result<(), Error>) -> bool {
    outcome.err().is_none_or(|error| error.to_string().contains("damaged.yaml"))
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_damaged_scenario_is_run_or_refused(text in damaged(Shelf::Library)) {
        prop_assert!(explains_itself(run(&text, Selection::default())));
    }

    #[test]
    fn a_damaged_engine_is_run_or_refused(text in damaged(Shelf::Engines)) {
        let scenario = "functions:
          main: { body: [call: a] }
          a: { kind: interpreter, body: [osr: baseline, call: { function: b, args: 0 }] }
          b: { kind: ion, params: 1, body: [call: c, bailout] }
          c: {}\nexpect: { gecko: known }";
        let engine = Document::from_text(Shelf::Engines, Path::new("damaged.yaml"), &text);
        let with = |engine| run(scenario, folder::select(|s| s.engine = Some(engine)));
        prop_assert!(explains_itself(engine.and_then(with)));
    }

    #[test]
    fn any_sequence_of_yaml_syntax_is_run_or_refused(pieces in prop::collection::vec(select(PIECES), 0..30)) {
        prop_assert!(explains_itself(run(&pieces.concat(), Selection::default())));
    }
}
