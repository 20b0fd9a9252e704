//! Decides what each function becomes, and refuses what JavaScript cannot ask for.

use std::collections::BTreeSet;

use stepwind_emu::program::ScriptEvent;

use super::{Dialect, Script, VALUE_MASK, marks::Regions};
use crate::{
    Error,
    engine::{Engine, Role},
    evaluate::{Trace, predict},
    limits,
    schema::{Body, Call, Chain, Step},
    yaml::{Located, find_word},
};

/// A mark has 8 bits for its script, and the resumer takes one number.
const MOST_FUNCTIONS: usize = 255;
pub(super) const ACCESSOR: &str = "accessor";

/// JavaScript's own words, and those of the frame around the functions.
const RESERVED: &str = "arguments await break case catch class const continue debugger default delete do \
    else enum eval export extends false finally for function if implements import in instanceof interface \
    let new null package private protected public return static super switch this throw true try typeof \
    undefined var void while with yield print run rehearse scripts regions memory mode armed poked site turns round \
    suspended holders wasm stepwind";

pub(super) struct Plan<'a> {
    /// With no arguments for an accessor. Its steps are those that `trace` knows.
    pub chain: Box<Chain>,
    pub dialect: &'a Dialect,
    pub functions: Vec<Planned>,
    pub regions: Regions,
    pub result: u64,
    engine: &'a Engine,
    trace: Trace,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Script,
    Wasm,
    /// An interpreted function that no answer shows, behind a proxy, which is C++.
    Native,
}

pub(super) struct Planned {
    /// Its name as an identifier.
    pub name: String,
    pub kind: String,
    pub form: Form,
    pub is_generator: bool,
    pub is_inlined: bool,
    /// Whether it ever has a frame of its own from the start.
    pub is_called: bool,
    /// The tiers in which it must be seen to run, as a report names them.
    pub tiers: BTreeSet<String>,
    /// Whether it runs in a tier that can be invalidated.
    pub is_optimised: bool,
    entries: u64,
}

impl<'a> Plan<'a> {
    pub fn new(
        chain: &Chain,
        engine: &'a Engine,
        dialect: &'a Dialect,
        prelude: &str,
    ) -> Result<Self, Error> {
        let mut chain = Box::new(chain.clone());
        chain.functions.values_mut().for_each(|function| drop_arguments(&mut function.value.body));
        if let Some((_, extra)) = chain.functions.get_index(MOST_FUNCTIONS) {
            return Err(Script::refusal(
                &extra.origin,
                &format!("marks in over {MOST_FUNCTIONS} functions"),
            ));
        }
        let functions = planned(&chain, engine, dialect, prelude)?;
        let prediction = predict(&chain, engine, limits::STEPS_RUN)?;
        let trace = Trace::of(&chain, engine, std::iter::empty(), limits::STEPS_RUN)?;
        let result = prediction.result.unwrap_or_default() & VALUE_MASK;
        let mut plan =
            Self { chain, dialect, functions, regions: Regions::default(), result, engine, trace };
        plan.ask_for_tiers(&prediction.script_events.unwrap_or_default());
        (0..plan.functions.len()).try_for_each(|index| plan.check(index))?;
        Ok(plan)
    }

    pub fn index(&self, name: &str) -> usize {
        self.chain.functions.get_index_of(name).expect("the chain has been validated")
    }

    /// How many arguments a call passes.
    pub fn arguments(&self, call: &Call) -> u8 {
        call.args.unwrap_or(self.chain.functions[&call.function].params)
    }

    /// Whether an `osr` or a `bailout` ever moves its frame.
    pub fn moves(&self, step: &Step) -> bool {
        self.trace.taken(step).is_some_and(|taken| taken.has_moved)
    }

    /// Whether a step ever runs its callee in its own frame.
    pub fn inlines(&self, step: &Step) -> bool {
        let Step::Inline(call) = step else { return false };
        let mut tiers = self.trace.taken(step).into_iter().flat_map(|taken| &taken.tiers);
        tiers.any(|tier| self.engine.frames[usize::from(tier.0)].inlines)
            && self.functions[self.index(&call.function)].is_inlined
    }

    /// The number, from 1, of an `osr` that ever moves its frame.
    pub fn site(&self, step: &Step) -> Option<usize> {
        let steps = self.chain.functions.values().flat_map(|function| function.all_steps());
        let mut sites = steps.filter(|step| matches!(***step, Step::Osr(_)) && self.moves(step));
        Some(sites.position(|site| std::ptr::eq(&site.value, step))? + 1)
    }

