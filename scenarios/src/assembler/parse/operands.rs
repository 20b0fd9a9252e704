//! Reads a directive's operands.

use unwind_core::{Arch, Register};

use super::Parser;
use crate::assembler::{
    Checked,
    tokens::{Token, Tokens},
};

/// A directive's name, and what reads its operands.
pub(super) type Directive<T> = (&'static str, fn(&mut Operands<'_, '_>) -> Checked<T>);

/// The operands that remain, and the function that they are in.
pub(super) struct Operands<'p, 'a> {
    pub parser: &'p mut Parser<'a>,
    pub tokens: Tokens<'p>,
    is_first: bool,
}

impl<'p, 'a> Operands<'p, 'a> {
    pub fn new(parser: &'p mut Parser<'a>, text: &'p str) -> Checked<Self> {
        Ok(Self { parser, tokens: Tokens::new(text)?, is_first: true })
    }

    /// Steps over the comma before the next operand.
    pub fn advance(&mut self) -> Checked<&mut Tokens<'p>> {
        if !std::mem::take(&mut self.is_first) {
            self.tokens.expect(',')?;
        }
        Ok(&mut self.tokens)
    }

    pub fn integer<T: TryFrom<i128>>(&mut self) -> Checked<T> {
        let tokens = self.advance()?;
        tokens.eat('#');
        tokens.integer()
    }

    pub fn name(&mut self) -> Checked<String> {
        self.advance()?.name()
    }

    /// Whether the last operand, which is optional, is there.
    pub fn flag(&mut self, keyword: &str) -> Checked<bool> {
        let read = |operands: &mut Self| {
            let tokens = operands.advance()?;
            tokens.eat('@');
            tokens.eat_word(keyword).then_some(()).ok_or(tokens.expected(&format!("`{keyword}`")))
        };
        Ok(self.optional(read)?.is_some())
    }

    pub fn optional<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<Option<T>> {
        (!self.tokens.is_empty()).then(|| read(self)).transpose()
    }

    /// All that remain, of which there is at least one.
    pub fn rest<T>(&mut self, mut read: impl FnMut(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let mut values = vec![read(self)?];
        while let Some(value) = self.optional(&mut read)? {
            values.push(value);
        }
        Ok(values)
    }

    pub fn register(&mut self) -> Checked<Register> {
        let arch = self.parser.arch;
        register(arch, self.advance()?)
    }
}

/// A register by its name or its DWARF number.
pub(super) fn register(arch: Arch, tokens: &mut Tokens<'_>) -> Checked<Register> {
    let by_name = |name: String| {
        let numbered = |prefix: &str, first: u16, count: u16| {
            let number = name.strip_prefix(prefix)?.parse::<u16>().ok()?;
            (number < count).then(|| Register(first + number))
        };
        arch.register(&name).or_else(|| match (arch, name.as_str()) {
            (Arch::X86_64, "rip") => Some(Register(16)),
            (Arch::X86_64, _) => numbered("xmm", 17, 16),
            (Arch::Aarch64, "wsp") => Some(arch.stack_pointer()),
            (Arch::Aarch64, _) => numbered("w", 0, 31)
                .or_else(|| ["b", "d", "q", "v"].iter().find_map(|bank| numbered(bank, 64, 32))),
        })
    };
    let by_number = |token| match token {
        Token::Integer(number @ ..128) => Some(Register(number as u16)),
        _ => None,
    };
    tokens.eat('%');
    let found = tokens.take_word(by_name).or_else(|| tokens.take(by_number));
    found.ok_or_else(|| tokens.expected(&format!("an {arch} register")))
}
