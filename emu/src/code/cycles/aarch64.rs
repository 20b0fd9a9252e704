//! Costs on aarch64, after Arm's Cortex-A72.

use capstone::{
    InsnDetail, RegId,
    arch::{
        DetailsArchInsn,
        arm64::{Arm64InsnDetail, Arm64OperandType, Arm64Reg::*, Arm64Shift},
    },
};

use super::{
    cost::{Class, Cost, Resource},
    detailed,
};

const ISSUE_WIDTH: u16 = 3;

const SIMPLE: Class = Class::pipelined(1, Resource::INTEGER, 2);
pub(super) const SHIFTED: Class = Class::pipelined(2, Resource::MULTIPLY, 1);
pub(super) const MULTIPLY: Class = Class::pipelined(4, Resource::MULTIPLY, 1);
pub(super) const DIVIDE_32: Class = Class::blocking(19);
pub(super) const DIVIDE_64: Class = Class::blocking(35);
const LOAD: Class = Class::pipelined(4, Resource::LOAD, 1);
const STORE: Class = Class::pipelined(1, Resource::STORE, 1);
const STORE_PAIR: Class = Class { latency: 2, busy: 2 * STORE.busy, ..STORE };
pub(super) const VECTOR: Class = Class::pipelined(3, Resource::VECTOR, 2);
pub(super) const FLOAT: Class = Class::pipelined(5, Resource::VECTOR, 2);
pub(super) const FLOAT_DIVIDE: Class = Class::blocking(32);
pub(super) const ORDERED: Class = Class::blocking(18);
pub(super) const SYSTEM: Class = Class::blocking(100);

pub(super) fn cost(name: &str, detail: &InsnDetail<'_>, arm: &Arm64InsnDetail<'_>) -> Cost {
    let class = class(name, arm);
    let mut cost = Cost::new(class, ISSUE_WIDTH);
    // Capstone's access flags are wrong for aliases such as `cmp`, so they serve only for the
    // registers that no operand names.
    let results = results(name);
    for (index, operand) in arm.operands().enumerate() {
        match operand.op_type {
            Arm64OperandType::Reg(id) => {
                let Some(register) = register(id) else { continue };
                if index < results {
                    cost.write(register);
                }
                if index >= results || matches!(name, "movk" | "bfi" | "bfxil") {
                    cost.read(register);
                }
            }
            Arm64OperandType::Mem(address) => {
                let (base, index) = (register(address.base()), register(address.index()));
                base.into_iter().chain(index).for_each(|input| cost.read(input));
                if let Some(base) = base.filter(|_| arm.writeback()) {
                    cost.stepped = base;
                }
            }
            _ => {}
        }
    }
    let flags = RegId(ARM64_REG_NZCV as u16);
    if detail.regs_read().contains(&flags) || name.starts_with("b.") {
        cost.read(Resource::FLAGS);
    }
    if detail.regs_write().contains(&flags) || arm.update_flags() {
        cost.write(Resource::FLAGS);
    }
    if name.starts_with("ret") && arm.operands().len() == 0 {
        cost.read(Resource::general(30));
    }
    Cost { work: detailed::aarch64::work(name, arm, (&cost, class)), ..cost }
}

fn class(name: &str, arm: &Arm64InsnDetail<'_>) -> Class {
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let first = match arm.operands().next().map(|operand| operand.op_type) {
        Some(Arm64OperandType::Reg(id)) => id,
        _ => RegId::INVALID_REG,
    };
    let shifts_register = arm.operands().any(|operand| {
        matches!(operand.op_type, Arm64OperandType::Reg(_)) && operand.shift != Arm64Shift::Invalid
    });
    match name {
        "svc" => SYSTEM,
        "dmb" | "dsb" | "isb" => ORDERED,
        "sdiv" | "udiv" if (ARM64_REG_W0..=ARM64_REG_W30).contains(&first.0.into()) => DIVIDE_32,
        "sdiv" | "udiv" => DIVIDE_64,
        "fdiv" | "fsqrt" => FLOAT_DIVIDE,
        "stp" | "stnp" => STORE_PAIR,
        _ if starts(&["cas", "swp", "ldadd", "ldclr", "ldset", "ldeor"]) => ORDERED,
        _ if starts(&["ld"]) => LOAD,
        _ if starts(&["st"]) => STORE,
        _ if starts(&["f", "scvtf", "ucvtf"]) => FLOAT,
        _ if register(first).is_some_and(|r| r.0 >= Resource::vector(0).0) => VECTOR,
        _ if starts(&["mul", "madd", "msub", "mneg", "smul", "umul", "smadd", "umadd"]) => MULTIPLY,
        _ if shifts_register => SHIFTED,
        _ => SIMPLE,
    }
}

/// How many of the leading operands are written.
fn results(name: &str) -> usize {
    match name {
        "ldp" | "ldnp" | "ldpsw" | "ldxp" | "ldaxp" => 2,
        "cmp" | "cmn" | "tst" | "ccmp" | "ccmn" | "fcmp" | "fcmpe" | "fccmp" | "msr" => 0,
        "cbz" | "cbnz" | "tbz" | "tbnz" => 0,
        _ if ["st", "br", "blr", "ret"].iter().any(|start| name.starts_with(start)) => 0,
        _ => 1,
    }
}

pub(super) fn register(id: RegId) -> Option<Resource> {
    let id = u32::from(id.0);
    Some(match id {
        ARM64_REG_X0..=ARM64_REG_X28 => Resource::general(id - ARM64_REG_X0),
        ARM64_REG_W0..=ARM64_REG_W30 => Resource::general(id - ARM64_REG_W0),
        ARM64_REG_FP => Resource::general(29),
        ARM64_REG_LR => Resource::general(30),
        ARM64_REG_SP | ARM64_REG_WSP => Resource::general(31),
        _ => {
            let banks = [
                ARM64_REG_B0,
                ARM64_REG_H0,
                ARM64_REG_S0,
                ARM64_REG_D0,
                ARM64_REG_Q0,
                ARM64_REG_V0,
            ];
            let bank = banks.into_iter().find(|&first| (first..first + 32).contains(&id))?;
            Resource::vector(id - bank)
        }
    })
}
