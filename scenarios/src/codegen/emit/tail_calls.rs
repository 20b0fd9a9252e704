//! Leaves a frame for another that takes its place, and its caller.

use stepwind_emu::program::Mark;
use unwind_core::{KindId, jit::Bits};

use super::Generator;
use crate::{
    codegen::{
        masm::{Masm, Word},
        plan::{Call, FunctionId, Header},
    },
    engine::{Role, Shape, Slot},
};

impl Generator<'_> {
    /// Leaves `function` for the next hop of `call`.
    pub fn tail_call(&mut self, asm: &mut Masm, function: FunctionId, kind: KindId, call: &Call) {
        let (plan, frame) = (self.plan, self.plan.frame(kind));
        let hop = self.hop(asm, kind.into(), call);
        if frame.role == Role::Native {
            self.load_arguments(asm, &hop);
            let target = self.target(asm, &hop, call);
            return self.leave_by(asm, kind, &frame.leave, |this, asm| {
                this.pop_frame(asm, kind);
                asm.jump(target);
            });
        }
        asm.begin("tail-call");
        asm.mark(Mark::Leave);
        self.leave_by(asm, kind, &frame.leave, |this, asm| {
            if frame.tracked {
                this.keep_exit_books(asm, kind);
            }
            let held = plan.words_above(function, kind);
            let by = Masm::distance(held, hop.words.len() - hop.padding);
            this.replace_frame(asm, kind, hop.kind, by, hop.header, &hop.words[hop.padding..]);
            this.load_arguments(asm, &hop);
            let target = this.target(asm, &hop, call);
            asm.marked_jump(target, Some(Mark::PopAfterJump));
        });
        asm.end("tail-call");
    }

    /// Takes a frame down, and leaves the stack as if its caller had pushed `words` and called `to`,
    /// with sp higher `by` so many bytes. Of the old descriptor, what speaks of the caller stays.
    pub fn replace_frame(
        &mut self,
        asm: &mut Masm,
        from: KindId,
        to: KindId,
        by: i32,
        header: Header,
        words: &[Word],
    ) {
        let (old, new, mut words) = (self.plan.shape(from), self.plan.shape(to), words.to_vec());
        let (format, kept, field) =
            (*self.plan.engine.descriptor, asm.roles.walked, asm.roles.walked_word);
        if let (Some(read), Some(written)) =
            (old.offset_of(&Slot::Descriptor), new.offset_of(&Slot::Descriptor))
        {
            let end = |shape: &Shape| shape.offset(shape.address) + shape.header_size();
            let count = if new.takes_arguments { header.args.into() } else { 0 };
            let own = [
                (format.header_words, new.header_size() as u64 / 8),
                (format.argument_count, count),
            ];
            asm.load(
                kept,
                own.iter()
                    .filter_map(|(bits, value)| bits.map(|bits| (value & bits.mask()) << bits.0))
                    .sum::<u64>(),
            );
            for (bits, growth) in [(format.r#type, 0), (format.size, end(old) - end(new) - by)] {
                let Some(Bits(low, high)) = bits else { continue };
                asm.load(field, asm.at(read));
                asm.extract(field, low, high);
                asm.offset(field, growth);
                asm.shift_left(field, low);
                asm.add(kept, field);
            }
            let index = words.len() - 1 - written as usize / 8;
            words[index] = Word::Value(kept.into());
        }
        asm.pop_frame();
        asm.slide(by, &words, new.sp_carrier());
    }
}
