//! Call sequences.

use unwind_core::KindId;

use super::{
    Generator, Job, data,
    routes::{Caller, Hop},
    scene::Scene,
};
use crate::{
    codegen::{
        masm::{Address, Masm, Source, State, When},
        plan::{Call, FunctionId, REGISTER_ARGUMENTS},
    },
    engine::{EnteredBy, Role, Slot},
};

impl Generator<'_> {
    /// Makes the next hop of `call`, and leaves its result in the value register.
    pub fn call(&mut self, asm: &mut Masm, caller: Caller, call: &Call, returns_to: &str) {
        let hop = self.hop(asm, caller, call);
        let frame = self.plan.frame(caller.kind);
        if frame.is_sized()
            && (!hop.words.is_empty() || self.plan.frame(hop.kind).role.is_called_as_cpp())
        {
            self.error.get_or_insert(self.plan.has_one_size(caller.kind, hop.kind, &frame.origin));
        }
        match &hop.glue {
            Some(glue) if self.plan.frame(glue.kind).entered_by == EnteredBy::Jump => {
                self.jump_to_glue(asm, &hop, glue, returns_to);
            }
            _ => {
                self.push_header(asm, &hop);
                if caller.keeps_books {
                    self.before_call(asm, caller.kind);
                }
                self.load_arguments(asm, &hop);
                match call.osr {
                    Some(index) if hop.glue.is_none() => {
                        self.enter_by_osr(asm, call, index, returns_to)
                    }
                    None if hop.glue.is_none() && self.plan.resumes_in_caller(call.callee) => {
                        self.resume_here(asm, call, returns_to);
                    }
                    _ => {
                        let target = self.target(asm, &hop, call);
                        asm.call(target);
                        asm.bind(returns_to);
                    }
                }
            }
        }
        self.after_call(asm, caller.kind, &hop);
        if self.plan[call.callee].throws && self.plan.frame(hop.kind).role.is_called_as_cpp() {
            self.throw_if_pending(asm, caller.kind);
        }
    }

    pub fn before_call(&mut self, asm: &mut Masm, kind: KindId) {
        let scene = Scene { toggled: true, ..Scene::of(self.plan, asm, kind) };
        self.bookkeep(asm, &self.plan.frame(kind).before_call, &scene);
    }

    /// Runs `emit` for the tier that a call of `callee` will find it in. Once it is invalidated that is
    /// another, which needs code of its own here only if callers push something else for it.
    pub fn for_current_tier(
        &mut self,
        asm: &mut Masm,
        callee: FunctionId,
        mut emit: impl FnMut(&mut Self, &mut Masm, KindId),
    ) {
        let tier = self.plan[callee].kind;
        let lower = self.plan.tier_once_invalid(callee);
        let Some(lower) = lower.filter(|&lower| !self.plan.has_same_header(tier, lower)) else {
            return emit(self, asm, tier);
        };
        let (valid, done, state) = (asm.label(), asm.label(), asm.state());
        asm.branch_on_zero(&data::invalidated(callee), When::Equal, &valid);
        emit(self, asm, lower);
        asm.jump(done.as_str());
        asm.assume(state);
        asm.bind(&valid);
        emit(self, asm, tier);
        asm.bind(&done);
    }

    pub fn push_header(&mut self, asm: &mut Masm, hop: &Hop) {
        let stack = self.plan.shape(hop.kind).stack_register;
        if stack != self.plan.target.arch.stack_pointer() {
            asm.switch_stack(stack);
        }
        asm.push(&hop.words);
        self.carry_sp(asm, hop.kind);
    }

    /// Tells a frame of `kind` the sp of its call, if it keeps that.
    pub fn carry_sp(&self, asm: &mut Masm, kind: KindId) {
        let Some(register) = self.plan.sp_carrier() else { return };
        if self.plan.shape(kind).keeps_sp.is_some() {
            asm.load(register, asm.stack());
        }
        if !self.plan.frame(kind).role.is_called_as_cpp() {
            asm.lose(register);
        }
    }

    /// The state in which `hop`'s call would return, had it been made.
    pub fn state_on_return(&mut self, asm: &Masm, hop: &Hop) -> State {
        let mut scratch = asm.fork(String::new());
        self.push_header(&mut scratch, hop);
        scratch.state()
    }

    /// Drops what was pushed for a call that has returned.
    pub fn after_call(&mut self, asm: &mut Masm, caller: KindId, hop: &Hop) {
        // JIT code that ignores the second stack pointer does not preserve it either.
        let real = self.plan.target.arch.stack_pointer();
        if self.plan.shape(hop.kind).stack_register == real
            && !self.plan.frame(hop.kind).role.is_called_as_cpp()
        {
            asm.load(asm.stack(), real);
        }
        if !hop.moves_stack {
            asm.callee_popped(hop.popped);
            asm.reserve(hop.popped - 8 * hop.words.len() as i32);
        } else if !asm.reset_stack(asm.depth() - 8 * hop.words.len() as i32) {
            let cause =
                format!("a tail call from `{}` may move sp", self.plan.engine.name(hop.kind));
            self.error.get_or_insert(self.plan.lacks_frame_pointer(
                caller,
                &cause,
                &self.plan.frame(caller).origin,
            ));
        }
        asm.switch_stack(self.plan.shape(caller).stack_register);
        // A script's tier may change while it runs, so only glue can be relied on to restore.
        let restores =
            hop.glue.is_some() && self.plan.shape(hop.kind).words.contains(&Slot::SavedFp);
        if self.plan.frame(caller).role == Role::Script && !restores {
            asm.relink();
        }
    }

    /// The first argument goes last, because on aarch64 it takes the value's place.
    pub fn load_arguments(&mut self, asm: &mut Masm, hop: &Hop) {
        for (index, word) in hop.in_registers.iter().enumerate().rev() {
            let Some(source) = asm.source(word) else { continue };
            match self.argument(asm, index, asm.roles.a) {
                Source::Memory(overflow) => asm.store(overflow, source),
                Source::Register(register) => asm.load(register, source),
                _ => {}
            }
        }
    }

    /// Where an argument is when the frame has no `arguments` slot. It may use `scratch`.
    pub fn argument(&self, asm: &mut Masm, index: usize, scratch: unwind_core::Register) -> Source {
        let target = self.plan.target;
        let Some(overflow) = index.checked_sub(REGISTER_ARGUMENTS) else {
            return target.arch.argument_registers(target.os)[index].into();
        };
        asm.load(scratch, data::OVERFLOW);
        Address::new(scratch, 8 * overflow as i32).into()
    }

    /// What to call for `hop`. Code that runs many scripts is told which in the callee register.
    pub fn target(&mut self, asm: &mut Masm, hop: &Hop, call: &Call) -> Source {
        let (plan, callee) = (self.plan, call.callee);
        if let Some(glue) = &hop.glue {
            return self.glue_label(glue).into();
        }
        if plan[callee].is_generator && plan.frame(call.tier).role == Role::Script {
            return self.request(Job::Resume(callee, call.tier)).into();
        }
        let code = self.code_of(callee, call.tier);
        let replaceable = plan.replacement(callee, call.tier).is_some();
        if replaceable || plan.frame(call.tier).is_shared() {
            asm.load(asm.roles.callee, data::record(callee));
        }
        if replaceable { Address::new(asm.roles.callee, data::CODE).into() } else { code.into() }
    }

    /// The label that a call of `function` in `kind` goes to.
    pub fn code_of(&mut self, function: FunctionId, kind: KindId) -> String {
        let body = self.request(Job::Body(function, kind));
        if self.plan.frame(kind).is_shared() { self.request(Job::Interpreter(kind)) } else { body }
    }
}
