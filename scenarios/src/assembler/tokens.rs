//! The words, numbers and arithmetic that instructions and directives are made of.

use std::fmt;

use super::Checked;

/// This also bounds how deep parentheses nest.
const MAX_TOKENS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A mnemonic, register, keyword or name, `1f` and `1b` included.
    Word(&'a str),
    /// A name in double quotes, which is never a register.
    Quoted(&'a str),
    Integer(u64),
    Float(f64),
    Punctuation(char),
}

/// `constant + name * factor + ...`
#[derive(Debug, Default)]
pub(super) struct Sum<'a> {
    pub constant: i128,
    pub terms: Vec<(Token<'a>, i128)>,
}

/// One statement, read from left to right.
pub(super) struct Tokens<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
}

pub(super) fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// Cuts text into names in quotes, words and single characters, which join to give it back.
pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match text.chars().next()? {
            '"' => text[1..].find('"').map_or(text.len(), |end| end + 2),
            first if is_word_character(first) => word(text).len(),
            other => other.len_utf8(),
        };
        let piece;
        (piece, text) = text.split_at(length);
        Some(piece)
    })
}

/// The word that `text` starts with, which may be empty.
pub(super) fn word(text: &str) -> &str {
    &text[..text.find(|c| !is_word_character(c)).unwrap_or(text.len())]
}

/// The number that `text` starts with. The sign of an exponent is part of it: `2.5e-1`.
fn numeral(text: &str) -> &str {
    let start = word(text);
    match text[start.len()..].strip_prefix(['+', '-']) {
        Some(rest) if start.contains('.') && start.ends_with(['e', 'E']) => {
            &text[..start.len() + 1 + word(rest).len()]
        }
        _ => start,
    }
}

