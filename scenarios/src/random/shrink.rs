//! The chains that are one edit simpler than a given one.
//!
//! The edits are made on the functions themselves and not on the random choices behind them, so
//! what is left reads as if it had been written to show the fault. No edit undoes another.

use unwind_core::{Arch, Os};

use crate::schema::{Body, Call, Chain, Function, Step};

/// The boldest edits come first. Not every result is valid.
pub(super) fn simpler(chain: &Chain) -> Vec<Chain> {
    let mut found = Vec::new();
    let mut edit = |change: &dyn Fn(&mut Chain)| {
        let mut candidate = chain.clone();
        change(&mut candidate);
        drop_unused(&mut candidate);
        if candidate != *chain {
            found.push(candidate);
        }
    };
    for name in chain.functions.keys().filter(|name| **name != *chain.entry) {
        edit(&|c| {
            c.functions[chain.entry.as_str()] = chain.functions[name].clone();
            c.functions.shift_remove(name);
            rename(c, &|old| if old == name { &chain.entry } else { old }.to_owned());
        });
    }
    for (name, function) in &chain.functions {
        for body in simpler_bodies(&function.body, chain) {
            edit(&|c| c.functions[name].value.body = body.clone());
        }
    }
    for (name, function) in &chain.functions {
        let mut edit =
            |change: &dyn Fn(&mut Function)| edit(&|c| change(&mut c.functions[name].value));
        edit(&|f| f.kind = None);
        edit(&|f| f.reuses = None);
        for params in smaller(function.params.into(), 0) {
            edit(&|f| f.params = params as u8);
        }
    }
    edit(&|c| c.pac = false);
    edit(&|c| c.os = Os::Linux);
    edit(&|c| (c.arch, c.pac) = (Arch::X86_64, false));
    // Closes the gaps that dropped functions leave among the names.
    edit(&|c| rename(c, &|old| function_name(chain.functions.get_index_of(old).unwrap_or(0))));
    found
}

/// `body` with one step, at any depth, dropped or replaced.
fn simpler_bodies(body: &Body, chain: &Chain) -> Vec<Body> {
    let mut found = Vec::new();
    for (at, step) in body.iter().enumerate() {
        for replacement in [Body::new()].into_iter().chain(replacements(step, chain)) {
            found.push([&body[..at], &replacement, &body[at + 1..]].concat());
        }
    }
    found
}

fn replacements(step: &Step, chain: &Chain) -> Vec<Body> {
    let mut found: Vec<Body> = step.bodies().into_iter().cloned().collect();
    found.retain(|body| !body.is_empty());
    let mut steps = Vec::new();
    match step {
        Step::Work(count) => steps.extend(smaller(*count, 1).map(Step::Work)),
        Step::Repeat { times, body } => {
            steps
                .extend(smaller(*times, 1).map(|times| Step::Repeat { times, body: body.clone() }));
        }
        Step::Call(call) => steps.extend(simpler_calls(call, chain).map(Step::Call)),
        Step::Inline(call) => steps.extend(simpler_calls(call, chain).map(Step::Inline)),
        Step::TailCall(call) => steps.extend(simpler_calls(call, chain).map(Step::TailCall)),
        _ => {}
    }
    match step {
        Step::Inline(call) | Step::TailCall(call) => steps.push(Step::Call(call.clone())),
        Step::Resume(name) => steps.push(Step::Call(Call::new(name))),
        // The callee's steps in place of the only call of it.
        Step::Call(call)
            if references(chain).filter(|name| *name == call.function).count() == 1 =>
        {
            found.push(chain.functions[&call.function].body.clone());
        }
        _ => {}
    }
    for (index, body) in step.bodies().into_iter().enumerate() {
        steps.extend(simpler_bodies(body, chain).into_iter().map(|body| {
            let mut step = step.clone();
            *step.bodies_mut().swap_remove(index) = body;
            step
        }));
    }
    found.extend(steps.into_iter().map(|step| vec![step.into()]));
    found
}

fn simpler_calls(call: &Call, chain: &Chain) -> impl Iterator<Item = Call> {
    let callee = &chain.functions[&call.function];
    let mut calls: Vec<_> = callee.all_steps().filter_map(|step| step.call()).cloned().collect();
    calls.extend([Call { args: None, ..call.clone() }, Call { r#as: None, ..call.clone() }]);
    let fewer = call.args.into_iter().flat_map(|args| smaller(args.into(), 0));
    calls.extend(fewer.map(|args| Call { args: Some(args as u8), ..call.clone() }));
    calls.into_iter()
}

fn smaller(number: u32, least: u32) -> impl Iterator<Item = u32> {
    let mut numbers = vec![least, number / 2, number.saturating_sub(1)];
    numbers.dedup();
    numbers.into_iter().filter(move |smaller| (least..number).contains(smaller))
}

fn references(chain: &Chain) -> impl Iterator<Item = &str> {
    chain.functions.values().flat_map(|function| named_by(function))
}

fn named_by(function: &Function) -> impl Iterator<Item = &str> {
    let reused = function.reuses.iter().map(|name| name.as_str());
    function.all_steps().filter_map(|step| step.function()).chain(reused)
}

/// Removes the functions that the entry does not lead to.
pub(super) fn drop_unused(chain: &mut Chain) {
    let mut used = vec![chain.entry.value.clone()];
    let mut next = 0;
    while let Some(function) = used.get(next).map(|name| &chain.functions[name]) {
        for name in named_by(function) {
            if !used.iter().any(|known| known == name) {
                used.push(name.into());
            }
        }
        next += 1;
    }
    chain.functions.retain(|name, _| used.contains(name));
}

/// The name of the function at this position.
pub(super) fn function_name(index: usize) -> String {
    if index == 0 { "main".into() } else { format!("f{index}") }
}

fn rename(chain: &mut Chain, new: &dyn Fn(&str) -> String) {
    fn in_body(body: &mut Body, new: &dyn Fn(&str) -> String) {
        for step in body.iter_mut().map(|step| &mut step.value) {
            match step {
                Step::Call(Call { function: name, .. })
                | Step::Inline(Call { function: name, .. })
                | Step::TailCall(Call { function: name, .. })
                | Step::Invalidate(name)
                | Step::Resume(name)
                | Step::Discard(name) => *name = new(name),
                _ => step.bodies_mut().into_iter().for_each(|body| in_body(body, new)),
            }
        }
    }
    for (name, mut function) in std::mem::take(&mut chain.functions) {
        in_body(&mut function.value.body, new);
        function.value.reuses = function.reuses.as_ref().map(|old| new(old).into());
        chain.functions.insert(new(&name), function);
    }
}
