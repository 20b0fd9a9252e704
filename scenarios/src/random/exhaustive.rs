//! Every short chain, and how much of an engine they reach.

use std::collections::{BTreeMap, BTreeSet};

use stepwind_emu::Report;
use unwind_core::{Arch, KindId};

use super::{Chains, Failure, shrink::function_name};
use crate::{
    Error,
    codegen::EXIT_STUB,
    engine::{Circumstances, Engine, Role},
    schema::{Call, Chain, Function, Step},
    suite::in_parallel,
    yaml::Target,
};

/// Every callee has this many parameters, so that a call can leave one out.
const PARAMS: u8 = 2;

/// What running every short chain showed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// How many chains ran.
    pub chains: usize,
    /// The first of them that was not as expected, shrunk.
    pub failure: Option<Failure>,
    /// Each entry of the engine's `calls`, and how many chains used it.
    pub rules: Vec<(String, usize)>,
    /// Each instruction of the exit stub that no chain ran. A branch that is never taken, or always,
    /// leaves some here.
    pub exit_stub_gaps: Vec<String>,
}

/// One way for a function of some kind to get to the next.
#[derive(Clone)]
struct Link {
    to: KindId,
    /// The index of its entry in `calls`.
    rule: Option<usize>,
    way: Way,
}

#[derive(Clone)]
enum Way {
    Call(Circumstances),
    Resume,
    Osr,
}

impl Survey {
    /// Whether every rule was used, and all of the exit stub ran.
    pub fn is_complete(&self) -> bool {
        self.rules.iter().all(|rule| rule.1 > 0) && self.exit_stub_gaps.is_empty()
    }
}

impl Chains {
    /// Runs every chain of up to `length` links from a native entry, on each architecture and the
    /// first of its systems. A link is a call of any kind, with or without a missing argument, or
    /// anything else for which the engine has other glue: an extra argument, an `as` word, a
    /// `resume` or an OSR.
    ///
    /// With 0 `jobs` there is a thread for each processor. `started` is told how many chains there
    /// are, and `finished` of each that has run.
    pub fn survey(
        &self,
        length: usize,
        jobs: usize,
        started: impl FnOnce(usize),
        finished: impl Fn(&Report) + Sync,
    ) -> Result<Survey, Error> {
        let mut engines: Vec<_> = self.setting.engines.iter().collect();
        engines.dedup_by_key(|(target, _)| target.arch);
        let (mut paths, mut uses) = (Vec::new(), BTreeMap::new());
        for (target, engine) in engines {
            let is_valid = |path: &[Link]| self.check(&chain(engine, *target, path)).is_ok();
            let found = all_paths(engine, length, is_valid)?;
            uses.extend((0..engine.calls.len()).map(|rule| (describe(engine, rule), 0)));
            paths.extend(found.into_iter().map(|path| (*target, engine, path)));
        }
        started(paths.len());
        let outcomes = in_parallel(jobs, &paths, |(target, engine, path)| {
            let report = self.sketch(chain(engine, *target, path)).run();
            finished(&report);
            (report.as_expected(), exit_stub_gaps(&report))
        });

        let mut survey = Survey { chains: paths.len(), ..Survey::default() };
        let mut gaps: BTreeMap<Arch, BTreeSet<_>> = BTreeMap::new();
        for ((target, engine, path), (passed, never_ran)) in paths.iter().zip(outcomes) {
            if !passed && survey.failure.is_none() {
                survey.failure = Some(self.tree(chain(engine, *target, path)).shrink());
            }
            for rule in path.iter().filter_map(|link| link.rule).collect::<BTreeSet<_>>() {
                *uses.entry(describe(engine, rule)).or_default() += 1;
            }
            if let Some(never_ran) = never_ran {
                let so_far = gaps.entry(target.arch).or_insert_with(|| never_ran.clone());
                so_far.retain(|gap| never_ran.contains(gap));
            }
        }
        survey.rules = uses.into_iter().map(|((_, rule), count)| (rule, count)).collect();
        for (arch, gaps) in gaps {
            let describe = |(offset, text)| format!("{arch} {EXIT_STUB}+{offset}: {text}");
            survey.exit_stub_gaps.extend(gaps.into_iter().map(describe));
        }
        Ok(survey)
    }
}

