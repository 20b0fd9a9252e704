//! Frames that are taken apart and built again by hand, as in a bailout.
//!
//! Each frame of the new ones shows itself by returning. One that is abandoned first never does, and
//! then the stops at which it may have been live are in doubt.

use std::ops::Range;

use super::physical::Frame;

/// The most words of a rebuilt stack that are looked at.
const MAX_WORDS: u64 = 1 << 16;

/// Frames were taken apart up to `peak`, and the stack grew again with no call.
#[derive(Clone)]
struct Surgery {
    since: u64,
    peak: u64,
    /// How many frames were left whole, and the outermost of the others.
    depth: usize,
    outermost: Option<Frame>,
    /// The addresses of the words that may be return addresses, once the building is over.
    suspects: Option<Vec<u64>>,
}

/// Those whose frames may still be live, the outermost first.
#[derive(Clone, Default)]
pub(super) struct Surgeries(Vec<Surgery>);

impl Surgeries {
    /// `frames` have been taken apart, and `depth` are left.
    pub(super) fn begin(&mut self, now: u64, peak: u64, depth: usize, frames: &[Frame]) {
        self.0.push(Surgery {
            since: now,
            peak,
            depth,
            outermost: frames.first().cloned(),
            suspects: None,
        });
    }

    /// Control has jumped or returned from the code that did the building, if no call has been made
    /// since. Gives the moments of that building, and a frame that it has put back as it was.
    pub(super) fn finish(
        &mut self,
        frames: &[Frame],
        (sp, now): (u64, u64),
        code_at: impl Fn(u64) -> Option<u64>,
    ) -> Option<(Range<u64>, Option<Frame>)> {
        let surgery = self.0.last_mut().filter(|surgery| surgery.suspects.is_none())?;
        let newer = frames.get(surgery.depth..)?;
        if newer.iter().any(|frame| frame.called) || surgery.peak.saturating_sub(sp) > 8 * MAX_WORDS
        {
            return None;
        }
        let slots = (sp..surgery.peak).step_by(8);
        let mut suspects: Vec<_> = slots.filter(|&slot| code_at(slot).is_some()).collect();
        let outermost = surgery.outermost.take().filter(|_| newer.is_empty());
        let is_back = |frame: &Frame| {
            suspects.pop_if(|slot| code_at(*slot) == Some(frame.return_address)).is_some()
        };
        let restored = outermost.filter(is_back);
        surgery.suspects = Some(suspects);
        Some((surgery.since..now, restored))
    }

    /// A return has left sp here.
    #[inline]
    pub(super) fn returned(&mut self, sp: u64) {
        while self.0.pop_if(|surgery| surgery.peak <= sp).is_some() {}
        if let Some(suspects) = self.0.last_mut().and_then(|surgery| surgery.suspects.as_mut()) {
            suspects.retain(|&slot| slot >= sp);
        }
    }

    /// Control has landed `depth` calls from the root, with sp as high as `peak`. Gives the moment since
    /// which a frame may have been live that will now never return.
    pub(super) fn landed(&mut self, depth: usize, peak: u64, now: u64) -> Option<u64> {
        let lost = self.0.iter_mut().filter_map(|surgery| {
            let is_lost = match &mut surgery.suspects {
                Some(suspects) => suspects.extract_if(.., |slot| *slot < peak).count() > 0,
                None => surgery.depth >= depth,
            };
            is_lost.then(|| std::mem::replace(&mut surgery.since, now))
        });
        let since = lost.min();
        self.0.retain(|surgery| surgery.peak > peak || surgery.depth < depth);
        since
    }

    /// The same, for a thread that has ended.
    pub(super) fn ended(&mut self) -> Option<u64> {
        self.landed(0, u64::MAX, u64::MAX)
    }
}
