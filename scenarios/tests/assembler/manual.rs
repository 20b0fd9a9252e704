//! `docs/assembly.md` stays true.

use stepwind_scenarios::{
    files::{Document, Shelf},
    suite::{Selection, Suite},
};

#[test]
fn the_example_runs_as_it_expects() {
    let manual = include_str!("../../../docs/assembly.md");
    let example = manual.split("```").nth(1).unwrap().strip_prefix("yaml").unwrap();
    let document = Document::from_text(Shelf::Library, "example.yaml".as_ref(), example).unwrap();
    let suite = Suite::of(document, Selection::default()).unwrap();
    assert_eq!(suite.cases().len(), 2);
    suite.assert_as_expected();
}
