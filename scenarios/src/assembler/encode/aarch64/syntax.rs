//! The grammar of an aarch64 instruction.

use std::fmt;

use crate::assembler::{
    Checked,
    encode::{Field, Fixup, hexadecimal, is_numbered, mnemonic},
    tokens::{Token, Tokens},
};

/// The spellings of each condition, in the order of their encodings.
const CONDITIONS: [&str; 16] = [
    "eq", "ne", "hs cs", "lo cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al",
    "nv",
];

const MODIFIERS: [&str; 13] = [
    "lsl", "lsr", "asr", "ror", "msl", "uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw",
    "sxtx",
];

const ARRANGEMENTS: [&str; 13] =
    ["b", "h", "s", "d", "8b", "16b", "4h", "8h", "2s", "4s", "1d", "2d", "1q"];

/// The instructions that take a name from a list of their own, such as a system register.
const TAKES_KEYWORD: [&str; 10] =
    ["mrs", "msr", "dmb", "dsb", "isb", "dc", "ic", "prfm", "prfum", "bti"];

#[derive(Debug)]
pub(super) struct Instruction {
    pub mnemonic: String,
    /// In Apple's syntax the lanes follow the mnemonic, and not each register: `add.4s v0, v1, v2`.
    pub lanes: Option<String>,
    /// Apple's `mov d0, v1[1]` takes the size of the lane from its first operand.
    scalar: Option<char>,
    pub operands: Vec<Operand>,
    /// The label that an immediate of zero stands for.
    pub fixup: Option<Fixup>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Operand {
    Register(String),
    /// `{v0.4s, v1.4s}`
    List(Vec<Operand>),
    /// `v0.s[1]`
    Lane(Box<Operand>, u8),
    Immediate(i128),
    Float(f64),
    /// A condition, a system register or the like.
    Keyword(String),
    /// A shift or an extension, and its amount.
    Modifier(String, Option<u8>),
    /// What is in the brackets, and whether `!` follows.
    Memory(Vec<Operand>, bool),
}

pub(super) fn condition(name: &str) -> Option<u32> {
    (0..).zip(CONDITIONS).find(|(_, names)| names.split(' ').any(|n| n == name)).map(|c| c.0)
}

fn register(word: String) -> Option<Operand> {
    let name = match word.as_str() {
        "ip0" => "x16",
        "ip1" => "x17",
        "fp" => "x29",
        "lr" => "x30",
        other => other,
    };
    let is_register = match name.split_once('.') {
        Some((vector, lanes)) => is_numbered(vector, "v", 32) && ARRANGEMENTS.contains(&lanes),
        None => {
            ["sp", "wsp", "xzr", "wzr"].contains(&name)
                || ["x", "w"].iter().any(|bank| is_numbered(name, bank, 31))
                || ["b", "h", "s", "d", "q"].iter().any(|bank| is_numbered(name, bank, 32))
        }
    };
    is_register.then(|| Operand::Register(name.into()))
}

/// The registers of `{v0.4s - v3.4s}`.
fn range(first: &Operand, last: &Operand) -> Option<Vec<Operand>> {
    let Operand::Register(first) = first else { return None };
    let (number, lanes) = first.strip_prefix('v')?.split_once('.')?;
    let number: usize = number.parse().ok()?;
    let all = (number..).map(|number| Operand::Register(format!("v{}.{lanes}", number % 32)));
    let count = 1 + all.clone().take(4).position(|register| register == *last)?;
    (count > 1).then(|| all.take(count).collect())
}

impl Instruction {
    pub fn parse(mut tokens: Tokens<'_>) -> Checked<Self> {
        let mut mnemonic = mnemonic(&mut tokens)?;
        if mnemonic.strip_prefix('b').and_then(condition).is_some() {
            mnemonic.insert(1, '.');
        }
        let mut lanes = None;
        if let Some((name, suffix)) = mnemonic.split_once('.')
            && name != "b"
            && ARRANGEMENTS.contains(&suffix)
        {
            (mnemonic, lanes) = (name.into(), Some(suffix.into()));
        }
        if mnemonic.contains('.') && mnemonic.strip_prefix("b.").and_then(condition).is_none() {
            return Err(format!("unknown aarch64 instruction `{mnemonic}`"));
        }
        let first = tokens.peek().and_then(Token::name).filter(|_| mnemonic == "mov");
        let scalar = first.and_then(|name| name.chars().next()).filter(|c| "bhsd".contains(*c));
        let mut this = Self { mnemonic, lanes, scalar, operands: Vec::new(), fixup: None };
        let mut positions = 0..;
        this.operands = tokens.list(|tokens| match this.label_operand() {
            Some((position, field)) if positions.next() == Some(position) => {
                this.target(tokens, field)
            }
            _ => this.operand(tokens),
        })?;
        Ok(this)
    }

    /// Which operand is relative to the pc, if any can be, and how it is encoded.
    fn label_operand(&self) -> Option<(usize, Field)> {
        Some(match self.mnemonic.as_str() {
            "b" | "bl" => (0, Field::Words(26)),
            "cbz" | "cbnz" | "ldr" | "ldrsw" | "prfm" => (1, Field::Words(19)),
            "tbz" | "tbnz" => (2, Field::Words(14)),
            "adr" => (1, Field::Bytes),
            "adrp" => (1, Field::Pages),
            other => other.starts_with("b.").then_some((0, Field::Words(19)))?,
        })
    }

    fn target(&mut self, tokens: &mut Tokens<'_>, field: Field) -> Checked<Operand> {
        if tokens.peek() == Some(Token::Punctuation('[')) {
            return self.operand(tokens);
        }
        tokens.eat('#');
        self.refer(tokens, field)
    }

