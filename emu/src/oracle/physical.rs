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
    /// Whether it has made a call from inside its caller's frame, as libffi does.
    pub(super) borrows_callers_stack: bool,
    /// Whether a call made it, and so its caller's registers are known.
    pub(super) called: bool,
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
            borrows_callers_stack: false,
            called: false,
        }
    }
}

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

    /// If any frame has changed since the last call, how many outer ones have not.
    #[inline]
    pub(super) fn take_unchanged(&mut self) -> Option<usize> {
        self.unchanged.take()
    }

    /// How many frames are left once those whose callers' stack reaches down to `sp` are gone.
    pub(super) fn depth_at(&self, sp: u64) -> usize {
        self.frames.iter().rposition(|frame| frame.caller_sp > sp).map_or(0, |index| index + 1)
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
