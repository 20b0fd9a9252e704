//! The instructions that read or write the control and status of the x87 and SSE.

use super::{Outcome, Result, lane, load, operands::Operands, store};
use crate::tracee::unicorn::{Control, Machine, MachineError};

/// What `fnstenv` stores: the control word, the status word and the tags, each in four bytes, then
/// the addresses of the last instruction and operand. `fnsave` adds ten bytes for each register.
const ENVIRONMENT: usize = 28;
const WITH_REGISTERS: usize = ENVIRONMENT + 80;

pub(super) fn carry_out(operation: &str, operands: &mut Operands<'_>) -> Result<Outcome> {
    let address = operands.list[0].address();
    match operation {
        "ldmxcsr" | "vldmxcsr" => {
            let value = valid_mxcsr(operands.get(0)?)?;
            operands.machine.set_mxcsr(value)?;
        }
        "fldcw" => {
            let value = operands.get(0)?;
            set_x87_control(operands.machine, value)?;
        }
        "fldenv" => restore(operands.machine, address?, &mut [0; ENVIRONMENT])?,
        "frstor" => restore(operands.machine, address?, &mut [0; WITH_REGISTERS])?,
        "fxrstor" | "fxrstor64" => restore_with_sse(operands.machine, address?)?,
        "fnstenv" | "fnsave" => save(operands.machine, address?, operation == "fnsave")?,
        "fnclex" | "fninit" => {
            let status = operands.machine.control(Control::X87Status);
            return operands.machine.set_x87_status(status & !0xff).and(Ok(Outcome::Prepared));
        }
        _ => return operands.machine.gather_exceptions().and(Ok(Outcome::Prepared)),
    }
    Ok(Outcome::Done)
}

fn valid_mxcsr(value: u128) -> Result<u64> {
    u16::try_from(value).map(u64::from).or(Err(MachineError::Trap))
}

/// The reserved bits keep their values.
fn set_x87_control(machine: &mut Machine, value: u128) -> Result {
    machine.set_control(Control::X87Mode, value as u64 & 0x1f3f | 0x40)
}

fn number(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
}

fn save(machine: &mut Machine, address: u64, with_registers: bool) -> Result {
    machine.gather_exceptions()?;
    let words = [Control::X87Mode, Control::X87Status, Control::X87Tags];
    let [control, status, tags] = words.map(|word| machine.control(word) as u32 | 0xffff_0000);
    let mut image = [control, status, tags, 0, 0, 0, 0xffff_0000].map(u32::to_le_bytes).concat();
    if !with_registers {
        store(machine, address, &image)?;
        return set_x87_control(machine, (control | 0x3f).into());
    }
    for depth in 0..8 {
        image.extend(&machine.st(depth)?.to_le_bytes()[..10]);
    }
    store(machine, address, &image)?;
    set_x87_control(machine, 0x37f)?;
    machine.set_control(Control::X87Tags, 0xffff)?;
    machine.set_x87_status(0)
}

fn restore(machine: &mut Machine, address: u64, image: &mut [u8]) -> Result {
    load(machine, address, image)?;
    set_x87_control(machine, number(&image[..2]))?;
    machine.set_x87_status(number(&image[4..6]) as u64)?;
    machine.set_control(Control::X87Tags, number(&image[8..10]) as u64)?;
    let mut registers = image[ENVIRONMENT..].chunks(10).zip(0..);
    registers.try_for_each(|(bytes, depth)| machine.set_st(depth, number(bytes)))
}

/// From the image of `fxsave`, in rows of 16 bytes: two of control and status, then the registers.
fn restore_with_sse(machine: &mut Machine, address: u64) -> Result {
    if !address.is_multiple_of(16) {
        return Err(MachineError::Trap);
    }
    let mut rows = [[0; 16]; 26];
    load(machine, address, rows.as_flattened_mut())?;
    let rows = rows.map(u128::from_le_bytes);
    machine.set_mxcsr(valid_mxcsr(lane(rows[1], 32, 2))?)?;
    set_x87_control(machine, rows[0])?;
    machine.set_x87_status(lane(rows[0], 16, 1) as u64)?;
    let empty = (0..8).filter(|register| lane(rows[0], 1, 32 + register) == 0);
    machine.set_control(Control::X87Tags, empty.map(|register| 3 << (2 * register)).sum())?;
    rows[2..10].iter().zip(0..).try_for_each(|(&row, depth)| machine.set_st(depth, row))?;
    rows[10..].iter().zip(0..).try_for_each(|(&row, number)| machine.set_xmm(number, row))
}
