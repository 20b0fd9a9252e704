//! An engine's layouts, hooks and routes, as reviews compare them.

use indexmap::IndexMap;
use stepwind_emu::report::{Design, Part, Route};
use unwind_core::{Arch, KindId};

use super::{Circumstances, Engine, Shape, Slot};
use crate::{
    Error,
    yaml::{Node, Target, Value},
};

/// The top-level keys that are not shown as they are written.
const SHOWN_OTHERWISE: [&str; 4] = ["description", "frames", "calls", "known"];

/// `tree` is the engine's file for `target`. Fields come from there, so that no key can be missed.
pub(crate) fn design(name: &str, tree: &Node, target: Target) -> Result<Design, Error> {
    let engine: Engine = tree.read()?;
    let mut design = Design::new(name, target.arch, target.os);
    for kind in engine.kinds() {
        let mut part = Part::default();
        part.kind = Some(engine.name(kind).into());
        part.slots = engine.slots(kind, target.arch)?;
        let written = tree.get("frames").and_then(|frames| frames.get(engine.name(kind)));
        part.fields = written.map(|frame| fields(frame, &["slots"])).unwrap_or_default();
        design.parts.push(part);
    }
    let mut rest = Part::default();
    rest.fields = fields(tree, &SHOWN_OTHERWISE);
    design.parts.push(rest);
    design.routes = engine.routes();
    let known = engine.known.iter().map(|fault| match &fault.unwinder[..] {
        [] => fault.to_string(),
        unwinders => format!("{}: {fault}", unwinders.join(", ")),
    });
    design.known = known.collect();
    Ok(design)
}

impl Engine {
    /// What diagrams call one word of a frame.
    pub(crate) fn word_name(&self, shape: &Shape, word: usize) -> String {
        match &shape.words[word] {
            Slot::Activation => {
                let lower = shape.words[word + 1..].iter().filter(|it| **it == Slot::Activation);
                let field = self.state.activation.get(lower.count());
                field.map_or("activation".into(), |field| format!("activation.{field}"))
            }
            Slot::Register(register) => format!("saved {register}"),
            Slot::Constant(name, value) => format!("{name} = {value}"),
            Slot::Holds(name, value) if *name != value.to_string() => format!("{name} = {value}"),
            other => other.to_string(),
        }
    }

    fn slots(&self, kind: KindId, arch: Arch) -> Result<Vec<(String, i32)>, Error> {
        let shape = self.shape(kind, arch)?;
        let word = |word| (self.word_name(&shape, word), shape.offset(word));
        let words: Vec<_> = (0..shape.words.len()).map(word).collect();
        let runs = words.chunk_by(|a, b| a.0 == b.0).map(|same| match &same[same.len() - 1] {
            (name, offset) if same.len() > 1 => (format!("{name}, {} words", same.len()), *offset),
            only => only.clone(),
        });
        let arguments = shape.takes_arguments.then(|| ("arguments".into(), shape.offset(0) + 8));
        Ok(arguments.into_iter().chain(runs).collect())
    }

    fn routes(&self) -> Vec<Route> {
        let mut words: Vec<_> = self.call_words().chain(["resume", "osr"]).collect();
        words.sort_unstable();
        words.dedup();
        let ends = || self.kinds().filter(|&kind| self.frame(kind).role.runs_functions());
        let mut routes = Vec::new();
        for (from, to) in ends().flat_map(|from| ends().map(move |to| (from, to))) {
            let via = |word: Option<&str>, args| {
                let call = Circumstances { args, params: 1, word: word.map(String::from) };
                Some(&self.calls[self.rule(from, to, &call)?].via)
            };
            for word in [None].into_iter().chain(words.iter().copied().map(Some)) {
                for (args, count) in COUNTS {
                    // Only a condition that makes a difference is worth a route of its own.
                    let is_special = (word.is_none() || via(word, args) != via(None, args))
                        && (count.is_none() || via(word, args) != via(word, 1));
                    let is_possible = count.is_none() || !matches!(word, Some("resume" | "osr"));
                    let Some(glue) = via(word, args).filter(|_| is_special && is_possible) else {
                        continue;
                    };
                    let conditions: Vec<_> = word.into_iter().chain(count).collect();
                    let mut route = Route::default();
                    (route.from, route.to) = (self.name(from).into(), self.name(to).into());
                    route.when = (!conditions.is_empty()).then(|| conditions.join(", "));
                    route.via = glue.iter().map(|kind| kind.value.clone()).collect();
                    routes.push(route);
                }
            }
        }
        routes
    }
}

/// The arguments of a call whose callee has one parameter.
const COUNTS: [(u8, Option<&str>); 3] =
    [(1, None), (0, Some("too few arguments")), (2, Some("too many arguments"))];

/// In the order of their names, which for nested keys are paths: `exit-stub.on-frame`.
fn fields(map: &Node, except: &[&str]) -> IndexMap<String, Vec<String>> {
    let mut all = IndexMap::new();
    for (key, entry) in map.entries().filter(|(key, _)| !except.contains(key)) {
        match &entry.node.value {
            Value::Map(_) => all.extend(
                fields(&entry.node, &[]).into_iter().map(|(k, v)| (format!("{key}.{k}"), v)),
            ),
            _ if !entry.node.is_given() => {}
            Value::List(list) if list.is_empty() || !list.iter().all(is_number) => {
                all.insert(key.into(), list.iter().flat_map(items).collect());
            }
            _ => drop(all.insert(key.into(), vec![flow(&entry.node)])),
        }
    }
    all.sort_keys();
    all
}

fn is_number(node: &Node) -> bool {
    node.text().is_some_and(|text| text.parse::<u64>().is_ok())
}

/// One element of a list, or for `set` and `add` one item for each store.
fn items(element: &Node) -> Vec<String> {
    let stores = |action, operator| {
        let stores = element.get(action)?.entries().filter(|(_, entry)| entry.node.is_given());
        Some(stores.map(|(field, it)| format!("{field} {operator} {}", flow(&it.node))).collect())
    };
    stores("set", "=").or_else(|| stores("add", "+=")).unwrap_or_else(|| vec![flow(element)])
}

fn flow(node: &Node) -> String {
    match &node.value {
        Value::Scalar { text, .. } => text.to_string(),
        Value::List(list) => format!("[{}]", list.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Map(_) => {
            let entries = node.entries().map(|(key, it)| format!("{key}: {}", flow(&it.node)));
            format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
        }
        _ => "null".into(),
    }
}
