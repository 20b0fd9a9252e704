//! A folder imports only from the lines below its own, and no source knows an engine.

#[path = "../../../emu/tests/layers/rule.rs"]
mod rule;

use std::{fs, path::Path};

use stepwind_scenarios::files::Shelf;
use walkdir::WalkDir;

#[test]
fn no_folder_imports_from_above_itself() {
    let lines: &[&[&str]] = &[
        &["bookkeeping", "inspect", "json_schema", "mutants", "random"],
        &["suite"],
        &["export"],
        &["codegen", "recipe", "evaluate"],
        &["assembler"],
        &["schema"],
        &["engine"],
        &["files", "registry"],
        // An error has a place in a file, and reading a file gives errors.
        &["error"],
        &["yaml"],
        &["limits", "Error"],
    ];
    assert_eq!(rule::Layers { root: "crate", lines }.faults("src"), [""; 0]);
}

#[test]
fn code_is_planned_then_emitted_then_linked() {
    let lines: &[&[&str]] = &[&["link"], &["emit"], &["plan"], &["masm", "names"]];
    assert_eq!(rule::Layers { root: "codegen", lines }.faults("src/codegen"), [""; 0]);
}

/// `native` is left out, since it is also the kind that every engine must have.
#[test]
fn no_source_names_an_engine() {
    let files = Shelf::Engines.files();
    let stems = files.iter().filter_map(|engine| engine.name().split('-').next());
    let stems: Vec<_> = stems.filter(|stem| *stem != "native").collect();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let crates = ["unwind-core", "emu", "scenarios", "snapshots", "cli"];
    let paths = crates.into_iter().flat_map(|name| WalkDir::new(root.join(name).join("src")));
    let paths = paths.map(|entry| entry.unwrap().into_path());
    let sources = paths.filter(|path| path.extension().is_some_and(|ending| ending == "rs"));
    let sources: Vec<_> = sources.filter(|path| !path.ends_with("tests.rs")).collect();
    assert!(sources.len() > 300);
    for path in sources {
        let text = fs::read_to_string(&path).unwrap().to_lowercase();
        let word = text.split(|c: char| !c.is_alphanumeric()).find(|word| stems.contains(word));
        assert_eq!(word, None, "{}", path.display());
    }
}
