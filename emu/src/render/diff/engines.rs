//! What changed in the engines, by slot, hook, field and route.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::section::{Section, code, names};
use crate::{
    model::{
        Report,
        report::{Design, Part, Route},
    },
    page::elide::listed,
    render::{group::grouped_by, layouts::glue},
};

/// The kind that it is in, if any, and the words for it.
type Change = (Option<String>, String);

/// A line for each change, whatever the number of kinds and targets that have it.
pub(super) fn changes(old: &Report, new: &Report) -> Section {
    let pairs = new.engines.iter().flat_map(|new| {
        let same_target = old.engines.iter().filter(|old| (old.arch, old.os) == (new.arch, new.os));
        let programs: BTreeSet<_> = new.programs.iter().collect();
        let precedes = |old: &&Design| {
            old.name == new.name || old.programs.iter().any(|p| programs.contains(p))
        };
        same_target.filter(precedes).map(|old| (old, new)).collect::<Vec<_>>()
    });
    let (engines, mut rows) = (grouped_by(pairs, |(old, new)| (&old.name, &new.name)), Vec::new());
    for targets in &engines {
        let mut found = IndexMap::<Change, Vec<String>>::new();
        for (old, new) in targets {
            for change in between(old, new) {
                found.entry(change).or_default().push(format!("{} {}", new.arch, new.os));
            }
        }
        let engine = (engines.len() > 1).then(|| format!("{}: ", code(&targets[0].1.name)));
        for same in grouped_by(&found, |&((_, words), on)| (words, on)) {
            let ((kind, words), on) = same[0];
            let kinds = same.iter().filter_map(|((kind, _), _)| kind.as_ref());
            let kinds = kind.as_ref().map(|_| format!("{}: ", names(kinds, 6)));
            let on = (on.len() < targets.len()).then(|| format!(" (on {})", on.join(", ")));
            let [engine, kinds, on] = [engine.clone(), kinds, on].map(Option::unwrap_or_default);
            rows.push(format!("- {engine}{kinds}{words}{on}"));
        }
    }
    Section { title: "Changes to the engine", head: "", rows }
}

fn between(old: &Design, new: &Design) -> Vec<Change> {
    let mut changes = Vec::new();
    let twin = |part: &Part, of: &'_ Design| of.parts.iter().position(|it| it.kind == part.kind);
    for part in &new.parts {
        let words = match twin(part, old).map(|index| &old.parts[index]) {
            None => vec!["this kind is new".into()],
            Some(old) => [slots(&old.slots, &part.slots), fields(old, part)].concat(),
        };
        changes.extend(words.into_iter().map(|words| (part.kind.clone(), words)));
    }
    let gone = old.parts.iter().filter(|part| twin(part, new).is_none());
    changes.extend(gone.map(|part| (part.kind.clone(), "this kind is gone".into())));
    let known = [("gains", &new.known, &old.known), ("loses", &old.known, &new.known)];
    let known = known.into_iter().flat_map(|(verb, list, other)| {
        surplus(list, other).into_iter().map(move |it| format!("`known` {verb} {}", code(it)))
    });
    changes.extend(routes(old, new).into_iter().chain(known).map(|words| (None, words)));
    changes
}

fn slots(old: &[(String, i32)], new: &[(String, i32)]) -> Vec<String> {
    let mut unmatched: Vec<_> = old.iter().collect();
    unmatched.retain(|slot| !new.contains(slot));
    let (mut gained, mut moved) = (Vec::new(), Vec::new());
    for (name, offset) in new.iter().filter(|slot| !old.contains(slot)) {
        match unmatched.iter().position(|slot| slot.0 == *name) {
            Some(index) => moved.push((code(name), unmatched.remove(index).1, *offset)),
            None => gained.push(format!("{} at CFA{offset:+}", code(name))),
        }
    }
    let lost: Vec<_> = unmatched.iter().map(|(name, _)| code(name)).collect();
    let moves = match &moved[..] {
        [] => None,
        [a, b] if (a.1, a.2) == (b.2, b.1) => {
            Some(format!("slots {} and {} are swapped, to CFA{:+} and CFA{:+}", a.0, b.0, a.2, b.2))
        }
        _ => {
            let each =
                moved.iter().map(|(it, old, new)| format!("{it} from CFA{old:+} to CFA{new:+}"));
            Some(format!("moves {}", listed(&each.collect::<Vec<_>>(), 3)))
        }
    };
    let list = |verb, slots: &[String]| {
        let noun = if slots.len() == 1 { "slot" } else { "slots" };
        (!slots.is_empty()).then(|| format!("{verb} the {noun} {}", listed(slots, 4)))
    };
    [list("gains", &gained), list("loses", &lost), moves].into_iter().flatten().collect()
}

