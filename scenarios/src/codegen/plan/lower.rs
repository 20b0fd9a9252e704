//! Flattens a function's steps to ops, and rejects the steps that make no sense where they stand.

use super::{FunctionId, Line, Op, Plan, Point, Service, Site};
use crate::{
    Error,
    engine::Role,
    schema::{Body, Call, Step},
    yaml::{Located, Origin},
};

/// Builds one routine's lines.
pub(super) struct Lowering<'p, 'a> {
    plan: &'p mut Plan<'a>,
    function: FunctionId,
    lines: Vec<Line>,
    points: Vec<usize>,
    /// The surroundings of the next op.
    around: Line,
    loops: u16,
    /// The step that must finish after its body does, so that nothing may leave from inside it.
    enclosing: Option<&'static str>,
    yields: Vec<Point>,
    /// What an exception must undo on its way out: where that starts, what it does, and its
    /// surroundings.
    cleanups: Vec<(Point, Op, Line)>,
}

impl<'p, 'a> Lowering<'p, 'a> {
    pub fn new(plan: &'p mut Plan<'a>, function: FunctionId) -> Self {
        let (tries, origin) = (Vec::new(), plan[function].origin());
        let around = Line {
            op: Op::Return,
            tries,
            on_throw: Point(0),
            suppressed: false,
            targeted: false,
            origin,
        };
        let (lines, yields, cleanups) = Default::default();
        Self {
            plan,
            function,
            lines,
            points: vec![0],
            around,
            loops: 0,
            enclosing: None,
            yields,
            cleanups,
        }
    }

    /// Lowers a scenario's function.
    pub fn steps(mut self, body: &Body) -> Result<(), Error> {
        self.push(Op::Enter);
        let resume = self.lines.len();
        if self.plan[self.function].is_generator {
            self.push(Op::Resume(Vec::new()));
        }
        self.push(Op::Start);
        self.body(body)?;
        if let Op::Resume(points) = &mut self.lines[resume].op {
            *points = self.yields.clone();
        }
        self.ops([]);
        Ok(())
    }

    /// Ends the routine with `ops`, a return, and the way out for exceptions.
    pub fn ops(mut self, ops: impl IntoIterator<Item = Op>) {
        ops.into_iter().for_each(|op| self.push(op));
        if !matches!(self.lines.last().map(|line| &line.op), Some(Op::TailCall(_)))
            || self.points.contains(&self.lines.len())
        {
            self.push(Op::Return);
        }
        let cleanup = self.lines.len();
        let outermost = self.around.clone();
        for (start, op, around) in std::mem::take(&mut self.cleanups) {
            self.around = around;
            self.bind(start);
            self.push(op);
            self.push(Op::Jump(self.around.on_throw));
        }
        self.around = outermost;
        self.bind(Point(0));
        self.push(Op::Rethrow);
        self.push(Op::Return);

        self.points.iter().for_each(|&index| self.lines[index].targeted = true);
        let routine = &mut self.plan[self.function];
        (routine.lines, routine.points, routine.cleanup) = (self.lines, self.points, cleanup);
    }

    fn push(&mut self, op: Op) {
        self.lines.push(Line { op, ..self.around.clone() });
    }

    fn point(&mut self) -> Point {
        self.points.push(0);
        Point(self.points.len() - 1)
    }

    fn bind(&mut self, point: Point) {
        self.points[point.0] = self.lines.len();
    }

    fn body(&mut self, body: &Body) -> Result<(), Error> {
        body.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &Located<Step>) -> Result<(), Error> {
        let origin = &step.origin;
        self.around.origin = origin.clone();
        match &step.value {
            Step::Work(count) => (0..*count).for_each(|_| self.push(Op::Work)),
            Step::Call(call) | Step::Inline(call) => {
                let inline = matches!(step.value, Step::Inline(_));
                let site = Site { inline, ..self.site(call, origin)? };
                let is_assembly = self.plan[site.callee].written.is_some_and(|f| f.asm.is_some());
                self.call(site, if is_assembly { Op::AbsorbZero } else { Op::Absorb })?;
            }
            Step::TailCall(call) => {
                let routine = &self.plan[self.function];
                if routine.is_generator {
                    return Err(Error::at(origin, "a generator cannot take a `tail-call` step"));
                } else if self.plan.frame(routine.kind).role == Role::Interpreter {
                    return Err(
                        self.misplaced("an interpreter in C++ cannot take a `tail-call` step")
                    );
                }
                if let Some(enclosing) = self.enclosing {
                    return Err(Error::at(
                        origin,
                        format!("`tail-call` cannot leave from inside `{enclosing}`"),
                    ));
                }
                let site = self.site(call, origin)?;
                self.push(Op::TailCall(site));
            }
            Step::Repeat { times, body } => self.repeat(*times, body)?,
            Step::Osr(name) => {
                self.only_scripts("osr")?;
                let name = Located { value: name.clone(), origin: origin.clone() };
                let kind = self.plan.engine.kind(&name)?;
                if !matches!(self.plan.frame(kind).role, Role::Script | Role::Interpreter) {
                    return Err(Error::at(
                        origin,
                        format!("`osr` needs a tier, and `{name}` runs no scripts"),
                    ));
                }
                self.push(Op::Osr(kind));
            }
            Step::Bailout => {
                self.only_scripts("bailout")?;
                self.push(Op::Bailout);
            }
            Step::Invalidate(name) => {
                let target = self.plan.script(name, "invalidate", origin)?;
                self.plan[target].is_invalidated = true;
                self.service(Service::Invalidate(target))?;
            }
            Step::Try { body, catch } => self.attempt(body, catch)?,
            Step::Throw => {
                self.push(Op::Raise);
                self.service(Service::Throw)?;
            }
            Step::Resume(name) => {
                let callee = self.plan.script(name, "resume", origin)?;
                self.call(Site::new(callee, 0), Op::Absorb)?;
            }
            Step::Yield => self.suspend()?,
            Step::Label { name, body } => {
                let engine = self.plan.engine;
                if engine.label.enter.is_empty() && engine.fields().label_stack.is_none() {
                    let message = "no unwinder could see this label: the engine has no \
                                   `label-stack` in its state, and no `label.enter` hook";
                    return Err(Error::at(origin, message));
                }
                let label = self.plan.labels.insert_full(name.clone()).0;
                self.scope("label", Op::EnterLabel(label), body, Op::LeaveLabel)?;
            }
            Step::Suppress(body) => {
                let outside = std::mem::replace(&mut self.around.suppressed, true);
                self.scope("suppress", Op::EnterSuppress, body, Op::LeaveSuppress)?;
                self.around.suppressed = outside;
            }
            Step::StartProfiler => self.service(Service::StartProfiler)?,
            Step::Discard(name) => {
                let target = self.plan.compiled_script(name, "discard", origin)?;
                self.plan[target].is_discarded = true;
                self.service(Service::Discard(target))?;
            }
        }
        Ok(())
    }

