//! Interleaves native frames, JIT frames and labels by their stack addresses.

use alloc::vec::Vec;

use super::{activations::JitFrame, labels::Label};
use crate::{Frame, Location, Method};

/// Appends the three lists to `merged` as one, oldest first. `native` and `jit` come youngest
/// first, and `labels` oldest first.
///
/// A native frame is dropped where a JIT frame stands for it: from just above an activation down
/// to the end of that activation's frames.
pub(super) fn merge(
    mut native: &[Frame],
    mut jit: &[JitFrame],
    mut labels: &[Label],
    merged: &mut Vec<Frame>,
) {
    let mut jit_end = u64::MAX;
    loop {
        // An exhausted list has no address, which sorts below every other.
        let native_sp = native.last().map(|frame| frame.sp.unwrap_or(0));
        let jit_address = jit.last().map(|frame| frame.address);
        let label_address = labels.first().map(|label| label.address);

        if let ([label, rest @ ..], true) = (labels, label_address > native_sp.max(jit_address)) {
            merged.extend(label.location.map(|at| Frame::new(at, Method::LabelStack)));
            labels = rest;
        } else if let ([rest @ .., frame], true) = (jit, jit_address > native_sp) {
            merged.push(Frame::new(Location::Script(frame.frame), frame.clue.method()));
            (jit, jit_end) = (rest, frame.end);
        } else if let ([rest @ .., frame], Some(sp)) = (native, native_sp) {
            let duplicate = native_sp == jit_address || native_sp == label_address;
            let outside_jit = sp < jit_end && jit.last().is_none_or(|next| sp > next.activation);
            if outside_jit && !duplicate {
                merged.push(*frame);
            }
            native = rest;
        } else {
            return;
        }
    }
}
