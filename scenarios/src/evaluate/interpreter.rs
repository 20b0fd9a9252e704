//! Takes a chain's steps one at a time.

use stepwind_emu::program::{Prediction, ScriptEvent};
use unwind_core::KindId;

use super::{
    assembly,
    frame::{Entered, Frame},
    tiers::Tiers,
    trace::Trace,
};
use crate::{
    Error, limits,
    schema::{Call, Chain, Step},
    yaml::{Located, Origin},
};

/// Events are kept, so they count against the limit too. It is fewer instructions than a call takes.
const STEPS_PER_EVENT: u64 = 4;

/// What has happened to one function so far.
#[derive(Default)]
struct History<'a> {
    invalidated: bool,
    discarded: bool,
    /// Where it last yielded.
    suspended: Option<Frame<'a>>,
    /// Whether it is assembly that has been found to have no effects.
    harmless: bool,
}

/// Why the evaluation cannot go on.
enum Halt {
    /// Assembly does something that cannot be predicted.
    Opaque,
    Fault(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

pub(super) struct Interpreter<'a> {
    chain: &'a Chain,
    tiers: &'a Tiers,
    max_steps: u64,
    steps: u64,
    histories: Vec<History<'a>>,
    stack: Vec<Frame<'a>>,
    events: Vec<ScriptEvent>,
    /// What the entry returned.
    result: u64,
    /// Whether a value that assembly computed has become a function's result.
    result_is_unknown: bool,
    trace: Option<&'a mut Trace>,
}

impl<'a> Interpreter<'a> {
    pub fn new(chain: &'a Chain, tiers: &'a Tiers, max_steps: u64) -> Self {
        Self {
            chain,
            tiers,
            max_steps,
            steps: 0,
            histories: chain.functions.iter().map(|_| History::default()).collect(),
            stack: Vec::new(),
            events: Vec::new(),
            result: 0,
            result_is_unknown: false,
            trace: None,
        }
    }

    pub fn traced(self, trace: &'a mut Trace) -> Self {
        Self { trace: Some(trace), ..self }
    }

    pub fn run(mut self) -> Result<Prediction, Error> {
        let mut prediction = Prediction::default();
        prediction.scripts = self.chain.functions.keys().cloned().collect();
        match self.run_entry() {
            Ok(()) => {
                prediction.result = (!self.result_is_unknown).then_some(self.result);
                prediction.script_events = Some(self.events);
            }
            Err(Halt::Opaque) => {}
            Err(Halt::Fault(error)) => return Err(error),
        }
        Ok(prediction)
    }

