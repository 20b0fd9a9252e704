//! A small change makes a small diff.

use std::path::Path;

use stepwind_emu::render::{layouts, snapshot, verdicts};
use stepwind_scenarios::{
    files::{Document, Shelf},
    suite::{Selection, Suite},
};
use stepwind_snapshots::Failed;

const FUNCTIONS: [&str; 4] = ["main", "outer", "inner", "leaf"];

/// Adds an instruction to each function in turn, before its call, so that the return address in its
/// callees' stacks moves, as does all the code after it.
pub fn added_instruction() -> Result<(), Failed> {
    let before = suite(None, "{}")?;
    for grown in ["main", "outer", "inner"] {
        for (old, new) in before.cases().iter().zip(suite(Some(grown), "{}")?.cases()) {
            let (old, new) = (old.run(), new.run());
            assert_ne!(snapshot(&old), snapshot(&new), "`{grown}` did not grow");
            assert!(verdicts(&old).contains("baseline, prologue"));
            assert_eq!(verdicts(&old), verdicts(&new), "`{grown}` grew");
        }
    }
    Ok(())
}

pub fn swapped_slots() -> Result<(), Failed> {
    let slots = "arguments, this, descriptor, callee-token, return-address, saved-fp";
    let swapped = format!(
        "{{ ion: &js {{ slots: [{slots}] }}, rectifier: *js,
            baseline: &baseline {{ slots: [{slots}, reserved: 9] }}, baseline-interpreter: *baseline }}"
    );
    let (old, new) = (suite(None, "{}")?, suite(None, &swapped)?);
    for (old, new) in old.cases().iter().zip(new.cases()) {
        assert_eq!(verdicts(&old.run()), verdicts(&new.run()));
    }
    assert_eq!(new.designs().len(), 2);
    for (old, new) in old.designs().iter().zip(&new.designs()) {
        let (old, new) = (layouts(old), layouts(new));
        let changed = old.lines().zip(new.lines()).filter(|(old, new)| old != new);
        let changed: Vec<_> = changed.filter_map(|(_, new)| new.split(' ').next_back()).collect();
        assert_eq!(changed, ["descriptor", "callee-token"].repeat(4));
    }
    Ok(())
}

/// A chain on each architecture, under an engine with these changes to its frames.
fn suite(grown: Option<&str>, frames: &str) -> Result<Suite, Failed> {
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
    let engine = format!("{{ extends: spidermonkey-frame-pointers, frames: {frames} }}");
    let mut selection = Selection::default();
    selection.engine = Some(Document::from_text(Shelf::Engines, Path::new("e.yaml"), &engine)?);
    Ok(Suite::of(Document::from_text(Shelf::Library, Path::new("grown.yaml"), &text)?, selection)?)
}
