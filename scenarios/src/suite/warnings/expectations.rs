//! Expectations and unwinders that apply to no run.

use std::collections::BTreeSet;

use stepwind_emu::{Fault, Sampler};

use super::{Ledger, Reading, Topic, hint};
use crate::{
    registry::Instance,
    suite::{selection::first_given, subjects::checked_by},
    yaml::{Node, Origin},
};

pub(super) fn review(reading: &Reading<'_>, runs_scripts: bool, ledger: &mut Ledger) {
    for (name, entry) in reading.entries("expect").filter(|(_, entry)| entry.node.is_given()) {
        let faults = entry.node.items().iter();
        let faults: Vec<_> = faults.filter_map(|item| Some((item, item.read().ok()?))).collect();
        let is_blind = !runs_scripts
            && faults.is_empty()
            && instance(reading, name).is_some_and(|instance| instance.reports_only_scripts());
        ledger.note(Topic::Definition, &entry.key, !is_blind, || {
            format!(
                "`{name}` has nothing to find: it reports only scripts, and no function that runs \
                 has a script's `kind`"
            )
        });
        for (item, fault) in faults {
            ledger.note(Topic::Item, &item.origin, can_occur(reading, &fault), || {
                format!("this fault applies to no run: {}", misfit(&fault))
            });
        }
    }

    let (running, overrides) = (running(reading), &reading.scenario.r#override);
    let overridden = overrides.iter().filter_map(|change| change.get("unwinders"));
    for (name, entry) in reading.entries("unwinders").chain(overridden.flat_map(Node::entries)) {
        let is_used = running.contains(name) || !entry.node.is_given();
        ledger.note(Topic::Definition, &entry.key, is_used, || {
            let hint = hint(name, running.iter().map(String::as_str));
            format!("the unwinder `{name}` never runs, as `expect` does not list it{hint}")
        });
    }
}

/// Whether a fault's `arch`, `os` and `sampler` fit some run of this reading.
pub(super) fn can_occur(reading: &Reading<'_>, fault: &Fault) -> bool {
    let own = first_given(&reading.scenario.sampler, &[Sampler::default()]);
    let mut samplers = own.iter().chain(&reading.selection.samplers);
    samplers.any(|&sampler| fault.applies_to(reading.target.arch, reading.target.os, sampler))
}

/// Why a fault that can never occur cannot.
pub(super) fn misfit(fault: &Fault) -> String {
    fn key(name: &str, values: &[impl ToString]) -> Option<String> {
        let values: Vec<_> = values.iter().map(ToString::to_string).collect();
        (!values.is_empty()).then(|| format!("`{name}` {}", values.join(" or ")))
    }
    let keys = [key("arch", &fault.arch), key("os", &fault.os), key("sampler", &fault.sampler)];
    format!("the scenario has none with {}", super::listed(keys.into_iter().flatten()))
}

pub(super) fn instance(reading: &Reading<'_>, name: &str) -> Option<Instance> {
    Instance::named(&reading.instances, name, &Origin::default()).ok()
}

/// The unwinders that the file or the selection runs, and those whose settings they take.
fn running(reading: &Reading<'_>) -> BTreeSet<String> {
    let Reading { scenario, selection, target, .. } = reading;
    let mut pending: Vec<_> = checked_by(scenario, *target).into_iter().map(|n| n.value).collect();
    pending.extend(selection.unwinders.iter().cloned());
    pending.extend(selection.plugins.iter().filter_map(|plugin| plugin.like.clone()));
    let mut names = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if let Some(instance) = instance(reading, &name).filter(|_| names.insert(name)) {
            pending.extend(instance.walker(target.os).map(String::from));
            pending.extend(instance.names.get(1).cloned());
        }
    }
    names
}
