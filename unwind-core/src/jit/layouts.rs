//! An unwinder's own copy of an engine's layouts.

use alloc::{string::String, vec::Vec};

use crate::Register;

/// Everything that an unwinder believes about an engine.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layouts {
    /// The kinds of frame.
    pub frames: Vec<FrameLayout>,
    /// The register that JIT code uses as its frame pointer.
    pub frame_register: Register,
    /// How a descriptor word is packed.
    pub descriptor: Descriptor,
    /// Where the profiler's state is.
    pub fields: Fields,
    /// The ways to find the youngest frame. The first that applies is taken.
    pub starts: Vec<Start>,
    /// Whether each entry frame leads to the next older anchor, where no list of activations does.
    pub follows_entries: bool,
}

/// A way to find the youngest frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Start {
    /// From the registers, where the code table says how much of the frame exists.
    Registers,
    /// From the frame pointer, in any code that the code table lists but an entry frame's.
    FramePointer,
    /// From the last profiling frame.
    LastFrame,
    /// From what the latest call of C++ stored.
    Anchor,
    /// Declines, if the thread is in JIT code.
    GiveUp,
}

/// One kind of frame. Offsets are in bytes from the frame's address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameLayout {
    /// The name that [`Process::kinds`](crate::Process::kinds) has for it.
    pub name: String,
    /// What it means to a walk.
    pub role: FrameRole,
    /// The type that a callee's descriptor gives for it.
    pub type_code: Option<u64>,
    /// Where its return address is.
    pub return_address: i64,
    /// Where its descriptor is.
    pub descriptor: Option<i64>,
    /// Where the script that it runs is named.
    pub callee_token: Option<i64>,
    /// Where its caller's frame pointer is saved.
    pub saved_fp: Option<i64>,
    /// Where its own frame pointer points.
    pub frame_pointer: Option<i64>,
    /// How its caller is found.
    pub link: Link,
    /// The length of its header, for descriptors that do not state it.
    pub header_size: u64,
    /// Whether the last profiling frame can name it.
    pub tracked: bool,
    /// Whether one body of code runs every script.
    pub shared: bool,
    /// Whether its code can have other scripts inlined.
    pub inlines: bool,
    /// Whether the code table says how much of the frame exists at each instruction.
    pub fixed_shape: bool,
    /// The low bit with which an activation's exit frame names a frame of this kind.
    pub exit_tag: Option<u64>,
    /// Whether it is found from its stack pointer, by the size in the code table.
    pub sized: bool,
    /// Where its caller's stack pointer points, unless an adapter has moved the frame.
    pub top: i64,
    /// Where its caller's stack pointer is saved.
    pub caller_sp: Option<i64>,
    /// Where the code address is that names it, in place of its callee's return address.
    pub named_by: Option<i64>,
    /// Where an entry frame has saved the older value of each of these fields.
    pub saved_fields: Vec<(Field, i64)>,
}

/// What a kind of frame means to a walk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrameRole {
    /// Nothing: it is stepped over.
    #[default]
    Glue,
    /// It runs the scripts of the label stack.
    Interpreter,
    /// It runs a script.
    Script,
    /// It is where C++ called in, so the activation ends.
    Entry,
}

/// How a frame leads to its caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Link {
    /// By the frame pointer that it saved.
    #[default]
    SavedFp,
    /// By the size in its descriptor.
    Descriptor,
}

/// The fields of the word in which a caller describes itself to its callee.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, rename_all = "kebab-case", deny_unknown_fields))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Descriptor {
    /// The caller's type.
    pub r#type: Option<Bits>,
    /// The length of the callee's header, in words.
    pub header_words: Option<Bits>,
    /// The bytes from the end of that header to the caller's address.
    pub size: Option<Bits>,
    /// How many arguments the caller passed.
    pub argument_count: Option<Bits>,
}

/// The lowest and the highest bit of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Bits(pub u8, pub u8);

/// Where the profiler's state is. An engine may do without any of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fields {
    /// The offset in the runtime of the youngest activation's address.
    pub profiling_activation: Option<u64>,
    /// The offset in the runtime of the word that is non-zero once the profiler is on.
    pub profiling: Option<u64>,
    /// The offset in the runtime of the word that is non-zero while sampling is suppressed.
    pub suppressed: Option<u64>,
    /// The offset in the runtime of the label stack's address.
    pub label_stack: Option<u64>,
    /// The offset in the runtime of the number of entries on it.
    pub label_count: Option<u64>,
    /// The next older activation.
    pub previous: Option<Field>,
    /// The frame by which the activation last called C++.
    pub exit_frame: Option<Field>,
    /// The youngest script frame.
    pub last_profiling_frame: Option<Field>,
    /// A recent position in that frame's code.
    pub last_profiling_call_site: Option<Field>,
    /// The stack pointer of the frame that last called C++, where no exit frame is stored.
    pub anchor_sp: Option<Field>,
    /// That frame's frame pointer.
    pub anchor_fp: Option<Field>,
    /// A position in its code.
    pub anchor_pc: Option<Field>,
    /// The address from which on frames are taken for the entry's, and not reported.
    pub end: Option<Field>,
}

/// The offset of a word in one of the engine's records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// There is one for the whole thread.
    Runtime(u64),
    /// Each activation has its own.
    Activation(u64),
}

impl Layouts {
    /// An engine with no frames and no state.
    pub fn new(frame_register: Register) -> Self {
        let (descriptor, fields) = Default::default();
        let starts = [Start::Registers, Start::LastFrame, Start::Anchor].into();
        Self {
            frames: Vec::new(),
            frame_register,
            descriptor,
            fields,
            starts,
            follows_entries: false,
        }
    }
}

impl Bits {
    /// The largest value that fits.
    pub fn mask(self) -> u64 {
        u64::MAX >> 63u8.saturating_sub(self.1.saturating_sub(self.0))
    }

    /// This field of `word`.
    pub fn extract(self, word: u64) -> u64 {
        word.checked_shr(self.0.into()).unwrap_or(0) & self.mask()
    }
}
