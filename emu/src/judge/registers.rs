//! Checks the stack pointers and callee-saved registers that an answer recovers.

use unwind_core::{Answer, CodeAddress, Location, Register, View};

use super::Moment;
use crate::{model::report::RegisterMismatch, oracle::TrueFrame};

#[derive(Clone, Copy, Debug)]
pub(super) struct Mismatch {
    /// The frame's index in the answer.
    pub(super) index: usize,
    pub(super) register: Register,
    expected: u64,
    /// `None` if the answer has no value for it.
    pub(super) actual: Option<u64>,
}

/// A frame of machine code in an answer, beside the true frame that it is.
struct Claim<'a> {
    index: usize,
    at: CodeAddress,
    sp: Option<u64>,
    /// As [`Answer::registers`] lists them.
    values: &'a [(usize, Register, u64)],
    truth: &'a TrueFrame,
}

/// Those of an answer whose frames are true, innermost first.
fn claims<'a>(
    answer: &'a Answer,
    view: View,
    moment: &Moment<'a>,
) -> impl Iterator<Item = Claim<'a>> {
    let (mut true_frames, all) = (moment.context.stack(view).frames(), answer.registers());
    let frames = answer.frames().iter().enumerate();
    let code = frames.filter_map(|(index, frame)| match frame.location {
        Location::Code(at) => Some((index, frame, at)),
        _ => None,
    });
    code.map_while(move |(index, frame, at)| {
        let truth = true_frames.find(|truth| truth.is(&frame.location))?;
        let before = |index| all.partition_point(|value| value.0 < index);
        Some(Claim {
            index,
            at,
            sp: frame.sp,
            values: &all[before(index)..before(index + 1)],
            truth,
        })
    })
}

/// The first false value in an answer whose frames are true.
pub(super) fn first_mismatch(answer: &Answer, view: View, moment: &Moment<'_>) -> Option<Mismatch> {
    let sp = moment.tracee.arch().stack_pointer();
    for Claim { index, sp: stated_sp, values, truth, .. } in claims(answer, view, moment) {
        let values = values.iter().map(|&(_, register, value)| (register, value));
        for (register, actual) in stated_sp.map(|value| (sp, value)).into_iter().chain(values) {
            let saved = || moment.context.saved_register(truth, register, moment.tracee);
            let own_sp =
                truth.sp.filter(|_| !moment.context.allows_sp(truth, actual, moment.tracee.arch()));
            let expected = if register == sp { own_sp } else { saved() };
            if let Some(expected) = expected.filter(|&expected| expected != actual)
                && !moment.context.has_moved_along(truth, expected, actual)
                && !moment.context.may_be_unowed(truth, (register, actual), moment.tracee)
            {
                return Some(Mismatch { index, register, expected, actual: Some(actual) });
            }
        }
    }
    None
}

/// The first callee-saved register of a native caller for which an answer, whose frames are true, has
/// no value. It is reported at the frame where the walk lost it.
///
/// JIT code and glue are owed none, since their conventions need not preserve any.
pub(super) fn first_omission(answer: &Answer, view: View, moment: &Moment<'_>) -> Option<Mismatch> {
    let Moment { context, tracee, process, code, .. } = *moment;
    let saved = process.arch.callee_saved(process.os);
    let mut lost: Vec<Option<Mismatch>> = vec![None; saved.len()];
    let callers = claims(answer, view, moment).filter(|claim| claim.index > 0);
    for Claim { index, at, values, truth, .. } in callers {
        let is_native = code.symbols.function_at(at).is_some_and(|function| function.native);
        for (&register, lost) in saved.iter().zip(&mut lost) {
            if values.iter().any(|value| value.1 == register) {
                *lost = None;
            } else if let Some(expected) = context.saved_register(truth, register, tracee) {
                let first =
                    *lost.get_or_insert(Mismatch { index, register, expected, actual: None });
                if is_native {
                    return Some(first);
                }
            }
        }
    }
    None
}

impl Mismatch {
    pub(super) fn describe(self, moment: &Moment<'_>) -> RegisterMismatch {
        let describe = |value: u64| match moment.tracee.mapping(value) {
            _ if moment.context.bounds().contains(&value) => {
                format!("sp{:+}", value.wrapping_sub(moment.sp) as i64)
            }
            Some(_) => moment.code.symbols.describe(value, moment.tracee),
            None => format!("{value:#x}"),
        };
        RegisterMismatch {
            index: self.index,
            register: self.register.name(moment.tracee.arch()).into(),
            expected: describe(self.expected),
            actual: self.actual.map(describe),
        }
    }
}
