//! The guest's memory as each sampler finds it.

use std::ops::Range;

use unwind_core::{Memory, Process, StackWords, UnwindError};

use super::Moment;
use crate::model::Sampler;

/// What a signal handler leaves on the stack. As a word it is no address, with or without a signature.
const GARBAGE: u8 = 0xa5;

pub(super) struct SampledMemory<'a> {
    moment: &'a Moment<'a>,
    sampler: Sampler,
    /// From here to the top of the stack, every sampler sees what the program left.
    intact: u64,
}

impl Sampler {
    /// How far below sp the stack is as the program left it.
    pub(super) fn reach(self, process: &Process) -> u64 {
        match self {
            Self::Signal => process.arch.red_zone(process.os).max(process.red_zone),
            Self::Suspend => u64::MAX,
            Self::Copy => process.red_zone,
        }
    }
}

impl<'a> SampledMemory<'a> {
    #[inline(always)]
    pub(super) fn new(sampler: Sampler, reach: u64, moment: &'a Moment<'a>) -> Self {
        Self { moment, sampler, intact: moment.sp.saturating_sub(reach) }
    }

    fn spoilt(&self) -> Range<u64> {
        self.moment.context.bounds().start..self.intact
    }

    #[inline(never)]
    fn other_word(&self, address: u64) -> Result<u64, UnwindError> {
        if self.sampler != Sampler::Copy && !self.spoilt().contains(&address) {
            return self.moment.tracee.word(address);
        }
        let mut bytes = [0; 8];
        self.read(address, &mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    fn read_file(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError> {
        let mut modules = self.moment.process.modules.iter();
        let bytes = modules.find_map(|module| module.bytes_from(address)?.get(..buffer.len()));
        buffer.copy_from_slice(bytes.ok_or(UnwindError::Unreadable(address))?);
        Ok(())
    }
}

impl Memory for SampledMemory<'_> {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError> {
        if self.sampler == Sampler::Copy
            && !(self.intact..self.moment.context.bounds().end).contains(&address)
        {
            return self.read_file(address, buffer);
        }
        self.moment.tracee.read(address, buffer)?;
        if self.spoilt().contains(&address) {
            let spoilt = buffer.len().min((self.intact - address) as usize);
            buffer[..spoilt].fill(GARBAGE);
        }
        Ok(())
    }

    #[inline]
    fn word(&self, address: u64) -> Result<u64, UnwindError> {
        match self.moment.stack_words.get(address).filter(|_| address >= self.intact) {
            Some(word) => Ok(word),
            None => self.other_word(address),
        }
    }

    #[inline]
    fn stack_words(&self) -> StackWords<'_> {
        let lent = self.moment.stack_words;
        let spoilt = self.intact.saturating_sub(lent.address).div_ceil(8);
        let words = lent.words.get(spoilt as usize..).unwrap_or_default();
        StackWords { address: lent.address.wrapping_add(8 * spoilt), words }
    }
}
