//! The glue that passes one call on.

use super::{
    Generator, Job,
    code::{Code, Entry},
    routes::{Glue, Hop, return_label},
};
use crate::{
    codegen::{masm::Masm, plan::Call},
    engine::Role,
};

impl Generator<'_> {
    pub fn glue_label(&mut self, glue: &Glue) -> String {
        let (plan, Call { callee, tier, osr, .. }) = (self.plan, &glue.call);
        // Shared glue goes to the code in the callee's record, which must take the header that it has.
        let is_ordinary = osr.is_none()
            && !plan[*callee].is_generator
            && plan.tier_once_invalid(*callee) == plan.replacement(*callee, plan[*callee].kind);
        let like = || {
            plan.engine.kinds().find(|&kind| {
                plan.has_same_header(kind, *tier)
                    && plan.shape(kind).phase == plan.shape(*tier).phase
            })
        };
        self.request(match (plan.frame(glue.kind).shared && is_ordinary).then(like).flatten() {
            Some(like) => Job::SharedGlue(glue.kind, like),
            None => Job::Glue(glue.clone()),
        })
    }

    /// Turns what the caller of an adapter pushed into what the next frame takes.
    pub fn adapt(&self, asm: &mut Masm, glue: &Glue, hop: &Hop) {
        let shape = self.plan.shape(glue.kind);
        let (held, words) = (shape.by_caller + usize::from(glue.count), &hop.words[hop.padding..]);
        let keeper = self.plan.shape(hop.kind).sp_carrier();
        asm.slide(Masm::distance(held, words.len()).min(0), words, keeper);
    }

    pub fn glue(&mut self, glue: &Glue, symbol: String) {
        let mut asm = self.start(glue.kind, symbol);
        if self.plan.frame(glue.kind).role == Role::Adapter {
            let hop = self.hop(&asm, self.as_caller(glue), &glue.call);
            // The new header may be written where the arguments lie.
            self.load_arguments(&mut asm, &hop);
            self.adapt(&mut asm, glue, &hop);
            let target = self.target(&mut asm, &hop, &glue.call);
            asm.jump(target);
        } else {
            self.pass_on(&mut asm, glue);
        }
        self.add_glue(asm, glue, Entry::Glue);
    }

    /// The glue starts in its owner's frame, and makes its own as if it had been called.
    pub fn jump_to_glue(&mut self, asm: &mut Masm, hop: &Hop, glue: &Glue, rejoin: &str) {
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
        self.note_whole(asm, glue.kind);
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
