//! The grammar of an x86-64 instruction, in Intel syntax.

use std::fmt;

use crate::assembler::{
    Checked,
    encode::{Field, Fixup, hexadecimal, is_numbered, mnemonic},
    tokens::{Sum, Token, Tokens},
};

/// Stands for a label's address, so that it can be found in the bytes.
pub(super) const PLACEHOLDER: i32 = 0x1234_5678;

const SEGMENTS: [&str; 6] = ["cs", "ds", "es", "fs", "gs", "ss"];

const SIZES: [(&str, u32); 8] = [
    ("byte", 8),
    ("word", 16),
    ("dword", 32),
    ("qword", 64),
    ("xword", 80),
    ("tbyte", 80),
    ("xmmword", 128),
    ("ymmword", 256),
];

#[derive(Clone, Debug)]
pub(super) struct Instruction {
    /// `lock`, `rep` and the like, encoded.
    pub prefixes: Vec<u8>,
    pub mnemonic: String,
    pub operands: Vec<Operand>,
    /// The label that a [`PLACEHOLDER`] or a [`Operand::Target`] stands for.
    pub fixup: Option<Fixup>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Register(String),
    Immediate(i128),
    /// An address, and the width of what is there.
    Memory(Address, Option<u32>),
    /// A label on its own.
    Target,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Address {
    pub segment: Option<String>,
    pub base: Option<String>,
    pub index: Option<(String, i128)>,
    pub displacement: i32,
}

/// The width in bits of the register with this lower-case name.
pub(super) fn register_width(name: &str) -> Option<u32> {
    let is_word = |name: &str| ["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"].contains(&name);
    let is_extended = |name: &str| is_numbered(name, "r", 16) && !is_numbered(name, "r", 8);
    let suffixed = |suffix| name.strip_suffix(suffix).is_some_and(is_extended);
    let prefixed = |prefix| name.strip_prefix(prefix).is_some_and(is_word);
    Some(match name {
        "al" | "bl" | "cl" | "dl" | "ah" | "bh" | "ch" | "dh" | "sil" | "dil" | "bpl" | "spl" => 8,
        _ if suffixed('b') => 8,
        _ if suffixed('w') || is_word(name) || SEGMENTS.contains(&name) => 16,
        _ if suffixed('d') || prefixed('e') => 32,
        _ if is_extended(name) || prefixed('r') || is_numbered(name, "mm", 8) => 64,
        _ if is_numbered(name, "xmm", 16) => 128,
        _ if is_numbered(name, "ymm", 16) => 256,
        _ => return None,
    })
}

impl Instruction {
    pub fn parse(mut tokens: Tokens<'_>) -> Checked<Self> {
        let prefix = |word: String| match word.as_str() {
            "lock" => Some(0xf0),
            "rep" | "repe" | "repz" => Some(0xf3),
            "repne" | "repnz" | "bnd" => Some(0xf2),
            "notrack" => Some(0x3e),
            _ => None,
        };
        let prefixes = std::iter::from_fn(|| tokens.take_word(prefix)).collect();
        let mnemonic = mnemonic(&mut tokens)?;
        // Keystone would read the operands as a second statement, and may never finish.
        if mnemonic == "rex64" || mnemonic == "data16" {
            return Err(format!("the prefix `{mnemonic}` follows from the operands"));
        }
        let mut this = Self { prefixes, mnemonic, operands: Vec::new(), fixup: None };
        this.operands = tokens.list(|tokens| this.operand(tokens))?;
        Ok(this)
    }