fn fields(old: &Part, new: &Part) -> Vec<String> {
    let keys: IndexSet<_> = new.fields.keys().chain(old.fields.keys()).collect();
    let change = |key: &String| {
        let (before, after) = (old.fields.get(key), new.fields.get(key));
        let [old, new] = [before, after].map(|items| items.map_or(&[][..], Vec::as_slice));
        let (gained, lost) = (surplus(new, old), surplus(old, new));
        let words = match (old, new) {
            _ if before == after => return None,
            ([], []) => if after.is_some() { "is now empty" } else { "is no longer given" }.into(),
            ([], [new]) if before.is_none() => format!("is now {}", code(new)),
            ([old], [new]) => format!("was {}, and is {}", code(old), code(new)),
            _ if gained.is_empty() && lost.is_empty() => {
                format!("has a new order: {}", code(&new.join("; ")))
            }
            _ => {
                let parts = [("gains", gained), ("loses", lost)].into_iter();
                let parts = parts.filter(|(_, items)| !items.is_empty());
                let parts = parts.map(|(verb, items)| format!("{verb} {}", tally(items)));
                parts.collect::<Vec<_>>().join(", and ")
            }
        };
        Some(format!("{} {words}", code(key)))
    };
    keys.into_iter().filter_map(change).collect()
}

/// The items that `list` has more often than `other`.
fn surplus<'a>(list: &'a [String], other: &[String]) -> Vec<&'a String> {
    let mut other: Vec<_> = other.iter().collect();
    let mut is_taken = |item| other.iter().position(|it| *it == item).map(|at| other.remove(at));
    list.iter().filter(|item| is_taken(*item).is_none()).collect()
}

fn tally(items: Vec<&String>) -> String {
    let words = grouped_by(items, |item| *item).into_iter().map(|same| match same.len() {
        1 => code(same[0]),
        times => format!("{} {times} times", code(same[0])),
    });
    listed(&words.collect::<Vec<_>>(), 3)
}

/// Those of a kind that is new or gone go without saying.
fn routes(old: &Design, new: &Design) -> Vec<String> {
    let is_in_both = |kind: &String| {
        [old, new].iter().all(|it| it.parts.iter().any(|part| part.kind.as_ref() == Some(kind)))
    };
    let all = new.routes.iter().chain(&old.routes);
    let all = all.filter(|route| is_in_both(&route.from) && is_in_both(&route.to));
    let via = |design: &Design, call: &Route| {
        let fits = |it: &&Route| (&it.from, &it.to) == (&call.from, &call.to);
        let mut between = design.routes.iter().filter(fits);
        let route = between.clone().find(|it| it.when == call.when);
        let route = route.or_else(|| between.find(|it| it.when.is_none()));
        route.map_or("impossible".into(), |route| code(&glue(&route.via)))
    };
    let changed = all.map(|call| (call, via(old, call), via(new, call))).filter(|it| it.1 != it.2);
    let groups =
        grouped_by(changed, |(call, old, new)| (call.when.clone(), old.clone(), new.clone()));
    let words = groups.into_iter().map(|same| {
        let (call, old, new) = &same[0];
        let when = call.when.as_ref().map(|when| format!(" with {}", code(when)));
        format!(
            "a call from {} to {}{} was {old}, and is {new}",
            names(same.iter().map(|it| &it.0.from), 3),
            names(same.iter().map(|it| &it.0.to), 3),
            when.unwrap_or_default(),
        )
    });
    words.collect()
}