    /// No function is entered, or passes the head of a loop, more often than this in one run.
    pub fn busiest(&self) -> u64 {
        /// The most times that a body takes the steps which `weight` counts.
        fn count(body: &Body, weight: fn(&Step) -> u64) -> u64 {
            let of_step = |step: &Located<Step>| {
                let times = if let Step::Repeat { times, .. } = step.value { times } else { 1 };
                let inner = step.bodies().into_iter().map(|body| count(body, weight));
                let inner = inner.fold(0, u64::saturating_add).saturating_mul(times.into());
                inner.saturating_add(weight(step))
            };
            body.iter().map(of_step).fold(0, u64::saturating_add)
        }
        let heads = |step: &Step| match step {
            Step::Repeat { times, .. } => u64::from(*times) + 1,
            Step::Osr(_) => 4,
            _ => 0,
        };
        let all = self.functions.iter().zip(self.chain.functions.values());
        let counts = all.map(|(it, source)| {
            // At each OSR it calls itself, and goes round its loops again.
            let osrs = count(&source.body, |step| matches!(step, Step::Osr(_)).into());
            let entries = it.entries.saturating_mul(osrs.saturating_add(1));
            entries.saturating_mul(count(&source.body, heads).saturating_add(2))
        });
        counts.max().unwrap_or(0).min(limits::STEPS_RUN)
    }

    pub fn has_inlines(&self, function: usize) -> bool {
        self.chain.functions[function].all_steps().any(|step| self.inlines(step))
    }

    /// Whether a step invalidates this function's code.
    pub fn is_invalidated(&self, function: usize) -> bool {
        let mut steps = self.chain.functions.values().flat_map(|function| function.all_steps());
        self.functions[function].is_optimised
            && steps.any(
                |step| matches!(&**step, Step::Invalidate(name) if self.index(name) == function),
            )
    }

    /// Where a model goes back to a lower tier for a new frame, a real engine keeps the best code that
    /// it has. And a frame that moves under another need never run again.
    fn ask_for_tiers(&mut self, events: &[ScriptEvent]) {
        let mut stack = Vec::new();
        for event in events {
            let (tier, inlined, is_new) = match *event {
                ScriptEvent::Push { script, tier, inlined } => {
                    stack.push(script as usize);
                    (tier, inlined, true)
                }
                ScriptEvent::ChangeTier { tier, .. } => (tier, false, false),
                _ => {
                    stack.pop();
                    continue;
                }
            };
            let (Some(&top), name) = (stack.last(), self.engine.name(tier)) else { continue };
            let function = &mut self.functions[top];
            function.is_inlined |= inlined;
            function.entries += u64::from(is_new);
            function.is_called |= is_new && !inlined;
            function.is_optimised |= !inlined && self.engine.frames[name].bails_out_to.is_some();
            if inlined {
                function.tiers.insert(format!("{name} (inlined)"));
            } else if !is_new || name == function.kind {
                function.tiers.insert(name.into());
            }
        }
        // The engine may reach an inlined function's baseline code through the same site.
        for function in self.functions.iter_mut().filter(|function| function.is_inlined) {
            function.tiers.remove(&function.kind);
        }
    }

    fn check(&self, index: usize) -> Result<(), Error> {
        let (function, planned) = (&self.chain.functions[index], &self.functions[index]);
        let (kind, tier) = (&planned.kind, self.dialect.tiers.get(&planned.kind));
        let has = |ability: fn(&super::Tier) -> bool| tier.is_some_and(ability);
        let refuse = |what: String| Err(Script::refusal(&function.origin, &what));
        if planned.is_generator && planned.form != Form::Native && !has(|tier| tier.generators) {
            return refuse(format!("a generator in `{kind}`"));
        } else if (planned.is_inlined || self.has_inlines(index))
            && (planned.is_called || planned.form == Form::Wasm)
            && !has(|tier| tier.inlines)
        {
            return refuse(format!("inlining with a function that runs in `{kind}`"));
        }
        for (name, tier) in &self.dialect.tiers {
            let is_asked = planned.tiers.iter().any(|it| it.split(' ').next() == Some(name));
            if let Some(most) = tier.most_params.filter(|&most| is_asked && function.params > most)
            {
                return refuse(format!("over {most} parameters in `{name}`"));
            }
        }
        function.all_steps().try_for_each(|step| self.check_step(step, planned))
    }

