//! The pairs of bugs prove their fixes.

use std::path::Path;

use stepwind_scenarios::{
    files::{Document, Shelf},
    suite::{Selection, Suite},
};

/// Otherwise `known`, or a fault that is too wide, would let the bug back in unnoticed.
#[test]
fn no_fixed_scenario_expects_what_its_broken_twin_does() {
    let files = Shelf::Library.files();
    let bugs = files.iter().filter(|file| {
        ["bugs", "firefox-128", "wasmtime"].iter().any(|it| file.path().starts_with(it))
    });
    let pairs: Vec<_> =
        bugs.filter_map(|file| Some((file.name().strip_suffix("-fixed")?, file))).collect();
    assert!(!pairs.is_empty());
    for (name, fixed) in pairs {
        let fixed = fixed.text().unwrap();
        let (_, expectations) = fixed.split_once("\nexpect:").expect("`expect` is the last key");
        let text = format!("extends: {name}-broken\nexpect:{expectations}");
        let unfixed = Document::from_text(Shelf::Library, Path::new("unfixed.yaml"), &text);
        for run in Suite::of(unfixed.unwrap(), Selection::default()).unwrap().run().runs {
            assert_eq!(run.error, None, "{name}");
            assert!(run.unexpected().next().is_some(), "{name} on {}", run.arch);
        }
    }
}
