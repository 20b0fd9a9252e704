//! The code of each op. Compiled tiers lay it out in order; interpreters make handlers of it.

use stepwind_emu::program::{Mark, Operand};
use unwind_core::KindId;

use super::{
    Generator, Job,
    code::{Code, Entry},
    data,
    place::{Body, Level, push_script},
    scene::Scene,
};
use crate::{
    codegen::{
        masm::{Address, Masm, Source, When},
        plan::{FunctionId, Line, MISSING_ARGUMENT, Op, Site},
    },
    engine::Role,
};

/// The most lines of assembly in one program. Inlining can multiply a short scenario.
const MAX_ITEMS: usize = 1_000_000;

impl Generator<'_> {
    /// `function`, alone in a frame of `kind`, at op `index`.
    pub fn body(&mut self, function: FunctionId, kind: KindId, index: usize) -> Body {
        let level =
            Level { function, index, base: 0, prefix: self.request(Job::Body(function, kind)) };
        Body { kind, outer: Vec::new(), level, inlined: Vec::new() }
    }

    pub fn compiled_body(&mut self, function: FunctionId, kind: KindId, symbol: String) {
        let (plan, routine) = (self.plan, &self.plan[function]);
        let (mut asm, frame) = (self.start(kind, symbol), self.function_frame(function, kind));
        if plan.is_native(function) {
            self.prologue(&mut asm, frame, &plan.frame(kind).enter);
        } else if routine.is_generator {
            // The code that resumes a generator builds its frame.
            asm.assume(self.body_state(function, kind));
        } else {
            asm.mark(push_script(function, kind, false));
            self.prologue(&mut asm, frame, &plan.frame(kind).enter);
            asm.mark(Mark::Settle);
        }
        self.note_whole(&mut asm, kind);
        let mut body = self.body(function, kind, 0);
        if routine.catches() {
            asm.begin("catching");
        }
        self.lines(&mut asm, &mut body);

        let tier = (kind != routine.kind).then(|| format!(":{}", plan.engine.name(kind)));
        let code =
            Code::new(plan, format!("{}{}", routine.name, tier.unwrap_or_default()), kind, asm);
        self.add(Code {
            entry: Entry::Script { function, inlined: body.inlined },
            is_generated: !routine.name.starts_with("runtime::"),
            ..code.of(plan, function)
        });
    }

    /// The lines that can run in `kind`. Only C++ takes an exception out by returning.
    pub fn reachable_lines(&self, function: FunctionId, kind: KindId) -> &'_ [Line] {
        let routine = &self.plan[function];
        let throws =
            |line: &Line| matches!(&line.op, Op::Call(site) if self.plan[site.callee].throws);
        let cleans_up = self.plan.frame(kind).role.is_cpp() && routine.lines.iter().any(throws);
        &routine.lines[..if cleans_up { routine.lines.len() } else { routine.cleanup }]
    }

    fn lines(&mut self, asm: &mut Masm, body: &mut Body) {
        let (plan, function) = (self.plan, body.level.function);
        let lines = &plan[function].lines[..self.reachable_lines(function, body.kind).len()];
        let mut suppressed = false;
        for (index, line) in lines.iter().enumerate() {
            if asm.items.len() > MAX_ITEMS {
                self.fail(&line.origin, format!("the code is longer than {MAX_ITEMS} lines here"));
            }
            if self.error.is_some() {
                return;
            }
            let arrived_at = match index.checked_sub(1).map(|before| &lines[before].op) {
                Some(Op::Osr(_) | Op::Bailout | Op::Catch) => true,
                Some(Op::Call(_)) => !plan.frame(body.kind).inlines,
                Some(_) => false,
                None => plan[function].is_generator,
            };
            if line.targeted || arrived_at {
                asm.bind(&body.level.label(index));
            }
            match (std::mem::replace(&mut suppressed, line.suppressed), line.suppressed) {
                (false, true) => asm.begin("suppressed"),
                (true, false) => asm.end("suppressed"),
                _ => {}
            }
            body.level.index = index;
            self.op(asm, body);
        }
    }

    /// One of the running function's locals.
    pub fn local(&self, asm: &Masm, body: &Body, index: usize) -> Address {
        asm.at(self.plan.local(body.kind, body.level.base + index))
    }

    /// Where the value is kept during a call.
    fn saved_value(&self, asm: &Masm, body: &Body) -> Source {
        let name = self.plan.frame(body.kind).keeps_value_in.as_ref();
        let register = name.and_then(|name| self.plan.target.arch.register(name));
        register.map_or_else(|| self.local(asm, body, 0).into(), Source::Register)
    }

    /// Continues at another op.
    pub fn go_to(&mut self, asm: &mut Masm, body: &Body, index: usize) {
        if self.plan.frame(body.kind).is_shared() {
            asm.load(asm.roles.a, body.level.label(index));
            self.dispatch_from_register(asm, body.kind);
        } else {
            asm.jump(body.level.label(index));
        }
    }

    /// Continues at another op, depending on `test`, which gets the label to branch to.
    pub fn go_to_if(
        &mut self,
        asm: &mut Masm,
        body: &Body,
        index: usize,
        when: When,
        test: impl FnOnce(&mut Masm, When, &str),
    ) {
        if self.plan.frame(body.kind).is_shared() {
            let stay = asm.label();
            test(asm, when.negated(), &stay);
            self.go_to(asm, body, index);
            asm.bind(&stay);
        } else {
            test(asm, when, &body.level.label(index));
        }
    }

    /// The op that `body` is at.
    pub fn op(&mut self, asm: &mut Masm, body: &mut Body) {
        let (plan, kind, function) = (self.plan, body.kind, body.level.function);
        let (routine, frame, roles) = (&plan[function], plan.frame(kind), asm.roles);
        let line = &routine.lines[body.level.index];
        let scene = |asm: &Masm| Scene::of(plan, asm, kind);
        match &line.op {
            Op::Enter if frame.role == Role::Interpreter => {
                let scene = Scene { script: Some(data::record(function)), ..scene(asm) };
                self.bookkeep(asm, self.plan.enter_hook(function, kind), &scene);
                asm.mark(Mark::Settle);
            }
            Op::Enter => {}
            Op::Start => self.start_value(asm, body),
            Op::Work => asm.times_5(roles.value),
            Op::Call(site) => self.call_site(asm, body, site, line),
            Op::TailCall(site) => self.for_current_tier(asm, site.callee, |this, asm, tier| {
                match plan.tail_route(kind, site, tier, &line.origin) {
                    Ok(call) => this.tail_call(asm, function, kind, &call),
                    Err(error) => drop(this.error.get_or_insert(error)),
                }
            }),
            Op::Absorb => {
                asm.load(roles.a, self.saved_value(asm, body));
                asm.times_3(roles.a);
                asm.add(roles.value, roles.a);
            }
            Op::AbsorbZero => {
                asm.load(roles.value, self.saved_value(asm, body));
                asm.times_3(roles.value);
            }
            Op::Reload => asm.load(roles.value, self.saved_value(asm, body)),
            &Op::SetCounter { counter, times } => {
                asm.store(self.local(asm, body, 1 + usize::from(counter)), u64::from(times));
            }
            &Op::Loop { counter, to } => {
                asm.increase(self.local(asm, body, 1 + usize::from(counter)), -1);
                let test = |asm: &mut Masm, when, label: &str| asm.branch(roles.b, when, 0, label);
                self.go_to_if(asm, body, routine.index_of(to), When::NotEqual, test);
            }
            &Op::Jump(to) => self.go_to(asm, body, routine.index_of(to)),
            &Op::Osr(to) => self.osr(asm, body, to, &line.origin),
            Op::Bailout => self.bail_out(asm, body),
            Op::OpenTry(_) | Op::CloseTry if frame.role.is_cpp() => {}
            &Op::OpenTry(catch) => self.open_try(asm, kind, &body.level, catch),
            Op::CloseTry => self.close_handlers(asm, 1),
            Op::Catch => self.catch(asm, body),
            Op::Raise => {
                let exception = asm.global(data::EXCEPTION);
                asm.store(exception, roles.value);
            }
            Op::Rethrow => self.load_exception(asm),
            Op::Resume(points) => self.restore_generator(asm, body, points),
            &Op::Yield(ordinal) => self.save_generator(asm, body, ordinal),
            &Op::EnterLabel(index) => {
                let label = data::label_text(index);
                asm.mark(Mark::PushLabel { label: Operand::Constant(label.clone()) });
                self.bookkeep(
                    asm,
                    &plan.engine.label.enter,
                    &Scene { label: Some(label), ..scene(asm) },
                );
                asm.mark(Mark::Settle);
            }
            Op::LeaveLabel => {
                asm.mark(Mark::Leave);
                self.bookkeep(asm, &plan.engine.label.leave, &scene(asm));
                asm.mark(Mark::Pop);
            }
            Op::EnterSuppress => self.bookkeep(asm, &plan.engine.suppress.enter, &scene(asm)),
            Op::LeaveSuppress => self.bookkeep(asm, &plan.engine.suppress.leave, &scene(asm)),
            &Op::Service(service) => self.serve(asm, service),
            Op::Return if !body.outer.is_empty() => {}
            Op::Return => {
                if frame.role != Role::Native {
                    asm.mark(Mark::Leave);
                }
                let hook = plan.leave_hook(function, kind);
                if frame.one_frame {
                    self.return_within_frame(asm, kind, hook, Some(Mark::Pop));
                } else {
                    self.epilogue(asm, kind, hook, plan.popped(kind, routine.params));
                }
            }
        }
    }

    fn start_value(&mut self, asm: &mut Masm, body: &Body) {
        let (plan, roles) = (self.plan, asm.roles);
        let (routine, shape) = (&plan[body.level.function], plan.shape(body.kind));
        // On aarch64 the first argument is in the value's register.
        let sum = if routine.params == 0 { roles.value } else { roles.a };
        asm.load(sum, routine.seed);
        for index in 0..routine.params {
            asm.times_3(sum);
            let argument = match body.outer.last() {
                Some(caller)
                    if plan[caller.function].lines[caller.index]
                        .site()
                        .is_some_and(|site| index < site.args) =>
                {
                    Source::Sum(Address::new(roles.value, i32::from(index) + 1))
                }
                Some(_) => MISSING_ARGUMENT.into(),
                None if shape.takes_arguments => {
                    asm.at(8 * (shape.by_caller as i32 + i32::from(index))).into()
                }
                None => self.argument(asm, index.into(), roles.b),
            };
            asm.add(sum, argument);
        }
        asm.load(roles.value, sum);
    }

    fn call_site(&mut self, asm: &mut Masm, body: &mut Body, site: &Site, line: &Line) {
        let (plan, kind) = (self.plan, body.kind);
        match self.saved_value(asm, body) {
            Source::Register(register) => asm.load(register, asm.roles.value),
            _ => asm.store(self.local(asm, body, 0), asm.roles.value),
        }
        if site.inline && plan.inlines(kind, site.callee, body.levels().map(|level| level.function))
        {
            return self.inline(asm, body, site.callee);
        }
        let region = if plan[site.callee].is_generator { "resuming" } else { "call" };
        asm.begin(region);
        self.for_current_tier(asm, site.callee, |this, asm, tier| {
            let (call, returns_to) =
                (this.route(kind, site, tier, None, &line.origin), asm.label());
            let is_jit = |kind: &KindId| !plan.frame(*kind).role.is_called_as_cpp();
            if plan.frame(kind).tracked
                && !plan.frame(tier).tracked
                && call.via.iter().chain([&tier]).all(is_jit)
            {
                this.call_untracked.push(asm.symbol.clone());
            }
            if plan.frame(kind).one_frame && tier == kind && call.via.is_empty() {
                this.call_within_frame(asm, &call, &returns_to);
            } else {
                this.call(asm, kind.into(), &call, &returns_to);
            }
        });
        asm.end(region);
        if plan.frame(kind).role.is_cpp() && plan[site.callee].throws {
            let test =
                |asm: &mut Masm, when, label: &str| asm.branch_on_zero(data::PENDING, when, label);
            self.go_to_if(
                asm,
                body,
                plan[body.level.function].index_of(line.on_throw),
                When::NotEqual,
                test,
            );
        }
        self.invalidation_point(asm, body);
    }

    fn inline(&mut self, asm: &mut Masm, body: &mut Body, callee: FunctionId) {
        let base = body.level.base + self.plan.own_locals(body.level.function);
        let inner = Level { function: callee, index: 0, base, prefix: asm.label() };
        body.outer.push(std::mem::replace(&mut body.level, inner));
        asm.mark(push_script(callee, body.kind, true));
        asm.mark(Mark::Settle);
        body.note_inlined(asm);
        self.lines(asm, body);
        asm.mark(Mark::Leave);
        asm.mark(Mark::Pop);
        if let Some(caller) = body.outer.pop() {
            body.level = caller;
        }
        body.note_inlined(asm);
    }
}