    fn check_step(&self, step: &Located<Step>, function: &Planned) -> Result<(), Error> {
        let callee = step.call().map(|call| &self.functions[self.index(&call.function)]);
        let word = step.call().and_then(|call| call.r#as.as_deref());
        let what = match &step.value {
            Step::TailCall(_) => "`tail-call`".into(),
            Step::Label { .. } => "`label`".into(),
            Step::Suppress(_) => "`suppress`".into(),
            Step::StartProfiler => "`start-profiler`".into(),
            Step::Discard(_) => "`discard`".into(),
            Step::Yield if !function.is_generator => {
                "`yield` in a function that is never resumed".into()
            }
            Step::Resume(_) if function.form == Form::Wasm => "`resume` from wasm".into(),
            Step::Invalidate(_) if function.form == Form::Wasm => "`invalidate` from wasm".into(),
            Step::Osr(to) if self.moves(step) => match self.dialect.tiers.get(to) {
                Some(tier) if tier.generators || !function.is_generator => return Ok(()),
                Some(_) => format!("a generator in `{to}`"),
                None => format!("`osr: {to}`"),
            },
            _ if callee.is_some_and(|callee| callee.is_generator) => {
                "a call of a generator, only for `resume`".into()
            }
            _ => match word {
                Some(ACCESSOR) if function.form == Form::Wasm => {
                    format!("`as: {ACCESSOR}` from wasm")
                }
                Some(ACCESSOR) if self.inlines(step) => format!("`as: {ACCESSOR}` with `inline`"),
                Some(ACCESSOR) | None => return Ok(()),
                Some(word) => format!("`as: {word}`"),
            },
        };
        Err(Script::refusal(&step.origin, &what))
    }
}

/// A getter gets none.
fn drop_arguments(body: &mut Body) {
    for step in body.iter_mut().map(|step| &mut step.value) {
        match step {
            Step::Call(call) | Step::Inline(call) if call.r#as.as_deref() == Some(ACCESSOR) => {
                call.args = Some(0);
            }
            _ => step.bodies_mut().into_iter().for_each(drop_arguments),
        }
    }
}

fn planned(
    chain: &Chain,
    engine: &Engine,
    dialect: &Dialect,
    prelude: &str,
) -> Result<Vec<Planned>, Error> {
    let mut functions = Vec::<Planned>::new();
    for (name, function) in &chain.functions {
        let (kind, origin) = (
            function.kind_name(),
            function.kind.as_ref().map_or(&function.origin, |it| &it.origin),
        );
        if let Some((what, text)) = [("`asm`", &function.asm), ("`reuses`", &function.reuses)]
            .into_iter()
            .find_map(|(what, text)| Some((what, text.as_ref()?)))
        {
            return Err(Script::refusal(&text.origin, what));
        }
        let form = match engine.frames.get(kind) {
            Some(frame) if frame.role == Role::Native => Form::Native,
            _ if dialect.wasm.as_deref() == Some(kind) => Form::Wasm,
            _ if dialect.tiers.contains_key(kind) => Form::Script,
            _ => return Err(Script::refusal(origin, &format!("the kind `{kind}` on this engine"))),
        };
        let mut steps = chain.functions.values().flat_map(|function| function.all_steps());
        let is_generator =
            steps.any(|step| matches!(&**step, Step::Resume(other) if other == name));
        let is_taken = |name: &str| {
            [RESERVED, prelude, &dialect.resumer]
                .iter()
                .any(|text| find_word(&code_of(text), name).is_some())
                || functions.iter().any(|function| function.name == name)
        };
        let name = identifier(name, is_taken);
        let (is_inlined, is_called, tiers, is_optimised, entries) = Default::default();
        functions.push(Planned {
            name,
            kind: kind.into(),
            form,
            is_generator,
            is_inlined,
            is_called,
            tiers,
            is_optimised,
            entries,
        });
    }
    Ok(functions)
}

/// Without the lines that are comments.
fn code_of(text: &str) -> String {
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// It starts with a small letter, as none of JavaScript's classes does.
fn identifier(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    const LONGEST: usize = 64;
    let plain = name.chars().take(LONGEST).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    let prefix = if name.starts_with(|c: char| c.is_ascii_lowercase()) { "" } else { "f_" };
    let mut identifier: String = prefix.chars().chain(plain).collect();
    while is_taken(&identifier) {
        identifier.push('_');
    }
    identifier
}
