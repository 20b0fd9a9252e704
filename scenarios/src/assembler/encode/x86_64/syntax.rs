//! The grammar of an x86-64 instruction, in Intel syntax.

use std::fmt;

use crate::assembler::{
    Checked,
    encode::{Field, Fixup, hexadecimal, is_numbered, mnemonic},
    tokens::{Sum, Token, Tokens},
};

/// Stands for a label's address, so that it can be found in the bytes.
pub(super) const PLACEHOLDER: i32 = 0x1234_5678;

const AVX_512: &str = "this is an AVX-512 instruction, which cannot be run";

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
    /// The label that a [`PLACEHOLDER`] in an address, or a [`Operand::Target`], stands for.
    pub fixup: Option<Fixup>,
    /// The label after `offset`.
    pub immediate: Option<Fixup>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Register(String),
    Immediate(i128),
    /// An address, and the width of what is there.
    Memory(Address, Option<u32>),
    /// x87's `st(N)`.
    Stack(u8),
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
pub fn register_width(name: &str) -> Option<u32> {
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

fn prefix(word: &str) -> Option<u8> {
    match word {
        "lock" => Some(0xf0),
        "rep" | "repe" | "repz" => Some(0xf3),
        "repne" | "repnz" | "bnd" => Some(0xf2),
        "notrack" => Some(0x3e),
        _ => None,
    }
}

pub fn is_prefix(word: &str) -> bool {
    prefix(&word.to_ascii_lowercase()).is_some()
}

fn take_width(tokens: &mut Tokens<'_>) -> Option<u32> {
    tokens.take_word(|word| Some(SIZES.iter().find(|size| size.0 == word)?.1))
}

fn is_avx_512(name: &str) -> bool {
    let is_high = |bank| is_numbered(name, bank, 32) && !is_numbered(name, bank, 16);
    is_numbered(name, "zmm", 32) || is_numbered(name, "k", 8) || is_high("xmm") || is_high("ymm")
}

impl Instruction {
    pub fn parse(mut tokens: Tokens<'_>) -> Checked<Self> {
        let prefixes = std::iter::from_fn(|| tokens.take_word(|word| prefix(&word))).collect();
        let mnemonic = mnemonic(&mut tokens)?;
        // Keystone would read the operands as a second statement, and may never finish.
        if mnemonic == "rex64" || mnemonic == "data16" {
            return Err(format!("the prefix `{mnemonic}` follows from the operands"));
        }
        let mut this =
            Self { prefixes, mnemonic, operands: Vec::new(), fixup: None, immediate: None };
        this.operands = tokens.list(|tokens| this.operand(tokens))?;
        Ok(this)
    }

    fn operand(&mut self, tokens: &mut Tokens<'_>) -> Checked<Operand> {
        if tokens.peek() == Some(Token::Punctuation('%')) {
            return Err("after `.intel_syntax`, a register has no `%`".into());
        }
        let is_wide = |word: String| (word == "zmmword" || is_avx_512(&word)).then_some(());
        if self.mnemonic.starts_with(['v', 'k']) && tokens.take_word(is_wide).is_some() {
            return Err(AVX_512.into());
        }
        if self.mnemonic.starts_with('f') && tokens.eat_word("st") {
            return match tokens.eat('(').then(|| tokens.integer()).transpose()? {
                None => Ok(Operand::Stack(0)),
                Some(depth @ ..8) => tokens.expect(')').map(|()| Operand::Stack(depth)),
                Some(_) => Err("x87's registers are `st(0)` to `st(7)`".into()),
            };
        }
        // gcc puts a branch's operand in further brackets: `call [QWORD PTR 8[rax]]`.
        let bracketed = tokens.attempt(|tokens| {
            let width = tokens.eat('[').then(|| take_width(tokens))??;
            tokens.eat_word("ptr").then_some(width)
        });
        if bracketed.is_some() {
            let operand = self.after_width(tokens, bracketed)?;
            return tokens.expect(']').map(|()| operand);
        }
        let width = take_width(tokens);
        if width.is_some() && !tokens.eat_word("ptr") {
            return Err(tokens.expected("`ptr`"));
        }
        self.after_width(tokens, width)
    }

    fn after_width(&mut self, tokens: &mut Tokens<'_>, width: Option<u32>) -> Checked<Operand> {
        let register = tokens.take_word(|word| register_width(&word).map(|_| word));
        let is_segment = register.as_deref().is_some_and(|name| SEGMENTS.contains(&name));
        let segment = match register {
            Some(segment) if is_segment && tokens.eat(':') => Some(segment),
            Some(register) if width.is_none() => return Ok(Operand::Register(register)),
            Some(register) => return Err(format!("expected `[`, found `{register}`")),
            None => None,
        };
        let is_memory = width.is_some() || segment.is_some();
        if !is_memory && tokens.eat_word("offset") {
            tokens.attempt(|tokens| (tokens.eat_word("flat") && tokens.eat(':')).then_some(()));
            let sum = tokens.sum()?;
            if sum.terms.is_empty() {
                return Ok(Operand::Immediate(sum.constant));
            }
            if self.immediate.replace(Fixup::new(&sum, Field::Absolute32)?).is_some() {
                return Err("an instruction can have only one `offset`".into());
            }
            return Ok(Operand::Immediate(PLACEHOLDER.into()));
        }
        // gcc writes a displacement before the brackets: `-24[rbp]`.
        let is_bracket = tokens.peek() == Some(Token::Punctuation('['));
        let outside = if is_bracket { Sum::default() } else { tokens.sum()? };
        let address = if tokens.eat('[') {
            let address = self.address(outside.plus(tokens.sum()?)?)?;
            tokens.expect(']').map(|()| address)?
        } else if is_memory {
            // To the GNU assembler, `dword ptr 8` is a number.
            let is_number = outside.terms.is_empty() && segment.is_none();
            let address = self.address(outside)?;
            if is_number || address.base.is_some() || address.index.is_some() {
                return Err("this address needs `[` and `]` around it".into());
            }
            address
        } else if outside.terms.is_empty() {
            return Ok(Operand::Immediate(outside.constant));
        } else {
            return self.refer(&outside, Field::Relative32).map(|()| Operand::Target);
        };
        Ok(Operand::Memory(Address { segment, ..address }, width))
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
            Some(first) => Err(format!(
                "`{}` is not a register, and an instruction can have only one address",
                first.label
            )),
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
                Operand::Stack(depth) => write!(f, "st({depth})")?,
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
