//! Call sequences, and the glue that passes a call on.

use unwind_core::KindId;

use super::{
    Generator, Job,
    code::{Code, Entry},
    data,
    routes::{Call, Caller, Glue, Hop, return_label},
    scene::Scene,
};
use crate::{
    codegen::{
        masm::{Address, Masm, Source, State},
        plan::{FunctionId, REGISTER_ARGUMENTS},
    },
    engine::{EnteredBy, Role, Slot},
};

impl Generator<'_> {
    /// Makes the next hop of `call`, and leaves its result in the value register.
    pub fn call(&mut self, asm: &mut Masm, caller: Caller, call: &Call, returns_to: &str) {
        let hop = self.hop(asm, caller, call);
        match &hop.glue {
            Some(glue) if self.plan.frame(glue.kind).entered_by == EnteredBy::Jump => {
                self.jump_to_glue(asm, &hop, glue, returns_to);
            }
            _ => {
                self.push_header(asm, &hop);
                let scene = Scene { toggled: true, ..Scene::of(self.plan, asm, caller.kind) };
                self.bookkeep(asm, &self.plan.frame(caller.kind).before_call, &scene);
                self.load_arguments(asm, &hop);
                match call.osr {
                    Some(index) if hop.glue.is_none() => {
                        self.enter_by_osr(asm, call, index, returns_to)
                    }
                    None if hop.glue.is_none() && self.resumes_in_caller(call.callee) => {
                        self.resume_here(asm, call.callee, returns_to);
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

    /// Leaves a native function for the next hop of `call`.
    pub fn tail_call(&mut self, asm: &mut Masm, kind: KindId, call: &Call) {
        let hop = self.hop(asm, kind.into(), call);
        self.load_arguments(asm, &hop);
        let target = self.target(asm, &hop, call);
        self.leave_by(asm, kind, &self.plan.frame(kind).leave, |this, asm| {
            this.pop_frame(asm, kind);
            asm.jump(target);
        });
    }

    pub fn push_header(&mut self, asm: &mut Masm, hop: &Hop) {
        let stack = self.plan.shape(hop.kind).stack_register;
        if stack != self.plan.target.arch.stack_pointer() {
            asm.switch_stack(stack);
        }
        asm.push(&hop.words);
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
        asm.callee_popped(hop.popped);
        asm.reserve(hop.popped - 8 * hop.words.len() as i32);
        asm.switch_stack(self.plan.shape(caller).stack_register);
        // A script's tier may change while it runs, so only glue can be relied on to restore.
        let restores =
            hop.glue.is_some() && self.plan.shape(hop.kind).words.contains(&Slot::SavedFp);
        if self.plan.frame(caller).role == Role::Script && !restores {
            asm.relink();
        }
    }

    /// The first argument goes last, because on aarch64 it takes the value's place.
    fn load_arguments(&mut self, asm: &mut Masm, hop: &Hop) {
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
    fn target(&mut self, asm: &mut Masm, hop: &Hop, call: &Call) -> Source {
        let (plan, callee) = (self.plan, call.callee);
        if let Some(glue) = &hop.glue {
            return self.request(Job::Glue(glue.clone())).into();
        }
        if plan[callee].is_generator && plan.frame(call.tier).role == Role::Script {
            return self.request(Job::Resume(callee)).into();
        }
        let code = self.code_of(callee, call.tier);
        let replaceable =
            plan.tier_once_invalid(callee).is_some() && call.tier == plan[callee].kind;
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

    pub fn glue(&mut self, glue: &Glue, symbol: String) {
        let mut asm = self.start(glue.kind, symbol);
        self.pass_on(&mut asm, glue);
        self.add_glue(asm, glue, Entry::Glue);
    }

    /// The glue starts in its owner's frame, and makes its own as if it had been called.
    fn jump_to_glue(&mut self, asm: &mut Masm, hop: &Hop, glue: &Glue, rejoin: &str) {
        let mut stub = asm.fork(self.symbol(self.plan.engine.name(glue.kind)));
        asm.jump(stub.symbol.as_str());
        self.push_header(&mut stub, hop);
        asm.assume(stub.pretend_call(rejoin, self.plan.on_entry(glue.kind), 0));
        asm.bind_return_address(rejoin);
        self.pass_on(&mut stub, glue);
        let (owner, rejoin) = (asm.symbol.clone(), rejoin.into());
        self.add_glue(stub, glue, Entry::InlineCache { owner, rejoin });
    }

    fn pass_on(&mut self, asm: &mut Masm, glue: &Glue) {
        let (plan, frame) = (self.plan, self.plan.frame(glue.kind));
        self.prologue(asm, plan.glue_frame(glue.kind, glue.header()), &frame.enter);
        let (caller, returns_to) = (self.as_caller(glue), return_label(&asm.symbol));
        let call =
            |this: &mut Self, asm: &mut Masm| this.call(asm, caller, &glue.call, &returns_to);
        if frame.role == Role::Entry && plan[glue.call.callee].throws {
            self.catch_all(asm, call);
        } else {
            call(self, asm);
        }
        self.epilogue(asm, glue.kind, &frame.leave, plan.popped(glue.kind, glue.count));
    }

    fn add_glue(&mut self, asm: Masm, glue: &Glue, entry: Entry) {
        let name =
            format!("{}:{}", self.plan.engine.name(glue.kind), self.plan[glue.call.callee].name);
        self.add(Code { entry, ..Code::new(self.plan, name, glue.kind, asm) });
    }
}