    fn run_entry(&mut self) -> Result<(), Halt> {
        let origin = &self.chain.entry.origin;
        let entry = self.chain.index_of(&self.chain.entry, origin)?;
        self.result_is_unknown = self.chain.functions[entry].asm.is_some();
        self.enter(entry, Entered::Called, (0, u8::MAX), 0, origin)?;
        while let Some(frame) = self.stack.last_mut() {
            match frame.next_step() {
                Some(step) => self.take(step)?,
                None => {
                    let value = self.pop().value;
                    self.hand_back(value);
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, step: &'a Located<Step>) -> Result<(), Halt> {
        let origin = &step.origin;
        self.steps += step.size();
        if self.steps + STEPS_PER_EVENT * self.events.len() as u64 > self.max_steps {
            let message = format!("the run takes over {} steps, and ends here", self.max_steps);
            return Err(Error::at(origin, message).into());
        }
        let (tier, events) = (self.top().tier, self.events.len());
        match &step.value {
            Step::Work(count) => {
                let frame = self.top();
                frame.value = frame.value.wrapping_mul(5u64.wrapping_pow(*count));
            }
            Step::Call(call) | Step::Inline(call) => {
                let (callee, arguments) = self.callee(call, origin)?;
                let inlined = matches!(step.value, Step::Inline(_)) && self.can_inline(callee)?;
                let how = if inlined { Entered::Inlined } else { Entered::Called };
                let depth = self.top().depth;
                self.enter(callee, how, arguments, depth, origin)?;
            }
            Step::TailCall(call) => {
                let (callee, arguments) = self.callee(call, origin)?;
                self.result_is_unknown |= self.chain.functions[callee].asm.is_some();
                let depth = self.pop().depth;
                self.enter(callee, Entered::Called, arguments, depth, origin)?;
            }
            Step::Repeat { times, body } => self.top().enter(body, *times, None),
            Step::Label { body, .. } | Step::Suppress(body) => self.top().enter(body, 1, None),
            Step::Try { body, catch } => self.top().enter(body, 1, Some(catch)),
            Step::Throw => self.throw(),
            Step::Osr(kind) => self.osr(self.tiers.find(kind, origin)?),
            Step::Bailout => self.bail_out(),
            Step::Invalidate(name) => {
                self.histories[self.chain.index_of(name, origin)?].invalidated = true;
                self.bail_out_if_invalidated();
            }
            Step::Resume(name) => self.resume(self.chain.index_of(name, origin)?, origin)?,
            Step::Yield => self.suspend(origin)?,
            Step::Discard(name) => self.discard(self.chain.index_of(name, origin)?, origin)?,
            Step::StartProfiler => {}
        }
        if let Some(trace) = &mut self.trace {
            let taken = trace.steps.entry(&raw const step.value).or_default();
            taken.tiers.insert(tier);
            taken.has_moved |=
                matches!(step.value, Step::Osr(_) | Step::Bailout) && self.events.len() > events;
        }
        Ok(())
    }

    /// The function that `call` enters, and its arguments.
    fn callee(&mut self, call: &Call, origin: &Origin) -> Result<(usize, (u64, u8)), Error> {
        let callee = self.chain.index_of(&call.function, origin)?;
        Ok((callee, (self.top().value, call.args.unwrap_or(self.chain.functions[callee].params))))
    }

    fn can_inline(&self, callee: usize) -> Result<bool, Error> {
        let (function, physical) = (&self.chain.functions[callee], &self.stack[self.host()..]);
        Ok(self.tiers[physical[0].tier].inlines
            && function.asm.is_none()
            && function.all_steps().all(|step| !matches!(step.value, Step::TailCall(_)))
            && self.tiers[self.tiers.declared(function)?].is_script
            && physical.iter().all(|frame| frame.function != callee))
    }

    fn enter(
        &mut self,
        callee: usize,
        how: Entered,
        arguments: (u64, u8),
        callers: usize,
        origin: &Origin,
    ) -> Result<(), Halt> {
        self.check_can_run(callee, callers, origin)?;
        if let Some(trace) = &mut self.trace {
            trace.entered.insert(callee);
        }
        let (name, function) = (self.name(callee), &self.chain.functions[callee]);
        if function.asm.is_some() {
            let history = &mut self.histories[callee];
            if !history.harmless && assembly::has_effects(self.chain, self.tiers, callee) {
                return Err(Halt::Opaque);
            }
            history.harmless = true;
            self.hand_back(0);
            return Ok(());
        }
        let declared = self.tiers.declared(function)?;
        let tier = match self.tiers[declared].bails_out_to {
            _ if how == Entered::Inlined => self.top().tier,
            Some(lower) if self.histories[callee].invalidated => lower,
            _ => declared,
        };
        let mut frame = Frame::new(callee, tier, how, callers + 1);
        match self.histories[callee].suspended.take_if(|_| how == Entered::Resumed) {
            Some(suspended) => frame.continue_from(suspended),
            None => frame.start(name, function.params, &function.body, arguments),
        }
        if self.tiers[tier].is_script {
            let inlined = how == Entered::Inlined;
            self.events.push(ScriptEvent::Push { script: callee as u32, tier, inlined });
        }
        self.stack.push(frame);
        Ok(())
    }

    fn check_can_run(&self, callee: usize, callers: usize, origin: &Origin) -> Result<(), Error> {
        let name = self.name(callee);
        let fault = |message: String| Err(Error::at(origin, message));
        if self.histories[callee].discarded {
            return fault(format!("`{name}` runs here after its code was discarded"));
        }
        if let Some(reused) = self.awaits(callee) {
            return fault(format!(
                "`{name}` runs here before `{reused}`, which it reuses, is discarded"
            ));
        }
        if callers < limits::CALL_DEPTH {
            return Ok(());
        }
        match self.stack.iter().rposition(|frame| frame.function == callee) {
            Some(first) => {
                let circle = self.stack[first..].iter().map(|frame| self.name(frame.function));
                let circle: Vec<_> = circle.chain([name]).collect();
                fault(format!("endless recursion: {}", circle.join(" -> ")))
            }
            None => fault(format!(
                "over {} calls and tail calls lead to `{name}` here without a return",
                limits::CALL_DEPTH
            )),
        }
    }

    fn pop(&mut self) -> Frame<'a> {
        let frame = self.stack.pop().expect("a step runs in a frame");
        if self.tiers[frame.tier].is_script {
            self.events.push(ScriptEvent::Pop);
        }
        frame
    }

    /// Gives `value` to whichever function waits for one.
    fn hand_back(&mut self, value: u64) {
        match self.stack.last_mut() {
            Some(caller) => {
                caller.absorb(value);
                self.bail_out_if_invalidated();
            }
            None => self.result = value,
        }
    }

    fn throw(&mut self) {
        let thrown = self.top().value;
        while let Some(frame) = self.stack.last_mut() {
            if frame.catch(thrown) {
                return match self.tiers[frame.tier].catches_in {
                    Some(lower) => self.move_to(lower),
                    None => self.bail_out(),
                };
            }
            self.pop();
        }
        self.result = thrown;
    }

    fn osr(&mut self, to: KindId) {
        let &mut Frame { function, tier, how, .. } = self.top();
        let is_gone = self.histories[function].invalidated && self.tiers[to].bails_out_to.is_some();
        if how != Entered::Inlined && self.tiers.has_osr(tier, to) && !is_gone {
            self.move_to(to);
        }
    }

    fn bail_out(&mut self) {
        if let Some(lower) = self.tiers[self.stack[self.host()].tier].bails_out_to {
            self.move_to(lower);
        }
    }

    fn bail_out_if_invalidated(&mut self) {
        if self.histories[self.stack[self.host()].function].invalidated {
            self.bail_out();
        }
    }

    /// Moves the running frame and the functions inlined into it.
    fn move_to(&mut self, tier: KindId) {
        let host = self.host();
        let moved = &mut self.stack[host..];
        moved.iter_mut().for_each(|frame| frame.tier = tier);
        moved[1..].iter_mut().for_each(|frame| frame.how = Entered::Called);
        self.events.push(ScriptEvent::ChangeTier { tier, frames: moved.len() as u16 });
    }

    fn resume(&mut self, generator: usize, origin: &Origin) -> Result<(), Halt> {
        if self.stack.iter().any(|frame| frame.function == generator) {
            let message = format!("`{}` is resumed here while it runs", self.name(generator));
            return Err(Error::at(origin, message).into());
        }
        let depth = self.top().depth;
        self.enter(generator, Entered::Resumed, (0, 0), depth, origin)
    }

    fn suspend(&mut self, origin: &Origin) -> Result<(), Error> {
        let frame = self.pop();
        let &Frame { function, value, how, .. } = &frame;
        if how != Entered::Resumed {
            let message =
                format!("`{}` yields, so it must be entered by `resume`", self.name(function));
            return Err(Error::at(origin, message));
        }
        self.histories[function].suspended = Some(frame);
        self.hand_back(value);
        Ok(())
    }

    fn discard(&mut self, function: usize, origin: &Origin) -> Result<(), Error> {
        let obstacle = if self.stack.iter().any(|frame| frame.function == function) {
            "while it runs"
        } else if self.histories[function].discarded {
            "for a second time"
        } else if self.awaits(function).is_some() {
            "before it has any code"
        } else {
            self.histories[function].discarded = true;
            return Ok(());
        };
        Err(Error::at(origin, format!("`{}` is discarded here {obstacle}", self.name(function))))
    }

    /// The function whose place `function` will take, if that one is still there.
    fn awaits(&self, function: usize) -> Option<&'a str> {
        let reused = self.chain.functions[function].reuses.as_ref()?.as_str();
        let index = self.chain.functions.get_index_of(reused)?;
        (!self.histories[index].discarded).then_some(reused)
    }

    fn top(&mut self) -> &mut Frame<'a> {
        self.stack.last_mut().expect("a step runs in a frame")
    }

    /// The position of the innermost function with a frame of its own.
    fn host(&self) -> usize {
        self.stack.iter().rposition(|frame| frame.how != Entered::Inlined).unwrap_or(0)
    }

    fn name(&self, function: usize) -> &'a str {
        self.chain.functions.get_index(function).map_or("", |(name, _)| name)
    }
}
