//! Resuming and suspending generators. Each has one record, which holds its locals between runs.

use unwind_core::KindId;

use super::{
    Generator, Job,
    code::Code,
    data,
    place::{Body, push_script},
};
use crate::codegen::{
    masm::{Masm, When},
    plan::{Call, FunctionId, Point},
};

impl Generator<'_> {
    /// Calls a label of this function, so that the generator will return here.
    pub fn resume_here(&mut self, asm: &mut Masm, call: &Call, returns_to: &str) {
        let (function, kind) = (call.callee, call.tier);
        let (inside, done) = (asm.label(), asm.label());
        asm.call(inside.as_str());
        asm.bind(returns_to);
        let caller = asm.state();
        let mut returned = asm.fork(String::new());
        returned.callee_popped(self.plan.popped(kind, self.plan[function].params));
        asm.assume(returned.state());
        asm.jump(done.as_str());

        asm.assume(self.plan.on_entry(kind));
        asm.bind(&inside);
        asm.begin("resume");
        self.build_generator_frame(asm, function, kind);
        asm.end("resume");
        asm.assume(caller);
        asm.bind(&done);
    }

    pub fn resume_stub(&mut self, function: FunctionId, kind: KindId, symbol: String) {
        let mut asm = self.start(kind, symbol);
        self.build_generator_frame(&mut asm, function, kind);
        self.add(Code::transition(self.plan, "resume", function, kind, asm));
    }

    fn build_generator_frame(&mut self, asm: &mut Masm, function: FunctionId, kind: KindId) {
        if let Some(lower) = self.plan.replacement(function, kind) {
            let (valid, on_entry) = (asm.label(), asm.state());
            asm.branch_on_zero(&data::invalidated(function), When::Equal, &valid);
            self.enter_generator(asm, function, lower);
            asm.assume(on_entry);
            asm.bind(&valid);
        }
        self.enter_generator(asm, function, kind);
    }

    fn enter_generator(&mut self, asm: &mut Masm, function: FunctionId, kind: KindId) {
        asm.mark(push_script(function, kind, false));
        let frame = self.function_frame(function, kind);
        self.prologue(asm, frame, self.plan.enter_hook(function, kind));
        asm.jump(self.request(Job::Arrival(function, kind, 0)));
    }

    /// The record's first word says which yield it stopped at. The value and the counters follow.
    pub fn save_generator(&mut self, asm: &mut Masm, body: &Body, ordinal: u32) {
        let record = asm.global(&data::suspended(body.level.function));
        asm.store(record, u64::from(ordinal));
        asm.store(record.plus(8), asm.roles.value);
        for local in 1..self.plan.own_locals(body.level.function) {
            asm.store(record.plus(8 + 8 * local as i32), self.local(asm, body, local));
        }
    }

    /// The record is emptied, so that a generator which does not yield again starts afresh.
    pub fn restore_generator(&mut self, asm: &mut Masm, body: &Body, points: &[Point]) {
        let (function, roles) = (body.level.function, asm.roles);
        let (record, fresh) = (asm.global(&data::suspended(function)), asm.label());
        asm.load(roles.b, record);
        asm.branch(roles.b, When::Equal, 0, &fresh);
        asm.load(roles.walked, roles.b);
        asm.store(record, 0);
        asm.load(roles.value, record.plus(8));
        for local in 1..self.plan.own_locals(function) {
            asm.store(self.local(asm, body, local), record.plus(8 + 8 * local as i32));
        }
        for (ordinal, &point) in (1..).zip(points) {
            let index = self.plan[function].index_of(point);
            if ordinal == points.len() as u64 {
                self.go_to(asm, body, index);
            } else {
                self.go_to_if(asm, body, index, When::Equal, |asm, when, label| {
                    asm.branch(roles.walked, when, ordinal, label)
                });
            }
        }
        asm.bind(&fresh);
    }
}