    fn operand(&mut self, tokens: &mut Tokens<'_>) -> Checked<Operand> {
        if tokens.peek() == Some(Token::Punctuation('%')) {
            return Err("x86-64 assembly is in Intel syntax, with no `%`".into());
        }
        let width = tokens.take_word(|word| Some(SIZES.iter().find(|size| size.0 == word)?.1));
        if width.is_some() && !tokens.eat_word("ptr") {
            return Err(tokens.expected("`ptr`"));
        }
        let register = tokens.take_word(|word| register_width(&word).map(|_| word));
        let is_segment = register.as_deref().is_some_and(|name| SEGMENTS.contains(&name));
        let segment = match register {
            Some(segment) if is_segment && tokens.eat(':') => Some(segment),
            Some(register) if width.is_none() => return Ok(Operand::Register(register)),
            Some(register) => return Err(format!("expected `[`, found `{register}`")),
            None => None,
        };
        if width.is_some() || segment.is_some() || tokens.peek() == Some(Token::Punctuation('[')) {
            tokens.expect('[')?;
            let address = self.address(tokens.sum()?)?;
            tokens.expect(']')?;
            return Ok(Operand::Memory(Address { segment, ..address }, width));
        }
        let is_offset = tokens.eat_word("offset");
        let sum = tokens.sum()?;
        if is_offset {
            self.refer(&sum, Field::Absolute32).map(|()| Operand::Immediate(PLACEHOLDER.into()))
        } else if sum.terms.is_empty() {
            Ok(Operand::Immediate(sum.constant))
        } else {
            self.refer(&sum, Field::Relative32).map(|()| Operand::Target)
        }
    }

    fn address(&mut self, sum: Sum<'_>) -> Checked<Address> {
        let mut address = Address::default();
        let mut rest = Sum { constant: sum.constant, terms: Vec::new() };
        for (token, scale) in sum.terms {
            let name = if let Token::Word(word) = token { word } else { "" }.to_ascii_lowercase();
            match (register_width(&name).or((name == "rip").then_some(64)), scale) {
                (None, _) => rest.terms.push((token, scale)),
                (Some(32 | 64), 1) if address.base.is_none() => address.base = Some(name),
                (Some(32 | 64), 1 | 2 | 4 | 8) if address.index.is_none() => {
                    address.index = Some((name, scale));
                }
                _ => return Err("an address is `[base + index*scale + displacement]`".into()),
            }
        }
        let is_relative = address.base.as_deref() == Some("rip");
        if let Some((index, scale)) = &mut address.index {
            if let (Some(base), 1, "rsp" | "esp") = (&mut address.base, *scale, index.as_str()) {
                std::mem::swap(base, index);
            }
            if is_relative || ["rsp", "esp", "rip"].contains(&index.as_str()) {
                return Err(format!("`{index}` cannot be an index here"));
            }
        }
        address.displacement = if rest.terms.is_empty() {
            // An address wraps, so 0xffff_ffff_ffff_fff8 is -8.
            i32::try_from(rest.constant as i64)
                .map_err(|_| format!("the displacement {} needs over 32 bits", rest.constant))?
        } else {
            self.refer(&rest, if is_relative { Field::Relative32 } else { Field::Absolute32 })?;
            PLACEHOLDER
        };
        Ok(address)
    }

    fn refer(&mut self, sum: &Sum<'_>, field: Field) -> Checked<()> {
        match self.fixup.replace(Fixup::new(sum, field)?) {
            Some(first) => Err(format!("`{}` is not a register", first.label)),
            None => Ok(()),
        }
    }
}

/// The text for Keystone, which leaves the prefixes out.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.mnemonic)?;
        for (position, operand) in self.operands.iter().enumerate() {
            f.write_str(if position == 0 { " " } else { ", " })?;
            match operand {
                Operand::Register(name) => f.write_str(name)?,
                Operand::Immediate(value) => f.write_str(&hexadecimal(*value))?,
                Operand::Target => f.write_str("0x0")?,
                Operand::Memory(address, width) => {
                    if let Some((size, _)) = SIZES.iter().find(|size| Some(size.1) == *width) {
                        write!(f, "{size} ptr ")?;
                    }
                    address.fmt(f)?;
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(segment) = &self.segment {
            write!(f, "{segment}:")?;
        }
        let index = self.index.as_ref().map(|(index, scale)| format!("{index}*{scale}"));
        let registers: Vec<_> = self.base.iter().cloned().chain(index).collect();
        let sign = if self.displacement < 0 { '-' } else { '+' };
        write!(f, "[{} {sign} {:#x}]", registers.join(" + "), self.displacement.unsigned_abs())
    }
}
