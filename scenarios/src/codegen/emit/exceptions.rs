//! Throwing and catching.
//!
//! C++ passes an exception on by returning with a flag set. JIT frames do not return: each `try`
//! and each entry frame registers a handler, and the runtime jumps straight to the innermost.

use stepwind_emu::program::Mark;
use unwind_core::{KindId, Register};

use super::{
    Generator, data,
    place::{Body, Level},
    scene::Scene,
};
use crate::{
    codegen::{
        masm::{Address, Masm, Source, When},
        names::BAILOUT,
        plan::{Call, Point, Service, Site},
    },
    engine::Hook,
};

/// A handler's record: the frame's address (zero unless it is tracked), where to land, and the
/// registers to restore.
const FRAME: i32 = 0;
const LANDING: i32 = 8;
const STACK_POINTER: i32 = 16;
const OTHER_REGISTERS: [i32; 3] = [24, 32, 40];

impl Generator<'_> {
    /// The registers with a role besides the stack pointer, each with its place in the record.
    fn other_registers(&self) -> Vec<(Register, i32)> {
        let (arch, (frame, stack)) = (self.plan.target.arch, self.plan.jit_registers);
        let mut registers = vec![arch.frame_pointer(), frame, stack];
        registers.dedup();
        registers.retain(|&register| register != arch.stack_pointer());
        registers.into_iter().zip(OTHER_REGISTERS).collect()
    }

    fn open_handler(&mut self, asm: &mut Masm, frame: Source, landing: &str) {
        let top = asm.global(data::HANDLERS_TOP);
        asm.increase(top, data::HANDLER_SIZE);
        asm.load(asm.roles.a, asm.roles.b);
        let record = Address::new(asm.roles.a, -data::HANDLER_SIZE);
        asm.store(record.plus(STACK_POINTER), asm.stack());
        for (register, offset) in self.other_registers() {
            asm.store(record.plus(offset), register);
        }
        asm.store(record.plus(FRAME), frame);
        asm.store(record.plus(LANDING), landing);
    }

    /// Registers the handler for one of `level`'s `try` steps.
    pub fn open_try(&mut self, asm: &mut Masm, kind: KindId, level: &Level, catch: Point) {
        let shape = self.plan.shape(kind);
        let frame = Source::sum(asm.at(shape.offset(shape.address)));
        let frame = if self.plan.frame(kind).tracked { frame } else { 0.into() };
        self.open_handler(asm, frame, &level.landing(self.plan[level.function].index_of(catch)));
    }

    /// Leaves the address of the last one closed in register `b`.
    pub fn close_handlers(&mut self, asm: &mut Masm, count: usize) {
        if count > 0 {
            let top = asm.global(data::HANDLERS_TOP);
            asm.increase(top, -data::HANDLER_SIZE * count as i32);
        }
    }

    /// In an entry frame, stops an exception from `call`, which stays pending for the C++ caller.
    pub fn catch_all(&mut self, asm: &mut Masm, call: impl FnOnce(&mut Self, &mut Masm)) {
        let (landing, done) = (asm.label(), asm.label());
        self.open_handler(asm, 0.into(), &landing);
        call(self, asm);
        self.close_handlers(asm, 1);
        asm.jump(done.as_str());
        asm.bind(&landing);
        self.load_exception(asm);
        asm.bind(&done);
    }

    /// After a call of C++ from a JIT frame of `kind`.
    pub fn throw_if_pending(&mut self, asm: &mut Masm, kind: KindId) {
        if self.plan.frame(kind).role.is_cpp() {
            return;
        }
        let (normal, unreached, state) = (asm.label(), asm.label(), asm.state());
        asm.branch_on_zero(data::PENDING, When::Equal, &normal);
        let callee = self.plan.services[&Service::FindHandler];
        let call = Call::direct(&Site::new(callee, 0), self.plan[callee].kind);
        // A handler may be in this very frame. With room between, the jump to it is no tail call.
        asm.reserve(16);
        self.call(asm, kind.into(), &call, &unreached);
        asm.trap();
        asm.assume(state);
        asm.bind(&normal);
    }

    /// The body of the runtime's function that takes a JIT activation to its innermost handler.
    pub fn jump_to_handler(&mut self, asm: &mut Masm) {
        let (plan, roles) = (self.plan, asm.roles);
        let (record, hooks) = (Address::new(roles.value, 0), &plan.engine.exceptions);
        self.close_handlers(asm, 1);
        asm.load(roles.value, roles.b);
        if !(hooks.catch.is_empty() && hooks.uncaught.is_empty()) {
            self.instrumented(asm, true, |this, asm| {
                let (uncaught, done) = (asm.label(), asm.label());
                asm.load(roles.walked, record.plus(FRAME));
                asm.branch(roles.walked, When::Equal, 0, &uncaught);
                this.actions(asm, &hooks.catch, &Scene::at(roles.walked));
                asm.jump(done.as_str());
                asm.bind(&uncaught);
                this.actions(asm, &hooks.uncaught, &Scene::default());
                asm.bind(&done);
            });
        }
        // The stack pointer goes first: until it moves, every frame is still whole.
        asm.load(roles.a, record.plus(STACK_POINTER));
        asm.load(plan.target.arch.stack_pointer(), roles.a);
        for (register, offset) in self.other_registers() {
            asm.load(register, record.plus(offset));
        }
        asm.jump(record.plus(LANDING));
    }

    pub fn load_exception(&mut self, asm: &mut Masm) {
        let exception = asm.global(data::EXCEPTION);
        asm.load(asm.roles.value, exception);
    }

    pub fn catch(&mut self, asm: &mut Masm, body: &Body) {
        asm.bind(&body.level.landing(body.level.index));
        if self.plan.frame(body.kind).inlines {
            asm.mark(Mark::UnwindTo { keep: body.levels().count() as u16 });
        }
        let pending = asm.global(data::PENDING);
        asm.store(pending, 0);
        self.load_exception(asm);
        match self.plan.catches_in(body.kind) {
            Some(to) => {
                let glue = self.transfer(asm, body, BAILOUT, to, (&Hook::new(), &Hook::new()));
                asm.jump(glue);
            }
            None => self.bail_out(asm, body),
        }
    }
}
