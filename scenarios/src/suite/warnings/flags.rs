//! The parts of a selection that change no run, and the keys that mirror them.

use std::collections::BTreeSet;

use stepwind_emu::{Program, report::Warning};

use super::{Ledger, Topic, hint};
use crate::{
    Error,
    schema::Scenario,
    suite::{Case, Suite, launch},
};

pub(super) fn warnings(suite: &Suite) -> Vec<Warning> {
    let (selection, cases) = (&suite.selection, &suite.cases.iter().collect::<Vec<_>>());
    let mut messages = Vec::new();
    let chosen = [("--only", &selection.only), ("--skip", &selection.skip)];
    let chosen = chosen.iter().flat_map(|(flag, names)| names.iter().map(move |name| (flag, name)));
    let (flags, names): (Vec<&&str>, Vec<_>) = chosen.map(|(f, name)| (f, name.as_str())).unzip();
    for ((flag, name), why) in flags.iter().zip(&names).zip(unmatched(&names, cases)) {
        messages.extend(why.map(|why| format!("`{flag} {name}` {why}")));
    }

    // A case that cannot be read may be the one that a flag is for.
    let no_case = |fits: &dyn Fn(&Case, &Scenario) -> bool| {
        cases.iter().all(|case| case.scenario().is_ok_and(|scenario| !fits(case, &scenario)))
    };
    for arch in selection.archs.iter().filter(|&&a| no_case(&|case, _| case.target().arch == a)) {
        messages.push(format!("`--arch {arch}` has no effect: no input is for {arch}"));
    }
    for os in selection.systems.iter().filter(|&&os| no_case(&|case, _| case.target().os == os)) {
        messages.push(format!("`--os {os}` has no effect: no input is for {os}"));
    }
    if selection.engine.is_some() && no_case(&|_, scenario| !scenario.is_binary()) {
        messages.push("`--engine` builds nothing: every input is a binary or a program".into());
    }
    let is_run = |case: &Case, it: &Scenario| !matches!(launch::command(it, case), Ok(None));
    for flag in launch::flags(selection).filter(|_| !selection.needs_process() && no_case(&is_run))
    {
        messages.push(format!("`--{flag}` has no effect: no input is a program that is run"));
    }
    for plugin in &selection.plugins {
        let has_it = |case: &Case| case.selection.plugins.iter().any(|p| p.name == plugin.name);
        if let Some(model) = plugin.like.as_ref().filter(|_| no_case(&|case, _| has_it(case))) {
            let scenarios: Vec<_> = cases.iter().flat_map(|case| case.scenario()).collect();
            let checked = scenarios.iter().flat_map(|it| it.expect.keys()).map(|it| it.as_str());
            messages.push(format!(
                "the unwinder `{}` never runs: it is like `{model}`, which no scenario checks{}",
                plugin.name,
                hint(model, checked)
            ));
        }
    }
    messages.into_iter().map(|message| Error::new(message).into_warning()).collect()
}

/// The `only` and `skip` of the scenario that has these cases.
pub(super) fn review_keys(cases: &[&Case], ledger: &mut Ledger) {
    for scenario in cases.iter().flat_map(|case| case.scenario()) {
        let written: Vec<_> = scenario.only.iter().chain(&scenario.skip).collect();
        let names: Vec<_> = written.iter().map(|name| name.as_str()).collect();
        for (name, why) in written.iter().zip(unmatched(&names, cases)) {
            ledger.note(Topic::Name, &name.origin, why.is_none(), || {
                format!("`{name}` {}", why.unwrap_or_default())
            });
        }
    }
}

/// For each name that chooses no stop of any case, why. It builds no more programs than it must.
fn unmatched(names: &[&str], cases: &[&Case]) -> Vec<Option<String>> {
    let (mut functions, mut places) = (BTreeSet::<String>::new(), BTreeSet::<String>::new());
    for case in cases {
        if names.iter().all(|name| functions.contains(*name)) {
            break;
        }
        // A program that is run has its names only then, and refuses any other by itself.
        let Some(case) = case.compile().ok().filter(|case| !case.program.is_launched()) else {
            return vec![None; names.len()];
        };
        functions.extend(choices(&case.program).cloned());
        places.extend(case.program.place_names().into_iter().map(String::from));
    }
    let why = |name: &&str| {
        match (functions.contains(*name), places.contains(*name)) {
        (true, _) => None,
        (_, true) => Some("matches no code: only a function with machine code of its own, or its kind, can be chosen".into()),
        _ => Some(format!(
            "matches no function or kind{}",
            hint(name, functions.iter().map(String::as_str))
        )),
    }
    };
    names.iter().map(why).collect()
}

/// The names by which `only` and `skip` choose stops.
fn choices(program: &Program) -> impl Iterator<Item = &String> {
    let revised = program.revisions.iter().flat_map(|revision| &revision.functions);
    let functions = program.functions.iter().chain(revised);
    functions.flat_map(|function| function.kind.iter().chain([&function.name]))
}