/// The valid paths, shortest first.
fn all_paths(
    engine: &Engine,
    length: usize,
    is_valid: impl Fn(&[Link]) -> bool,
) -> Result<Vec<Vec<Link>>, Error> {
    let entry = engine.kind(&Function::DEFAULT_KIND.to_owned().into())?;
    let (mut paths, mut next) = (vec![Vec::new()], 0);
    while let Some(path) = paths.get(next).filter(|path| path.len() < length).cloned() {
        let from = path.last().map_or(entry, |link: &Link| link.to);
        let longer = links(engine, from).into_iter().map(|link| [&path[..], &[link]].concat());
        paths.extend(longer.filter(|path| is_valid(path)));
        next += 1;
    }
    Ok(paths)
}

fn links(engine: &Engine, from: KindId) -> Vec<Link> {
    let mut links = Vec::new();
    for to in engine.kinds().filter(|&kind| engine.frame(kind).role.runs_functions()) {
        let call = |args, word: Option<&str>| Circumstances {
            args,
            params: PARAMS,
            word: word.map(String::from),
        };
        let link = |call: Circumstances| Link {
            to,
            rule: engine.rule(from, to, &call),
            way: Way::Call(call),
        };
        let mut found = vec![link(call(PARAMS, None)), link(call(PARAMS - 1, None))];
        let with_words = engine.call_words().flat_map(|word| {
            [PARAMS, PARAMS - 1, PARAMS + 1].map(|args| link(call(args, Some(word))))
        });
        let resume = Link { way: Way::Resume, ..link(call(PARAMS, Some("resume"))) };
        for other in [link(call(PARAMS + 1, None)), resume].into_iter().chain(with_words) {
            if found.iter().all(|link| link.rule != other.rule) {
                found.push(other);
            }
        }
        let (here, there) = (engine.name(from), engine.name(to));
        if engine.osr.iter().any(|osr| *osr.from == here && *osr.to == there) {
            // Only an interpreter calls the code that it moves to. JIT code is replaced in place.
            let osr = link(call(PARAMS, Some("osr")));
            let is_call = engine.frame(from).role == Role::Interpreter;
            found.push(Link { to, rule: osr.rule.filter(|_| is_call), way: Way::Osr });
        }
        links.extend(found);
    }
    links
}

fn chain(engine: &Engine, target: Target, path: &[Link]) -> Chain {
    let mut chain = Chain::of_one_function(target, &function_name(0));
    chain.name = "short".into();
    let mut current = 0;
    for link in path {
        let (name, kind) = (function_name(current + 1), engine.name(link.to).to_owned());
        let steps = match &link.way {
            Way::Call(Circumstances { args, word, .. }) => {
                vec![Step::Call(Call {
                    function: name.clone(),
                    args: Some(*args),
                    r#as: word.clone(),
                })]
            }
            Way::Resume => vec![Step::Resume(name.clone()); 2],
            Way::Osr => vec![Step::Osr(kind.clone())],
        };
        chain.functions[current].value.body.extend(steps.into_iter().map(Into::into));
        if !matches!(link.way, Way::Osr) {
            let body =
                matches!(link.way, Way::Resume).then(|| Step::Yield.into()).into_iter().collect();
            let callee =
                Function { kind: Some(kind.into()), params: PARAMS, body, ..Function::default() };
            current = chain.functions.insert_full(name, callee.into()).0;
        }
    }
    chain
}

/// A rule's position, and the rule in brief.
fn describe(engine: &Engine, index: usize) -> (usize, String) {
    let rule = &engine.calls[index];
    let when: String = rule.when.iter().map(|condition| format!(", {condition}")).collect();
    (index, format!("{} -> {}{when}", rule.from.join("|"), rule.to.join("|")))
}

/// The instructions of the exit stub that did not run, if any of it did.
fn exit_stub_gaps(report: &Report) -> Option<BTreeSet<(u64, String)>> {
    let stub = report.runs.first()?.functions.iter().find(|function| function.name == EXIT_STUB)?;
    Some(stub.never_ran.iter().map(|gap| (gap.offset, gap.text.clone())).collect())
}
