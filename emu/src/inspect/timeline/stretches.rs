//! A number for each stop or line, in little room.

use serde::Serialize;

/// Stretches in which each number is `STEP` more than the last, as length, first, length, first...
#[derive(Default, Serialize)]
pub(super) struct Stretches<const STEP: usize>(Vec<usize>);

impl<const STEP: usize> Stretches<STEP> {
    pub(super) fn push(&mut self, number: usize) {
        match &mut self.0[..] {
            [.., length, first] if *first + *length * STEP == number => *length += 1,
            _ => self.0.extend([1, number]),
        }
    }
}

impl<const STEP: usize> FromIterator<usize> for Stretches<STEP> {
    fn from_iter<I: IntoIterator<Item = usize>>(numbers: I) -> Self {
        let mut stretches = Self::default();
        numbers.into_iter().for_each(|number| stretches.push(number));
        stretches
    }
}
