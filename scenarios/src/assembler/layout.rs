//! Gives each item of one listing its address.
//!
//! A function's layout depends on nothing outside it, so an edit to one function moves no offset
//! in another.

use std::{ops::Range, rc::Rc};

use rustc_hash::FxHashMap;
use unwind_core::Arch;

use super::{
    Checked, Item, Listing,
    encode::{self, Encoded, Field, Fixup},
};
use crate::Error;

/// Lengthening one jump can push another out of range. After this many rounds all become long.
const MAX_ROUNDS: usize = 32;

/// A listing at an address.
pub(super) struct Layout<'a> {
    pub listing: &'a Listing,
    arch: Arch,
    /// The address of each item, and then that of the end.
    addresses: Vec<u64>,
    pieces: Vec<Piece>,
}

/// The items that take up space, with their indices.
struct Piece {
    index: usize,
    encoded: Rc<Encoded>,
    /// The index of the label, while this is a jump in its two-byte form.
    short_to: Option<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(arch: Arch, listing: &'a Listing, address: u64) -> Result<Self, Error> {
        let mut this = Self { listing, arch, addresses: Vec::new(), pieces: Vec::new() };
        let mut labels = FxHashMap::default();
        labels.insert(listing.symbol.as_str(), 0);
        for (index, item) in listing.items.iter().enumerate() {
            if let Item::Label(label) = item {
                labels.insert(label, index);
            } else if let Some(encoded) = encode(arch, item).map_err(|e| this.error(index, e))? {
                this.pieces.push(Piece { index, encoded, short_to: None });
            }
        }
        for piece in this.pieces.iter_mut().filter(|piece| piece.encoded.short_opcode.is_some()) {
            piece.short_to = piece.label(listing).and_then(|label| labels.get(label).copied());
        }
        for round in 0.. {
            this.place(address);
            if !this.lengthen_jumps(round == MAX_ROUNDS) {
                break;
            }
        }
        Ok(this)
    }

    fn place(&mut self, mut address: u64) {
        self.addresses.clear();
        let mut pieces = self.pieces.iter().peekable();
        for (index, item) in self.listing.items.iter().enumerate() {
            self.addresses.push(address);
            if let Some(padding) = item.padding() {
                address += padding.length_at(address);
            } else if let Some(piece) = pieces.next_if(|piece| piece.index == index) {
                address += piece.short_to.map_or(piece.encoded.bytes.len() as u64, |_| 2);
            }
        }
        self.addresses.push(address);
    }

    /// Returns whether any jump grew.
    fn lengthen_jumps(&mut self, all: bool) -> bool {
        let mut grew = false;
        for piece in &mut self.pieces {
            if let (Some(target), Some(fixup)) = (piece.short_to, &piece.encoded.fixup) {
                let distance = self.addresses[target].wrapping_sub(self.addresses[piece.index + 1]);
                if all || i8::try_from(distance as i64 + i64::from(fixup.addend)).is_err() {
                    piece.short_to = None;
                    grew = true;
                }
            }
        }
        grew
    }

    pub fn range(&self) -> Range<u64> {
        self.addresses[0]..self.addresses[self.listing.items.len()]
    }

    /// Each item with its index and address.
    pub fn items(&self) -> impl Iterator<Item = (usize, u64, &'a Item)> {
        self.listing.items.iter().enumerate().map(|(i, item)| (i, self.addresses[i], item))
    }

    /// The address of each call instruction.
    pub fn calls(&self) -> impl Iterator<Item = u64> {
        let calls = self.pieces.iter().filter(|piece| piece.encoded.is_call);
        calls.map(|piece| self.addresses[piece.index])
    }

    /// Appends the function's bytes to `code`.
    pub fn emit(
        &self,
        code: &mut Vec<u8>,
        resolve: impl Fn(&str) -> Checked<u64>,
    ) -> Result<(), Error> {
        let mut pieces = self.pieces.iter().peekable();
        for (index, address, item) in self.items() {
            if let Some(padding) = item.padding() {
                self.pad(code, code.len() + padding.length_at(address) as usize, padding.fill);
            } else if let Some(piece) = pieces.next_if(|piece| piece.index == index) {
                piece.emit(self, code, address, &resolve).map_err(|e| self.error(index, e))?;
            }
        }
        Ok(())
    }

