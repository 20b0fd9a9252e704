//! Drops, delays and alters each entry of the code table, and each inline region and frame state.
//!
//! A range that starts one byte late has lost its first instruction.

use std::ops::Range;

use stepwind_emu::Program;
use unwind_core::{CodeEntry, CodeKind, FrameSize, FrameState, InlineRegion, KindId};

use super::change::{Change, Class, Found};

pub(super) fn find(engine: &str, program: &Program, found: &mut Found) {
    let first = (None, program.code_table.entries(), &program.functions);
    let later = program.revisions.iter().enumerate();
    let later = later.map(|(index, r)| (Some(index), &r.entries[..], &r.functions));
    for (revision, entries, functions) in later.chain([first]) {
        for entry in entries {
            let function = functions.iter().find(|function| function.range == entry.range);
            let kind = function.and_then(|function| function.kind.as_deref()).unwrap_or_default();
            for (class, what, variant) in variants(entry, program.process.kinds.len()) {
                let name = format!("{engine} {} {kind}: {what}", program.process.arch);
                let range = entry.range.clone();
                found.add(class, name, Change::Entry { revision, range, entry: variant });
            }
        }
    }
}

fn variants(entry: &CodeEntry, kinds: usize) -> Vec<(Class, String, Option<CodeEntry>)> {
    let with = |edit: &dyn Fn(&mut CodeEntry)| {
        let mut entry = entry.clone();
        edit(&mut entry);
        Some(entry)
    };
    let noun = if entry.code == CodeKind::Dummy { "dummy entry" } else { "entry" };
    let next_kind = KindId(((usize::from(entry.frame.0) + 1) % kinds) as u16);
    let mut all = vec![
        (Class::CodeEntry, format!("drop the {noun}"), None),
        (Class::CodeEntry, format!("delay the {noun}"), with(&|e| e.range.start += 1)),
        (Class::CodeEntry, format!("alter the {noun}'s kind"), with(&|e| e.frame = next_kind)),
    ];
    for (verb, index, states) in rows(&entry.states, alter_state) {
        let name = format!("{verb} frame state {index}, {:?}", entry.states[index].1);
        all.push((Class::FrameState, name, with(&|e| e.states.clone_from(&states))));
    }
    if let Some(size) = entry.size {
        for (what, size) in [
            ("drop the frame's size", None),
            (
                "delay the end of the prologue",
                Some(FrameSize { whole_from: size.whole_from + 1, ..size }),
            ),
            ("alter the frame's size", Some(FrameSize { bytes: size.bytes + 8, ..size })),
        ] {
            all.push((Class::FrameState, what.into(), with(&|e| e.size = size)));
        }
    }
    if let CodeKind::Script { script, inlined } = &entry.code {
        let regions: Vec<_> =
            inlined.iter().map(|r| (r.range.clone(), r.scripts.clone())).collect();
        let to_owner = |scripts: &Vec<_>| [&scripts[1..], &[*script]].concat();
        for (verb, index, regions) in rows(&regions, to_owner) {
            let name =
                format!("{verb} inline region {index}, {} deep", inlined[index].scripts.len());
            let regions =
                regions.into_iter().map(|(range, scripts)| InlineRegion { range, scripts });
            let code = CodeKind::Script { script: *script, inlined: regions.collect() };
            all.push((Class::InlineRegion, name, with(&|e| e.code = code.clone())));
        }
    }
    all
}

fn alter_state(state: &FrameState) -> FrameState {
    match *state {
        FrameState::OnStack(above) => FrameState::OnStack(above + 8),
        _ => FrameState::OnStack(0),
    }
}

type Rows<T> = Vec<(Range<u64>, T)>;

/// Each way to spoil one row, with the row's index. Where rows overlap, readers take the first.
fn rows<T: Clone>(rows: &Rows<T>, alter: impl Fn(&T) -> T) -> Vec<(&'static str, usize, Rows<T>)> {
    let mut all = Vec::new();
    for (index, (range, value)) in rows.iter().enumerate().filter(|(_, row)| !row.0.is_empty()) {
        for (verb, row) in [
            ("drop", None),
            ("delay", Some((range.start + 1..range.end, value.clone()))),
            ("prolong", Some((range.start..range.end + 1, value.clone()))),
            ("alter", Some((range.clone(), alter(value)))),
        ] {
            let mut rows = rows.clone();
            rows.splice(index..=index, row);
            all.push((verb, index, rows));
        }
    }
    all
}
