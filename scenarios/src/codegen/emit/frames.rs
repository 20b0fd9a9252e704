//! Prologues, epilogues and locals, from a kind's slots.

use unwind_core::{Arch, KindId};

use super::{Generator, Job, data, scene::Scene};
use crate::{
    codegen::{
        masm::{Masm, State, Word},
        plan::{FunctionId, Header, MISSING_ARGUMENT, NewFrame, Plan},
    },
    engine::{Hook, Slot, TableEntry},
};

impl Plan<'_> {
    pub fn word(&self, asm: &Masm, kind: KindId, slot: &Slot, header: Header) -> Word {
        let number = |number: u64| Word::Value(number.into());
        match *slot {
            Slot::This => number(MISSING_ARGUMENT),
            Slot::ArgumentCount => number(header.args.into()),
            Slot::CalleeToken => {
                // Code that runs many scripts is told which.
                Word::Value(
                    header.callee.map_or(asm.roles.callee.into(), |f| data::record(f).into()),
                )
            }
            Slot::Descriptor => number(header.descriptor),
            Slot::StubPointer => Word::Value(data::STUB.into()),
            Slot::Constant(_, constant) => number(constant.into()),
            _ => self.shape(kind).saves(slot).map_or(Word::Unset, Word::Save),
        }
    }
}

impl Generator<'_> {
    pub fn function_frame(&mut self, function: FunctionId, kind: KindId) -> NewFrame {
        self.plan.function_frame(function, kind).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            self.plan.glue_frame(kind, Header::default())
        })
    }

    /// The state of `function`'s frame between two ops.
    pub fn body_state(&mut self, function: FunctionId, kind: KindId) -> State {
        let (mut scratch, frame) =
            (self.start(kind, String::new()), self.function_frame(function, kind));
        self.prologue(&mut scratch, frame, &Hook::new());
        scratch.state()
    }

    /// Builds a frame that has just been called, and runs `hook`.
    pub fn prologue(&mut self, asm: &mut Masm, frame: NewFrame, hook: &Hook) {
        asm.begin("prologue");
        self.build_from(asm, frame, None, hook);
        asm.end("prologue");
    }

    /// Tells the code table, if it asks, that the prologue is over.
    pub fn note_whole(&self, asm: &mut Masm, kind: KindId) {
        if self.plan.frame(kind).table_entry() == TableEntry::FrameSize {
            asm.whole = Some((asm.here(), asm.depth()));
        }
    }

    /// Builds a frame, of which this many words may have been `kept` from another kind's.
    pub fn build_from(
        &mut self,
        asm: &mut Masm,
        frame: NewFrame,
        kept: Option<usize>,
        hook: &Hook,
    ) {
        let (plan, kind) = (self.plan, frame.kind);
        let (role, shape) = (plan.frame(kind).role, plan.shape(kind));
        let built = kept.unwrap_or(shape.by_caller);
        let (early, late) = if role.is_called_as_cpp() || shape.computes_slots() {
            (&Hook::new(), hook)
        } else {
            (hook, &Hook::new())
        };
        if role.is_cpp() {
            asm.windows_prologue(|asm| self.push_slots(asm, frame, built, early));
        } else {
            self.push_slots(asm, frame, built, early);
        }
        self.fill_slots(asm, frame, kept.unwrap_or(0));
        plan.clobbers(kind).for_each(|register| asm.clobber(register));
        self.bookkeep(asm, late, &Scene::of(plan, asm, kind));
    }

    fn push_slots(&mut self, asm: &mut Masm, frame: NewFrame, mut built: usize, hook: &Hook) {
        let (plan, kind) = (self.plan, frame.kind);
        let shape = plan.shape(kind);
        let mut words: Vec<_> =
            shape.words.iter().map(|slot| plan.word(asm, kind, slot, frame.header)).collect();
        match shape.words.iter().position(|slot| *slot == Slot::ReturnAddress) {
            Some(_) if plan.target.arch == Arch::Aarch64 => asm.sign(),
            Some(return_address) if built <= return_address => {
                asm.sink_return_address(&words[built..return_address]);
                built = return_address + 1;
            }
            _ => {}
        }

        let mut milestones =
            [shape.frame_pointer.map(|word| (word, false)), Some((shape.address, true))];
        milestones.sort_unstable();
        for (word, is_address) in
            milestones.into_iter().flatten().filter(|(word, _)| *word < words.len())
        {
            let upto = plan.whole_pushes(kind, word + 1).max(built);
            asm.push(&words[built..upto]);
            built = upto;
            if is_address {
                self.bookkeep(asm, hook, &Scene::of(plan, asm, kind));
            } else if !asm.is_linked() {
                asm.link(shape.frame_register, shape.offset(word), plan.trusts_frame_pointer(kind));
            }
        }
        // Unwritten slots at the end are reserved together with the locals.
        while words.len() > built && words.pop_if(|word| *word == Word::Unset).is_some() {}
        asm.push(&words[built..]);
        asm.reserve(frame.depth - asm.depth());
    }

    /// Runs `hook`, takes the frame down and returns. The code after it has the frame again.
    pub fn epilogue(&mut self, asm: &mut Masm, kind: KindId, hook: &Hook, popped: i32) {
        self.leave_by(asm, kind, hook, |this, asm| {
            if this.plan.frame(kind).tracked {
                let stub =
                    this.request(Job::ExitStub(this.plan.first_with_header_of(kind), popped));
                if !this.plan.enters_exit_stub_whole(kind) {
                    asm.pop_to(this.plan.header_depth(kind));
                }
                asm.jump(stub);
            } else {
                this.pop_frame(asm, kind);
                asm.ret(popped);
            }
        });
    }

    /// An epilogue that ends in `exit`.
    pub fn leave_by(
        &mut self,
        asm: &mut Masm,
        kind: KindId,
        hook: &Hook,
        exit: impl FnOnce(&mut Self, &mut Masm),
    ) {
        let body = asm.state();
        asm.begin("epilogue");
        self.bookkeep(asm, hook, &Scene::of(self.plan, asm, kind));
        exit(self, asm);
        asm.end("epilogue");
        asm.assume(body);
    }

    pub fn pop_frame(&self, asm: &mut Masm, kind: KindId) {
        if self.plan.frame(kind).role.is_cpp() {
            asm.windows_epilogue(Masm::pop_frame);
        } else {
            asm.pop_frame();
        }
    }
}
