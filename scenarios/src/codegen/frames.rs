//! Prologues, epilogues and locals, from a kind's slots.

use unwind_core::{Arch, KindId, Os, Register};

use super::{
    Generator, Job,
    bookkeeping::Scene,
    data,
    masm::{Masm, State, Word},
    ops::{FunctionId, MISSING_ARGUMENT, Op},
    plan::Plan,
};
use crate::engine::{Hook, Role, Slot};

/// The room that a Win64 caller leaves for its callee's register arguments.
const SHADOW_SPACE: i32 = 32;
/// The most locals in a frame, and the most functions inlined in one place and in one frame.
const MAX_LOCALS: usize = 2048;
const MAX_INLINE_DEPTH: usize = 64;
const MAX_INLINED: usize = 4096;

/// A frame to build.
#[derive(Clone, Copy)]
pub(super) struct NewFrame {
    pub kind: KindId,
    /// How far below the CFA it reaches.
    pub depth: i32,
    pub header: Header,
}

/// What the slots that describe a call hold.
#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    pub callee: Option<FunctionId>,
    pub args: u8,
    pub descriptor: u64,
}

impl Plan<'_> {
    /// The bytes that a kind's own slots take below the CFA.
    pub fn slots_depth(&self, kind: KindId) -> i32 {
        let shape = self.shape(kind);
        8 * (shape.words.len() - shape.by_caller) as i32
    }

    /// The offset from the CFA of a local. A function's first is its saved value, and its loop
    /// counters follow.
    pub fn local(&self, kind: KindId, index: usize) -> i32 {
        -self.slots_depth(kind) - 8 * (index as i32 + 1)
    }

    pub fn own_locals(&self, function: FunctionId) -> usize {
        1 + usize::from(self[function].counters)
    }

    /// The local that holds the bytecode pointer, after those of whichever script has the most.
    pub fn bytecode_local(&self) -> usize {
        self.routines().map(|(function, _)| self.own_locals(function)).max().unwrap_or(0)
    }

    /// Whether `inline` inlines `callee` in `kind`, where `around` are inlined already.
    pub fn inlines(
        &self,
        kind: KindId,
        callee: FunctionId,
        mut around: impl Iterator<Item = FunctionId>,
    ) -> bool {
        let is_steps = !self.is_native(callee) && self[callee].assembly().is_none();
        self.frame(kind).inlines && is_steps && around.all(|function| function != callee)
    }

    /// The locals of the last of `path` and of all that it inlines, or `None` if that is too much.
    fn locals_with_inlined(
        &self,
        kind: KindId,
        path: &mut Vec<FunctionId>,
        fuel: &mut usize,
    ) -> Option<usize> {
        let function = *path.last().filter(|_| path.len() <= MAX_INLINE_DEPTH)?;
        let mut deepest = 0;
        for site in self[function].lines.iter().filter_map(|line| line.site()) {
            if site.inline && self.inlines(kind, site.callee, path.iter().copied()) {
                *fuel = fuel.checked_sub(1)?;
                path.push(site.callee);
                deepest = deepest.max(self.locals_with_inlined(kind, path, fuel)?);
                path.pop();
            }
        }
        Some(self.own_locals(function) + deepest).filter(|&locals| locals <= MAX_LOCALS)
    }

    fn depth(&self, kind: KindId, locals: usize, calls: bool) -> i32 {
        let depth = self.slots_depth(kind).unsigned_abs() + 8 * locals as u32;
        let calls_cpp = calls && self.frame(kind).role.is_cpp();
        let aligned =
            if calls_cpp || self.shape(kind).in_pairs { depth.next_multiple_of(16) } else { depth };
        aligned as i32 + if calls_cpp { self.shadow_space() } else { 0 }
    }

    pub fn shadow_space(&self) -> i32 {
        if (self.target.arch, self.target.os) == (Arch::X86_64, Os::Windows) {
            SHADOW_SPACE
        } else {
            0
        }
    }

    pub fn glue_frame(&self, kind: KindId, header: Header) -> NewFrame {
        NewFrame { kind, depth: self.depth(kind, 0, true), header }
    }

    pub fn shared_frame(&self, kind: KindId) -> NewFrame {
        NewFrame {
            kind,
            depth: self.depth(kind, self.bytecode_local() + 1, true),
            header: Header::default(),
        }
    }

    /// The bytes that a frame pops as it returns, when it was passed `count` arguments.
    pub fn popped(&self, kind: KindId, count: u8) -> i32 {
        let shape = self.shape(kind);
        let words = shape.by_caller + if shape.takes_arguments { count.into() } else { 0 };
        let words = if shape.in_pairs { words.next_multiple_of(2) } else { words };
        if self.frame(kind).pops_arguments { 8 * words as i32 } else { 0 }
    }

    pub fn clobbers(&self, kind: KindId) -> impl Iterator<Item = Register> {
        self.frame(kind).clobbers.iter().filter_map(|name| self.target.arch.register(name))
    }

    /// The registers that some kind of JIT code overwrites without saving them.
    fn lost_in_jit(&self) -> impl Iterator<Item = Register> {
        self.engine.kinds().filter(|&kind| !self.frame(kind).role.is_cpp()).flat_map(|kind| {
            let shape = self.shape(kind);
            let is_saved =
                |register| shape.words.iter().any(|word| shape.saves(word) == Some(register));
            self.clobbers(kind).filter(move |&register| !is_saved(register))
        })
    }

    /// Whether a kind's frame pointer survives its own code and its callees'.
    pub fn trusts_frame_pointer(&self, kind: KindId) -> bool {
        let register = self.shape(kind).frame_register;
        self.clobbers(kind).all(|own| own != register)
            && (self.frame(kind).role.is_cpp() || self.lost_in_jit().all(|lost| lost != register))
    }

    /// The state of a frame of `kind` that has just been called.
    pub fn on_entry(&self, kind: KindId) -> State {
        let role = self.frame(kind).role;
        let state = State::on_entry(self.target.arch, self.shape(kind).stack_register);
        let lost = self.lost_in_jit().filter(|_| !role.is_called_as_cpp());
        if role.is_cpp() { state } else { state.in_jit(lost.collect()) }
    }

    /// `words` of a kind's slots, or one more where they are pushed in pairs.
    pub fn whole_pushes(&self, kind: KindId, words: usize) -> usize {
        let shape = self.shape(kind);
        words + usize::from(shape.in_pairs && (words - shape.by_caller) % 2 == 1)
    }

    pub fn word(&self, kind: KindId, slot: &Slot, header: Header) -> Word {
        let number = |number: u64| Word::Value(number.into());
        match *slot {
            Slot::This => number(MISSING_ARGUMENT),
            Slot::ArgumentCount => number(header.args.into()),
            Slot::CalleeToken => {
                header.callee.map_or(Word::Unset, |f| Word::Value(data::record(f).into()))
            }
            Slot::Descriptor => number(header.descriptor),
            Slot::StubPointer => Word::Value(data::STUB.into()),
            Slot::Constant(_, constant) => number(constant.into()),
            _ => self.shape(kind).saves(slot).map_or(Word::Unset, Word::Save),
        }
    }
}

