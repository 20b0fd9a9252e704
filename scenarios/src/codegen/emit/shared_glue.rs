//! Glue that serves every callee. It learns the callee and the number of arguments from its header.

use unwind_core::{KindId, jit::Bits};

use super::{Generator, code::Code, data, routes::return_label};
use crate::{
    codegen::{
        masm::{Address, Masm, Source, When},
        plan::{Header, MISSING_ARGUMENT},
    },
    engine::{Role, Slot},
};

impl Generator<'_> {
    /// Glue of `kind`, for callees that have the header of `like`.
    pub fn shared_glue(&mut self, kind: KindId, like: KindId, symbol: String) {
        let (plan, mut asm) = (self.plan, self.start(kind, symbol));
        let (frame, own, next, roles) =
            (plan.frame(kind), plan.shape(kind), plan.shape(like), asm.roles);
        self.prologue(&mut asm, plan.glue_frame(kind, Header::default()), &frame.enter);
        self.note_whole(&mut asm, kind);
        let (depth, given, count) = (asm.depth(), roles.walked, roles.walked_word);
        let slot = |asm: &Masm, slot| own.offset_of(&slot).map(|offset| asm.at(offset));
        let Some(token) = slot(&asm, Slot::CalleeToken) else { return };
        match (
            slot(&asm, Slot::ArgumentCount),
            slot(&asm, Slot::Descriptor),
            plan.engine.descriptor.argument_count,
        ) {
            (None, Some(descriptor), Some(Bits(low, high))) => {
                asm.load(given, descriptor);
                asm.extract(given, low, high);
            }
            (word, ..) => word.into_iter().for_each(|word| asm.load(given, word)),
        }
        asm.load(roles.a, token);
        asm.load(count, Address::new(roles.a, data::parameters(plan)));
        if frame.role != Role::Rectifier && !plan.frame(like).pops_arguments {
            let enough = asm.label();
            asm.branch(given, When::Below, count, &enough);
            asm.load(count, given);
            asm.bind(&enough);
        }

        // Room for the arguments and the header, and a word more if that keeps the callee aligned.
        let spare = (own.phase - depth - next.phase).rem_euclid(16);
        asm.load(roles.a, Source::Sum(Address::new(count, next.by_caller as i32 + 1 - spare / 8)));
        asm.extract(roles.a, 1, 63);
        asm.shift_left(roles.a, 4);
        asm.offset(roles.a, spare);
        asm.reserve_unknown(roles.a);
        self.copy_arguments(&mut asm, kind, like);

        for (word, slot) in next.words[..next.by_caller].iter().enumerate() {
            let to = Address::new(asm.stack(), next.offset(word));
            match slot {
                Slot::CalleeToken => asm.store(to, token),
                Slot::ArgumentCount => asm.store(to, given),
                Slot::Descriptor => {
                    asm.load(roles.a, self.descriptor(kind, like, 0, depth));
                    if let Some(Bits(low, _)) = plan.engine.descriptor.argument_count {
                        asm.load(count, given);
                        asm.shift_left(count, low);
                        asm.add(roles.a, count);
                    }
                    asm.store(to, roles.a);
                }
                _ => {
                    let value = asm.source(&plan.word(&asm, like, slot, Header::default()));
                    value.into_iter().for_each(|value| asm.store(to, value));
                }
            }
        }
        self.carry_sp(&mut asm, like);
        self.before_call(&mut asm, kind);
        asm.load(roles.callee, token);
        asm.call(Address::new(roles.callee, data::entry(plan)));
        asm.bind(&return_label(&asm.symbol));
        let name = plan.engine.name(kind);
        if !asm.reset_stack(depth) {
            self.fail(
                &frame.origin,
                format!(
                    "`{name}` serves every callee, so it needs a frame pointer that survives calls"
                ),
            );
        }
        self.epilogue(&mut asm, kind, &frame.leave, 0);
        self.add(Code::new(plan, name.into(), kind, asm));
    }

    /// The loop, from the last argument to the first. Those that were not given are filled in.
    fn copy_arguments(&mut self, asm: &mut Masm, kind: KindId, like: KindId) {
        let (roles, again, missing, done) = (asm.roles, asm.label(), asm.label(), asm.label());
        let (given, index) = (roles.walked, roles.walked_word);
        let first = |kind| 8 * self.plan.shape(kind).by_caller as i32;
        asm.bind(&again);
        asm.branch(index, When::Equal, 0, &done);
        asm.offset(index, -1);
        asm.load(roles.value, MISSING_ARGUMENT);
        asm.branch(index, When::AtLeast, given, &missing);
        asm.load(roles.a, Source::sum(asm.at(first(kind))));
        asm.add_words(roles.a, index);
        asm.load(roles.value, Address::new(roles.a, 0));
        asm.bind(&missing);
        asm.load(roles.a, asm.stack());
        asm.add_words(roles.a, index);
        asm.store(Address::new(roles.a, first(like)), roles.value);
        asm.jump(again.as_str());
        asm.bind(&done);
    }
}
