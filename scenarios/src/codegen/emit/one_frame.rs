//! An interpreter that runs the scripts that it calls in the native frame that it has.
//!
//! The frame's locals are those of the innermost script. Each caller's wait on the heap, and the last
//! local links to them. It is zero for the script that the frame was called for.

use stepwind_emu::program::Mark;
use unwind_core::KindId;

use super::{Generator, data, place::push_script};
use crate::{
    codegen::{
        masm::{Address, Masm, When},
        plan::Call,
    },
    engine::Hook,
};

impl Generator<'_> {
    pub fn link_local(&self, asm: &Masm, kind: KindId) -> Address {
        asm.at(self.plan.local(kind, self.plan.bytecode_local() + 1))
    }

    pub fn call_within_frame(&mut self, asm: &mut Masm, call: &Call, returns_to: &str) {
        let (plan, kind, words) = (self.plan, call.tier, self.plan.interpreted_words());
        let (saved, top) = (Address::new(asm.roles.walked, 0), asm.global(data::INTERPRETED_TOP));
        asm.load(saved.base, top);
        asm.increase(top, 8 * words as i32);
        for local in 0..words - 1 {
            asm.store(saved.plus(8 * local as i32), asm.at(plan.local(kind, local)));
        }
        asm.store(saved.plus(8 * (words as i32 - 1)), returns_to);
        asm.store(self.link_local(asm, kind), saved.base);
        self.before_call(asm, kind);
        let hop = self.hop(asm, kind.into(), call);
        self.load_arguments(asm, &hop);
        asm.mark(push_script(call.callee, kind, false));
        let callee = self.body(call.callee, kind, 0);
        self.go_to(asm, &callee, 0);
        asm.bind(returns_to);
    }

    /// An epilogue that goes back to the calling script, if that is in this frame. `mark` says there
    /// that the returning script is gone.
    pub fn return_within_frame(
        &mut self,
        asm: &mut Masm,
        kind: KindId,
        hook: &Hook,
        mark: Option<Mark<String>>,
    ) {
        let (plan, words, within) = (self.plan, self.plan.interpreted_words(), asm.label());
        let saved = Address::new(asm.roles.walked, 0);
        self.leave_by(asm, kind, hook, |this, asm| {
            asm.load(saved.base, this.link_local(asm, kind));
            asm.branch(saved.base, When::NotEqual, 0, &within);
            this.pop_frame(asm, kind);
            asm.ret(0);
        });
        asm.bind(&within);
        mark.into_iter().for_each(|mark| asm.mark(mark));
        let top = asm.global(data::INTERPRETED_TOP);
        asm.store(top, saved.base);
        for local in 0..words - 1 {
            asm.store(asm.at(plan.local(kind, local)), saved.plus(8 * local as i32));
        }
        asm.load(asm.roles.b, saved.plus(8 * (words as i32 - 1)));
        asm.jump(asm.roles.b);
    }
}
