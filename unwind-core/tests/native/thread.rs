//! A stopped thread to unwind.

use std::collections::BTreeMap;
use std::ops::Range;

use unwind_core::native::{NativeWalker, Start, SystemTables};
use unwind_core::{
    Answer, Arch, CodeAddress, Ending, Location, Memory, Process, Register, Registers, Sample,
    UnwindError,
};

pub const STACK: Range<u64> = 0x7000..0x8000;
pub const SIGNATURE: u64 = 0x2a << 48;
pub const SIGNATURE_MASK: u64 = 0x7f << 48;

/// Only the registers and words that a test sets can be read.
#[derive(Clone, Debug)]
pub struct Thread {
    arch: Arch,
    pc: u64,
    registers: BTreeMap<Register, u64>,
    words: BTreeMap<u64, u64>,
}

/// The outcome of a walk.
pub struct Walk {
    arch: Arch,
    pub answer: Answer,
    pub ending: Result<Ending, UnwindError>,
}

impl Thread {
    /// A thread whose stack pointer is at the bottom of [`STACK`].
    pub fn at(arch: Arch, pc: u64) -> Self {
        let registers = [(arch.stack_pointer(), STACK.start)].into();
        Self { arch, pc, registers, words: BTreeMap::new() }
    }

    pub fn with(mut self, register: &str, value: u64) -> Self {
        self.registers.insert(self.arch.register(register).unwrap(), value);
        self
    }

    pub fn with_numbered(mut self, register: u16, value: u64) -> Self {
        self.registers.insert(Register(register), value);
        self
    }

    pub fn with_words(mut self, address: u64, words: &[u64]) -> Self {
        self.words.extend((address..).step_by(8).zip(words.iter().copied()));
        self
    }

    pub fn sample(&self) -> Sample<'_> {
        Sample::new(self.pc, self.registers[&self.arch.stack_pointer()], self, self, STACK)
    }

    pub fn unwind(&self, unwinder: impl NativeWalker, process: &Process) -> Walk {
        self.walk(unwinder, process, Start::Interrupted)
    }

    pub fn walk(&self, mut walker: impl NativeWalker, process: &Process, start: Start) -> Walk {
        walker.attach(process).unwrap();
        let mut answer = Answer::with_registers();
        let ending = walker.walk(&self.sample(), start, &mut answer);
        // With no registers to recover, the second of these may take a shortcut.
        for _ in 0..2 {
            let mut again = Answer::default();
            assert_eq!(walker.walk(&self.sample(), start, &mut again), ending);
            assert_eq!(again.frames(), answer.frames());
        }
        Walk { arch: self.arch, answer, ending }
    }
}

impl Registers for Thread {
    fn get(&self, register: Register) -> Option<u64> {
        self.registers.get(&register).copied()
    }
}

impl Memory for Thread {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError> {
        for (offset, byte) in (0..).zip(buffer) {
            let at = address.wrapping_add(offset);
            let found = self.words.range(at.saturating_sub(7)..=at).next_back();
            let (start, word) = found.ok_or(UnwindError::Unreadable(address))?;
            *byte = word.to_le_bytes()[(at - start) as usize];
        }
        Ok(())
    }
}

impl Walk {
    /// The code address and stack pointer of every frame but the first.
    pub fn callers(&self) -> Vec<(u64, u64)> {
        let callers = self.answer.frames()[1..].iter().map(|frame| match frame.location {
            Location::Code(at) => (at.address(), frame.sp.unwrap()),
            other => panic!("{other:?} in a physical stack"),
        });
        callers.collect()
    }

    pub fn recovered(&self, frame: usize, register: &str) -> Option<u64> {
        let wanted = (frame, self.arch.register(register).unwrap());
        let mut registers = self.answer.registers().iter();
        registers.find(|(frame, register, _)| (*frame, *register) == wanted).map(|found| found.2)
    }
}

/// The rule that the process's tables give for an interruption at `pc`, or why they give none.
pub fn rule_at(process: &Process, pc: u64) -> String {
    rule_for(process, CodeAddress::Interrupted(pc))
}

pub fn rule_for(process: &Process, at: CodeAddress) -> String {
    let mut tables = SystemTables::of(process);
    let step = tables.step(&Thread::at(process.arch, at.address()).sample(), at);
    step.map_or_else(|error| error.to_string(), |step| step.rule)
}
