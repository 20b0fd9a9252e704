//! The parts of an engine, or of a scenario's `override`, that nothing reaches.

use stepwind_emu::Fault;

use super::{
    Ledger, Reading, Topic,
    expectations::{can_occur, instance, misfit},
    hint,
};
use crate::{
    codegen,
    engine::{Action, CONDITIONS, FIELDS, Role},
    files::Document,
    registry,
    schema::Step,
    suite::Selection,
    yaml::{Node, Target, find_word},
};

/// Reviews an engine's file on its own, once.
pub(super) fn review_file(file: &Document, ledger: &mut Ledger) {
    ledger.has_read(file);
    if !ledger.answer_for(file) {
        return;
    }
    let selection = Selection::default();
    for reading in Target::all().flat_map(|target| Reading::of_engine(file, target, &selection)) {
        review(&reading, ledger);
    }
}

pub(super) fn review(reading: &Reading<'_>, ledger: &mut Ledger) {
    if !reading.engine_file.is_on_disk() && reading.scenario.r#override.is_empty() {
        return;
    }
    review_kinds(reading, ledger);
    review_hooks(reading, ledger);
    review_stores(reading, ledger);
    review_state(reading, ledger);
    review_rules(reading, ledger);
    for (name, entry) in reading.original.get("unwinders").into_iter().flat_map(Node::entries) {
        let is_usable = !entry.node.is_given() || instance(reading, name).is_some();
        ledger.note(Topic::Definition, &entry.key, is_usable, || {
            let base = entry.node.given("use").and_then(Node::text).unwrap_or(name);
            let hint = hint(base, unwinders(reading));
            format!("`{name}` is no built-in unwinder, and `use` leads to none{hint}")
        });
    }
    for item in reading.tree.get("known").map_or(&[][..], Node::items) {
        item.read().iter().for_each(|fault| review_known(reading, item, fault, ledger));
    }
}

fn review_kinds(reading: &Reading<'_>, ledger: &mut Ledger) {
    let Reading { engine, scenario, .. } = reading;
    for (name, frame) in &engine.frames {
        let (is_used, why) = if frame.role.runs_functions() {
            let bailouts = engine
                .frames
                .values()
                .flat_map(|frame| frame.bails_out_to.iter().chain(&frame.catches_in));
            let mut moves = bailouts.chain(engine.osr.iter().map(|osr| &osr.to));
            let is_used = reading.original.get("frames").is_some_and(|all| all.get(name).is_some())
                || scenario.functions.values().any(|function| function.kind_name() == name)
                || moves.any(|to| **to == *name);
            (is_used, "no function runs in it")
        } else {
            let mut glue = engine.calls.iter().flat_map(|rule| &rule.via);
            (glue.any(|via| **via == *name) || engine.hooks().flatten().any(|action| matches!(&action.value, Action::CallRuntime(via) if via.contains(name))), "no rule in `calls` goes through it")
        };
        ledger.note(Topic::Definition, &frame.origin, is_used, || {
            let hint = hint(name, engine.frames.keys().map(String::as_str));
            format!("the kind `{name}` is never built, as {why}{hint}")
        });
    }
}

fn review_hooks(reading: &Reading<'_>, ledger: &mut Ledger) {
    for (name, frame) in &reading.engine.frames {
        let written = reading.tree.get("frames").and_then(|frames| frames.get(name));
        for (key, entry) in written.into_iter().flat_map(Node::entries) {
            let (can_run, owner) = match key {
                "before-osr" | "after-osr" => (frame.role == Role::Interpreter, "an interpreter"),
                "osr-enter" => (frame.role == Role::Script, "a script's frame"),
                "resume" | "yield" => (frame.role.runs_functions(), "a function's frame"),
                _ => continue,
            };
            ledger.note(
                Topic::Definition,
                &entry.key,
                can_run || entry.node.items().is_empty(),
                || format!("`{key}` never runs in `{name}`: only {owner} has that hook"),
            );
        }
    }
}

/// A hook with a name that means nothing is an error only once some scenario needs its code.
fn review_stores(reading: &Reading<'_>, ledger: &mut Ledger) {
    let engine = &reading.engine;
    let slots = engine.frames.values().flat_map(|frame| &frame.slots).map(|slot| slot.to_string());
    let fields = engine.state.names().cloned();
    let known: Vec<_> = fields.chain(slots).collect();
    for action in engine.hooks().flatten() {
        let Action::Set(stores) = &action.value else { continue };
        let read = stores.values().filter(|value| engine.operand(value, None).is_err());
        let mut names = stores.keys().cloned().chain(read.map(ToString::to_string));
        let unknown =
            names.find(|name| engine.state.field(name).is_none() && !known.contains(name));
        ledger.note(Topic::Item, &action.origin, unknown.is_none(), || {
            let name = unknown.unwrap_or_default();
            format!(
                "no field or slot is called `{name}`{}",
                hint(&name, known.iter().map(String::as_str))
            )
        });
    }
}

/// An engine may have fields of its own, so only a near miss is a mistake.
fn review_state(reading: &Reading<'_>, ledger: &mut Ledger) {
    let lists = reading.tree.get("state").into_iter().flat_map(Node::entries);
    for field in lists.flat_map(|(_, list)| list.node.items()) {
        let name = field.text().unwrap_or_default();
        let mut walked = reading.engine.walk.iter().flat_map(|walk| walk.fields());
        let is_meant = !is_slip(name, FIELDS) || walked.any(|field| **field == name);
        ledger.note(Topic::Name, &field.origin, is_meant, || {
            format!("no unwinder reads the field `{name}`{}", hint(name, FIELDS))
        });
    }
}

