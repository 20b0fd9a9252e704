//! Moves a running function to another tier: OSR, bailout and invalidation.
//!
//! The locals go to a buffer, the frame is taken down to what the two kinds have in common, and the
//! new frames are built from the top down, by the same code that a call would have run.

use stepwind_emu::program::Mark;
use unwind_core::KindId;

use super::{
    Generator, Job,
    code::Code,
    data,
    place::{Body, Level},
    routes::{Caller, return_label},
    scene::Scene,
};
use crate::{
    codegen::{
        masm::{Masm, When, Word},
        names::{BAILOUT, OSR},
        plan::{Call, FunctionId, Header, MISSING_ARGUMENT, Service, Site},
    },
    engine::{Action, Hook, Role, Slot},
    yaml::{Located, Origin},
};

impl Generator<'_> {
    pub fn osr(&mut self, asm: &mut Masm, body: &Body, to: KindId, origin: &Origin) {
        let (plan, function) = (self.plan, body.level.function);
        if !body.outer.is_empty() || !plan.has_osr(body.kind, to) {
            return;
        }
        let stay = asm.label();
        if plan[function].is_invalidated && plan.bails_out_to(to).is_some() {
            asm.branch_on_zero(&data::invalidated(function), When::NotEqual, &stay);
        }
        if plan.frame(body.kind).role == Role::Interpreter {
            self.leave_interpreter(asm, body, to, origin);
        } else {
            let glue = self.transfer(asm, body, OSR, to, (&Hook::new(), self.plan.osr_hook(to)));
            asm.jump(glue);
        }
        asm.bind(&stay);
        self.osr_targets.push((function, to));
    }

    pub fn bail_out(&mut self, asm: &mut Masm, body: &Body) {
        if let Some(glue) = self.bailout_glue(asm, body) {
            asm.jump(glue);
        }
    }

    /// After a call: the place that invalidating this code turns into a bailout.
    pub fn invalidation_point(&mut self, asm: &mut Masm, body: &Body) {
        if self.plan[body.owner()].is_invalidated
            && let Some(glue) = self.bailout_glue(asm, body)
        {
            self.patch_sites.entry(body.owner()).or_default().push((asm.patch_site(), glue));
        }
    }

    fn bailout_glue(&mut self, asm: &Masm, body: &Body) -> Option<String> {
        let (to, hooks) = (self.plan.bails_out_to(body.kind)?, &self.plan.engine.bailout);
        Some(self.transfer(asm, body, BAILOUT, to, (&hooks.start, &hooks.finish)))
    }

    /// Generates the glue that moves `body`'s functions, each of which goes on after its op.
    pub fn transfer(
        &mut self,
        from: &Masm,
        body: &Body,
        why: &str,
        to: KindId,
        hooks: (&Hook, &Hook),
    ) -> String {
        let (plan, owner) = (self.plan, body.owner());
        let levels: Vec<_> = body.levels().collect();
        let mut asm = from.fork(self.symbol(why));
        asm.mark(Mark::ChangeTier { tier: to, frames: levels.len() as u16 });
        let open = levels.iter().map(|level| plan[level.function].lines[level.index].tries.len());
        self.close_handlers(&mut asm, open.sum());
        self.copy_locals_out(&mut asm, body);
        self.transfer_hook(&mut asm, hooks.0, body.kind, why);
        self.change_frame(&mut asm, owner, body.kind, to);
        for (depth, level) in levels.iter().enumerate() {
            self.copy_locals_in(&mut asm, level, to);
            if depth + 1 < levels.len() {
                self.rebuild_call(&mut asm, level, to, (levels.len() - depth - 1) as u16);
            }
        }
        self.transfer_hook(&mut asm, hooks.1, to, why);
        asm.jump(self.request(Job::Arrival(body.level.function, to, body.level.index + 1)));
        let symbol = asm.symbol.clone();
        self.add(Code::transition(plan, why, owner, body.kind, asm));
        symbol
    }

    /// A hook that runs in a frame of `kind`, and in a bailout may call the runtime.
    fn transfer_hook(&mut self, asm: &mut Masm, hook: &Hook, kind: KindId, why: &str) {
        let plan = self.plan;
        let is_call = |action: &Located<Action>| {
            why == BAILOUT && matches!(action.value, Action::CallRuntime(_))
        };
        for actions in hook.chunk_by(|one, next| !is_call(one) && !is_call(next)) {
            let (Action::CallRuntime(names), true) = (&actions[0].value, is_call(&actions[0]))
            else {
                self.bookkeep(asm, actions, &Scene::of(plan, asm, kind));
                continue;
            };
            let callee = plan.services[&Service::Bailout];
            let via = plan.engine.way_to_runtime(names, &actions[0].origin).unwrap_or_default();
            let call = Call { via, ..Call::direct(&Site::new(callee, 0), plan[callee].kind) };
            let (saved, returns_to) = (asm.global(data::BAILING_VALUE), asm.label());
            asm.store(saved, asm.roles.value);
            self.call(asm, Caller { keeps_books: false, ..kind.into() }, &call, &returns_to);
            let saved = asm.global(data::BAILING_VALUE);
            asm.load(asm.roles.value, saved);
        }
    }

    /// Turns `function`'s frame into one of another kind. Its arguments have been read by now.
    fn change_frame(&mut self, asm: &mut Masm, function: FunctionId, from: KindId, to: KindId) {
        let (plan, frame, shape) =
            (self.plan, self.function_frame(function, to), self.plan.shape(to));
        if plan.has_same_header(from, to) && shape.keeps_sp.is_none() {
            let kept = self.common_words(from, to);
            asm.pop_to(8 * (kept - shape.by_caller) as i32);
            return self.build_from(asm, frame, Some(kept), &Hook::new());
        }
        let header = Header { args: plan[function].params, ..frame.header };
        let mut words = vec![
            Word::Value(MISSING_ARGUMENT.into());
            if shape.takes_arguments { header.args.into() } else { 0 }
        ];
        words.extend(
            shape.words[..shape.by_caller].iter().map(|slot| plan.word(asm, to, slot, header)),
        );
        let by = Masm::distance(plan.words_above(function, from), words.len()).min(0);
        self.replace_frame(asm, from, to, by, header, &words);
        self.build_from(asm, frame, None, &Hook::new());
    }

    /// How many words of its slots a frame keeps when it changes kind.
    fn common_words(&self, from: KindId, to: KindId) -> usize {
        let (old, new) = (self.plan.shape(from), self.plan.shape(to));
        let relinks = old.frame_pointer != new.frame_pointer
            || self.plan.trusts_frame_pointer(from) != self.plan.trusts_frame_pointer(to);
        let same = old
            .words
            .iter()
            .zip(&new.words)
            .take_while(|&(a, b)| a == b && !(relinks && *a == Slot::SavedFp));
        let same = same.count();
        same - (self.plan.whole_pushes(to, same) - same)
    }

    fn copy_locals_out(&mut self, asm: &mut Masm, body: &Body) {
        let count = body.level.base + self.plan.own_locals(body.level.function);
        self.data.transfer_words = count.max(self.data.transfer_words);
        let buffer = asm.global(data::TRANSFER);
        for local in 0..count {
            asm.store(buffer.plus(8 * local as i32), asm.at(self.plan.local(body.kind, local)));
        }
    }

    /// Fills a new frame of `kind` with `level`'s locals, and registers its handlers again.
    fn copy_locals_in(&mut self, asm: &mut Masm, level: &Level, kind: KindId) {
        let buffer = asm.global(data::TRANSFER).plus(8 * level.base as i32);
        for local in 0..self.plan.own_locals(level.function) {
            asm.store(asm.at(self.plan.local(kind, local)), buffer.plus(8 * local as i32));
        }
        let moved = self.body(level.function, kind, level.index).level;
        for &catch in &self.plan[level.function].lines[level.index].tries {
            self.open_try(asm, kind, &moved, catch);
        }
    }

    /// The call at op `index`, as it would have been had both sides run in `kind`.
    fn call_within_tier(
        &mut self,
        function: FunctionId,
        kind: KindId,
        index: usize,
    ) -> Option<Call> {
        let line = &self.plan[function].lines[index];
        let call = self.route(kind, line.site()?, kind, None, &line.origin);
        if call.via.iter().any(|&glue| self.plan.frame(glue).role.is_called_as_cpp()) {
            self.fail(
                &line.origin,
                "a bailout cannot rebuild this call: it goes through C++".into(),
            );
        }
        Some(call)
    }

    /// Builds the glue frames and the callee's frame of an inlined call, for the last `scripts`.
    fn rebuild_call(&mut self, asm: &mut Masm, level: &Level, kind: KindId, scripts: u16) {
        let Some(mut call) = self.call_within_tier(level.function, kind, level.index) else {
            return;
        };
        let mut caller = Caller::from(kind);
        let mut returns_to = self.request(Job::Rejoin(level.function, kind, level.index));
        loop {
            let mut hop = self.hop(asm, caller, &call);
            self.push_header(asm, &hop);
            asm.pretend_call(&returns_to, self.plan.on_entry(hop.kind), scripts);
            if let Some(adapter) =
                hop.glue.take_if(|glue| self.plan.frame(glue.kind).role == Role::Adapter)
            {
                hop = self.hop(asm, self.as_caller(&adapter), &adapter.call);
                self.adapt(asm, &adapter, &hop);
            }
            let Some(glue) = hop.glue else { break };
            self.prologue(asm, self.plan.glue_frame(glue.kind, hop.header), &Hook::new());
            (caller, call) = (self.as_caller(&glue), glue.call.clone());
            returns_to = return_label(&self.glue_label(&glue));
        }
        let frame = self.function_frame(call.callee, kind);
        self.prologue(asm, frame, &Hook::new());
    }

    pub fn rejoin(&mut self, function: FunctionId, kind: KindId, index: usize, label: &str) {
        self.append(function, kind, |this, asm| {
            let Some(call) = this.call_within_tier(function, kind, index) else { return };
            let hop = this.hop(asm, kind.into(), &call);
            asm.assume(this.state_on_return(asm, &hop));
            asm.begin("call");
            asm.bind_return_address(label);
            this.after_call(asm, kind, &hop);
            asm.end("call");
            let body = this.body(function, kind, index);
            this.go_to(asm, &body, index + 1);
        });
    }

    pub fn arrival(&mut self, function: FunctionId, kind: KindId, index: usize, label: &str) {
        self.append(function, kind, |this, asm| {
            asm.bind(label);
            asm.mark(Mark::Settle);
            let body = this.body(function, kind, index);
            this.go_to(asm, &body, index);
        });
    }

    /// The interpreter's frame stays on the stack, and returns whatever the JIT code returns.
    fn leave_interpreter(&mut self, asm: &mut Masm, body: &Body, to: KindId, origin: &Origin) {
        let (plan, kind, function) = (self.plan, body.kind, body.level.function);
        let call = self.route(kind, &Site::new(function, 0), to, Some(body.level.index), origin);
        let (scene, returns_to) = (Scene::of(plan, asm, kind), asm.label());
        asm.begin("osr");
        asm.mark(Mark::ChangeTier { tier: to, frames: 1 });
        self.bookkeep(asm, &plan.frame(kind).before_osr, &scene);
        self.copy_locals_out(asm, body);
        self.call(asm, kind.into(), &call, &returns_to);
        asm.end("osr");
        asm.begin("after-osr");
        self.bookkeep(asm, &plan.frame(kind).after_osr, &scene);
        if plan.frame(kind).one_frame {
            self.return_within_frame(asm, kind, plan.leave_hook(function, kind), None);
        } else {
            self.epilogue(asm, kind, plan.leave_hook(function, kind), 0);
        }
        asm.end("after-osr");
    }

    /// The last hop of that call builds the JIT frame itself, and jumps into the middle of its code.
    pub fn enter_by_osr(&mut self, asm: &mut Masm, call: &Call, index: usize, returns_to: &str) {
        let level = self.body(call.callee, call.tier, index).level;
        let frame = self.function_frame(call.callee, call.tier);
        asm.begin("osr");
        asm.begin("osr-entry");
        let caller = asm.pretend_call(returns_to, self.plan.on_entry(call.tier), 1);
        self.prologue(asm, frame, &Hook::new());
        self.copy_locals_in(asm, &level, call.tier);
        self.transfer_hook(asm, self.plan.osr_hook(call.tier), call.tier, OSR);
        asm.jump(self.request(Job::Arrival(call.callee, call.tier, index + 1)));
        asm.end("osr");
        asm.assume(caller);
        asm.bind_return_address(returns_to);
        asm.end("osr-entry");
    }
}
