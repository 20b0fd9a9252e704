//! A thread that ptrace has stopped.

use nix::{libc::user_regs_struct, unistd::Pid};
use unwind_core::{Arch, Memory, Register, Registers, UnwindError};

use super::space::Space;
use crate::tracee::{Mapping, Tracee};

#[derive(Clone, Copy)]
pub(crate) struct Thread<'a> {
    pub(crate) pc: u64,
    /// By DWARF number.
    pub(crate) registers: [u64; 16],
    id: Pid,
    space: &'a Space,
}

impl<'a> Thread<'a> {
    pub(super) fn new(id: Pid, state: Option<&user_regs_struct>, space: &'a Space) -> Self {
        let (pc, registers) = state.map_or((0, [0; 16]), |s| {
            let low = [s.rax, s.rdx, s.rcx, s.rbx, s.rsi, s.rdi, s.rbp, s.rsp];
            let high = [s.r8, s.r9, s.r10, s.r11, s.r12, s.r13, s.r14, s.r15];
            (s.rip, std::array::from_fn(|number| [low, high][number / 8][number % 8]))
        });
        Self { pc, registers, id, space }
    }
}

impl Tracee for Thread<'_> {
    fn arch(&self) -> Arch {
        Arch::X86_64
    }

    fn read_some<'a>(&self, address: u64, buffer: &'a mut [u8]) -> &'a [u8] {
        self.space.read_some(address, buffer)
    }

    fn mapping(&self, address: u64) -> Option<Mapping> {
        self.space.mapping(self.id, address)
    }
}

impl Memory for Thread<'_> {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError> {
        self.read_all(address, buffer)
    }
}

impl Registers for Thread<'_> {
    fn get(&self, register: Register) -> Option<u64> {
        self.registers.get(usize::from(register.0)).copied()
    }
}
