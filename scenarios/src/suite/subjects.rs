//! Decides which unwinders a case runs, and what each must do.

use std::collections::BTreeSet;

use stepwind_emu::{Expectation, Subject, expectation::split_offset};
use unwind_core::{View, jit::Layouts};

use super::{Compiled, Plugin};
use crate::{
    Error, recipe,
    registry::{self, LayoutSource, Registry},
    schema::Scenario,
    yaml::{Located, Origin, Target},
};

/// The unwinders that `scenario` runs if it is left to itself.
pub(super) fn checked_by(scenario: &Scenario, target: Target) -> Vec<Located<String>> {
    if scenario.expect.is_empty() {
        return vec![registry::system_unwinder(target.os).to_owned().into()];
    }
    scenario.expect.keys().cloned().collect()
}

pub(super) fn of(
    case: &Compiled,
    extra: &[&str],
    edit: &dyn Fn(&mut Layouts),
) -> Result<Vec<Subject<'static>>, Error> {
    let layouts = |source| {
        let mut layouts = match source {
            LayoutSource::Current => case.engine.layouts(case.target.arch),
            LayoutSource::Original => case
                .original_engine
                .engine
                .as_ref()
                .map_err(Error::clone)?
                .layouts(case.target.arch),
        }?;
        edit(&mut layouts);
        Ok(layouts)
    };
    let registry = Registry { target: case.target, instances: &case.instances, layouts: &layouts };
    let selection = &case.selection;
    let mut names = Vec::new();
    if selection.keeps_listed || !selection.names_unwinders() {
        names = checked_by(&case.scenario, case.target);
        names.retain(|name| selection.plugins.iter().all(|plugin| plugin.name != **name));
        // What is expected of an adapter or a real engine waits until a flag selects that.
        let (recipes, own) = (recipe::built_in_names(), &case.scenario.unwinders);
        let waits = |name: &mut Located<String>| {
            recipes.contains(&name.as_str()) && !own.contains_key(name.as_str())
        };
        let waiting: Vec<_> = names.extract_if(.., waits).collect();
        if let Some(name) =
            waiting.first().filter(|_| names.is_empty() && !selection.names_unwinders())
        {
            let message = format!("`{name}` runs only under --adapter or --real-engine");
            return Err(Error::at(&name.origin, message));
        }
    }
    let selected = selection.unwinders.iter().map(String::as_str);
    for name in selected.chain(extra.iter().copied()).map(|name| Located::from(name.to_owned())) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    // A mistake in an instance is one whether or not the instance runs this time.
    for (name, settings) in &case.scenario.unwinders {
        if settings.is_given() && !names.contains(&name.clone().into()) {
            registry.build(&registry.instance(name, &settings.origin)?)?;
        }
    }
    let checked = checked_by(&case.scenario, case.target);
    if let Some(name) = case.scenario.all_registers.iter().find(|name| !checked.contains(name)) {
        let checked: Vec<_> = checked.iter().map(|name| format!("`{name}`")).collect();
        let message = format!(
            "`all-registers` names `{name}`, and this scenario runs only {}: list it under \
             `expect`, or drop an inherited list with `all-registers: null`",
            checked.join(", ")
        );
        return Err(Error::at(&name.origin, message));
    }
    let built_in = names.iter().map(|name| {
        let instance = registry.instance(name, &name.origin)?;
        let mut subject = subject(case, Subject::new(name.as_str(), registry.build(&instance)?))?;
        subject.remembers = registry.remembers(&instance);
        Ok(subject.expecting(expectation(case, name, &instance.names)?))
    });
    let plugged_in = case.selection.plugins.iter().map(|plugin| {
        let expectation = plugin_expectation(case, &registry, plugin)?;
        let mut subject = subject(case, plugin.subject()?)?;
        let reads_sframe = |model| registry::reads_sframe(&case.instances, model, case.target.os);
        subject.reads_sframe |= plugin.like.as_deref().is_some_and(reads_sframe);
        Ok(subject.expecting(expectation))
    });
    built_in.chain(plugged_in).collect()
}

