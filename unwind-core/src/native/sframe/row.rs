//! A frame row entry, and its translation into a rule.
//!
//! ```text
//! start  1, 2 or 4 bytes, as the function's entry says
//! info   bit 7: signed; 6-5: the width of a word; 4-1: the number of words; 0: the CFA counts from sp
//! words  for the CFA, the return address and the frame pointer, in that order
//! ```

use core::slice::ChunksExact;

use super::{entry::Entry, header::Header};
use crate::native::table::{Base, Fault, Rule, Value, bits};
use crate::{Arch, Method, Register};

pub(super) struct Row<'a> {
    /// The offset of the first instruction that it describes.
    pub start: u64,
    counts_from_sp: bool,
    is_signed: bool,
    /// Those that have not been read yet.
    words: ChunksExact<'a, u8>,
}

/// The CFA, and the return address and the frame pointer if the row has them.
type Stated = (Value, Option<Value>, Option<Value>);

const NO_CFA: Fault = Fault::Malformed("a row has no rule for the CFA");

impl<'a> Row<'a> {
    /// Reads the row that `rest` starts with, and moves past it.
    pub fn take(rest: &mut &'a [u8], start_width: usize) -> Result<Self, Fault> {
        let mut take = |length| rest.split_off(..length).ok_or(Fault::CUT_SHORT);
        let (start, info) = (unsigned(take(start_width)?), u32::from(take(1)?[0]));
        let width = match bits(info, 5, 2) {
            power @ 0..=2 => 1 << power,
            _ => return Err(Fault::Malformed("a row's words have no known width")),
        };
        Ok(Self {
            start,
            counts_from_sp: bits(info, 0, 1) == 1,
            is_signed: bits(info, 7, 1) == 1,
            words: take(width * bits(info, 1, 4) as usize)?.chunks_exact(width),
        })
    }

    pub fn rule(mut self, header: &Header, entry: &Entry<'_>, arch: Arch) -> Result<Rule, Fault> {
        if self.words.len() == 0 && header.version >= 2 {
            return Ok(outermost(arch));
        }
        let (cfa, return_address, frame_pointer) =
            if entry.is_flexible { self.flexible()? } else { self.ordinary(header, arch)? };
        if self.words.len() > 0 {
            return Err(Fault::Malformed("a row has more words than have a meaning"));
        }
        let in_link_register = arch.link_register().map(|link| Value::register_plus(link, 0));
        let return_address = (return_address.or(header.fixed_return_address.map(slot)))
            .or(in_link_register)
            .ok_or(Fault::Malformed("neither the row nor the header has the return address"))?;
        let mut rule = Rule::new(cfa, return_address, Method::Sframe);
        if let Some(value) = frame_pointer.or(header.fixed_frame_pointer.map(slot)) {
            rule.restore(arch.frame_pointer(), value);
        }
        (rule.signed, rule.interrupted) = (self.is_signed, entry.is_signal_frame);
        rule.keeps_only_frame_pointer = true;
        Ok(rule)
    }

    /// Each word is an offset.
    fn ordinary(&mut self, header: &Header, arch: Arch) -> Result<Stated, Fault> {
        let base = if self.counts_from_sp { arch.stack_pointer() } else { arch.frame_pointer() };
        let cfa = Value::register_plus(base, self.offset().ok_or(NO_CFA)?);
        let return_address = header.fixed_return_address.map_or_else(|| self.offset(), Some);
        Ok((cfa, return_address.map(slot), self.offset().map(slot)))
    }

    fn flexible(&mut self) -> Result<Stated, Fault> {
        let cfa = self.pair()?.filter(|cfa| cfa.base() != Some(Base::Cfa)).ok_or(NO_CFA)?;
        Ok((cfa, self.pair()?, self.pair()?))
    }

    /// A control word and an offset. A control word of zero stands alone, for no rule.
    ///
    /// ```text
    /// bits 3 and up: a register; 1: the value is in memory; 0: the base is that register, not the CFA
    /// ```
    fn pair(&mut self) -> Result<Option<Value>, Fault> {
        let Some(control @ 1..) = self.words.next().map(unsigned) else { return Ok(None) };
        let offset = self.offset().ok_or(Fault::Malformed("a control word has no offset"))?;
        let base = match (control & 1, u16::try_from(control >> 3)) {
            (0, _) => Base::Cfa,
            (_, Ok(number)) => Base::Register(Register(number)),
            _ => return Err(Fault::Unsupported("a register number above 65,535")),
        };
        Ok(Some(if control & 2 == 0 { Value::Is(base, offset) } else { Value::At(base, offset) }))
    }

    fn offset(&mut self) -> Option<i64> {
        let word = self.words.next()?;
        let unused = 64 - 8 * word.len();
        Some((unsigned(word) << unused).cast_signed() >> unused)
    }
}

/// The rule for a frame that has no caller.
pub(super) fn outermost(arch: Arch) -> Rule {
    Rule::new(Value::register_plus(arch.stack_pointer(), 0), Value::Undefined, Method::Sframe)
}

fn slot(offset: i64) -> Value {
    Value::At(Base::Cfa, offset)
}

fn unsigned(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
