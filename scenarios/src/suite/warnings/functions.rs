//! Functions that never run, and steps that do nothing.

use super::{Ledger, Reading, Topic, hint, listed};
use crate::{
    Error,
    engine::Engine,
    evaluate::{Taken, Trace},
    limits,
    schema::{Chain, Step},
    yaml::Node,
};

/// Says whether any script may run.
pub(super) fn review(reading: &Reading<'_>, ledger: &mut Ledger) -> Result<bool, Error> {
    let (scenario, engine) = (&reading.scenario, &reading.engine);
    if scenario.is_binary() {
        return Ok(true);
    }
    let chain = scenario.chain("", reading.target)?;
    let handlers = scenario.signals.iter().map(|signal| signal.handler.as_str());
    let limit = reading.selection.max_stops.unwrap_or_default().max(limits::STEPS_RUN);
    let trace = Trace::of(&chain, engine, handlers, limit)?;
    review_definitions(reading, &chain, &trace, ledger);
    for (index, function) in chain.functions.values().enumerate() {
        for step in function.all_steps() {
            let why = match trace.taken(step) {
                _ if trace.is_unseen(index) => None,
                Some(taken) => futility(step, taken, engine),
                None => continue,
            };
            ledger.note(Topic::Item, &step.origin, why.is_none(), || why.unwrap_or_default());
        }
    }
    for pac in reading.layers.iter().filter_map(|layer| layer.given("pac")) {
        ledger.note(Topic::Item, &pac.origin, chain.pac || !scenario.pac, || {
            "`pac` has no effect: the scenario does not run on aarch64".into()
        });
    }
    Ok(trace.runs_scripts())
}

fn review_definitions(reading: &Reading<'_>, chain: &Chain, trace: &Trace, ledger: &mut Ledger) {
    // Code that another function overwrites is there for its address.
    let reused: Vec<_> = chain.functions.values().filter_map(|f| f.reuses.as_deref()).collect();
    let inherited = reading.layers.iter().rev().skip(1).filter_map(|layer| layer.get("functions"));
    let inherited: Vec<_> = inherited.flat_map(Node::entries).map(|(name, _)| name).collect();
    for (name, entry) in reading.entries("functions").filter(|(_, entry)| entry.node.is_given()) {
        let Some((index, name, _)) = chain.functions.get_full(name) else { continue };
        ledger.note(
            Topic::Definition,
            &entry.key,
            trace.runs(index) || reused.contains(&name),
            || {
                // A new name in a file that extends another may be meant to change one of that file's.
                let meant =
                    inherited.iter().copied().filter(|_| !inherited.contains(&name.as_str()));
                format!("the function `{name}` is never called{}", hint(name, meant))
            },
        );
        if let Some(body) = entry.node.given("body") {
            ledger.note(Topic::Definition, &body.origin, entry.node.given("asm").is_none(), || {
                format!("this `body` is never used: `{name}` has `asm` for every target")
            });
        }
    }
}

/// Why a step did nothing, each time that it was taken.
fn futility(step: &Step, taken: &Taken, engine: &Engine) -> Option<String> {
    let names = || taken.tiers.iter().map(|&tier| engine.name(tier));
    let tiers = || listed(names().map(|name| format!("`{name}`")));
    match step {
        _ if taken.has_moved => None,
        Step::Bailout => Some(format!(
            "`bailout` does nothing: the function runs in {}, with no tier to bail out to",
            tiers()
        )),
        Step::Osr(to) => {
            let mut ways = engine.osr.iter().filter(|osr| *osr.to == *to);
            let why = if ways.any(|osr| names().any(|name| *osr.from == name)) {
                "the function is inlined, or its code in that tier has been invalidated".into()
            } else {
                format!("the engine's `osr` has no way there from {}", tiers())
            };
            Some(format!("`osr: {to}` does nothing: {why}"))
        }
        _ => {
            // A word that no rule has is an error.
            let word = step.call()?.r#as.as_ref()?;
            let mut rules = engine.calls.iter().filter(|rule| rule.when.contains(word)).peekable();
            rules.peek()?;
            let is_tested =
                rules.any(|rule| taken.tiers.iter().any(|&tier| engine.is_among(tier, &rule.from)));
            (!is_tested).then(|| {
                format!("`as: {word}` has no effect: no rule for calls from {} tests it", tiers())
            })
        }
    }
}
