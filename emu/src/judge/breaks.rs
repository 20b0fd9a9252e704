//! Every place at which an answer leaves the true stack.
//!
//! ```text
//! true     leaf  f  g  h  main  _start
//! answer   leaf     g  h  0x2a           a break after `leaf`, and one after `h`
//! ```

use std::ops::Range;

use unwind_core::{Frame, Method};

use crate::{
    model::Verdict,
    oracle::{TrueFrame, TrueStack},
};

/// An answer that has this many false frames in a row is not looked at further.
const MOST_FALSE_FRAMES: usize = 8;

/// Indices count from the innermost frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Break {
    /// The last frame before it that is right: in the true stack, and in the answer.
    pub(super) after: Option<(usize, usize)>,
    /// The true frames that the answer lacks here. Some may be optional.
    pub(super) lost: Range<usize>,
    /// The frames that it has in their place.
    pub(super) invented: Range<usize>,
    /// Whether it never finds its way back.
    pub(super) is_final: bool,
}

impl Break {
    pub(super) fn verdict(&self) -> Verdict {
        match (self.invented.is_empty(), self.is_final) {
            (false, _) => Verdict::Wrong,
            (true, true) => Verdict::Truncated,
            (true, false) => Verdict::Skipped,
        }
    }
}

/// Replaces `breaks`. An answer may end where only frames less than `tail` deep are left.
pub(super) fn find(answer: &[Frame], truth: &TrueStack, tail: usize, breaks: &mut Vec<Break>) {
    breaks.clear();
    let from = |start| truth.frames().enumerate().skip(start);
    let (mut answered, mut next, mut after) = (0, 0, None);
    loop {
        for (index, frame) in from(next) {
            if answer.get(answered).is_some_and(|own| frame.is(&own.location)) {
                (after, answered, next) = (Some((index, answered)), answered + 1, index + 1);
            } else if !frame.optional {
                break;
            }
        }
        let owed = from(next).find(|(_, frame)| !frame.optional).map(|(_, frame)| frame.depth);
        let ends_stack = |depth| depth < tail && from(next - 1).any(|(_, f)| f.depth >= tail);
        if answered == answer.len() && owed.is_none_or(|depth| next > 0 && ends_stack(depth)) {
            return;
        }
        let back = (answered..answer.len()).take(MOST_FALSE_FRAMES).find_map(|own| {
            from(next).find(|(_, frame)| is_surely(&answer[own], frame)).map(|it| (own, it.0))
        });
        let (own, index) = back.unwrap_or((answer.len(), truth.len()));
        let is_final = back.is_none();
        let mut found = Break { after, lost: next..index, invented: answered..own, is_final };
        slide(&mut found, truth, breaks.last().map_or(0, |last| last.lost.end));
        breaks.push(found);
        if is_final {
            return;
        }
        (after, answered, next) = (Some((index, own)), own + 1, index + 1);
    }
}

/// A stale copy of a return address is no way back. A frame record's sp is only an estimate.
fn is_surely(frame: &Frame, truth: &TrueFrame) -> bool {
    let sps = frame.sp.zip(truth.sp).filter(|_| frame.method != Method::FramePointer);
    truth.is(&frame.location) && sps.is_none_or(|(answered, truly)| answered == truly)
}

/// In recursion a gap can be read as lying at several depths. The innermost is where races are.
fn slide(gap: &mut Break, truth: &TrueStack, floor: usize) {
    let location = |index| truth.get(index).map(|frame| frame.location);
    while let Some((last, own)) = gap.after
        && gap.verdict() == Verdict::Skipped
        && last > floor
        && own > 0
        && location(last) == location(gap.lost.end - 1)
    {
        gap.after = Some((last - 1, own - 1));
        gap.lost = last..gap.lost.end - 1;
    }
}
