//! Grows a random chain from one empty function, an edit at a time.
//!
//! Which step may stand where is the code generator's business, so no rule about it is repeated
//! here: an edit stays if the chain is still valid. The choices only lean towards the places where
//! a step does something.

use unwind_core::Arch;

use super::{dice::Dice, shrink::function_name};
use crate::{
    engine::{Engine, Frame, Role},
    schema::{Body, Call, Chain, Function, Step},
    yaml::{Located, Target},
};

const MOST_FUNCTIONS: usize = 10;
const MOST_EDITS: usize = 24;
/// How many places are tried for an edit that few places allow.
const ATTEMPTS: usize = 4;

type Edit = fn(&mut Editor<'_, '_>) -> Option<()>;

/// Each edit with its weight. Every chain has the first. It has a random half of the others, since
/// a fault that needs the same step twice is rare among chains that have a little of everything.
const EDITS: [(usize, Edit); 16] = [
    (8, |e| e.call_new(Step::Call, |_| true)),
    (2, |e| e.call_again()),
    (2, |e| e.work()),
    (4, |e| e.call_new(Step::Inline, |frame| frame.inlines)),
    (1, |e| e.tail_call()),
    (2, |e| e.repeat()),
    (3, |e| e.osr()),
    (3, |e| e.bail_out()),
    (2, |e| e.invalidate()),
    (3, |e| e.throw_and_catch()),
    (1, |e| e.add_somewhere(Step::Throw, |_| true)),
    (3, |e| e.resume()),
    (2, |e| e.label()),
    (1, |e| e.wrap(Step::Suppress)),
    (1, |e| e.start_profiler()),
    (1, |e| e.discard()),
];

pub(super) fn grow(
    engine: &Engine,
    target: Target,
    dice: &mut Dice<'_>,
    is_valid: impl Fn(&Chain) -> bool,
) -> Chain {
    let mut chain = Chain::of_one_function(target, &function_name(0));
    chain.pac = target.arch == Arch::Aarch64 && dice.one_in(4);
    let chosen = EDITS.iter().enumerate().filter(|(index, _)| *index == 0 || dice.one_in(2));
    let weighted: Vec<Edit> = chosen.flat_map(|(_, &(weight, edit))| vec![edit; weight]).collect();
    let mut edits: Vec<Edit> = vec![|e| e.vary_entry(), EDITS[0].1];
    edits
        .extend((0..dice.roll(0..=MOST_EDITS)).filter_map(|_| dice.pick(weighted.iter().copied())));
    for edit in edits {
        let attempt = |_| {
            let mut editor = Editor { engine, dice, chain: chain.clone() };
            edit(&mut editor).map(|()| editor.chain).filter(&is_valid)
        };
        chain = (0..ATTEMPTS).find_map(attempt).unwrap_or(chain);
    }
    chain
}

/// Makes one edit to its own copy of a chain. Functions call only those that come after them.
struct Editor<'a, 'rng> {
    engine: &'a Engine,
    dice: &'a mut Dice<'rng>,
    chain: Chain,
}

impl Editor<'_, '_> {
    fn vary_entry(&mut self) -> Option<()> {
        if self.dice.one_in(4) {
            self.chain.functions[0] = self.function()?.into();
        }
        Some(())
    }

    fn call_new(&mut self, step: fn(Call) -> Step, suits: fn(&Frame) -> bool) -> Option<()> {
        let caller = self.choose(suits)?;
        let callee = self.add_function()?;
        let call = self.call(callee);
        self.insert(caller, [step(call)])
    }

    fn tail_call(&mut self) -> Option<()> {
        let suits = |frame: &Frame| frame.role == Role::Native || frame.tail_calls;
        self.call_new(Step::TailCall, suits)?;
        let is_allowed = |function: &Function| {
            self.engine.frames.get(function.kind_name()).is_some_and(|frame| suits(frame))
                || function.all_steps().all(|step| !matches!(**step, Step::TailCall(_)))
        };
        self.chain.functions.values().all(|function| is_allowed(function)).then_some(())
    }

