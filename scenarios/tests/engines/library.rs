//! The library's chains under engines other than their own.

use stepwind_scenarios::{files::Shelf, suite::Selection};

use crate::selected;

/// The folders whose scenarios are written for the default engine.
const FOLDERS: [&str; 6] = ["frames", "pairs", "rectifier", "activations", "osr", "transitions"];

/// Runs each of those scenarios with `settings` in place of its own, on `unwinders` if any are given.
fn check_all(settings: &str, unwinders: &[&str]) {
    let mut selection = Selection::default();
    selection.unwinders = unwinders.iter().map(|&name| name.into()).collect();
    let is_wanted = |path: &std::path::Path| FOLDERS.iter().any(|folder| path.starts_with(folder));
    let files: Vec<_> =
        Shelf::Library.files().into_iter().filter(|file| is_wanted(file.path())).collect();
    assert!(files.len() > 70);
    for file in files {
        selected(&format!("extends: {}\n{settings}", file.name()), selection.clone())
            .assert_as_expected();
    }
}

fn check_ideal(os: &str, tables: &str) {
    let expect = "expect: { jit: exact, gecko: exact }";
    let settings = format!(
        "engine: ideal
os: {os}
pac: true
registers: true
{expect}"
    );
    check_all(&settings, &["jit", "gecko", tables]);
}

#[test]
fn ideal_is_exact_on_linux() {
    check_ideal("linux", "dwarf");
}

#[test]
fn ideal_is_exact_on_macos() {
    check_ideal("macos", "dwarf");
}

#[test]
fn ideal_is_exact_on_windows() {
    check_ideal("windows", "windows");
}

#[test]
fn the_descriptor_engine_has_only_its_known_faults() {
    check_all("engine: spidermonkey-descriptors", &[]);
}

#[test]
fn windows_tables_describe_every_frame_of_the_default_engine() {
    check_all("os: windows\nregisters: false\noverride: { tables: true }", &["windows", "jit"]);
}

#[test]
fn a_label_that_is_being_entered_is_not_taken_for_an_older_one_of_its_name() {
    let text = "
        engine: spidermonkey-descriptors
        functions:
          main: { body: [label: { name: same, body: [call: script] }] }
          script: { kind: ion, body: [bailout, call: inner] }
          inner: { body: [label: { name: same, body: [] }] }
        expect: { gecko: known }";
    selected(text, Selection::default()).assert_as_expected();
}
