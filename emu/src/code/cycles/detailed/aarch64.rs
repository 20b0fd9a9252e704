//! Work on aarch64, after Arm's Neoverse V1.

use capstone::{
    RegId,
    arch::{
        DetailsArchInsn,
        arm64::{Arm64InsnDetail, Arm64OperandType, Arm64Reg::*, Arm64Shift},
    },
};
use unwind_core::Register;

use super::{
    super::{
        aarch64::{self as simple, register},
        cost::{Class, Cost, Resource},
    },
    work::{Access, Base, Control, FREE, SIMPLE, Work, plain},
};

const SHIFTED: Class = Class::pipelined(2, Resource::MULTIPLY, 2);
const MULTIPLY: Class = Class::pipelined(2, Resource::MULTIPLY, 2);
const AUTHENTICATION: Class = Class::pipelined(5, Resource::MULTIPLY, 1);
const DIVIDE_32: Class = Class::blocking(12);
const DIVIDE_64: Class = Class::blocking(20);
const VECTOR: Class = plain(2);
const FLOAT: Class = plain(3);
const FLOAT_DIVIDE: Class = Class::dividing(15, 7);
const ORDERED: Class = Class::blocking(12);
const SYSTEM: Class = Class::blocking(60);

/// `operation` is the simple model's class for it.
pub(in super::super) fn work(
    name: &str,
    arm: &Arm64InsnDetail<'_>,
    (cost, operation): (&Cost, Class),
) -> Work {
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let control = match name {
        "svc" | "isb" => Control::Serialising,
        _ if matches!(name, "b" | "bl") || starts(&["ret"]) => Control::Certain,
        _ if starts(&["b.", "cb", "tbz", "tbnz", "br", "blr"]) => Control::Predicted,
        _ => Control::Next,
    };
    let class = match operation {
        _ if matches!(control, Control::Certain | Control::Predicted) => SIMPLE,
        simple::SYSTEM => SYSTEM,
        simple::ORDERED => ORDERED,
        _ if starts(&["pac", "aut"]) => AUTHENTICATION,
        _ if starts(&["ld", "st"]) || name == "nop" => FREE,
        simple::SHIFTED if shifts_for_free(name, arm) => SIMPLE,
        simple::SHIFTED => SHIFTED,
        simple::MULTIPLY => MULTIPLY,
        simple::DIVIDE_32 => DIVIDE_32,
        simple::DIVIDE_64 => DIVIDE_64,
        simple::VECTOR => VECTOR,
        simple::FLOAT => FLOAT,
        simple::FLOAT_DIVIDE => FLOAT_DIVIDE,
        _ => SIMPLE,
    };
    let access = starts(&["ld", "st"]).then(|| access(name, arm, cost));
    // The lag before an access retires is measured on x86-64, and on no aarch64 processor.
    let mut work = Work { lag: 0, ..Work::like(cost, class, control, access) };
    // These name no operand, and work on the link register with sp.
    if class == AUTHENTICATION && name.ends_with("sp") {
        let (lr, sp) = (Resource::general(30), Resource::general(31));
        (work.inputs, work.outputs) = ([lr, sp, Resource::READY], [lr, Resource::UNUSED]);
    }
    if name.starts_with("b.") { work.fused() } else { work }
}

/// A logical operation shifts by any amount at no cost, and a sum by up to four to the left.
fn shifts_for_free(name: &str, arm: &Arm64InsnDetail<'_>) -> bool {
    matches!(name, "and" | "bic" | "eon" | "eor" | "orn" | "orr" | "mvn")
        || arm.operands().any(|operand| matches!(operand.shift, Arm64Shift::Lsl(..=4)))
}

fn access(name: &str, arm: &Arm64InsnDetail<'_>, cost: &Cost) -> Access {
    let general = |id: RegId| register(id).filter(|it| it.0 < 32).map(|it| Register(it.0.into()));
    let stores = name.starts_with("st");
    // With no address among its operands, it loads a literal.
    let mut access = Access {
        base: Base::Pc,
        index: None,
        displacement: 0,
        size: size(name, arm),
        waits_for: [Resource::READY; 2],
        stepped: cost.stepped,
        loads: !stores,
        stores,
    };
    for operand in arm.operands() {
        let Arm64OperandType::Mem(memory) = operand.op_type else { continue };
        access.base = match general(memory.base()) {
            Some(Register(31)) => Base::Sp,
            base => base.map_or(Base::None, Base::Register),
        };
        let shift = if let Arm64Shift::Lsl(shift) = operand.shift { shift as u8 } else { 0 };
        access.index = general(memory.index()).map(|index| (index, shift));
        access.displacement = memory.disp();
        access.waits_for =
            [memory.base(), memory.index()].map(|id| register(id).unwrap_or(Resource::READY));
    }
    access
}

/// How many bytes a load or a store moves.
fn size(name: &str, arm: &Arm64InsnDetail<'_>) -> u8 {
    let first = match arm.operands().next().map(|operand| operand.op_type) {
        Some(Arm64OperandType::Reg(id)) => u32::from(id.0),
        _ => 0,
    };
    let one = match first {
        _ if name.ends_with('b') => 1,
        _ if name.ends_with('h') => 2,
        _ if name.ends_with("sw") => 4,
        ARM64_REG_W0..=ARM64_REG_W30 | ARM64_REG_WZR | ARM64_REG_S0..=ARM64_REG_S31 => 4,
        ARM64_REG_Q0..=ARM64_REG_Q31 | ARM64_REG_V0..=ARM64_REG_V31 => 16,
        _ => 8,
    };
    if name[2..].contains('p') && !name.starts_with("ldap") { 2 * one } else { one }
}
