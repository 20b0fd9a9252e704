//! The built-in engines, the engine language and the code that comes of them.

mod known;
mod language;
mod layers;
mod library;
mod machine_code;
mod overrides;
mod refusals;

use std::path::Path;

use stepwind_scenarios::{
    files::{Document, Shelf},
    suite::{Case, Selection, Suite},
};

fn suite(text: &str) -> Suite {
    selected(text, Selection::default())
}

fn selected(text: &str, selection: Selection) -> Suite {
    let document = Document::from_text(Shelf::Library, Path::new("test.yaml"), text).unwrap();
    Suite::of(document, selection).unwrap()
}

/// The scenario on its first target.
fn case(text: &str) -> Case {
    suite(text).cases()[0].clone()
}

#[test]
fn the_examples_of_the_engine_reference_are_as_expected() {
    let page = include_str!("../../../docs/engines.md");
    let blocks =
        page.split("```yaml\ndescription").skip(1).filter_map(|rest| rest.split("```").next());
    let examples: Vec<_> = blocks.map(|block| suite(&format!("description{block}"))).collect();
    assert_eq!(examples.len(), 2);
    examples.iter().for_each(Suite::assert_as_expected);
}
