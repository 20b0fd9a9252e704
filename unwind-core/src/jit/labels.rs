//! Reads the label stack, on which C++ and the interpreter say what they are doing.

use alloc::vec::Vec;

use super::{FrameRole, frames::Frames};
use crate::{Answer, LabelId, Location, ScriptFrame, ScriptId, UnwindError};

/// The format of an entry of the label stack, which is an array with the oldest first:
///
/// ```text
/// +16  the label's text, or the script
///  +8  an address in the C++ frame that pushed it; a script's entry has none
///  +0  flags
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LabelEntry;

impl LabelEntry {
    /// Its length in bytes.
    pub const SIZE: u8 = 24;
    /// The offset of its stack address.
    pub const STACK_ADDRESS: u8 = 8;
    /// The offset of its text or script.
    pub const SUBJECT: u8 = 16;
    /// The flag of a label.
    pub const LABEL: u64 = 1;
    /// The flag of an entry that only gives a stack address to the scripts after it.
    pub const MARKER: u64 = 2;
    /// The flag of an interpreted script.
    pub const SCRIPT: u64 = 4;
    /// The flag of a script that has moved to JIT code, and will be found there.
    pub const OSR: u64 = 8;
}

/// A label or an interpreted script, with its place on the stack.
#[derive(Clone, Copy, Debug)]
pub(super) struct Label {
    /// `None` for a marker.
    pub location: Option<Location>,
    pub address: u64,
}

/// Fills `labels`, oldest first.
pub(super) fn read(
    frames: &Frames<'_>,
    runtime: u64,
    labels: &mut Vec<Label>,
) -> Result<(), UnwindError> {
    let fields = frames.layouts.fields;
    let (Some(stack), Some(count)) = (fields.label_stack, fields.label_count) else {
        return Ok(());
    };
    let word = |base: u64, offset: u64| frames.sample.memory.word(base.wrapping_add(offset));
    let (stack, count) = (word(runtime, stack)?, word(runtime, count)?);
    if count > Answer::MAX_FRAMES as u64 {
        return Err(UnwindError::TooManyFrames);
    }
    let interpreter = frames.find(|layout| layout.role == FrameRole::Interpreter);
    let interpreter = interpreter.and_then(|layout| frames.kind(layout));

    let mut address = 0;
    for index in 0..count {
        let entry = stack.wrapping_add(index * u64::from(LabelEntry::SIZE));
        let (flags, subject) = (word(entry, 0)?, word(entry, LabelEntry::SUBJECT.into())?);
        if flags & (LabelEntry::LABEL | LabelEntry::MARKER) != 0 {
            address = word(entry, LabelEntry::STACK_ADDRESS.into())?;
        }
        let location = match interpreter {
            _ if flags & LabelEntry::OSR != 0 => continue,
            _ if flags & LabelEntry::LABEL != 0 => Some(Location::Label(LabelId(subject))),
            Some(tier) if flags & LabelEntry::SCRIPT != 0 => Some(Location::Script(ScriptFrame {
                script: ScriptId(subject),
                tier,
                inline_depth: 0,
            })),
            _ => None,
        };
        labels.push(Label { location, address });
    }
    Ok(())
}
