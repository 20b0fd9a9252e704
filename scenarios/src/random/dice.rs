//! Random choices, drawn from proptest's generator so that its seed decides them.

use std::ops::RangeInclusive;

use proptest::{prelude::Rng, test_runner::TestRng};

pub(super) struct Dice<'a>(pub &'a mut TestRng);

impl Dice<'_> {
    /// The same on every machine, and in every version of `rand`.
    pub fn roll(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.0.next_u32() as usize % (range.end() - range.start() + 1)
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.roll(1..=times) == 1
    }

    pub fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<_> = choices.into_iter().collect();
        let last = choices.len().checked_sub(1)?;
        Some(choices.swap_remove(self.roll(0..=last)))
    }

    /// Mostly small, and now and then more than fits in registers or in a short offset.
    pub fn count(&mut self) -> u8 {
        let most = match self.roll(1..=100) {
            1 => u8::MAX.into(),
            2..=4 => 40,
            5..=20 => 10,
            _ => 3,
        };
        self.roll(0..=most) as u8
    }
}
