//! The shadow stack: one frame for each unfinished call.

use unwind_core::Register;

use crate::{code::FunctionId, tracee::Tracee};

#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub(super) return_address: u64,
    /// The stack pointer just before the call.
    pub(super) caller_sp: u64,
    /// The function that made the call.
    pub(super) caller: Option<FunctionId>,
    /// Whether the merged view shows that function.
    pub(super) caller_is_native: bool,
    /// Whether the call went to a point inside the caller, so that an answer may leave it out.
    pub(super) local: bool,
    /// How many bytes of the caller's stack it has said that it will pop.
    pub(super) pops: u64,
    /// How far up the stack it has moved since its call, taking `caller_sp` along.
    pub(super) moved: i32,
    /// Whether it has made a call from inside its caller's frame, as libffi does.
    pub(super) borrows_callers_stack: bool,
    /// Whether a call made it, and so its caller's registers are known.
    pub(super) called: bool,
    /// Whether a signal made it, so that its address is that of an instruction that has yet to run.
    pub(super) is_interrupted: bool,
    /// Whether it is only what the layout of a new stack suggests, so that an answer may leave it out.
    pub(super) is_assumed: bool,
    /// The moment at which it was made.
    pub(super) born: u64,
}

impl Frame {
    pub(super) fn new(return_address: u64, caller_sp: u64) -> Self {
        Self {
            return_address,
            caller_sp,
            caller: None,
            caller_is_native: false,
            local: false,
            pops: 0,
            moved: 0,
            borrows_callers_stack: false,
            called: false,
            is_interrupted: false,
            is_assumed: false,
            born: 0,
        }
    }
}

/// The frames of a stack that is not running, and their registers.
#[derive(Clone)]
pub(super) struct Frames(Vec<Frame>, Vec<u64>);

#[derive(Clone)]
pub(super) struct PhysicalStack {
    /// Outermost first.
    frames: Vec<Frame>,
    registers: &'static [Register],
    /// For each frame, the values of `registers` at the call.
    values: Vec<u64>,
    /// How many frames, from the root, are as the views last saw them. `None` if nothing changed.
    unchanged: Option<usize>,
}

impl PhysicalStack {
    pub(super) fn new(registers: &'static [Register]) -> Self {
        Self { frames: Vec::new(), registers, values: Vec::new(), unchanged: None }
    }

    #[inline]
    pub(super) fn frames(&self) -> &[Frame] {
        &self.frames
    }

    #[inline]
    pub(super) fn top(&self) -> Option<&Frame> {
        self.frames.last()
    }

    pub(super) fn top_mut(&mut self) -> Option<&mut Frame> {
        self.changed_from(self.frames.len().saturating_sub(1));
        self.frames.last_mut()
    }

    #[inline]
    pub(super) fn push(&mut self, frame: Frame, tracee: &impl Tracee) {
        self.changed_from(self.frames.len());
        self.frames.push(frame);
        self.values.extend(self.registers.iter().map(|&register| tracee.register(register)));
    }

    #[inline]
    pub(super) fn truncate(&mut self, depth: usize) {
        self.changed_from(depth);
        self.frames.truncate(depth);
        self.values.truncate(depth * self.registers.len());
    }

    #[inline]
    fn changed_from(&mut self, depth: usize) {
        self.unchanged = Some(self.unchanged.map_or(depth, |unchanged| unchanged.min(depth)));
    }

    #[inline]
    pub(super) fn has_changed(&self) -> bool {
        self.unchanged.is_some()
    }

    /// If any frame has changed since the last call, how many outer ones have not.
    #[inline]
    pub(super) fn take_unchanged(&mut self) -> Option<usize> {
        self.unchanged.take()
    }

    pub(super) fn keeps(&self, register: Register) -> bool {
        self.registers.contains(&register)
    }

    pub(super) fn split_off(&mut self, depth: usize) -> Frames {
        self.changed_from(depth);
        Frames(self.frames.split_off(depth), self.values.split_off(depth * self.registers.len()))
    }

    pub(super) fn append(&mut self, Frames(frames, values): Frames) {
        self.changed_from(self.frames.len());
        self.frames.extend(frames);
        self.values.extend(values);
    }

    /// The registers that are not as they were at the call that made a frame, as a set of bits.
    pub(super) fn changed_registers(&self, depth: usize, tracee: &impl Tracee) -> u64 {
        let saved = self.registers.iter().zip(&self.values[depth * self.registers.len()..]);
        saved
            .filter(|(register, value)| tracee.register(**register) != **value)
            .map(|(r, _)| 1 << r.0)
            .sum()
    }

    /// The value of `register` in the code that runs `depth` calls from the root.
    pub(super) fn saved_register(
        &self,
        depth: usize,
        register: Register,
        tracee: &dyn Tracee,
    ) -> Option<u64> {
        let index = self.registers.iter().position(|&saved| saved == register)?;
        match self.frames.get(depth) {
            None => Some(tracee.register(register)),
            Some(frame) => frame.called.then(|| self.values[depth * self.registers.len() + index]),
        }
    }
}
