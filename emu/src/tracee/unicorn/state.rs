//! The flags and the floating-point registers, as a signal frame holds them.

use unicorn_engine::RegisterARM64;
use unwind_core::Arch;

use super::{Control, Machine, MachineError};

/// The arithmetic flags and the direction flag.
const X86_64_FLAGS: u64 = 0xcd5;
const AARCH64_FLAGS: u64 = 0xf000_0000;

impl Machine {
    /// `rflags` or `pstate`.
    pub(crate) fn flags(&self) -> Result<u64, MachineError> {
        Ok(match self.arch {
            Arch::X86_64 => self.control(Control::Flags),
            Arch::Aarch64 => self.engine.unicorn().reg_read(RegisterARM64::NZCV)? & AARCH64_FLAGS,
        })
    }

    /// Sets those that a process may.
    pub(crate) fn set_flags(&mut self, flags: u64) -> Result<(), MachineError> {
        match self.arch {
            Arch::X86_64 => self.set_control(Control::Flags, flags & X86_64_FLAGS | 2),
            Arch::Aarch64 => Ok(self
                .engine
                .unicorn_mut()
                .reg_write(RegisterARM64::NZCV, flags & AARCH64_FLAGS)?),
        }
    }

    /// What `fxsave` stores, or `fpsr`, `fpcr` and the 32 vector registers.
    pub(crate) fn floats(&mut self) -> Result<Vec<u8>, MachineError> {
        let mut bytes = Vec::new();
        if self.arch == Arch::Aarch64 {
            for register in [RegisterARM64::FPSR, RegisterARM64::FPCR] {
                bytes.extend(self.engine.unicorn().reg_read_i32(register)?.to_le_bytes());
            }
            for number in 0..32 {
                bytes.extend(self.engine.vector(number)?);
            }
            return Ok(bytes);
        }
        self.gather_exceptions()?;
        let tags = self.control(Control::X87Tags);
        let in_use: u64 =
            (0..8).map(|index| u64::from(tags >> (2 * index) & 3 != 3) << index).sum();
        let control = self.control(Control::X87Mode) | self.control(Control::X87Status) << 16;
        for word in [control | in_use << 32, 0, 0, self.control(Control::Mxcsr) | 0xffff << 32] {
            bytes.extend(word.to_le_bytes());
        }
        for value in (0..8).map(|depth| self.st(depth)).chain((0..16).map(|index| self.xmm(index)))
        {
            bytes.extend(value?.to_le_bytes());
        }
        bytes.resize(512, 0);
        Ok(bytes)
    }

    /// Takes as many bytes as [`Machine::floats`] gives.
    pub(crate) fn set_floats(&mut self, bytes: &[u8]) -> Result<(), MachineError> {
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        if self.arch == Arch::Aarch64 {
            let unicorn = self.engine.unicorn_mut();
            unicorn.reg_write(RegisterARM64::FPSR, word(0) & 0xffff_ffff)?;
            unicorn.reg_write(RegisterARM64::FPCR, word(0) >> 32)?;
            for (number, value) in (0..32).zip(bytes[8..].as_chunks::<16>().0) {
                unicorn.reg_write_long(RegisterARM64::Q0 as i32 + number, value)?;
            }
            return Ok(());
        }
        let empty = (0..8).map(|index| (!word(0) >> (32 + index) & 1) * (3 << (2 * index))).sum();
        self.set_control(Control::X87Mode, word(0) & 0xffff)?;
        self.set_x87_status(word(0) >> 16 & 0xffff)?;
        self.set_control(Control::X87Tags, empty)?;
        self.set_mxcsr(word(3) & 0xffff)?;
        for (index, value) in (0..24).zip(bytes[32..].as_chunks().0) {
            match index {
                ..8 => self.set_st(index, u128::from_le_bytes(*value))?,
                _ => self.set_xmm(index - 8, u128::from_le_bytes(*value))?,
            }
        }
        Ok(())
    }
}
