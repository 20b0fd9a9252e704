//! Which frames an answer lacks, and which it invents.

use unwind_core::Frame;

use crate::oracle::TrueStack;

/// Indices, innermost first. One is reused for every stop.
#[derive(Default)]
pub(super) struct Difference {
    /// The required true frames that the answer lacks.
    pub(super) missing: Vec<usize>,
    /// The answer's frames that are not true.
    pub(super) extra: Vec<usize>,
}

/// How many frames of the answer, up to `limit`, are right from the top, and how many true frames
/// they account for.
pub(super) fn common_prefix(answer: &[Frame], truth: &TrueStack, limit: usize) -> (usize, usize) {
    let (mut answered, mut true_frames) = (0, 0);
    for (index, frame) in truth.frames().enumerate() {
        if answered < limit && answer.get(answered).is_some_and(|a| frame.is(&a.location)) {
            (answered, true_frames) = (answered + 1, index + 1);
        } else if !frame.optional {
            break;
        }
    }
    (answered, true_frames)
}

impl Difference {
    /// Strips a common prefix of at most `limit` frames, then the common suffix, and pairs off what
    /// it can of the rest in order.
    pub(super) fn find(&mut self, answer: &[Frame], truth: &TrueStack, limit: usize) {
        let (first, mut next) = common_prefix(answer, truth, limit);
        let (mut last, mut end) = (answer.len(), truth.len());
        for frame in truth.frames().skip(next).rev() {
            if last > first && frame.is(&answer[last - 1].location) {
                last -= 1;
            } else if !frame.optional {
                break;
            }
            end -= 1;
        }
        let between = |from, to| truth.frames().enumerate().take(to).skip(from);
        let required = |from, to| between(from, to).filter(|(_, f)| !f.optional).map(|f| f.0);
        self.missing.clear();
        self.extra.clear();
        for (index, frame) in answer.iter().enumerate().take(last).skip(first) {
            // An optional frame is paired only if the answer has a copy to spare for it.
            let equal = || between(next, end).filter(|(_, truth)| truth.is(&frame.location));
            let copies = answer[index..last].iter().filter(|f| f.location == frame.location);
            let can_spare = copies.count() > equal().filter(|(_, truth)| !truth.optional).count();
            match equal().find(|(_, truth)| can_spare || !truth.optional) {
                Some((found, _)) => {
                    self.missing.extend(required(next, found));
                    next = found + 1;
                }
                None => self.extra.push(index),
            }
        }
        self.missing.extend(required(next, end));
    }
}
