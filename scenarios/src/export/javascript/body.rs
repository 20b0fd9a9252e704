//! One function's steps as JavaScript.

use serde_json::json;

use super::{
    VALUE_MASK,
    marks::Mark,
    plan::{Form, Plan},
    text::Lines,
};
use crate::schema::{Body, Call, Step};

pub(super) struct Writer<'a> {
    plan: &'a Plan<'a>,
    lines: &'a mut Lines,
    function: usize,
    /// Whether some of its steps must be able to run without the others.
    has_modes: bool,
    loops: usize,
    guards: usize,
}

/// The expression that calls a function from outside any other.
pub(super) fn plain_call(plan: &Plan<'_>, function: usize) -> String {
    let arguments = (1..=plan.chain.functions[function].params).map(|it| it.to_string());
    let next = if plan.functions[function].is_generator { ".next()" } else { "" };
    format!("{}({}){next}", plan.functions[function].name, arguments.collect::<Vec<_>>().join(", "))
}

pub(super) fn mark(plan: &Plan<'_>, lines: &mut Lines, mark: Mark, script: usize, region: &str) {
    let name = plan.functions.get(script).map_or(&plan.dialect.resumer, |function| &function.name);
    let (word, verb) =
        (plan.regions.word(mark, script, region), format!("{mark:?}").to_lowercase());
    lines.add(format!("M[0] = {word:#08x};  // {verb} {name}"));
}

impl<'a> Writer<'a> {
    pub(super) fn write(plan: &'a Plan<'a>, function: usize, lines: &'a mut Lines) {
        let mut steps = plan.chain.functions[function].all_steps();
        let has_modes = steps.any(|step| plan.inlines(step) || plan.site(step).is_some());
        Self { plan, lines, function, has_modes, loops: 0, guards: 0 }.function();
    }

    fn function(&mut self) {
        let (plan, index) = (self.plan, self.function);
        let (source_name, source) = plan.chain.functions.get_index(index).expect("it is planned");
        let (function, parameters) = (&plan.functions[index], 1..=source.params);
        let list: Vec<_> = parameters.clone().map(|number| format!("${number}")).collect();
        let (name, list) = (&function.name, list.join(", "));
        let keyword = if function.is_generator { "function*" } else { "function" };
        self.lines.open(match function.form {
            Form::Native => {
                format!("var {name} = new Proxy({keyword} ({list}) {{  // {}", function.kind)
            }
            _ => format!("{keyword} {name}({list}) {{  // {}", function.kind),
        });
        self.own(Mark::Entered, "running");
        if plan.is_invalidated(index) {
            self.lines.add(format!("if (poked === {index}) {}", plan.dialect.bailout));
        }
        self.lines.add(format!(
            "var $v = {};",
            source_name.bytes().map(u64::from).sum::<u64>() & VALUE_MASK
        ));
        parameters.for_each(|number| self.absorb(&format!("(${number} ?? 77)")));
        if function.form == Form::Native || source.body.is_empty() {
            self.body(&source.body);
        } else {
            self.lines.open(if self.has_modes {
                "if (mode !== BARE) {"
            } else {
                "if (mode === LIVE) {"
            });
            self.body(&source.body);
            self.lines.close("}");
        }
        self.own(Mark::Leaving, "leaving");
        self.lines.add("return $v;");
        self.lines.close(if function.form == Form::Native { "}, {});" } else { "}" });
    }

    /// A mark for this function, in a region that is named for its kind.
    fn own(&mut self, which: Mark, activity: &str) {
        self.other(which, self.function, activity);
    }

    fn other(&mut self, which: Mark, script: usize, activity: &str) {
        let region = format!("{activity}-{}", self.plan.functions[script].kind);
        mark(self.plan, self.lines, which, script, &region);
    }

    fn note(&mut self, which: Mark, region: &str) {
        mark(self.plan, self.lines, which, self.function, region);
    }

    fn absorb(&mut self, value: &str) {
        self.lines.add(format!("$v = ($v * 3 + {value}) & {VALUE_MASK:#x};"));
    }

    fn body(&mut self, body: &Body) {
        for step in body {
            if !self.has_modes || !step.bodies().is_empty() {
                self.step(step);
                continue;
            }
            let mut condition = "mode === LIVE".to_owned();
            if self.plan.inlines(step) {
                condition += " || mode === INLINING";
            } else if let (Step::Osr(to), Some(site)) = (&step.value, self.plan.site(step)) {
                self.compile(site, to);
                condition += &format!(" || site === {site}");
            }
            self.lines.open(format!("if ({condition}) {{"));
            self.step(step);
            self.lines.close("}");
        }
    }

    /// The function calls itself to take only the next step, which leaves the code ready for this frame.
    fn compile(&mut self, site: usize, tier: &str) {
        self.lines.open("if (mode === LIVE) {");
        self.note(Mark::Paused, "compiling");
        self.lines
            .add(format!("mode = COMPILING, site = {site}, turns = turnsTo({});", json!(tier)));
        self.note(Mark::Calling, "compiling");
        self.lines.add(plain_call(self.plan, self.function) + ";");
        self.note(Mark::Back, "compiling");
        self.lines.add("mode = LIVE, site = 0, turns = 3;");
        self.own(Mark::Unpaused, "running");
        self.lines.close("}");
    }

