//! What the macro-assembler needs from an architecture.

use unwind_core::Register;

use crate::assembler::Item;

/// A word of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub base: Register,
    pub offset: i32,
}

/// A 64-bit operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Register(Register),
    Number(u64),
    /// The address of a label.
    Label(String),
    /// What memory holds.
    Memory(Address),
    /// A register plus a number.
    Sum(Address),
}

/// What generated code uses each caller-saved register for. None but `value` carries an argument
/// while it is in use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Roles {
    /// The running function's value, and a call's result.
    pub value: Register,
    /// The record of the script that is being called.
    pub callee: Register,
    /// Scratch.
    pub a: Register,
    /// Scratch, which any operation but `load` may overwrite to get an operand into a register.
    pub b: Register,
    /// The frame that the exit stub has reached.
    pub walked: Register,
    /// That frame's descriptor, then the return address into its caller.
    pub walked_word: Register,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    Equal,
    NotEqual,
    /// Unsigned, as is the next.
    Below,
    AtLeast,
}

/// Instructions, in order.
pub(super) type Code = Vec<Item>;

/// One architecture's instructions. Only the last of a sequence may change the frame.
pub(super) trait Isa {
    fn roles(&self) -> Roles;
    fn load(&self, to: Register, from: &Source) -> Code;
    fn store(&self, to: Address, from: &Source) -> Code;
    fn add(&self, to: Register, from: &Source) -> Code;
    fn subtract(&self, from: Register, amount: Register) -> Code;
    /// Adds eight times one register to another.
    fn add_words(&self, to: Register, count: Register) -> Code;
    /// Adds to a register itself shifted left.
    fn scale(&self, register: Register, shift: u8) -> Code;
    fn shift_left(&self, register: Register, bits: u8) -> Code;
    fn shift_right(&self, register: Register, bits: u8) -> Code;
    /// Keeps the lowest bits of a register.
    fn keep_bits(&self, register: Register, bits: u8) -> Code;
    fn branch(&self, left: Register, when: When, right: &Source, label: &str) -> Code;
    fn jump(&self, target: &Source) -> Code;
    fn call(&self, target: &Source) -> Code;
    /// Returns. Only x86-64 can pop arguments as it does.
    fn ret(&self, popped: i32) -> Code;
    /// Pushes one value, or on aarch64 two registers, the first one highest.
    fn push(&self, stack: Register, values: &[Source]) -> Code;
    /// Pops one register, or on aarch64 two, the first one lowest.
    fn pop(&self, stack: Register, registers: &[Register]) -> Code;
    /// Eight bytes that do nothing until a jump is written over them.
    fn patch_site(&self) -> Code;
    /// The eight bytes of that jump.
    fn patched_jump(&self, from: u64, to: u64) -> u64;
    /// An instruction that must never run.
    fn trap(&self) -> Code;
    /// Makes stores to code take effect.
    fn synchronise_code(&self) -> Code;
}

impl Address {
    pub fn new(base: Register, offset: i32) -> Self {
        Self { base, offset }
    }

    pub fn plus(self, offset: i32) -> Self {
        Self { offset: self.offset + offset, ..self }
    }
}

impl Source {
    /// The address itself, and not what it holds.
    pub fn sum(address: Address) -> Self {
        if address.offset == 0 { Self::Register(address.base) } else { Self::Sum(address) }
    }
}

impl When {
    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Below => Self::AtLeast,
            Self::AtLeast => Self::Below,
        }
    }
}

impl From<Register> for Source {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<u64> for Source {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<Address> for Source {
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

impl From<&str> for Source {
    fn from(label: &str) -> Self {
        Self::Label(label.into())
    }
}

impl From<String> for Source {
    fn from(label: String) -> Self {
        Self::Label(label)
    }
}

/// One instruction.
macro_rules! code {
    ($($format:tt)*) => { vec![$crate::assembler::Item::Instruction(format!($($format)*))] };
}
pub(super) use code;
