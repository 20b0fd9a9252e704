//! The atomic instructions of Armv8.1, and `ldapr`. Compilers for Apple's arm64 use them unasked.

use super::{built_in::number, syntax::Operand};

/// What `ld` and `st` are followed by, in the order of their encodings.
const OPERATIONS: [&str; 8] = ["add", "clr", "eor", "set", "smax", "smin", "umax", "umin"];

pub(super) struct Atomic {
    word: u32,
    /// The bit at which the field of each register before the address starts.
    fields: &'static [u32],
    /// The size that the mnemonic states, for a byte or a halfword.
    size: Option<u32>,
}

pub(super) fn find(mnemonic: &str) -> Option<Atomic> {
    let (name, size) = match mnemonic.strip_suffix(['b', 'h']) {
        Some(name) => (name, Some(mnemonic.ends_with('h').into())),
        None => (mnemonic, None),
    };
    // The word of a stem with its ordering, given the bits for acquiring and for releasing.
    let ordered = |stem: &str, word: u32, acquire: u32, release: u32| {
        let bits = [("", 0), ("a", acquire), ("l", release), ("al", acquire | release)];
        bits.iter().find(|o| name.strip_prefix(stem) == Some(o.0)).map(|o| word | o.1)
    };
    let operation = |prefix| {
        (0..).zip(OPERATIONS).find_map(|(code, operation)| {
            ordered(&format!("{prefix}{operation}"), 0x3820_0000 | code << 12, 1 << 23, 1 << 22)
        })
    };
    let (word, fields): (_, &[u32]) = match name.get(..2)? {
        "ld" if name == "ldapr" => (0x38bf_c000, &[0]),
        "ld" => (operation("ld")?, &[16, 0]),
        "st" => (operation("st").filter(|word| word & 1 << 23 == 0)? | 31, &[16]),
        "sw" => (ordered("swp", 0x3820_8000, 1 << 23, 1 << 22)?, &[16, 0]),
        _ => (ordered("cas", 0x08a0_7c00, 1 << 22, 1 << 15)?, &[16, 0]),
    };
    Some(Atomic { word, fields, size })
}

impl Atomic {
    pub fn encode(&self, operands: &[Operand]) -> Option<u32> {
        let (Operand::Memory(address, false), registers) = operands.split_last()? else {
            return None;
        };
        let or_31 = |operand: &Operand, bank, name: &str| {
            number(operand, bank).or((*operand == Operand::Register(name.into())).then_some(31))
        };
        let [base] = &address[..] else { return None };
        let (bank, zero, size) = match self.size {
            None if or_31(registers.first()?, 'x', "xzr").is_some() => ('x', "xzr", 3),
            size => ('w', "wzr", size.unwrap_or(2)),
        };
        let field =
            |(register, shift): (&Operand, &u32)| Some(or_31(register, bank, zero)? << shift);
        let fields: u32 = registers.iter().zip(self.fields).map(field).sum::<Option<_>>()?;
        (registers.len() == self.fields.len()).then_some(())?;
        Some(self.word | size << 30 | or_31(base, 'x', "sp")? << 5 | fields)
    }
}
