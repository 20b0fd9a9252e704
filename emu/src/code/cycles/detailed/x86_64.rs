//! Work on x86-64, after AMD's Zen 3.

use capstone::{
    RegId,
    arch::{
        DetailsArchInsn,
        x86::{X86InsnDetail, X86OperandType, X86Reg::X86_REG_RIP},
    },
};
use unwind_core::Register;

use super::{
    super::{
        cost::{Class, Cost, Resource},
        time::CYCLE,
        x86_64::{self as simple, RSP, register},
    },
    work::{Access, Base, Control, FREE, SIMPLE, Work, plain},
};

const MULTIPLY: Class = Class::pipelined(3, Resource::MULTIPLY, 1);
const DIVIDE_32: Class = Class::dividing(10, 6);
const DIVIDE_64: Class = Class::dividing(12, 8);
const FLOAT: Class = plain(3);
const CONVERT: Class = Class::pipelined(5, Resource::MULTIPLY, 1);
const FLOAT_DIVIDE: Class = Class::dividing(13, 4);
const SQUARE_ROOT: Class = Class::dividing(19, 8);
const ORDERED: Class = Class::blocking(12);
const SYSTEM: Class = Class::blocking(60);

/// `operation` is the simple model's class for what it does with its operands.
pub(in super::super) fn work(
    mnemonic: &str,
    x86: &X86InsnDetail<'_>,
    (cost, operation): (&Cost, Class),
    (loads, stores): (bool, bool),
) -> Work {
    let name = mnemonic.rsplit(' ').next().unwrap_or_default();
    let is_direct = x86.operands().all(|it| matches!(it.op_type, X86OperandType::Imm(_)));
    let control = match name {
        "call" | "jmp" | "ret" if is_direct => Control::Certain,
        "call" => Control::Predicted,
        _ if name.starts_with('j') => Control::Predicted,
        _ if operation == simple::SYSTEM => Control::Serialising,
        _ if mnemonic.starts_with("rep") => Control::Repeats,
        _ => Control::Next,
    };
    let is_branch = matches!(control, Control::Certain | Control::Predicted);
    let class = if is_branch { SIMPLE } else { class(name, operation, loads || stores) };
    let access = (loads || stores).then(|| access(name, x86, cost, (loads, stores)));
    let work = Work::like(cost, class, control, access);
    match control {
        Control::Predicted if is_direct => work.fused(),
        Control::Repeats => {
            // Fast strings: a round of eight bytes takes a cycle, and a smaller one a tick.
            let is_wide = x86.operands().any(|operand| operand.size == 8);
            let slot = if is_wide { CYCLE as u8 } else { 1 };
            Work { control, access, slot, retiring: 1, ..Work::new(FREE) }
        }
        // The stack engine moves rsp, and nothing waits for that.
        _ if matches!(name, "push" | "pushfq" | "call") => {
            let inputs = work.inputs.map(|it| if it == RSP { Resource::READY } else { it });
            Work { inputs, outputs: [Resource::UNUSED; 2], ..work }
        }
        _ => work,
    }
}

fn class(name: &str, operation: Class, touches_memory: bool) -> Class {
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    match operation {
        simple::MULTIPLY => MULTIPLY,
        simple::DIVIDE_32 => DIVIDE_32,
        simple::DIVIDE_64 => DIVIDE_64,
        simple::ORDERED => ORDERED,
        simple::SYSTEM => SYSTEM,
        simple::FLOAT_DIVIDE if name.contains("sqrt") => SQUARE_ROOT,
        simple::FLOAT_DIVIDE => FLOAT_DIVIDE,
        _ if starts(&["cvt", "ucomi", "comi", "pmovmsk", "movmsk"]) => CONVERT,
        simple::FLOAT => FLOAT,
        _ if touches_memory && starts(&["mov", "push", "pop", "leave"]) => FREE,
        _ if matches!(name, "mov" | "nop" | "endbr64") || starts(&["movap", "movdq"]) => FREE,
        simple::VECTOR if matches!(name, "movq" | "movd") => FLOAT,
        _ => SIMPLE,
    }
}

fn access(name: &str, x86: &X86InsnDetail<'_>, cost: &Cost, both: (bool, bool)) -> Access {
    // The simple model numbers the general registers as DWARF does.
    let general = |id: RegId| register(&id).filter(|it| it.0 < 16).map(|it| Register(it.0.into()));
    let operand = x86.operands().find_map(|operand| match operand.op_type {
        X86OperandType::Mem(memory) => Some((memory, operand.size)),
        _ => None,
    });
    let (loads, stores) = both;
    let mut access = Access {
        base: if name == "leave" { Base::Register(Register(6)) } else { Base::Sp },
        index: None,
        displacement: if stores { -8 } else { 0 },
        size: 8,
        waits_for: cost.address,
        stepped: Resource::UNUSED,
        loads,
        stores,
    };
    if let Some((memory, size)) = operand {
        access.size = size.max(1);
        access.base = match register(&memory.base()) {
            Some(RSP) => Base::Sp,
            _ if u32::from(memory.base().0) == X86_REG_RIP => Base::Pc,
            _ => general(memory.base()).map_or(Base::None, Base::Register),
        };
        let shift = memory.scale().max(1).ilog2() as u8;
        access.index = general(memory.index()).map(|index| (index, shift));
        access.displacement = memory.disp() as i32;
        // An instruction has one access, and what these store is on the stack.
        access.stores &= !matches!(name, "push" | "call");
    }
    access
}