impl Generator<'_> {
    /// The frame in which `kind` runs `function`.
    pub fn function_frame(&mut self, function: FunctionId, kind: KindId) -> NewFrame {
        let (plan, routine) = (self.plan, &self.plan[function]);
        let frame = plan.frame(kind);
        if frame.is_shared() {
            return plan.shared_frame(kind);
        }
        let locals = if frame.role == Role::Native {
            // A label holds an address in the frame, which must lie above the stack pointer.
            let labels = routine.lines.iter().any(|line| matches!(line.op, Op::EnterLabel(_)));
            let saves_value = routine.calls() && frame.keeps_value_in.is_none();
            if labels || saves_value || routine.counters > 0 {
                plan.own_locals(function)
            } else {
                0
            }
        } else {
            plan.locals_with_inlined(kind, &mut vec![function], &mut { MAX_INLINED })
                .unwrap_or_else(|| {
                    let limits = format!(
                        "{MAX_INLINED} functions, {MAX_INLINE_DEPTH} deep, with {MAX_LOCALS} locals"
                    );
                    self.fail(
                        &routine.origin(),
                        format!("`{}` inlines too much: the most is {limits}", routine.name),
                    );
                    0
                })
        };
        let header = Header { callee: Some(function), args: routine.params, descriptor: 0 };
        NewFrame { kind, depth: plan.depth(kind, locals, routine.calls()), header }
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
        self.build_from(asm, frame, self.plan.shape(frame.kind).by_caller, hook);
        asm.end("prologue");
    }

    /// Builds a frame whose first `built` words are in place.
    pub fn build_from(&mut self, asm: &mut Masm, frame: NewFrame, built: usize, hook: &Hook) {
        let (plan, kind) = (self.plan, frame.kind);
        let role = plan.frame(kind).role;
        let (early, late) =
            if role.is_called_as_cpp() { (&Hook::new(), hook) } else { (hook, &Hook::new()) };
        if role.is_cpp() {
            asm.windows_prologue(|asm| self.push_slots(asm, frame, built, early));
        } else {
            self.push_slots(asm, frame, built, early);
        }
        plan.clobbers(kind).for_each(|register| asm.clobber(register));
        self.bookkeep(asm, late, &Scene::of(plan, asm, kind));
    }

    fn push_slots(&mut self, asm: &mut Masm, frame: NewFrame, mut built: usize, hook: &Hook) {
        let (plan, kind) = (self.plan, frame.kind);
        let shape = plan.shape(kind);
        let mut words: Vec<_> =
            shape.words.iter().map(|slot| plan.word(kind, slot, frame.header)).collect();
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