    fn misplaced(&self, problem: &str) -> Error {
        let routine = &self.plan[self.function];
        let kind = self.plan.engine.name(routine.kind);
        Error::at(
            &self.around.origin,
            format!("{problem}, and `{}` is of kind `{kind}`", routine.name),
        )
    }

    fn only_native(&self, step: &str) -> Result<(), Error> {
        if self.plan.is_native(self.function) {
            return Ok(());
        }
        Err(self.misplaced(&format!("only a native function can take a `{step}` step")))
    }

    fn only_scripts(&self, step: &str) -> Result<(), Error> {
        if !self.plan.is_native(self.function) {
            return Ok(());
        }
        Err(self.misplaced(&format!("only a script can take the step `{step}`")))
    }

    fn site(&self, call: &Call, origin: &Origin) -> Result<Site, Error> {
        let callee = self.plan.function(&call.function, origin)?;
        if self.plan[callee].is_generator {
            let message = format!(
                "`{}` is a generator, so it can only be entered by `resume`",
                call.function
            );
            return Err(Error::at(origin, message));
        }
        if let Some(word) =
            call.r#as.as_ref().filter(|w| self.plan.engine.call_words().all(|known| known != *w))
        {
            return Err(Error::unknown(
                origin,
                "kind of call",
                word,
                self.plan.engine.call_words(),
            ));
        }
        Ok(Site {
            word: call.r#as.clone(),
            ..Site::new(callee, call.args.unwrap_or(self.plan[callee].params))
        })
    }

    fn call(&mut self, site: Site, then: Op) -> Result<(), Error> {
        if self.plan.frame(self.plan[self.function].kind).slots.is_empty() {
            return Err(self.misplaced("this step makes a call, which needs a frame"));
        }
        self.push(Op::Call(site));
        self.push(then);
        Ok(())
    }

    fn service(&mut self, service: Service) -> Result<(), Error> {
        let callee = self.plan.service(service);
        self.call(Site::new(callee, 0), Op::Reload)
    }

    fn repeat(&mut self, times: u32, body: &Body) -> Result<(), Error> {
        let (counter, point) = (self.loops, self.point());
        self.loops += 1;
        let counters = &mut self.plan[self.function].counters;
        *counters = self.loops.max(*counters);
        if times == 0 {
            self.push(Op::Jump(point));
            self.body(body)?;
            self.bind(point);
        } else {
            self.push(Op::SetCounter { counter, times });
            self.bind(point);
            self.body(body)?;
            self.push(Op::Loop { counter, to: point });
        }
        self.loops -= 1;
        Ok(())
    }

    /// Lowers `body`, from which an exception goes to `on_throw`.
    fn guarded(&mut self, step: &'static str, body: &Body, on_throw: Point) -> Result<(), Error> {
        let outside =
            (self.enclosing.replace(step), std::mem::replace(&mut self.around.on_throw, on_throw));
        self.body(body)?;
        (self.enclosing, self.around.on_throw) = outside;
        Ok(())
    }

    fn attempt(&mut self, body: &Body, catch: &Body) -> Result<(), Error> {
        let (handler, after) = (self.point(), self.point());
        self.push(Op::OpenTry(handler));
        self.around.tries.push(handler);
        self.guarded("try", body, handler)?;
        self.around.tries.pop();
        self.push(Op::CloseTry);
        self.push(Op::Jump(after));
        self.bind(handler);
        self.push(Op::Catch);
        self.push(Op::Absorb);
        self.body(catch)?;
        self.bind(after);
        Ok(())
    }

    fn scope(
        &mut self,
        step: &'static str,
        enter: Op,
        body: &Body,
        leave: Op,
    ) -> Result<(), Error> {
        self.only_native(step)?;
        let cleanup = self.point();
        self.cleanups.push((cleanup, leave.clone(), self.around.clone()));
        self.push(enter);
        self.guarded(step, body, cleanup)?;
        self.push(leave);
        Ok(())
    }

    /// A suspended generator has no handlers: they are closed as it yields, and opened again after.
    fn suspend(&mut self) -> Result<(), Error> {
        self.only_scripts("yield")?;
        let (tries, resumed) = (self.around.tries.clone(), self.point());
        self.yields.push(resumed);
        tries.iter().for_each(|_| self.push(Op::CloseTry));
        self.push(Op::Yield(self.yields.len() as u32));
        self.push(Op::Return);
        self.bind(resumed);
        tries.into_iter().for_each(|handler| self.push(Op::OpenTry(handler)));
        Ok(())
    }
}
