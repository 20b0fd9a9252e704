//! Reads the frames that a walk has filled in. `stepwind.h` has their layout.

use unwind_core::{
    CodeAddress, Ending, Frame, Location, Memory, Method, ScriptFrame, ScriptId, UnwindError, View,
};

use super::{FRAMES, Interrupted};
use crate::{
    session::marked::{LONGEST_NAME, string},
    tracee::{Tracee, unicorn::Machine},
};

/// `struct stepwind_script_frame`.
const SCRIPT_FRAME_SIZE: usize = 24;
const HOLDS_PC: u32 = 1;
const INLINED: u32 = 2;
const LONGEST_TIER: usize = 32;

pub(super) fn read(
    (count, capacity): (i32, usize),
    view: View,
    twin: &Machine,
    at: &mut Interrupted<'_>,
    frames: &mut Vec<Frame>,
) -> Result<Ending, UnwindError> {
    let Ok(count) = usize::try_from(count) else { return Ok(Ending::Declined) };
    if count > capacity {
        let why = format!("it returns {count}, and had room for {capacity} frames");
        return Err(UnwindError::Crashed(why));
    }
    let size = if view == View::Script { SCRIPT_FRAME_SIZE } else { 8 };
    let mut bytes = vec![0; count * size];
    twin.read(FRAMES.start, &mut bytes)?;
    for (index, entry) in bytes.chunks(size).enumerate() {
        let word = |index: usize| u64::from_le_bytes(entry.as_chunks().0[index]);
        let code = |at| Some(Frame::new(Location::Code(at), Method::Unspecified));
        frames.extend(match view {
            View::Script => script_frame([0, 1, 2].map(word), twin, at),
            _ if index == 0 && word(0) == at.pc => code(CodeAddress::Interrupted(at.pc)),
            _ => code(CodeAddress::Return(word(0))),
        });
    }
    // The capacity is at least twice what the true stack needs.
    if count == capacity { Err(UnwindError::TooManyFrames) } else { Ok(Ending::Root) }
}

/// `None` for a function that does not mark itself, of which the truth knows nothing.
fn script_frame(
    [name, tier, rest]: [u64; 3],
    twin: &Machine,
    at: &mut Interrupted<'_>,
) -> Option<Frame> {
    let (length, flags) = (rest as u32 as usize, (rest >> 32) as u32);
    let mut buffer = [0; LONGEST_NAME];
    let read = twin.read_some(name, &mut buffer[..length.min(LONGEST_NAME)]);
    let is_readable = name != 0 && read.len() == length.min(LONGEST_NAME);
    let script = if is_readable { at.marks?.script(read)?.0 } else { ScriptId(u64::MAX) };
    let mut buffer = [0; LONGEST_TIER];
    let tier = at.code.symbols.kind_named(&string(tier, &mut buffer, twin).unwrap_or("?".into()));
    let location =
        Location::Script(ScriptFrame { script, tier, inline_depth: (flags & INLINED != 0).into() });
    Some(Frame::new(
        location,
        if flags & HOLDS_PC != 0 { Method::Registers } else { Method::Unspecified },
    ))
}
