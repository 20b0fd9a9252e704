//! Says in words how a walk came by a script frame, and how it steps on from there.

use alloc::{format, string::String};

use super::{FrameLayout, Link, activations::JitFrame};
use crate::{Frame, Method};

/// How a walk found a frame, and the code address that names it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Clue {
    Registers,
    /// The same, in a prologue or an epilogue.
    PartialFrame,
    LastFrameAndPc,
    LastFrameAndCallSite,
    LastFrameAlone,
    Anchor,
    Callee,
    /// However it was found, one of its slots names it.
    Slot,
}

impl Clue {
    pub fn method(self) -> Method {
        if let Self::LastFrameAlone = self { Method::Fallback } else { Method::CodeTable }
    }
}

/// The slots by which a walk leaves a frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    return_address: i64,
    link: &'static str,
    link_offset: i64,
}

impl Step {
    pub fn of(layout: &FrameLayout) -> Option<Self> {
        let (link, link_offset) = match layout.link {
            Link::SavedFp => ("saved frame pointer", layout.saved_fp?),
            Link::Descriptor => ("descriptor", layout.descriptor?),
        };
        Some(Self { return_address: layout.return_address, link, link_offset })
    }
}

/// The rule for `answer[index]`, unless that is a native frame. `found` has the answer's JIT frames.
pub(super) fn rule(answer: &[Frame], index: usize, found: &[JitFrame]) -> Option<String> {
    let is_jit = |frame: &&Frame| matches!(frame.method, Method::CodeTable | Method::Fallback);
    let frame = answer.get(index)?;
    if frame.method == Method::LabelStack {
        return Some("an entry of the label stack, placed by its stack address".into());
    }
    let position = answer[..index].iter().filter(is_jit).count();
    let frame = found.get(position).filter(|_| is_jit(&frame))?;
    let clue = match frame.clue {
        Clue::Registers => "found by the registers and named by the pc",
        Clue::PartialFrame => {
            return Some("named by the pc; the code table says where its return address is".into());
        }
        Clue::LastFrameAndPc => "the last profiling frame, named by the pc",
        Clue::LastFrameAndCallSite => "the last profiling frame, named by the last call site",
        Clue::LastFrameAlone => "the last profiling frame, which neither pc nor call site fits",
        Clue::Anchor => "found and named by the anchor",
        Clue::Slot => "named by the code address in its own frame",
        Clue::Callee => "found from its callee and named by the return address",
    };
    let Some(Step { return_address, link, link_offset }) = frame.step else {
        return Some(clue.into());
    };
    Some(format!(
        "{clue}; return address at frame{return_address:+}, {link} at frame{link_offset:+}"
    ))
}
