//! The synthetic `_start` that calls the entry, and ends the chain by every convention.
//!
//! ```text
//! fp + 8   0   a null return address, for Windows
//! fp + 0   0   with it, a zero frame record
//! sp           on x86-64, 32 bytes of shadow space lie between sp and fp
//! ```

use std::ops::Range;

use unwind_core::{Arch, Module, Os, Register};

use super::built_in::{self, CODE_OFFSET, Frame};
use crate::{
    model::{
        Program,
        program::{Function, Segment},
    },
    tracee::{
        Tracee,
        unicorn::{Machine, MachineError},
    },
};

/// Where the root's module lies: below the stack, and above anything that a loader places.
pub(crate) const BASE: u64 = 0x7fff_f000_0000;
pub(crate) const START: u64 = BASE + CODE_OFFSET;

#[rustfmt::skip]
const X86_64: [u8; 16] = [
    0x55,                   // push rbp
    0x48, 0x89, 0xe5,       // mov rbp, rsp
    0x48, 0x83, 0xec, 0x20, // sub rsp, 32
    0x90,                   // nop
    0x41, 0xff, 0xd3,       // call r11
    0x0f, 0x0b, 0x0f, 0x0b, // ud2; ud2
];

#[rustfmt::skip]
const AARCH64: [u8; 16] = [
    0xfd, 0x7b, 0xbf, 0xa9, // stp x29, x30, [sp, #-16]!
    0xfd, 0x03, 0x00, 0x91, // mov x29, sp
    0x00, 0x02, 0x3f, 0xd6, // blr x16
    0x00, 0x00, 0x20, 0xd4, // brk #0
];

/// The code of a root that lies at `base`.
pub(crate) fn code(base: u64) -> Range<u64> {
    base + CODE_OFFSET..base + CODE_OFFSET + 16
}

pub(crate) fn function(base: u64) -> Function {
    Function::new(Program::ROOT, code(base))
}

/// The root's memory, and the module that describes it to unwinders.
pub(crate) fn image(arch: Arch, os: Os, base: u64) -> (Segment, Module) {
    let code = if arch == Arch::X86_64 { &X86_64 } else { &AARCH64 };
    built_in::module("root", arch, os, base, code, Frame::Root)
}

/// Prepares the registers so that running the root's code calls the program's entry. The stack above
/// the current sp is left alone. With no `arguments`, so are the argument registers.
pub(crate) fn prepare(machine: &mut Machine, program: &Program) -> Result<(), MachineError> {
    let (arch, os) = (program.process.arch, program.process.os);
    // Values that are all different and point nowhere, so that mixing two up does not go unseen.
    for &register in arch.callee_saved(os) {
        machine.set_register(register, 0x5a5a_0000_0000 + 0x101 * u64::from(register.0))?;
    }
    for (&register, &value) in arch.argument_registers(os).iter().zip(&program.arguments) {
        machine.set_register(register, value)?;
    }
    machine.set_register(arch.frame_pointer(), 0)?;
    let top = machine.sp() & !15;
    let (sp, target) = match arch.link_register() {
        Some(link) => {
            machine.set_register(link, 0)?;
            (top, Register(16))
        }
        None => {
            machine.write(top - 8, &[0; 8])?;
            (top - 8, Register(11))
        }
    };
    machine.set_register(target, program.entry)?;
    machine.set_register(arch.stack_pointer(), sp)
}
