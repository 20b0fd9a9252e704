//! How large each frame is, where its locals lie, and which hooks it runs.

use unwind_core::{Arch, KindId, Os, Register};

use super::{FunctionId, Op, Plan, Service};
use crate::{
    Error,
    codegen::masm::State,
    engine::{Hook, Role},
};

/// The room that a Win64 caller leaves for its callee's register arguments.
const SHADOW_SPACE: i32 = 32;
/// The most locals in a frame, and the most functions inlined in one place and in one frame.
const MAX_LOCALS: usize = 2048;
const MAX_INLINE_DEPTH: usize = 64;
const MAX_INLINED: usize = 4096;

/// A frame to build.
#[derive(Clone, Copy)]
pub struct NewFrame {
    pub kind: KindId,
    /// How far below the CFA it reaches.
    pub depth: i32,
    pub header: Header,
}

/// What the slots that describe a call hold.
#[derive(Clone, Copy, Default)]
pub struct Header {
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

    /// The words that an interpreter with one frame saves of a script that calls: its locals, its
    /// bytecode pointer, the link to its own caller's words, and where to go on.
    pub fn interpreted_words(&self) -> usize {
        self.bytecode_local() + 3
    }

    /// Whether `inline` inlines `callee` in `kind`, where `around` are inlined already.
    pub fn inlines(
        &self,
        kind: KindId,
        callee: FunctionId,
        mut around: impl Iterator<Item = FunctionId>,
    ) -> bool {
        let is_steps = !self.is_native(callee) && self[callee].assembly().is_none();
        let is_steps = is_steps && !self[callee].tail_calls();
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
        if self.frame(kind).is_sized() {
            return depth.next_multiple_of(16) as i32;
        }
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
            depth: self.depth(
                kind,
                self.bytecode_local() + 1 + usize::from(self.frame(kind).one_frame),
                true,
            ),
            header: Header::default(),
        }
    }

    /// How many of the words above its CFA a frame of `function` may overwrite as it goes. One that
    /// goes back to its caller's sp cannot tell.
    pub fn words_above(&self, function: FunctionId, kind: KindId) -> usize {
        let shape = self.shape(kind);
        let arguments = if shape.takes_arguments { self[function].params.into() } else { 0 };
        if shape.keeps_sp.is_some() { 0 } else { shape.by_caller + arguments }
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

    /// The registers that a catch may find changed: an exception leaves frames without restoring them.
    fn lost_in_throws(&self) -> impl Iterator<Item = Register> {
        let throws = self.services.contains_key(&Service::Throw);
        let kinds =
            self.engine.kinds().filter(move |&kind| throws && !self.frame(kind).role.is_cpp());
        let restored = [self.target.arch.frame_pointer(), self.jit_registers.0];
        kinds
            .flat_map(|kind| self.clobbers(kind))
            .filter(move |register| !restored.contains(register))
    }

    /// The register that brings some kind its caller's sp. No JIT code puts it back.
    pub fn sp_carrier(&self) -> Option<Register> {
        self.engine.kinds().find_map(|kind| self.shape(kind).sp_carrier())
    }

    /// Whether JIT code that ignores the second stack pointer can call code that moves it.
    fn mixes_stack_pointers(&self) -> bool {
        let uses_second = |kind| self.shape(kind).stack_register == self.jit_registers.1;
        let mixes = |&(caller, callee): &(KindId, KindId)| {
            !self.frame(caller).role.is_called_as_cpp()
                && !uses_second(caller)
                && uses_second(callee)
        };
        self.direct_calls().iter().any(mixes)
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
        let state = state.keeping_sp(self.shape(kind).sp_carrier());
        if role.is_called_as_cpp() {
            return if role.is_cpp() { state } else { state.in_jit(Vec::new()) };
        }
        let second = Some(self.jit_registers.1)
            .filter(|&it| it != self.shape(kind).stack_register && self.mixes_stack_pointers());
        let carrier = self.sp_carrier().filter(|_| role == Role::Script || self.has_tail_calls);
        state.in_jit(
            self.lost_in_jit().chain(self.lost_in_throws()).chain(second).chain(carrier).collect(),
        )
    }

    /// `words` of a kind's slots, or one more where they are pushed in pairs.
    pub fn whole_pushes(&self, kind: KindId, words: usize) -> usize {
        let shape = self.shape(kind);
        words + usize::from(shape.in_pairs && (words - shape.by_caller) % 2 == 1)
    }

    /// The frame in which `kind` runs `function`.
    pub fn function_frame(&self, function: FunctionId, kind: KindId) -> Result<NewFrame, Error> {
        let (routine, frame) = (&self[function], self.frame(kind));
        if frame.is_shared() {
            let header = Header { callee: Some(function), ..Header::default() };
            return Ok(NewFrame { header, ..self.shared_frame(kind) });
        }
        let locals = if frame.role == Role::Native {
            // A label holds an address in the frame, which must lie above the stack pointer.
            let labels = routine.lines.iter().any(|line| matches!(line.op, Op::EnterLabel(_)));
            let saves_value = routine.calls() && frame.keeps_value_in.is_none();
            if labels || saves_value || routine.counters > 0 {
                self.own_locals(function)
            } else {
                0
            }
        } else {
            self.locals_with_inlined(kind, &mut vec![function], &mut { MAX_INLINED }).ok_or_else(
                || {
                    let limits = format!(
                        "{MAX_INLINED} functions, {MAX_INLINE_DEPTH} deep, with {MAX_LOCALS} locals"
                    );
                    Error::at(
                        &routine.origin(),
                        format!("`{}` inlines too much: the most is {limits}", routine.name),
                    )
                },
            )?
        };
        let header = Header { callee: Some(function), args: routine.params, descriptor: 0 };
        Ok(NewFrame { kind, depth: self.depth(kind, locals, routine.calls()), header })
    }

    /// The depth of a frame that has been taken down to its address.
    pub fn header_depth(&self, kind: KindId) -> i32 {
        let shape = self.shape(kind);
        8 * (self.whole_pushes(kind, shape.address + 1) - shape.by_caller) as i32
    }

    /// Whether the stub can find and take down the whole frame by its frame pointer alone.
    pub fn enters_exit_stub_whole(&self, kind: KindId) -> bool {
        let shape = self.shape(kind);
        let saves_more =
            shape.words[shape.address + 1..].iter().any(|word| shape.saves(word).is_some());
        shape.frame_pointer == Some(shape.address) && self.trusts_frame_pointer(kind) && !saves_more
    }

    /// The first tracked kind that can share a stub with `kind`.
    pub fn first_with_header_of(&self, kind: KindId) -> KindId {
        let header = |kind| {
            let (shape, whole) = (self.shape(kind), self.enters_exit_stub_whole(kind));
            let kept = self.whole_pushes(kind, shape.address + 1);
            let linked = shape.frame_pointer.filter(|&word| word < kept);
            (&shape.words[..kept], shape.address, linked, shape.link, shape.stack_register, whole)
        };
        let mut tracked = self.engine.kinds().filter(|&other| self.frame(other).tracked);
        tracked.find(|&other| header(other) == header(kind)).unwrap_or(kind)
    }
}

impl<'a> Plan<'a> {
    pub fn enter_hook(&self, function: FunctionId, kind: KindId) -> &'a Hook {
        let frame = self.frame(kind);
        frame.resume.as_ref().filter(|_| self[function].is_generator).unwrap_or(&frame.enter)
    }

    pub fn leave_hook(&self, function: FunctionId, kind: KindId) -> &'a Hook {
        let frame = self.frame(kind);
        frame.r#yield.as_ref().filter(|_| self[function].is_generator).unwrap_or(&frame.leave)
    }

    pub fn osr_hook(&self, kind: KindId) -> &'a Hook {
        let frame = self.frame(kind);
        frame.osr_enter.as_ref().unwrap_or(&frame.enter)
    }
}
