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
    let mut moved = 0;
    for grown in FUNCTIONS {
        for (old, new) in before.iter().zip(snapshots(Some(grown))?) {
            let ([old_totals, old_own, old_rest], [totals, own, rest]) =
                (split(old, grown), split(&new, grown));
            assert_ne!(old_totals, totals);
            assert!(!own.is_empty() && !rest.is_empty());
            moved += usize::from(old_own != own);
            assert_eq!(old_rest, rest, "`{grown}` grew, and other functions' lines changed");
        }
    }
    assert!(moved > 0, "the faults in an epilogue should have moved");
    Ok(())
}

/// One for each architecture. Every function has findings, in both of a snapshot's forms.
fn snapshots(grown: Option<&str>) -> Result<Vec<String>, Failed> {
    let [main, outer, inner, leaf] = FUNCTIONS.map(|name| 1 + u8::from(grown == Some(name)));
    let text = format!(
        "
         functions:
           main:  {{ kind: native,   body: [work: {main}, call: outer] }}
           outer: {{ kind: baseline, body: [work: {outer}, call: inner] }}
           inner: {{ kind: ion,      body: [work: {inner}, call: leaf] }}
           leaf:  {{ kind: native,   body: [work: {leaf}] }}
         expect: {{ frame-pointer: known, jit: exact, gecko: exact }}"
    );
    let document = Document::from_text(Shelf::Library, Path::new("grown.yaml"), &text)?;
    let suite = Suite::of(document, Selection::default())?;
    Ok(suite.cases().iter().map(|case| snapshot(&case.run())).collect())
}

/// The verdict table, the lines under `function`'s headings, and all the others.
fn split(snapshot: &str, function: &str) -> [String; 3] {
    let (totals, faults) = snapshot.split_once("\n\n").unwrap_or_default();
    let mut is_own = false;
    let (own, rest): (Vec<_>, Vec<_>) = faults.lines().partition(|line| {
        is_own = line.starts_with(&format!("{function}: ")) || is_own && line.starts_with(' ');
        is_own
    });
    [totals.to_owned(), own.join("\n"), rest.join("\n")]
}