    fn step(&mut self, step: &Step) {
        let plan = self.plan;
        match step {
            Step::Work(count) => (0..*count)
                .for_each(|_| self.lines.add(format!("$v = ($v * 5) & {VALUE_MASK:#x};"))),
            Step::Call(call) | Step::Inline(call) => self.call(call, plan.inlines(step)),
            Step::Repeat { times, body } => {
                self.loops += 1;
                self.lines
                    .open(format!("for (var $i{0} = 0; $i{0} < {times}; $i{0}++) {{", self.loops));
                self.body(body);
                self.lines.close("}");
                self.loops -= 1;
            }
            Step::Osr(to) if plan.moves(step) => {
                self.note(Mark::Note, &format!("osr-{to}"));
                self.lines.add("for (var $turn = 0; $turn < turns; $turn++);");
                self.note(Mark::Note, &format!("after-osr-{to}"));
            }
            Step::Bailout if plan.moves(step) => {
                self.note(Mark::Note, "bailout");
                self.lines.add(format!("if (armed) {}", plan.dialect.bailout));
                self.note(Mark::Note, "after-bailout");
            }
            Step::Invalidate(name) if plan.is_invalidated(plan.index(name)) => {
                self.invalidate(plan.index(name))
            }
            Step::Try { body, catch } => self.guarded(body, catch),
            Step::Throw => {
                self.lines.add("M[1] = $v;");
                self.note(Mark::Throwing, "throwing");
                self.lines.add("throw $v;");
            }
            Step::Resume(name) => self.resume(plan.index(name)),
            Step::Yield => {
                self.own(Mark::Leaving, "yielding");
                self.lines.add("yield $v;");
                self.own(Mark::Entered, "resumed");
                if self.guards > 0 {
                    self.own(Mark::Guarded, "resumed");
                }
            }
            // The rest do nothing where they stand, or have been refused.
            _ => {}
        }
    }

    fn call(&mut self, call: &Call, is_inlined: bool) {
        let (plan, callee) = (self.plan, self.plan.index(&call.function));
        let arguments: Vec<_> = (1..=plan.arguments(call)).map(|it| format!("$v + {it}")).collect();
        let expression = match call.r#as {
            Some(_) => format!("holders[{callee}][round & 1].value"),
            None => format!("{}({})", plan.functions[callee].name, arguments.join(", ")),
        };
        if is_inlined {
            mark(plan, self.lines, Mark::Calling, callee, "inlining");
        } else {
            self.other(
                Mark::Calling,
                callee,
                if call.r#as.is_some() { "getting" } else { "calling" },
            );
        }
        self.lines.add(format!("var $got = {expression};"));
        self.other(Mark::Back, callee, "after");
        self.absorb("$got");
    }

    /// The victim is called to do nothing but bail out, until that is once too often.
    fn invalidate(&mut self, victim: usize) {
        let last = self.plan.dialect.bailouts_to_invalidate;
        self.note(Mark::Paused, "invalidating");
        self.lines.add(format!("mode = BARE, poked = armed ? {victim} : -1;"));
        self.lines
            .add(format!("for (var $poke = armed ? 1 : {last} - 1; $poke < {last}; $poke++) {{"));
        self.lines.indent();
        self.poke(victim);
        self.lines.close("}");
        self.note(Mark::Unpaused, "invalidating");
        self.poke(victim);
        self.lines.add("mode = LIVE, poked = -1;");
    }

    fn poke(&mut self, victim: usize) {
        mark(self.plan, self.lines, Mark::Calling, victim, "invalidating");
        self.lines.add(plain_call(self.plan, victim) + ";");
        mark(self.plan, self.lines, Mark::Back, victim, "invalidating");
    }

    fn guarded(&mut self, body: &Body, catch: &Body) {
        let is_outermost = self.guards == 0;
        self.lines.open("try {");
        if is_outermost {
            self.own(Mark::Guarded, "running");
        }
        self.guards += 1;
        self.body(body);
        self.guards -= 1;
        if is_outermost {
            self.own(Mark::Unguarded, "running");
        }
        self.lines.close("} catch {");
        self.lines.indent();
        self.note(Mark::Caught, "caught");
        if is_outermost {
            self.note(Mark::Unguarded, "caught");
        }
        self.absorb("M[1]");
        self.body(catch);
        self.lines.close("}");
    }

    fn resume(&mut self, generator: usize) {
        let (plan, resumer) = (self.plan, self.plan.functions.len());
        let region = format!("resuming-{}", plan.functions[generator].kind);
        self.lines.add(format!("var $generator = suspended[{generator}];"));
        self.lines.add(format!("suspended[{generator}] = null;"));
        mark(plan, self.lines, Mark::Through, resumer, &region);
        mark(plan, self.lines, Mark::Calling, generator, &region);
        self.lines.add(format!(
            "var $next = ($generator ??= {}()).next();",
            plan.functions[generator].name
        ));
        self.other(Mark::Back, generator, "after");
        let region = format!("after-{}", plan.functions[generator].kind);
        mark(plan, self.lines, Mark::Back, resumer, &region);
        self.lines.add(format!("suspended[{generator}] = $next.done ? null : $generator;"));
        self.absorb("$next.value");
    }
}
