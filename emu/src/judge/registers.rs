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
    actual: u64,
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
                return Some(Mismatch { index, register, expected, actual });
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
            actual: describe(self.actual),
        }
    }
}