/// An empty answer would be exact at every stop of a binary, if only its scripts were judged.
fn subject(case: &Compiled, mut subject: Subject<'static>) -> Result<Subject<'static>, Error> {
    let (name, unwinder) = (&subject.name, &subject.unwinder);
    let is_guest =
        case.selection.plugins.iter().any(|it| it.name == *name && it.as_guest().is_some());
    if case.chain.is_none() && unwinder.view() == View::Script && !is_guest {
        let message = format!("`{name}` reports only script frames, and a binary has none");
        return Err(Error::new(message));
    }
    let listed = case.scenario.all_registers.iter().find(|listed| listed.as_str() == name);
    if let Some(listed) = listed.filter(|_| unwinder.view() == View::Script) {
        let message = format!("`{name}` reports only script frames, which have no registers");
        return Err(Error::at(&listed.origin, message));
    }
    subject.all_registers = case.selection.all_registers || listed.is_some();
    Ok(subject)
}

/// What the scenario expects under `name`, with the known faults of any of `aliases`.
fn expectation(case: &Compiled, name: &str, aliases: &[String]) -> Result<Expectation, Error> {
    let Some(written) = case.scenario.expect.get(&Located::from(name.to_owned())) else {
        return Ok(Expectation::exact());
    };
    let Target { arch, os } = case.target;
    let mut names = None;
    for fault in written.faults.iter().filter(|_| !case.program.is_launched()) {
        if case.options.samplers.iter().any(|&sampler| fault.applies_to(arch, os, sampler)) {
            let names = names.get_or_insert_with(|| case.program.place_names());
            for name in fault.names() {
                check_name(names, name, &written.origin.word(name))?;
            }
        }
    }
    let known = case.engine.known.iter();
    let known = known.filter(|fault| aliases.iter().any(|name| fault.applies_to_unwinder(name)));
    // An engine's faults may name what this program lacks. Then they match nothing, and one that
    // waits for such a place must not last for ever.
    let mut has = |place: &String| {
        names.get_or_insert_with(|| case.program.place_names()).contains(split_offset(place).0)
    };
    let known = known.filter(|fault| fault.until.is_empty() || fault.until.iter().any(&mut has));
    Ok(written.value.clone().with_known(known.cloned()))
}

fn plugin_expectation(
    case: &Compiled,
    registry: &Registry<'_>,
    plugin: &Plugin,
) -> Result<Expectation, Error> {
    if let Some(recipe) = plugin.as_recipe().filter(|_| plugin.like.is_none()) {
        let mut written = Expectation::exact();
        written.allows_known = plugin.allows_known();
        if case.scenario.expect.contains_key(&Located::from(plugin.name.clone())) {
            written = expectation(case, &plugin.name, std::slice::from_ref(&plugin.name))?;
        }
        let own = std::mem::take(&mut written.known);
        return Ok(
            written.with_known(own.into_iter().chain(recipe.keys(case.target.arch).known.clone()))
        );
    }
    let mut aliases = vec![plugin.name.clone()];
    if let Some(model) = &plugin.like {
        aliases.extend(registry.instance(model, &Origin::default())?.names);
        if !case.scenario.expect.contains_key(&Located::from(plugin.name.clone())) {
            let mut expectation = expectation(case, model, &aliases)?;
            expectation.known.append(&mut expectation.faults);
            expectation.allows_known = true;
            return Ok(expectation);
        }
    }
    expectation(case, &plugin.name, &aliases)
}

/// A misspelt place would silently match nothing.
pub(crate) fn check_name(names: &BTreeSet<&str>, name: &str, origin: &Origin) -> Result<(), Error> {
    if names.contains(name) {
        return Ok(());
    }
    Err(Error::unknown(origin, "function, kind, region or label", name, names.iter().copied()))
}
