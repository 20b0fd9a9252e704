//! A small change makes a small diff.

use std::path::Path;

use libtest_mimic::Failed;
use stepwind_emu::render::snapshot;
use stepwind_scenarios::{
    files::{Document, Shelf},
    suite::{Selection, Suite},
};

const FUNCTIONS: [&str; 4] = ["main", "outer", "inner", "leaf"];

/// Adds an instruction to each function in turn, before its call, so that the return address in its
/// callees' stacks moves, as does all the code after it.
pub fn check() -> Result<(), Failed> {
    let before = snapshots(None)?;
    for grown in FUNCTIONS {
        for (old, new) in before.iter().zip(snapshots(Some(grown))?) {
            let ([old_totals, old_own, old_rest], [totals, own, rest]) =
                (split(old, grown), split(&new, grown));
            assert_ne!(old_totals, totals);
            assert_ne!(old_own, own, "the epilogue of `{grown}` should have moved");
            assert!(!rest.is_empty());
            assert_eq!(old_rest, rest, "`{grown}` grew, and other functions' lines changed");
        }
    }
    Ok(())
}

/// One for each architecture. Nothing is expected, so that every function has findings.
fn snapshots(grown: Option<&str>) -> Result<Vec<String>, Failed> {
    let [main, outer, inner, leaf] = FUNCTIONS.map(|name| 1 + u8::from(grown == Some(name)));
    let text = format!(
        "functions:
           main:  {{ kind: native,   body: [work: {main}, call: outer] }}
           outer: {{ kind: baseline, body: [work: {outer}, call: inner] }}
           inner: {{ kind: ion,      body: [work: {inner}, call: leaf] }}
           leaf:  {{ kind: native,   body: [work: {leaf}] }}"
    );
    let document = Document::from_text(Shelf::Library, Path::new("grown.yaml"), &text)?;
    let mut selection = Selection::default();
    selection.unwinders = ["frame-pointer", "jit", "gecko"].map(String::from).into();
    let suite = Suite::of(document, selection)?;
    Ok(suite.cases().iter().map(|case| snapshot(&case.run())).collect())
}

/// The verdict table, the paragraphs about `function`, and all the others.
fn split(snapshot: &str, function: &str) -> [String; 3] {
    let mut paragraphs = snapshot.trim_end().split("\n\n");
    let totals = paragraphs.next().unwrap_or_default().to_owned();
    let (own, rest): (Vec<_>, Vec<_>) = paragraphs.partition(|text| text.starts_with(function));
    [totals, own.join("\n"), rest.join("\n")]
}
