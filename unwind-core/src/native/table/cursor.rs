//! One frame's registers, and the step that turns them into its caller's.

use super::{Base, Rule, VG, Value};
use crate::native::Start;
use crate::{Arch, CodeAddress, Register, Sample, UnwindError};

/// Where a register's value is to be had.
#[derive(Clone, Copy)]
enum Source {
    /// No frame so far has changed it.
    Thread,
    Lost,
    Known,
    /// It was saved in memory, which is read only if the value is needed. Most never are, and a
    /// slot that the sampler cannot read then does no harm.
    Saved,
}

/// The general-purpose registers, and then [`VG`].
const REGISTERS: usize = 33;
const VG_INDEX: usize = REGISTERS - 1;
/// Vectors have 128 bits on a processor with no SVE.
const FIXED_VG: u64 = 2;

/// A frame that a walk has reached.
#[derive(Clone)]
pub(super) struct Cursor<'s, 'a> {
    pub sample: &'s Sample<'a>,
    pub at: CodeAddress,
    pub sp: u64,
    arch: Arch,
    sources: [Source; REGISTERS],
    /// The value of a `Known` register, the address of a `Saved` one.
    words: [u64; REGISTERS],
}

impl<'s, 'a> Cursor<'s, 'a> {
    #[inline]
    pub fn new(sample: &'s Sample<'a>, arch: Arch, start: Start, at: CodeAddress, sp: u64) -> Self {
        let (sources, words) = ([Source::Thread; REGISTERS], [0; REGISTERS]);
        let mut cursor = Self { sample, at, sp, arch, sources, words };
        if let Start::Resumed { fp, .. } = start {
            cursor.sources[..VG_INDEX].fill(Source::Lost);
            cursor.set(arch.frame_pointer(), (Source::Known, fp));
        }
        cursor
    }

    /// The DWARF number of the pc, which the expressions for a PLT read.
    pub const fn program_counter(arch: Arch) -> Register {
        match arch {
            Arch::X86_64 => Register(16),
            Arch::Aarch64 => Register(32),
        }
    }

    /// The value that `register` has in this frame.
    #[inline(always)]
    pub fn get(&self, register: Register) -> Result<u64, UnwindError> {
        if register == self.arch.stack_pointer() {
            return Ok(self.sp);
        }
        if register == Self::program_counter(self.arch) {
            return Ok(self.at.address());
        }
        let Some(index) = self.index(register) else {
            let what = "a register that is not a general-purpose one";
            return Err(UnwindError::UnsupportedTable(self.at.address(), what));
        };
        match self.sources[index] {
            Source::Thread if index == VG_INDEX => {
                Ok(self.sample.registers.get(VG).unwrap_or(FIXED_VG))
            }
            Source::Thread => self.sample.register(register),
            Source::Known => Ok(self.words[index]),
            Source::Saved => self.sample.memory.word(self.words[index]),
            Source::Lost => Err(UnwindError::UnknownRegister(register)),
        }
    }

    #[inline(always)]
    fn index(&self, register: Register) -> Option<usize> {
        match (self.arch, register) {
            (Arch::X86_64, Register(number @ ..16)) | (Arch::Aarch64, Register(number @ ..32)) => {
                Some(number.into())
            }
            (Arch::Aarch64, VG) => Some(VG_INDEX),
            _ => None,
        }
    }

    /// Those of `registers` that have a value in this frame, with the value.
    pub fn known(
        &self,
        registers: impl Iterator<Item = Register>,
    ) -> impl Iterator<Item = (Register, u64)> {
        registers.filter_map(|register| Some((register, self.get(register).ok()?)))
    }

    /// Computes `value` in this frame. Only the rule for the CFA itself goes without `cfa`.
    #[inline(never)]
    pub fn evaluate(&self, value: &Value, cfa: Option<u64>) -> Result<u64, UnwindError> {
        match self.locate(value, cfa)? {
            (Source::Saved, address) => self.sample.memory.word(address),
            (Source::Known, value) => Ok(value),
            _ => Err(UnwindError::UnknownRegister(self.arch.stack_pointer())),
        }
    }