    fn call_again(&mut self) -> Option<()> {
        let callee = self.dice.pick(1..self.chain.functions.len())?;
        let (caller, call) = (self.dice.pick(0..callee)?, self.call(callee));
        let step = self.dice.pick([Step::Call, Step::Call, Step::Inline])?;
        self.insert(caller, [step(call)])
    }

    fn work(&mut self) -> Option<()> {
        let step = Step::Work(self.dice.roll(0..=3) as u32);
        self.add_somewhere(step, |_| true)
    }

    fn repeat(&mut self) -> Option<()> {
        let times = self.dice.pick([0, 1, 2, 2, 2, 3])?;
        self.wrap(|body| Step::Repeat { times, body })
    }

    fn label(&mut self) -> Option<()> {
        let name = format!("label{}", self.dice.roll(1..=3));
        self.wrap(|body| Step::Label { name, body })
    }

    fn osr(&mut self) -> Option<()> {
        let function = self.choose(|frame| frame.role != Role::Native)?;
        let (kind, any) = (self.kind(function), self.dice.one_in(3));
        let ways = self.engine.osr.iter().filter(|osr| any || *osr.from == kind);
        let step = Step::Osr(self.dice.pick(ways)?.to.value.clone());
        self.insert_transition(function, step)
    }

    fn bail_out(&mut self) -> Option<()> {
        let function = self.choose(|frame| frame.bails_out_to.is_some())?;
        self.insert_transition(function, Step::Bailout)
    }

    fn invalidate(&mut self) -> Option<()> {
        let victim = self.choose(|frame| frame.bails_out_to.is_some())?;
        let function = self.dice.pick(victim.saturating_sub(1)..self.chain.functions.len())?;
        self.insert(function, [Step::Invalidate(self.name(victim))])
    }

    fn throw_and_catch(&mut self) -> Option<()> {
        let catcher = self.choose(|_| true)?;
        let mut thrower = catcher;
        while !self.dice.one_in(4) {
            let callees = self.chain.functions[thrower].all_steps().filter_map(|step| step.call());
            let Some(call) = self.dice.pick(callees) else { break };
            thrower = self.chain.functions.get_index_of(&call.function)?;
        }
        self.chain.functions[thrower].value.body.push(Step::Throw.into());
        let catch = self.aftermath().into_iter().map(Located::from).collect();
        let body = &mut self.chain.functions[catcher].value.body;
        let step = Step::Try { body: std::mem::take(body), catch };
        body.push(step.into());
        Some(())
    }

    fn resume(&mut self) -> Option<()> {
        let is_generator =
            |f: &usize| self.chain.functions[*f].all_steps().any(|s| **s == Step::Yield);
        let generators: Vec<_> = (1..self.chain.functions.len()).filter(is_generator).collect();
        let generator = match self.dice.pick(generators) {
            Some(generator) if !self.dice.one_in(3) => generator,
            _ => self.add_function()?,
        };
        self.insert_transition(generator, Step::Yield)?;
        let (caller, times) = (self.dice.pick(0..generator)?, self.dice.roll(1..=3));
        self.insert(caller, vec![Step::Resume(self.name(generator)); times])
    }

    fn start_profiler(&mut self) -> Option<()> {
        let mut steps = self.chain.functions.values().flat_map(|function| function.all_steps());
        let is_first = steps.all(|step| **step != Step::StartProfiler);
        drop(steps);
        is_first.then(|| self.add_somewhere(Step::StartProfiler, |f| f.role == Role::Native))?
    }

    fn discard(&mut self) -> Option<()> {
        let old = self.choose(|frame| frame.role == Role::Script)?;
        let (function, mut steps) = (self.dice.pick(0..old)?, vec![Step::Discard(self.name(old))]);
        if self.dice.one_in(2) {
            let new = self.add_function()?;
            self.chain.functions[new].value.reuses = Some(self.name(old).into());
            steps.push(Step::Call(self.call(new)));
        }
        self.chain.functions[function].value.body.extend(steps.into_iter().map(Located::from));
        Some(())
    }

