//! What an unwinder says the stack is.

use alloc::vec::Vec;

use crate::{KindId, LabelId, Register, ScriptId, UnwindError};

/// Which frames a stack holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum View {
    /// The pc, then every return address, glue included.
    Physical,
    /// Script functions, inlined and interpreted ones included.
    Script,
    /// Native, label and script frames with the glue hidden: what a profiler shows.
    Merged,
}

/// Where a frame is executing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CodeAddress {
    /// The instruction about to run.
    Interrupted(u64),
    /// The instruction after a call, which may belong to the next function.
    Return(u64),
}

impl CodeAddress {
    /// The address itself.
    #[inline]
    pub const fn address(self) -> u64 {
        match self {
            Self::Interrupted(address) | Self::Return(address) => address,
        }
    }

    /// An address inside the instruction that the frame is at, to look up in a table.
    pub const fn for_lookup(self) -> u64 {
        match self {
            Self::Interrupted(address) => address,
            Self::Return(address) => address.wrapping_sub(1),
        }
    }
}

/// One running script function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScriptFrame {
    /// The function.
    pub script: ScriptId,
    /// The kind of frame that runs it.
    pub tier: KindId,
    /// Zero for a function with a frame of its own, one for a function inlined into that, and so on.
    pub inline_depth: u8,
}

/// What a frame stands for. This is what is compared with the true stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location {
    /// Machine code.
    Code(CodeAddress),
    /// A script function.
    Script(ScriptFrame),
    /// An entry of the label stack.
    Label(LabelId),
}

/// How a frame was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Method {
    /// Taken from the interrupted thread's registers.
    Registers,
    /// By following a frame record.
    FramePointer,
    /// By a DWARF call frame rule.
    Dwarf,
    /// By Windows unwind codes.
    Windows,
    /// By Apple's compact unwind encoding.
    CompactUnwind,
    /// By the convention for a function with no table entry.
    Leaf,
    /// From the registers that a JIT entry frame saved.
    ResumePoint,
    /// From the JIT's frames and its code table.
    CodeTable,
    /// From a JIT frame alone, because the code table had nothing that fitted.
    Fallback,
    /// From the label stack.
    LabelStack,
    /// By an unwinder that does not say.
    Unspecified,
    /// By a row of SFrame.
    Sframe,
}

/// One frame of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// What it stands for.
    pub location: Location,
    /// How it was found.
    pub method: Method,
    /// The frame's stack pointer: for a caller, its value just before the call.
    pub sp: Option<u64>,
}

impl Frame {
    /// A frame whose stack pointer is not known.
    pub const fn new(location: Location, method: Method) -> Self {
        Self { location, method, sp: None }
    }

    /// A frame of machine code with its stack pointer.
    #[inline]
    pub const fn code(address: CodeAddress, sp: u64, method: Method) -> Self {
        Self { location: Location::Code(address), method, sp: Some(sp) }
    }
}

/// How a walk that did not fail ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The unwinder believes that it reached the root.
    Root,
    /// The unwinder takes no sample here, on purpose.
    Declined,
}

/// A stack, innermost frame first. One is reused for every sample, so filling it allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    frames: Vec<Frame>,
    registers: Vec<(usize, Register, u64)>,
    wants_registers: bool,
}

impl Answer {
    /// The most frames that an answer holds.
    pub const MAX_FRAMES: usize = 1 << 16;

    /// An empty answer that also keeps recovered registers.
    pub fn with_registers() -> Self {
        Self { wants_registers: true, ..Self::default() }
    }

    /// Empties the answer for the next sample.
    #[inline]
    pub fn clear(&mut self) {
        self.frames.clear();
        self.registers.clear();
    }

    /// Adds the next frame towards the root. Fails when the answer is full, which ends a walk that
    /// goes round in a circle.
    #[inline]
    pub fn push(&mut self, frame: Frame) -> Result<(), UnwindError> {
        if self.frames.len() == Self::MAX_FRAMES {
            return Err(UnwindError::TooManyFrames);
        }
        self.frames.push(frame);
        Ok(())
    }

    /// Takes back the frames after the first `length`, none of which has recovered registers.
    pub(crate) fn truncate(&mut self, length: usize) {
        self.frames.truncate(length);
    }

    /// Whether [`recover`](Self::recover) keeps anything, for an unwinder that can save the work.
    #[inline]
    pub fn wants_registers(&self) -> bool {
        self.wants_registers
    }

    /// States the value that `register` has in the frame pushed last.
    pub fn recover(&mut self, register: Register, value: u64) {
        if let (true, Some(frame)) = (self.wants_registers, self.frames.len().checked_sub(1)) {
            self.registers.push((frame, register, value));
        }
    }

    /// The frames, innermost first.
    #[inline]
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// Each recovered register, with the index of its frame and its value.
    pub fn registers(&self) -> &[(usize, Register, u64)] {
        &self.registers
    }
}
