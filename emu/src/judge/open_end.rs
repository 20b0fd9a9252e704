//! Cuts an answer where an open-ended true stack ends, since nothing is known of what lies beyond.

use unwind_core::{Answer, Location, UnwindError, View};

use super::{Moment, Outcome};

/// How much of the stack beyond the end is searched for a return address.
const REACH: u64 = 1 << 16;

/// Says whether the answer has skipped the last true frame, and gone on to one beyond.
pub(super) fn cut(outcome: &mut Outcome, moment: &Moment<'_>) -> bool {
    let (truth, frames) = (moment.context.stack(outcome.view), outcome.answer.frames());
    let end = truth.frames().next_back().filter(|_| outcome.view != View::Script);
    let Some(end) = end.filter(|_| !matches!(outcome.error, Some(UnwindError::Crashed(_)))) else {
        return false;
    };
    // In recursion the last frame looks like some that are further in.
    let twins = truth.frames().filter(|frame| frame.is(&end.location)).count() - 1;
    let mut ends = frames.iter().enumerate().filter(|(_, frame)| end.is(&frame.location));
    let mut rest = truth.frames();
    let (length, passes_end) = match ends.nth(twins) {
        Some((index, _)) => (index + 1, false),
        None => match frames.iter().position(|it| !rest.any(|truth| truth.is(&it.location))) {
            Some(index) if lies_beyond(frames[index].location, end.sp, moment) => (index, true),
            _ => return false,
        },
    };
    keep_first(&mut outcome.answer, length);
    outcome.error = None;
    passes_end
}

/// Whether an unknown caller may well be at `location`: it is code, and the stack has its address.
fn lies_beyond(location: Location, end: Option<u64>, moment: &Moment<'_>) -> bool {
    let (Location::Code(at), Some(end), tracee) = (location, end, moment.tracee) else {
        return false;
    };
    let mut words = (end..end + REACH).step_by(8).map_while(|slot| tracee.word(slot).ok());
    tracee.is_code(at.address()) && words.any(|word| word == at.address())
}

fn keep_first(answer: &mut Answer, length: usize) {
    let whole = answer.clone();
    let mut values = whole.registers().iter().peekable();
    answer.clear();
    for (index, &frame) in whole.frames()[..length].iter().enumerate() {
        answer.push(frame).expect("it has had room for more");
        while let Some(&(_, register, value)) = values.next_if(|value| value.0 == index) {
            answer.recover(register, value);
        }
    }
}
