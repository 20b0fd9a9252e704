//! Checked reads of the fixed-size fields that `.xdata`, `__unwind_info` and `.sframe` are made of.

use crate::{CodeAddress, UnwindError};

/// Why a table gives no rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Malformed(&'static str),
    Unsupported(&'static str),
}

impl Fault {
    pub const CUT_SHORT: Self = Self::Malformed("a record runs past the end of its section");

    /// The error for a walk that needed the rule for `at`.
    pub fn at(self, at: CodeAddress) -> UnwindError {
        match self {
            Self::Malformed(why) => UnwindError::MalformedTable(at.address(), why.into()),
            Self::Unsupported(what) => UnwindError::UnsupportedTable(at.address(), what),
        }
    }
}

pub(crate) fn read_u16(data: &[u8], offset: usize) -> Result<u16, Fault> {
    read(data, offset).map(u16::from_le_bytes)
}

pub(crate) fn read_u32(data: &[u8], offset: usize) -> Result<u32, Fault> {
    read(data, offset).map(u32::from_le_bytes)
}

pub(crate) fn read<const N: usize>(data: &[u8], offset: usize) -> Result<[u8; N], Fault> {
    data.get(offset..).and_then(<[u8]>::first_chunk).copied().ok_or(Fault::CUT_SHORT)
}

/// The field of `word` that is `width` bits wide and starts at bit `lowest`.
pub(crate) const fn bits(word: u32, lowest: u32, width: u32) -> u32 {
    (word >> lowest) & ((1 << width) - 1)
}
