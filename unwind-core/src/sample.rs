//! What a profiler can read of an interrupted thread.

use core::ops::Range;

use crate::{CodeTable, Register, UnwindError};

/// The registers of the interrupted thread.
pub trait Registers {
    /// The value of a general-purpose register, or `None` if there is no such register.
    fn get(&self, register: Register) -> Option<u64>;
}

/// The memory that the sampler can reach.
pub trait Memory {
    /// Fills `buffer` from `address`, or fails with [`UnwindError::Unreadable`].
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError>;

    /// Reads one little-endian 64-bit word.
    fn word(&self, address: u64) -> Result<u64, UnwindError> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }
}

/// One interruption of the thread.
#[derive(Clone)]
#[non_exhaustive]
pub struct Sample<'a> {
    /// The instruction about to run.
    pub pc: u64,
    /// The stack pointer.
    pub sp: u64,
    /// The other registers, read on demand.
    pub registers: &'a dyn Registers,
    /// The process's memory.
    pub memory: &'a dyn Memory,
    /// The bounds of the thread's stack.
    pub stack: Range<u64>,
    /// The JIT's code table as it stands now.
    pub code_table: &'a CodeTable,
}

impl<'a> Sample<'a> {
    /// A sample of a process with an empty code table.
    pub fn new(
        pc: u64,
        sp: u64,
        registers: &'a dyn Registers,
        memory: &'a dyn Memory,
        stack: Range<u64>,
    ) -> Self {
        static EMPTY: CodeTable = CodeTable::new();
        Self { pc, sp, registers, memory, stack, code_table: &EMPTY }
    }

    /// The value of a register that the walk cannot do without.
    pub fn register(&self, register: Register) -> Result<u64, UnwindError> {
        self.registers.get(register).ok_or(UnwindError::UnknownRegister(register))
    }
}