    fn refer(&mut self, tokens: &mut Tokens<'_>, field: Field) -> Checked<Operand> {
        match self.fixup.replace(Fixup::new(&tokens.sum()?, field)?) {
            Some(_) => Err("an instruction can name only one label".into()),
            None => Ok(Operand::Immediate(0)),
        }
    }

    fn operand(&mut self, tokens: &mut Tokens<'_>) -> Checked<Operand> {
        let is_scalable = |word: String| {
            let name = word.split('.').next()?;
            (is_numbered(name, "z", 32) || is_numbered(name, "p", 16)).then_some(())
        };
        if tokens.take_word(is_scalable).is_some() {
            return Err("this is an SVE instruction, which cannot be run".into());
        }
        if tokens.eat('[') {
            let mut parts = vec![self.register(tokens)?];
            while parts.len() < 3 && tokens.eat(',') {
                parts.push(self.simple_operand(tokens)?);
            }
            tokens.expect(']')?;
            return Ok(Operand::Memory(parts, tokens.eat('!')));
        }
        let operand = if tokens.eat('{') {
            let mut registers = vec![self.register(tokens)?];
            if tokens.eat('-') {
                let range = range(&registers[0], &self.register(tokens)?);
                registers = range.ok_or("a range is of two to four vectors with the same lanes")?;
            }
            while tokens.eat(',') {
                registers.push(self.register(tokens)?);
            }
            tokens.expect('}')?;
            Operand::List(registers)
        } else {
            self.simple_operand(tokens)?
        };
        let has_lanes = match &operand {
            Operand::Register(name) => name.starts_with('v'),
            other => matches!(other, Operand::List(_)),
        };
        if has_lanes && tokens.eat('[') {
            let lane = tokens.integer()?;
            return tokens.expect(']').map(|()| Operand::Lane(operand.into(), lane));
        }
        Ok(operand)
    }

    fn register(&self, tokens: &mut Tokens<'_>) -> Checked<Operand> {
        let found = tokens.take_word(|word| match (&self.lanes, self.scalar) {
            (Some(_), _) if is_numbered(&word, "v", 32) => Some(Operand::Register(word)),
            (_, Some(lane)) if is_numbered(&word, "v", 32) => register(format!("{word}.{lane}")),
            _ => register(word),
        });
        found.ok_or_else(|| tokens.expected("a register"))
    }

    fn simple_operand(&mut self, tokens: &mut Tokens<'_>) -> Checked<Operand> {
        if let Ok(register) = self.register(tokens) {
            return Ok(register);
        }
        if let Some(name) = tokens.take_word(|w| MODIFIERS.contains(&w.as_str()).then_some(w)) {
            let has_amount = tokens.eat('#') || matches!(tokens.peek(), Some(Token::Integer(_)));
            if !has_amount && !name.contains("xt") {
                return Err(tokens.expected("the amount of the shift"));
            }
            return Ok(Operand::Modifier(name, has_amount.then(|| tokens.integer()).transpose()?));
        }
        let is_keyword = |word: &String| {
            let is_plain = word.starts_with(|c: char| c.is_ascii_lowercase())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            condition(word).is_some() || is_plain && TAKES_KEYWORD.contains(&self.mnemonic.as_str())
        };
        if let Some(keyword) = tokens.take_word(|word| Some(word).filter(is_keyword)) {
            return Ok(Operand::Keyword(keyword));
        }
        if !tokens.eat('#') && tokens.peek().and_then(Token::name).is_some() {
            return Err(tokens.expected("a register or a number"));
        }
        if tokens.eat(':') {
            if !(tokens.eat_word("lo12") && tokens.eat(':')) {
                return Err("the only relocations are `:lo12:`, `:got:` and `:got_lo12:`".into());
            }
            return self.refer(tokens, Field::Low12(0));
        }
        if self.mnemonic == "fmov" || self.mnemonic.starts_with("fcm") {
            let sign = if tokens.eat('-') { -1.0 } else { 1.0 };
            let value = tokens.take(|token| match token {
                Token::Float(value) => Some(value),
                // To other assemblers, an integer in `fmov` is an encoding.
                _ => (token == Token::Integer(0) && self.mnemonic != "fmov").then_some(0.0),
            });
            let value = value.ok_or_else(|| tokens.expected("a number with a decimal point"))?;
            return Ok(Operand::Float(sign * value));
        }
        tokens.integer().map(Operand::Immediate)
    }
}

struct Commas<'a>(&'a [Operand]);

impl fmt::Display for Commas<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Operand::to_string).collect::<Vec<_>>().join(", "))
    }
}

/// The text for Keystone.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lanes = self.lanes.as_ref().map_or(String::new(), |lanes| format!(".{lanes}"));
        write!(f, "{}{lanes} {}", self.mnemonic, Commas(&self.operands))
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(name) | Self::Keyword(name) | Self::Modifier(name, None) => name.fmt(f),
            Self::Modifier(name, Some(amount)) => write!(f, "{name} #{amount:#x}"),
            Self::List(registers) => write!(f, "{{{}}}", Commas(registers)),
            Self::Lane(vector, lane) => write!(f, "{vector}[{lane:#x}]"),
            Self::Immediate(value) => write!(f, "#{}", hexadecimal(*value)),
            Self::Float(value) => write!(f, "#{value:?}"),
            Self::Memory(parts, false) => write!(f, "[{}]", Commas(parts)),
            Self::Memory(parts, true) => write!(f, "[{}]!", Commas(parts)),
        }
    }
}