    /// Moves to the caller. At the root, stays and returns false.
    #[inline(always)]
    pub fn step(&mut self, rule: &Rule, signature_mask: u64) -> Result<bool, UnwindError> {
        if matches!(rule.return_address, Value::Undefined) {
            return Ok(false);
        }
        // The usual shapes come first, which spares them a jump table.
        let cfa = match rule.cfa {
            Value::Is(Base::Register(base), offset) => self.get(base)?.wrapping_add_signed(offset),
            _ => self.evaluate(&rule.cfa, None)?,
        };
        let mut pc = match rule.return_address {
            Value::At(Base::Cfa, offset) => {
                self.sample.memory.word(cfa.wrapping_add_signed(offset))?
            }
            _ => self.evaluate(&rule.return_address, Some(cfa))?,
        };
        let state =
            rule.sign_state.as_ref().map_or(Ok(0), |state| self.evaluate(state, Some(cfa)))?;
        if rule.signed || state & 1 == 1 {
            pc &= !signature_mask;
        }
        // A call through a null pointer is interrupted at zero, and is no root.
        if pc == 0 && !rule.interrupted {
            return Ok(false);
        }
        let in_slot = |(register, value): &(Register, Value)| {
            matches!(value, Value::At(Base::Cfa, _)) && *register != self.arch.stack_pointer()
        };
        if rule.registers.iter().all(in_slot) {
            self.restore_from_slots(rule, cfa);
        } else {
            self.restore_from_anywhere(rule, cfa)?;
        }
        if rule.keeps_only_frame_pointer {
            let index = usize::from(self.arch.frame_pointer().0);
            let kept = self.sources[index];
            self.sources.fill(Source::Lost);
            self.sources[index] = kept;
        }
        if let Some(register) = rule.overwritten_by_call {
            self.set(register, (Source::Lost, 0));
        }
        self.at =
            if rule.interrupted { CodeAddress::Interrupted(pc) } else { CodeAddress::Return(pc) };
        Ok(true)
    }

    /// The usual case: every register is in a slot at a fixed distance from the CFA.
    #[inline]
    fn restore_from_slots(&mut self, rule: &Rule, cfa: u64) {
        for (register, value) in &rule.registers {
            if let Value::At(_, offset) = value {
                self.set(*register, (Source::Saved, cfa.wrapping_add_signed(*offset)));
            }
        }
        self.sp = cfa;
    }

    /// Computes every register from the callee's values, whatever the order of the rules.
    fn restore_from_anywhere(&mut self, rule: &Rule, cfa: u64) -> Result<(), UnwindError> {
        let callee = self.clone();
        self.sp = cfa;
        for (register, value) in &rule.registers {
            if *register == self.arch.stack_pointer() {
                self.sp = callee.evaluate(value, Some(cfa))?;
            } else {
                self.set(*register, callee.locate(value, Some(cfa)).unwrap_or((Source::Lost, 0)));
            }
        }
        Ok(())
    }

    fn locate(&self, value: &Value, cfa: Option<u64>) -> Result<(Source, u64), UnwindError> {
        let sum = |base: &Base, offset: &i64| {
            let base = match base {
                Base::Register(register) => self.get(*register)?,
                Base::Cfa => cfa.unwrap_or(self.sp),
            };
            Ok(base.wrapping_add_signed(*offset))
        };
        Ok(match value {
            Value::Undefined => (Source::Lost, 0),
            Value::Is(base, offset) => (Source::Known, sum(base, offset)?),
            Value::At(base, offset) => (Source::Saved, sum(base, offset)?),
            Value::IsExpression(expression) => (Source::Known, expression.evaluate(self, cfa)?),
            Value::AtExpression(expression) => (Source::Saved, expression.evaluate(self, cfa)?),
        })
    }

    #[inline]
    fn set(&mut self, register: Register, (source, word): (Source, u64)) {
        if let Some(index) = self.index(register) {
            (self.sources[index], self.words[index]) = (source, word);
        }
    }
}
