//! Checks the stack pointers and callee-saved registers that an answer recovers.

use unwind_core::{Answer, Location, Register, View};

use super::Moment;
use crate::{machine::STACK, report::RegisterMismatch};

#[derive(Clone, Copy, Debug)]
pub(super) struct Mismatch {
    /// The frame's index in the answer.
    pub(super) index: usize,
    pub(super) register: Register,
    expected: u64,
    /// `None` if the answer has no value for it.
    pub(super) actual: Option<u64>,
}

/// The first false value in an answer whose frames are true.
pub(super) fn first_mismatch(
    answer: &Answer,
    view: View,
    moment: &Moment<'_, '_>,
) -> Option<Mismatch> {
    let sp = moment.machine.arch().stack_pointer();
    let mut true_frames = moment.oracle.stack(view).frames();
    let mut recovered = answer.registers().iter().peekable();
    for (index, frame) in answer.frames().iter().enumerate() {
        let values = std::iter::from_fn(|| recovered.next_if(|entry| entry.0 == index));
        if !matches!(frame.location, Location::Code(_)) {
            values.for_each(drop);
            continue;
        }
        let truth = true_frames.find(|truth| truth.is(&frame.location))?;
        let values = values.map(|&(_, register, value)| (register, value));
        for (register, actual) in frame.sp.map(|value| (sp, value)).into_iter().chain(values) {
            let saved = || moment.oracle.saved_register(truth, register, moment.machine);
            let expected = if register == sp { truth.sp } else { saved() };
            if let Some(expected) = expected.filter(|&expected| expected != actual) {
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
pub(super) fn first_omission(
    answer: &Answer,
    view: View,
    moment: &Moment<'_, '_>,
) -> Option<Mismatch> {
    let Moment { oracle, machine, process, code, .. } = *moment;
    let saved = process.arch.callee_saved(process.os);
    let mut lost: Vec<Option<Mismatch>> = vec![None; saved.len()];
    let mut true_frames = oracle.stack(view).frames();
    let mut recovered = answer.registers();
    for (index, frame) in answer.frames().iter().enumerate() {
        let values;
        (values, recovered) = recovered.split_at(recovered.partition_point(|v| v.0 <= index));
        let Location::Code(at) = frame.location else { continue };
        let truth = true_frames.find(|truth| truth.is(&frame.location))?;
        if index == 0 {
            continue;
        }
        let is_native = code.symbols.function_at(at).is_some_and(|function| function.native);
        for (&register, lost) in saved.iter().zip(&mut lost) {
            if values.iter().any(|value| value.1 == register) {
                *lost = None;
            } else if let Some(expected) = oracle.saved_register(truth, register, machine) {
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
    pub(super) fn describe(self, moment: &Moment<'_, '_>) -> RegisterMismatch {
        let memory = moment.machine.memory();
        let describe = |value: u64| match memory.block(value) {
            Some(STACK) => format!("sp{:+}", value.wrapping_sub(moment.sp) as i64),
            Some(_) => moment.code.symbols.describe(value, memory),
            None => format!("{value:#x}"),
        };
        RegisterMismatch {
            index: self.index,
            register: self.register.name(moment.machine.arch()).into(),
            expected: describe(self.expected),
            actual: self.actual.map(describe),
        }
    }
}