impl<'a> Token<'a> {
    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Word(name) | Self::Quoted(name) => Some(name),
            _ => None,
        }
    }

    fn number(text: &'a str) -> Checked<Self> {
        let is_decimal = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        if text.strip_suffix(['f', 'b']).is_some_and(is_decimal) {
            return Ok(Self::Word(text));
        }
        let parsed = match text.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => u64::from_str_radix(digits, 16),
            Some(("0b" | "0B", digits)) => u64::from_str_radix(digits, 2),
            _ if text.contains('.') => {
                return text.parse().map(Self::Float).map_err(|_| format!("`{text}` is no number"));
            }
            Some(_) if text.starts_with('0') && is_decimal(text.trim_start_matches('0')) => {
                return Err(format!("`{text}` could be octal or decimal: drop the leading zero"));
            }
            _ => text.parse(),
        };
        parsed.map(Self::Integer).map_err(|_| format!("`{text}` is not a 64-bit integer"))
    }
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Quoted(name) => write!(f, "{name:?}"),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Punctuation(c) => c.fmt(f),
        }
    }
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Checked<Self> {
        let mut tokens = Vec::new();
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next() {
            let (token, length) = if first == '"' {
                let (name, _) = rest[1..].split_once('"').ok_or("a quote is not closed")?;
                (Token::Quoted(name), name.len() + 2)
            } else if first.is_ascii_digit() {
                (Token::number(numeral(rest))?, numeral(rest).len())
            } else if is_word_character(first) {
                (Token::Word(word(rest)), word(rest).len())
            } else if rest.starts_with("<<") || rest.starts_with(">>") {
                (Token::Punctuation(first), 2)
            } else if "+-*/,:[]{}()#!=@%".contains(first) {
                (Token::Punctuation(first), 1)
            } else {
                return Err(format!("unexpected character `{}`", first.escape_debug()));
            };
            if tokens.len() == MAX_TOKENS {
                return Err(format!("a statement may have at most {MAX_TOKENS} tokens"));
            }
            tokens.push(token);
            rest = rest[length..].trim_start();
        }
        Ok(Self { tokens, next: 0 })
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.tokens.get(self.next).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.peek().is_none()
    }

    /// Takes the next token if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(Token<'a>) -> Option<T>) -> Option<T> {
        let value = read(self.peek()?)?;
        self.next += 1;
        Some(value)
    }

    /// Takes the next token if it is a word and `read` makes something of it in lower case.
    pub fn take_word<T>(&mut self, read: impl FnOnce(String) -> Option<T>) -> Option<T> {
        self.take(|token| match token {
            Token::Word(word) => read(word.to_ascii_lowercase()),
            _ => None,
        })
    }

    /// What `read` makes of the next tokens. If that is nothing, none of them is taken.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.next;
        let value = read(self);
        if value.is_none() {
            self.next = start;
        }
        value
    }

    pub fn eat(&mut self, c: char) -> bool {
        self.take(|token| (token == Token::Punctuation(c)).then_some(())).is_some()
    }

    pub fn eat_word(&mut self, keyword: &str) -> bool {
        self.take_word(|word| (word == keyword).then_some(())).is_some()
    }

    pub fn expect(&mut self, c: char) -> Checked<()> {
        if self.eat(c) { Ok(()) } else { Err(self.expected(&format!("`{c}`"))) }
    }

    pub fn end(&self) -> Checked<()> {
        if self.is_empty() { Ok(()) } else { Err(self.expected("the end of the statement")) }
    }

    /// The message for a next token that is not `what`.
    pub fn expected(&self, what: &str) -> String {
        match self.peek() {
            Some(token) => format!("expected {what}, found `{token}`"),
            None => format!("expected {what}, found the end of the statement"),
        }
    }

    /// A name where no arithmetic can be, so that it may have hyphens.
    pub fn name(&mut self) -> Checked<String> {
        let mut name = self.take(Token::name).ok_or_else(|| self.expected("a name"))?.to_owned();
        while self.eat('-') {
            let part = self.take(|t| matches!(t, Token::Word(_) | Token::Integer(_)).then_some(t));
            name = format!("{name}-{}", part.ok_or_else(|| self.expected("the rest of the name"))?);
        }
        Ok(name)
    }

    /// The rest of the statement, as a list with commas between.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let mut items = Vec::new();
        while !self.is_empty() {
            if !items.is_empty() {
                self.expect(',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A constant expression whose value a `T` can hold.
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Checked<T> {
        let sum = self.sum()?;
        match sum.terms.first() {
            Some((name, _)) => Err(format!("expected a number, found `{name}`")),
            None => narrow(sum.constant),
        }
    }

    /// A sum and what it is divided by: `(a - b) / 4`, `(a - b) >> 2`, or a sum alone.
    pub fn quotient(&mut self) -> Checked<(Sum<'a>, u32)> {
        let divided = self.attempt(|tokens| {
            let dividend = tokens.factor().ok()?;
            let is_shift = tokens.eat('>');
            (is_shift || tokens.eat('/')).then_some(())?;
            let Token::Integer(number) = tokens.take(Some)? else { return None };
            let number = u32::try_from(number).ok()?;
            let divisor = if is_shift { 1u32.checked_shl(number)? } else { number };
            (divisor > 0).then_some((dividend, divisor))
        });
        divided.map_or_else(|| Ok((self.sum()?, 1)), Ok)
    }

    pub fn sum(&mut self) -> Checked<Sum<'a>> {
        let mut sum = self.product()?;
        while self.eat('+') || self.peek() == Some(Token::Punctuation('-')) {
            sum = sum.plus(self.product()?)?;
        }
        Ok(sum)
    }

    fn product(&mut self) -> Checked<Sum<'a>> {
        let mut product = self.factor()?;
        loop {
            let other = if self.eat('*') {
                self.factor()?
            } else if self.eat('<') {
                match self.factor()? {
                    Sum { constant: bits @ 0..64, terms } if terms.is_empty() => {
                        Sum { constant: 1 << bits, terms }
                    }
                    _ => return Err("a shift must be by 0 to 63 bits".into()),
                }
            } else {
                return Ok(product);
            };
            product = match (product.terms.is_empty(), other.terms.is_empty()) {
                (_, true) => product.times(other.constant)?,
                (true, false) => other.times(product.constant)?,
                (false, false) => return Err("two names cannot be multiplied".into()),
            };
        }
    }

    fn factor(&mut self) -> Checked<Sum<'a>> {
        if self.eat('-') {
            self.factor()?.times(-1)
        } else if self.eat('(') {
            let sum = self.sum()?;
            self.expect(')').map(|()| sum)
        } else {
            let sum = self.take(|token| match token {
                Token::Integer(value) => Some(Sum { constant: value.into(), terms: Vec::new() }),
                _ => token.name().map(|_| Sum { constant: 0, terms: vec![(token, 1)] }),
            });
            sum.ok_or_else(|| self.expected("an operand"))
        }
    }
}

impl Sum<'_> {
    pub fn plus(mut self, other: Self) -> Checked<Self> {
        self.constant = multiply(self.constant + other.constant, 1)?;
        self.terms.extend(other.terms);
        Ok(self)
    }

    fn times(mut self, factor: i128) -> Checked<Self> {
        self.constant = multiply(self.constant, factor)?;
        for term in &mut self.terms {
            term.1 = multiply(term.1, factor)?;
        }
        Ok(self)
    }
}

fn multiply(a: i128, b: i128) -> Checked<i128> {
    let product = a.checked_mul(b).filter(|product| product.unsigned_abs() <= u64::MAX.into());
    product.ok_or_else(|| "the value does not fit in 64 bits".into())
}

pub(super) fn narrow<T: TryFrom<i128>>(value: i128) -> Checked<T> {
    T::try_from(value).map_err(|_| format!("{value} is out of range here"))
}

/// Whether `bits` bits can hold `value`, as a signed or an unsigned number.
pub(super) fn fits(value: i128, bits: u32) -> bool {
    (-(1 << (bits - 1))..1 << bits).contains(&value)
}