    fn insert_transition(&mut self, function: usize, step: Step) -> Option<()> {
        let aftermath = self.aftermath();
        self.insert(function, [step].into_iter().chain(aftermath))
    }

    /// Often a call. What a transition leaves stale shows when the pc next leaves the script's code.
    fn aftermath(&mut self) -> Option<Step> {
        let callee = self.dice.one_in(2).then(|| self.add_function())??;
        Some(Step::Call(self.call(callee)))
    }

    fn add_somewhere(&mut self, step: Step, suits: fn(&Frame) -> bool) -> Option<()> {
        let function = self.choose(suits)?;
        self.insert(function, [step])
    }

    /// Puts a run of some function's steps inside a new step.
    fn wrap(&mut self, around: impl FnOnce(Body) -> Step) -> Option<()> {
        let function = self.dice.pick(0..self.chain.functions.len())?;
        let body = some_body(&mut self.chain.functions[function].value.body, self.dice);
        let start = self.dice.roll(0..=body.len().saturating_sub(1));
        let inside =
            body.drain(start..self.dice.roll(body.len().min(start + 1)..=body.len())).collect();
        body.insert(start, around(inside).into());
        Some(())
    }

    fn insert(&mut self, function: usize, steps: impl IntoIterator<Item = Step>) -> Option<()> {
        let body =
            some_body(&mut self.chain.functions.get_index_mut(function)?.1.value.body, self.dice);
        // Nothing after these would run.
        let end = body.iter().position(|step| matches!(**step, Step::Throw | Step::TailCall(_)));
        let at = self.dice.roll(0..=end.unwrap_or(body.len()));
        body.splice(at..at, steps.into_iter().map(Located::from));
        Some(())
    }

    /// A function, most often of a kind that `suits`, and often the last such, for depth.
    fn choose(&mut self, suits: fn(&Frame) -> bool) -> Option<usize> {
        let any = self.dice.one_in(4);
        let is_suited =
            |f: &usize| self.engine.frames.get(&self.kind(*f)).is_some_and(|f| suits(f));
        let mut suited: Vec<_> =
            (0..self.chain.functions.len()).filter(|f| any || is_suited(f)).collect();
        if self.dice.one_in(2) { suited.pop() } else { self.dice.pick(suited) }
    }

    fn add_function(&mut self) -> Option<usize> {
        let index = Some(self.chain.functions.len()).filter(|&count| count < MOST_FUNCTIONS)?;
        let function = self.function()?;
        self.chain.functions.insert(function_name(index), function.into());
        Some(index)
    }

    fn function(&mut self) -> Option<Function> {
        let native = self.dice.one_in(4);
        let kinds = self.engine.frames.iter().filter(|(_, frame)| {
            frame.role.runs_functions() && (frame.role == Role::Native) == native
        });
        let kind = Some(self.dice.pick(kinds)?.0.clone().into());
        Some(Function { kind, params: self.dice.count(), ..Function::default() })
    }

    fn call(&mut self, callee: usize) -> Call {
        let args = self.dice.one_in(2).then(|| self.dice.count());
        let word = self.dice.pick(self.engine.call_words()).filter(|_| self.dice.one_in(4));
        Call { function: self.name(callee), args, r#as: word.map(String::from) }
    }

    fn name(&self, function: usize) -> String {
        self.chain.functions.keys()[function].clone()
    }

    fn kind(&self, function: usize) -> String {
        self.chain.functions[function].kind_name().into()
    }
}

/// `body`, or a body nested in it.
fn some_body<'a>(body: &'a mut Body, dice: &mut Dice<'_>) -> &'a mut Body {
    let nested = (0..body.len()).filter(|&at| !body[at].bodies().is_empty());
    match dice.pick(nested).filter(|_| dice.one_in(2)) {
        Some(at) => {
            let mut inner = body[at].value.bodies_mut();
            some_body(inner.swap_remove(dice.roll(0..=inner.len() - 1)), dice)
        }
        None => body,
    }
}