fn review_rules(reading: &Reading<'_>, ledger: &mut Ledger) {
    let Reading { engine, scenario, .. } = reading;
    // A rule that names what the engine lacks is an error.
    let Ok(chosen) = engine.check_rules().map(|()| engine.chosen_rules()) else { return };
    let steps = scenario.functions.values().flat_map(|function| function.all_steps());
    let given: Vec<_> = steps.filter_map(|step| step.call()?.r#as.as_ref()).collect();
    let written = reading.tree.get("calls").map_or(&[][..], Node::items);
    for (index, (rule, item)) in engine.calls.iter().zip(written).enumerate() {
        let is_chosen = chosen.iter().any(|&(.., rule)| rule == index);
        ledger.note(Topic::Item, &rule.origin, is_chosen, || {
            "this rule is never chosen: a call takes the first rule that fits it, and none is left \
             for this one"
                .into()
        });
        for word in &rule.when {
            // An engine's file may have a word that only some other scenario says.
            let is_used = given.contains(&word)
                || CONDITIONS.contains(&word.as_str())
                || !reading.is_local(&item.origin) && !is_slip(word, CONDITIONS);
            ledger.note(Topic::Name, item.place_of(word), is_used, || {
                let words = given.iter().map(|word| word.as_str()).chain(CONDITIONS);
                format!("no call says `as: {word}`{}", hint(word, words))
            });
        }
    }
}

fn review_known(reading: &Reading<'_>, item: &Node, fault: &Fault, ledger: &mut Ledger) {
    // An engine's file may name what only some other scenario or command has.
    let is_local = reading.is_local(&item.origin);
    let mut check = |what: &str, name: &str, exists: bool, known: &[&str]| {
        let is_used = exists || !is_local && !is_slip(name, known.iter().copied());
        ledger.note(Topic::Name, item.place_of(name), is_used, || {
            format!("no {what} is called `{name}`{}", hint(name, known.iter().copied()))
        });
        is_used
    };
    let (unwinders, mut places) = (unwinders(reading), codegen::NAMES.to_vec());
    let mut is_sound = true;
    for name in &fault.unwinder {
        is_sound &= check("unwinder", name, unwinders.contains(&name.as_str()), &unwinders);
    }
    places.extend(reading.engine.frames.keys().map(String::as_str));
    places.extend(reading.scenario.functions.keys().map(String::as_str).filter(|_| is_local));
    for name in fault.names() {
        check("function, kind, region or label", name, can_be_place(reading, name), &places);
    }
    if is_local && is_sound {
        let occurs = can_occur(reading, fault);
        ledger.note(Topic::Item, &item.origin, occurs && is_allowed(reading, fault), || {
            let unexpected = "`expect` does not say `known` of its unwinder".into();
            let why = if occurs { unexpected } else { misfit(fault) };
            format!("this fault applies to no run: {why}")
        });
    }
}

/// Whether some expectation says `known` of an unwinder that has `fault`.
fn is_allowed(reading: &Reading<'_>, fault: &Fault) -> bool {
    let expected = reading.scenario.expect.iter().filter(|(_, written)| written.allows_known);
    let plugins = reading.selection.plugins.iter();
    let mut names: Vec<_> = plugins.map(|plugin| plugin.name.clone()).collect();
    for (name, _) in expected {
        names.extend(instance(reading, name).map_or(vec![name.value.clone()], |it| it.names));
    }
    names.iter().any(|name| fault.applies_to_unwinder(name))
}

fn unwinders<'a>(reading: &'a Reading<'_>) -> Vec<&'a str> {
    let defined = reading.instances.entries().map(|(name, _)| name);
    let mut names = registry::built_in_names();
    names.extend(defined.filter(|name| !registry::is_built_in(name)));
    names.extend(reading.scenario.expect.keys().map(|name| name.as_str()));
    names.extend(reading.selection.plugins.iter().map(|plugin| plugin.name()));
    names
}

/// Whether the scenario's program may have a place of this name.
fn can_be_place(reading: &Reading<'_>, name: &str) -> bool {
    let Reading { scenario, engine, .. } = reading;
    let is_written = |part: &str| {
        let is_label = |step: &Step| matches!(step, Step::Label { name, .. } if name == part);
        engine.frames.contains_key(part)
            || scenario.functions.contains_key(part)
            || scenario.functions.values().any(|function| {
                function.all_steps().any(|step| is_label(step))
                    || function.asm.as_ref().is_some_and(|text| find_word(text, part).is_some())
            })
    };
    scenario.is_binary() || codegen::can_name(name, &is_written)
}

/// Whether `name` is so close to one of `known` that it is hardly a name of its own.
fn is_slip<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> bool {
    let is_close = |other: &str| {
        let most = (other.len() / 4).max(1);
        name.len().abs_diff(other.len()) <= most && strsim::osa_distance(name, other) <= most
    };
    let known: Vec<_> = known.into_iter().collect();
    !known.contains(&name) && known.into_iter().any(is_close)
}
