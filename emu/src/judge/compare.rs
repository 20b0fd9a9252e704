//! Compares an answer's frames with the true stack.

use unwind_core::Frame;

use super::difference::common_prefix;
use crate::{model::Verdict, oracle::TrueStack};

/// `exact`, `truncated`, `skipped` or `wrong`. `scratch` saves an allocation.
#[inline]
pub(super) fn compare(answer: &[Frame], truth: &TrueStack, scratch: &mut Vec<usize>) -> Verdict {
    if truth.has_optional() {
        let former = truth.former().map(|former| with_optional(answer, former, scratch));
        return with_optional(answer, truth, scratch).min(former.unwrap_or(Verdict::Wrong));
    }
    match truth.starts_with(answer) {
        true if answer.len() == truth.len() => Verdict::Exact,
        true => Verdict::Truncated,
        false => skipped_or_wrong(answer, truth),
    }
}

/// Whether a truncated answer has just the frames that run `depth` calls from the root, or more.
pub(super) fn ends_at(answer: &[Frame], truth: &TrueStack, depth: usize) -> bool {
    if depth == 0 {
        return false;
    }
    let (_, shown) = common_prefix(answer, truth, usize::MAX);
    let own = truth.frames().take_while(|frame| frame.depth >= depth).count();
    shown <= own && truth.frames().take(own).skip(shown).all(|frame| frame.optional)
}

fn skipped_or_wrong(answer: &[Frame], truth: &TrueStack) -> Verdict {
    let mut rest = truth.frames();
    let fits = answer.iter().all(|frame| rest.any(|truth| truth.is(&frame.location)));
    if fits { Verdict::Skipped } else { Verdict::Wrong }
}

/// In recursion an optional frame looks like its caller, so no greedy match will do. This keeps,
/// in order, every position in the truth that the answer so far can have reached.
fn with_optional(answer: &[Frame], truth: &TrueStack, positions: &mut Vec<usize>) -> Verdict {
    positions.clear();
    positions.push(0);
    for frame in answer {
        let reached = positions.len();
        let mut tried = 0;
        for index in 0..reached {
            let start = positions[index];
            if start < tried {
                continue;
            }
            for (position, candidate) in truth.frames().enumerate().skip(start) {
                tried = position + 1;
                if candidate.is(&frame.location) {
                    positions.push(tried);
                }
                if !candidate.optional {
                    break;
                }
            }
        }
        positions.drain(..reached);
        if positions.is_empty() {
            return skipped_or_wrong(answer, truth);
        }
    }
    let furthest = positions.last().copied().unwrap_or(0);
    let is_whole = truth.frames().skip(furthest).all(|frame| frame.optional);
    if is_whole { Verdict::Exact } else { Verdict::Truncated }
}
