//! The guest's memory as each sampler finds it.

use std::ops::Range;

use unwind_core::{Memory, Process, StackWords, UnwindError};

use super::Moment;
use crate::model::Sampler;

/// What a signal handler leaves on the stack. As a word it is no address, with or without a signature.
const GARBAGE: u8 = 0xa5;

pub(super) struct SampledMemory<'a> {
    memory: &'a dyn Memory,
    process: &'a Process,
    sampler: Sampler,
    stack: Range<u64>,
    /// From here to the top of the stack, every sampler sees what the program left.
    intact: u64,
    intact_words: StackWords<'a>,
}

impl<'a> SampledMemory<'a> {
    #[inline]
    pub(super) fn new(sampler: Sampler, moment: &Moment<'a>) -> Self {
        let Moment { tracee, process, sp, stack_words: lent, .. } = *moment;
        let stack = moment.context.bounds();
        let intact = match sampler {
            Sampler::Signal => {
                sp.saturating_sub(process.arch.red_zone(process.os).max(process.red_zone))
            }
            Sampler::Suspend => stack.start,
            Sampler::Copy => sp.saturating_sub(process.red_zone),
        };
        let spoilt = intact.saturating_sub(lent.address).div_ceil(8);
        let words = lent.words.get(spoilt as usize..).unwrap_or_default();
        let intact_words = StackWords { address: lent.address.wrapping_add(8 * spoilt), words };
        Self { memory: tracee, process, sampler, stack, intact, intact_words }
    }

    #[inline(never)]
    fn other_word(&self, address: u64) -> Result<u64, UnwindError> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    fn read_file(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError> {
        let mut modules = self.process.modules.iter();
        let bytes = modules.find_map(|module| module.bytes_from(address)?.get(..buffer.len()));
        buffer.copy_from_slice(bytes.ok_or(UnwindError::Unreadable(address))?);
        Ok(())
    }
}

impl Memory for SampledMemory<'_> {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError> {
        if self.sampler == Sampler::Copy && !(self.intact..self.stack.end).contains(&address) {
            return self.read_file(address, buffer);
        }
        self.memory.read(address, buffer)?;
        if (self.stack.start..self.intact).contains(&address) {
            let spoilt = buffer.len().min((self.intact - address) as usize);
            buffer[..spoilt].fill(GARBAGE);
        }
        Ok(())
    }

    #[inline]
    fn word(&self, address: u64) -> Result<u64, UnwindError> {
        match self.intact_words.get(address) {
            Some(word) => Ok(word),
            None => self.other_word(address),
        }
    }

    #[inline]
    fn stack_words(&self) -> StackWords<'_> {
        self.intact_words
    }
}
