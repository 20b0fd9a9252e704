//! What a profiler can read of an interrupted thread.

use core::{cell::Cell, ops::Range};

use crate::{CodeTable, Register, UnwindError};

/// The registers of the interrupted thread.
pub trait Registers {
    /// The value of a general-purpose register, or `None` if there is no such register.
    ///
    /// On aarch64, DWARF register 46 is also asked for: VG, the length of an SVE vector in units of
    /// 8 bytes. `None` means a processor with no SVE, and is taken as 2.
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

    /// As much of the stack as lies in the sampler's own memory, so that a walk can read it with no
    /// call for each word. It must agree with [`read`](Self::read), and may be empty.
    fn stack_words(&self) -> StackWords<'_> {
        StackWords::default()
    }
}

/// Consecutive little-endian words of a stack.
#[derive(Clone, Copy, Debug, Default)]
pub struct StackWords<'a> {
    /// The address of the first.
    pub address: u64,
    /// The words. They are cells so that they can be the thread's own stack, and not a copy.
    pub words: &'a [Cell<u64>],
}

impl StackWords<'_> {
    /// The word at `address`, if it is one of these.
    #[inline]
    pub fn get(&self, address: u64) -> Option<u64> {
        // The rotation puts a misaligned address far out of bounds.
        let index = usize::try_from(address.wrapping_sub(self.address).rotate_right(3)).ok()?;
        self.words.get(index).map(|word| u64::from_le(word.get()))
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
    #[inline]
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

    /// [`Memory::word`] for a walk's inner loop: it tries [`Memory::stack_words`] first.
    #[inline]
    pub fn word_reader(&self) -> impl Fn(u64) -> Result<u64, UnwindError> + use<'a> {
        let (memory, stack) = (self.memory, self.memory.stack_words());
        move |address| stack.get(address).map_or_else(|| memory.word(address), Ok)
    }

    /// The value of a register that the walk cannot do without.
    pub fn register(&self, register: Register) -> Result<u64, UnwindError> {
        self.registers.get(register).ok_or(UnwindError::UnknownRegister(register))
    }
}
