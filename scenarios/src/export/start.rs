//! The exported `_start`. It builds the same frame as the emulator's root, at the same place in a
//! page, so that code which aligns the stack moves it by the same amounts.

use std::collections::BTreeMap;

use stepwind_emu::Program;
use unwind_core::{Arch, Os, Register};

use crate::{
    Error,
    assembler::{self, Cfi, Item, LinkedUnit, Listing, Unit},
};

const ENTRY: &str = "entry";

pub(super) fn link(
    program: &Program,
    result: Option<u64>,
    address: u64,
) -> Result<LinkedUnit, Error> {
    let arch = program.process.arch;
    let registers = arch.argument_registers(program.process.os).iter();
    let arguments =
        registers.zip(&program.arguments).flat_map(|(&to, &value)| set(arch, to, value));
    let (return_address, scratch) = match arch {
        Arch::X86_64 => (Register(16), Register(11)),
        Arch::Aarch64 => (Register(30), Register(16)),
    };
    let (frame, call, compare, exit) = match arch {
        Arch::X86_64 => (
            "and rsp, -4096; push 0; push 0; mov rbp, rsp; sub rsp, 32",
            "call r11; xor edi, edi",
            "cmp rax, r11; setne dil",
            "mov eax, 231; syscall",
        ),
        Arch::Aarch64 => (
            "mov x9, sp; and sp, x9, #-4096; stp xzr, xzr, [sp, #-16]!; mov x29, sp",
            "blr x16; mov x9, x0; mov x0, xzr",
            "cmp x9, x16; cset x0, ne",
            "mov x8, #94; svc #0",
        ),
    };
    let mut items = vec![Item::Cfi(Cfi::Undefined(return_address))];
    items.extend(instructions(frame).chain(arguments));
    items.push(Item::LoadAddress(scratch, ENTRY.into()));
    items.extend(instructions(call));
    if let Some(result) = result {
        items.extend(set(arch, scratch, result).into_iter().chain(instructions(compare)));
    }
    items.extend(instructions(exit));

    let listings = vec![Listing { symbol: Program::ROOT.into(), items, tables: true }];
    let unit = Unit { name: Program::ROOT.into(), address, listings };
    let constants = BTreeMap::from([(ENTRY.into(), program.entry)]);
    Ok(assembler::link(arch, Os::Linux, &[unit], &constants)?.units.remove(0))
}

fn instructions(text: &str) -> impl Iterator<Item = Item> {
    text.split("; ").map(|instruction| Item::Instruction(instruction.into()))
}

fn set(arch: Arch, register: Register, value: u64) -> Vec<Item> {
    let name = register.name(arch);
    let quarter =
        |shift: u32| format!("movk {name}, #{:#x}, lsl #{shift}", value >> shift & 0xffff);
    let lines = match arch {
        Arch::X86_64 => vec![format!("movabs {name}, {value:#x}")],
        Arch::Aarch64 => [0, 16, 32, 48].map(quarter).into(),
    };
    lines.into_iter().map(Item::Instruction).collect()
}