    fn pad(&self, code: &mut Vec<u8>, length: usize, fill: Option<u8>) {
        if let Some(fill) = fill {
            code.resize(length, fill);
        }
        while code.len() < length {
            match self.arch {
                Arch::X86_64 => code.push(0x90),
                Arch::Aarch64 if !code.len().is_multiple_of(4) || length - code.len() < 4 => {
                    code.push(0);
                }
                Arch::Aarch64 => code.extend(0xd503_201f_u32.to_le_bytes()),
            }
        }
    }

    /// A fault in the item at `index`. Generated code has no source, so the item is quoted.
    pub fn error(&self, index: usize, message: String) -> Error {
        let Listing { symbol, items, .. } = self.listing;
        let source = items.iter().take(index + 1).rev().find_map(|item| match item {
            Item::Source(origin, line) => Some(origin.line(*line)),
            _ => None,
        });
        match (source, items.get(index)) {
            (Some(origin), _) => Error::at(&origin, message),
            (None, Some(item)) => Error::new(format!("in `{symbol}`, {item:?}: {message}")),
            (None, None) => Error::new(format!("in `{symbol}`: {message}")),
        }
    }
}

impl Piece {
    fn label<'a>(&'a self, listing: &'a Listing) -> Option<&'a str> {
        match &listing.items[self.index] {
            Item::Reference(_, label) | Item::TwoReferences(_, [label, _]) => Some(label),
            _ => self.encoded.fixup.as_ref().map(|fixup| fixup.label.as_str()),
        }
    }

    fn emit(
        &self,
        layout: &Layout<'_>,
        code: &mut Vec<u8>,
        address: u64,
        resolve: impl Fn(&str) -> Checked<u64>,
    ) -> Checked<()> {
        let is_data = match &layout.listing.items[self.index] {
            Item::Computed(value) => return value.bytes(resolve).map(|bytes| code.extend(bytes)),
            other => matches!(other, Item::Bytes(_) | Item::Address(_)),
        };
        if layout.arch == Arch::Aarch64 && !is_data && !address.is_multiple_of(4) {
            return Err("the data before this instruction leaves it unaligned".into());
        }
        let start = code.len();
        let short = self.short_to.and(self.encoded.short_opcode);
        match short {
            Some(opcode) => code.extend([opcode, 0]),
            None => code.extend(&self.encoded.bytes),
        }
        let (Some(fixup), Some(label)) = (&self.encoded.fixup, self.label(layout.listing)) else {
            return Ok(());
        };
        let (bytes, target) = (&mut code[start..], resolve(label)?);
        if let Some(second) = &self.encoded.second {
            let label = match &layout.listing.items[self.index] {
                Item::TwoReferences(_, [_, label]) => label,
                _ => &second.label,
            };
            let applied = second.apply(bytes, address, resolve(label)?);
            applied.map_err(|fault| format!("`{}` {fault}", second.label))?;
        }
        let applied = match short {
            Some(_) => Fixup { label: String::new(), offset: 1, field: Field::Relative8, ..*fixup }
                .apply(bytes, address, target),
            None => fixup.apply(bytes, address, target),
        };
        applied.map_err(|fault| format!("`{}` {fault}", fixup.label))
    }
}

fn encode(arch: Arch, item: &Item) -> Checked<Option<Rc<Encoded>>> {
    Ok(Some(match item {
        Item::Instruction(text) | Item::Reference(text, _) | Item::TwoReferences(text, _) => {
            encode::instruction(arch, text)?
        }
        Item::Bytes(bytes) => Rc::new(bytes.clone().into()),
        Item::Computed(value) => Rc::new(vec![0; value.size].into()),
        Item::LoadAddress(register, label) => encode::load_address(arch, *register, label)?.into(),
        Item::Address(label) => encode::address(label).into(),
        Item::Jump32(label) => encode::long_jump(arch, label).into(),
        _ => return Ok(None),
    }))
}
