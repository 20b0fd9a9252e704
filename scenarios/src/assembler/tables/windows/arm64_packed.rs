//! Recognises the canonical ARM64 frame, which `.pdata` can describe with no `.xdata`.

use super::scaled;
use crate::assembler::{Bank, Seh, Store};

/// The most that one `sub sp` of a canonical prologue allocates.
const MAX_STEP: u32 = 4080;

/// The fields of a packed entry.
#[derive(Clone, Copy)]
pub(super) struct Packed {
    /// How many registers are saved, from x19.
    integers: u8,
    /// How many are saved, from d8.
    floats: u8,
    /// Whether x0 to x7 are stored too.
    homes: bool,
    link: Link,
    size: u32,
}

/// The CR field: what becomes of x29 and x30.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Unsaved,
    Saved,
    SignedRecord,
    Record,
}

impl Packed {
    /// The fields whose canonical prologue is this one, which is normalised.
    pub fn recognise(prologue: &[Seh]) -> Option<Self> {
        let mut this = Self { integers: 0, floats: 0, homes: false, link: Link::Unsaved, size: 0 };
        for code in prologue.iter().take(24) {
            match *code {
                Seh::StackAlloc(size) => this.size = this.size.checked_add(size)?,
                Seh::Nop => this.homes = true,
                Seh::SetFp if prologue[0] == Seh::PacSignLr => this.link = Link::SignedRecord,
                Seh::SetFp => this.link = Link::Record,
                Seh::Store(store) => {
                    this.size =
                        this.size.checked_add(store.offset * u32::from(store.pre_indexed))?;
                    for register in [store.first].into_iter().chain(store.second) {
                        match (store.bank, register) {
                            (Bank::X, 29) => {}
                            (Bank::X, 30) => this.link = Link::Saved,
                            (Bank::X, _) => this.integers += 1,
                            _ => this.floats += 1,
                        }
                    }
                }
                _ => {}
            }
        }
        let fits = this.integers <= 10
            && matches!(this.floats, 0 | 2..=8)
            && scaled(this.size, 16, 512).is_some();
        (fits && this.prologue()? == prologue).then_some(this)
    }

    fn prologue(self) -> Option<Vec<Seh>> {
        let mut integers: Vec<u8> = (19..19 + self.integers).collect();
        integers.extend((self.link == Link::Saved).then_some(30));
        let floats: Vec<u8> = (8..8 + self.floats).collect();
        let saved = 8 * (integers.len() + floats.len()) as u32;
        // Readers disagree on who moves sp when no register, or the pair x19 and x30, comes first.
        if self.homes && saved == 0 || integers == [19, 30] {
            return None;
        }
        let area = (saved + 64 * u32::from(self.homes)).next_multiple_of(16);
        let store = |bank, registers: &[u8], offset, pre_indexed| {
            let (first, second) = (registers[0], registers.get(1).copied());
            Seh::Store(Store { bank, first, second, offset, pre_indexed })
        };

        let mut codes = Vec::from_iter((self.link == Link::SignedRecord).then_some(Seh::PacSignLr));
        let mut offset = 0;
        for (bank, registers) in [(Bank::X, integers), (Bank::D, floats)] {
            for pair in registers.chunks(2) {
                codes.push(store(bank, pair, if offset == 0 { area } else { offset }, offset == 0));
                offset += 8 * pair.len() as u32;
            }
        }
        codes.extend(std::iter::repeat_n(Seh::Nop, if self.homes { 4 } else { 0 }));
        let locals = self.size.checked_sub(area)?;
        let has_record = matches!(self.link, Link::Record | Link::SignedRecord);
        if has_record && locals <= 512 {
            codes.extend([store(Bank::X, &[29, 30], locals, true), Seh::SetFp]);
        } else {
            let steps = [locals.min(MAX_STEP), locals.saturating_sub(MAX_STEP)];
            codes.extend(steps.into_iter().filter(|&step| step > 0).map(Seh::StackAlloc));
            if has_record {
                codes.extend([store(Bank::X, &[29, 30], 0, false), Seh::SetFp]);
            }
        }
        Some(codes)
    }

    /// Whether `epilogue` undoes `prologue` as a reader of a packed entry assumes: in reverse, and
    /// with nothing for the homing stores. A leading `mov sp, x29` counts as part of the body.
    pub fn is_epilogue(prologue: &[Seh], epilogue: &[Seh]) -> bool {
        let undone = prologue.iter().rev().filter(|code| !matches!(code, Seh::Nop | Seh::SetFp));
        let is_body = epilogue.first() == Some(&Seh::SetFp) && prologue.last() == Some(&Seh::SetFp);
        undone.eq(&epilogue[usize::from(is_body)..])
    }

    /// The second word of the entry, for a whole function or for a fragment of its body.
    pub fn word(self, length: u32, is_fragment: bool) -> Option<u32> {
        Some(
            (1 + u32::from(is_fragment))
                | scaled(length, 4, 1 << 11)? << 2
                | u32::from(self.floats.saturating_sub(1)) << 13
                | u32::from(self.integers) << 16
                | u32::from(self.homes) << 20
                | (self.link as u32) << 21
                | (self.size / 16) << 23,
        )
    }
}
