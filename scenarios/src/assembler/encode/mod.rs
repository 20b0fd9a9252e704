//! Turns one instruction into bytes that do not depend on its address.
//!
//! Keystone drops lines, truncates numbers, hangs and exits on bad input, so it never sees the
//! text as written. A strict grammar reads the instruction and writes it out again in one plain
//! form, with no label and no decimal number; Keystone assembles that; and Capstone decodes the
//! bytes, which must say what was written. Labels are left as [`Fixup`]s for the linker.

mod aarch64;
mod fixup;
mod keystone;
mod x86_64;

use std::{cell::RefCell, rc::Rc};

pub(super) use fixup::{Field, Fixup};
use rustc_hash::FxHashMap;
use unwind_core::{Arch, Register};
pub(super) use x86_64::{is_branch, is_condition, is_prefix, register_width};

use super::{Checked, tokens::Tokens};

/// How many texts a thread remembers per architecture. Generated code repeats a few thousand.
const CACHE_SIZE: usize = 1 << 16;

/// An instruction, or data.
#[derive(Clone, Debug, Default)]
pub(super) struct Encoded {
    pub bytes: Vec<u8>,
    /// The part of `bytes` that waits for a label's address.
    pub fixup: Option<Fixup>,
    /// The immediate of an x86-64 instruction whose address has a label too.
    pub second: Option<Fixup>,
    /// The opcode of a two-byte form, for an x86-64 jump whose target is near.
    pub short_opcode: Option<u8>,
    pub is_call: bool,
}

impl From<Vec<u8>> for Encoded {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }
}

impl Encoded {
    fn with_label(bytes: Vec<u8>, offset: usize, field: Field, label: &str) -> Self {
        let fixup = Fixup { label: label.into(), addend: 0, offset, field };
        Self { fixup: Some(fixup), ..bytes.into() }
    }
}

/// Remembers what was made of each text.
struct Cache<T>([RefCell<FxHashMap<String, T>>; 2]);

impl<T: Clone> Cache<T> {
    fn new() -> Self {
        Self(Default::default())
    }

    fn get(&self, arch: Arch, text: &str, make: impl FnOnce() -> Checked<T>) -> Checked<T> {
        let known = &self.0[arch as usize];
        if let Some(value) = known.borrow().get(text) {
            return Ok(value.clone());
        }
        let value = make()?;
        let mut known = known.borrow_mut();
        if known.len() == CACHE_SIZE {
            known.clear();
        }
        known.insert(text.into(), value.clone());
        Ok(value)
    }
}

pub(super) fn instruction(arch: Arch, text: &str) -> Checked<Rc<Encoded>> {
    thread_local!(static CACHE: Cache<Rc<Encoded>> = Cache::new());
    let encode = || {
        let tokens = Tokens::new(text)?;
        match arch {
            Arch::X86_64 => x86_64::encode(tokens),
            Arch::Aarch64 => aarch64::encode(tokens),
        }
    };
    CACHE.with(|cache| cache.get(arch, text, || encode().map(Rc::new)))
}

/// One instruction that does nothing, and is as long as `text`.
pub(crate) fn no_op_for(arch: Arch, text: &str) -> Checked<Vec<u8>> {
    const OPERAND_SIZE_PREFIX: u8 = 0x66;
    let no_op = &instruction(arch, "nop")?.bytes;
    let mut bytes = vec![OPERAND_SIZE_PREFIX; instruction(arch, text)?.bytes.len() - no_op.len()];
    bytes.extend(no_op);
    Ok(bytes)
}

pub(super) fn load_address(arch: Arch, register: Register, label: &str) -> Checked<Encoded> {
    if register == arch.stack_pointer() || register.name(arch) == "?" {
        return Err(format!("an address cannot be loaded into register {}", register.0));
    }
    Ok(match arch {
        Arch::X86_64 => {
            let number = x86_64_number(register)?;
            let mut bytes = if number < 8 { vec![] } else { vec![0x41] };
            bytes.extend([0xb8 | number & 7, 0, 0, 0, 0]);
            let offset = bytes.len() - 4;
            Encoded::with_label(bytes, offset, Field::Absolute32, label)
        }
        Arch::Aarch64 => {
            let words = [0xd280_0000, 0xf2a0_0000].map(|word| word | u32::from(register.0));
            let bytes = words.into_iter().flat_map(u32::to_le_bytes).collect();
            Encoded::with_label(bytes, 0, Field::MovePair, label)
        }
    })
}

pub(super) fn address(label: &str) -> Encoded {
    Encoded::with_label(vec![0; 8], 0, Field::Absolute64, label)
}

pub(super) fn long_jump(arch: Arch, label: &str) -> Encoded {
    match arch {
        Arch::X86_64 => Encoded::with_label(vec![0xe9, 0, 0, 0, 0], 1, Field::Relative32, label),
        Arch::Aarch64 => Encoded::with_label(vec![0, 0, 0, 0x14], 0, Field::Words(26), label),
    }
}

/// The number that x86-64 instructions and unwind codes give a register, which is not DWARF's.
pub(super) fn x86_64_number(register: Register) -> Checked<u8> {
    match register.0 {
        low @ 0..8 => Ok([0, 2, 1, 3, 6, 7, 5, 4][usize::from(low)]),
        high @ 8..16 => Ok(high as u8),
        other => Err(format!("register {other} is not a general-purpose one")),
    }
}

/// An integer as Keystone reads it whatever its radix, which it leaves uninitialised.
fn hexadecimal(value: i128) -> String {
    format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
}

/// Whether `name` is `prefix` and then a number below `limit`, with no leading zero.
fn is_numbered(name: &str, prefix: &str, limit: u8) -> bool {
    let digits = name.strip_prefix(prefix).filter(|d| *d == "0" || !d.starts_with('0'));
    digits.and_then(|digits| digits.parse::<u8>().ok()).is_some_and(|number| number < limit)
}

/// A mnemonic, in lower case. It starts with a letter, so Keystone cannot take it for a directive.
fn mnemonic(tokens: &mut Tokens<'_>) -> Checked<String> {
    let is_plain = |word: &String| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '.')
    };
    tokens.take_word(|w| Some(w).filter(is_plain)).ok_or_else(|| tokens.expected("an instruction"))
}
