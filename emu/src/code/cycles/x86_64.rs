//! Costs on x86-64, after Intel's Skylake.

use capstone::{
    InsnDetail, RegId,
    arch::{
        DetailsArchInsn,
        x86::{X86InsnDetail, X86OperandType, X86Reg::*},
    },
};

use super::{
    cost::{Class, Cost, Resource},
    detailed,
};

const ISSUE_WIDTH: u16 = 4;

const SIMPLE: Class = Class::pipelined(1, Resource::INTEGER, 4);
pub(super) const MULTIPLY: Class = Class::pipelined(3, Resource::MULTIPLY, 1);
pub(super) const DIVIDE_32: Class = Class::blocking(26);
pub(super) const DIVIDE_64: Class = Class::blocking(76);
const LOAD: Class = Class::pipelined(5, Resource::LOAD, 2);
const STORE: Class = Class::pipelined(1, Resource::STORE, 1);
const PUSH: Class = Class::pipelined(2, Resource::STORE, 1);
const CALL: Class = Class::pipelined(3, Resource::STORE, 1);
pub(super) const VECTOR: Class = Class::pipelined(1, Resource::VECTOR, 3);
pub(super) const FLOAT: Class = Class::pipelined(4, Resource::VECTOR, 2);
pub(super) const FLOAT_DIVIDE: Class = Class::blocking(14);
pub(super) const ORDERED: Class = Class::blocking(18);
pub(super) const SYSTEM: Class = Class::blocking(100);

pub(super) const RSP: Resource = Resource::general(7);

pub(super) fn cost(mnemonic: &str, detail: &InsnDetail<'_>, x86: &X86InsnDetail<'_>) -> Cost {
    let name = mnemonic.rsplit(' ').next().unwrap_or_default();
    let (loads, stores) = accesses(name, x86);
    let atomic = mnemonic.starts_with("lock") || (name == "xchg" && loads);
    let operation = if atomic { ORDERED } else { operation(name, detail, x86) };
    let moves = ["mov", "push", "pop", "leave"].iter().any(|start| name.starts_with(start));
    let class = match (loads, stores) {
        _ if operation.unit == Resource::DIVIDE => operation,
        (false, false) => operation,
        (false, true) if name == "call" => CALL,
        (false, true) if name.starts_with("push") => PUSH,
        (false, true) => STORE,
        (true, false) if moves => Class { latency: 0, ..LOAD },
        (true, false) => Class { latency: operation.latency, ..LOAD },
        (true, true) => Class { latency: operation.latency + 1, ..STORE },
    };

    let mut cost = Cost::new(class, ISSUE_WIDTH);
    if matches!(name, "pop" | "popfq" | "call" | "ret") {
        cost.stepped = RSP;
    }
    if loads {
        let address = x86.operands().find_map(|operand| match operand.op_type {
            X86OperandType::Mem(memory) => Some([memory.base(), memory.index()]),
            _ => None,
        });
        let implied = if name == "leave" { X86_REG_RBP } else { X86_REG_RSP };
        let address = address.unwrap_or([RegId(implied as u16); 2]);
        cost.load(LOAD.latency, address.iter().filter_map(register));
    }
    if name != "nop" && !zeroes(name, x86) {
        detail.regs_read().iter().filter_map(register).for_each(|input| cost.read(input));
    }
    // Flags come last, so that they are what a multiplication or a division leaves untracked.
    let outputs = || detail.regs_write().iter().filter_map(register);
    outputs().filter(|&output| output != Resource::FLAGS).for_each(|output| cost.write(output));
    outputs().for_each(|output| cost.write(output));
    Cost {
        work: detailed::x86_64::work(mnemonic, x86, (&cost, operation), (loads, stores)),
        ..cost
    }
}

/// The class of what the instruction does once it has its operands.
fn operation(name: &str, detail: &InsnDetail<'_>, x86: &X86InsnDetail<'_>) -> Class {
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let mut registers = detail.regs_read().iter().chain(detail.regs_write());
    match name {
        "imul" | "mul" | "mulx" | "popcnt" | "lzcnt" | "tzcnt" | "bsf" | "bsr" | "crc32"
        | "pdep" | "pext" | "shld" | "shrd" => MULTIPLY,
        "div" | "idiv" if x86.operands().any(|operand| operand.size == 8) => DIVIDE_64,
        "div" | "idiv" => DIVIDE_32,
        "mfence" | "lfence" | "pause" | "rdtsc" | "popfq" => ORDERED,
        "syscall" | "cpuid" => SYSTEM,
        _ if starts(&["xsave", "xrstor", "fxsave", "fxrstor"]) => SYSTEM,
        _ if starts(&["div", "sqrt", "fdiv", "fsqrt"]) => FLOAT_DIVIDE,
        _ if starts(&["adds", "addp", "subs", "subp", "mul", "min", "max", "cvt", "pmul"]) => FLOAT,
        _ if registers.any(|id| (X86_REG_XMM0..=X86_REG_XMM31).contains(&id.0.into())) => VECTOR,
        _ => SIMPLE,
    }
}

/// Whether the instruction loads, and whether it stores. Capstone's access flags call some stores
/// reads, so this goes by the operand's position.
fn accesses(name: &str, x86: &X86InsnDetail<'_>) -> (bool, bool) {
    let memory = x86.operands().position(|op| matches!(op.op_type, X86OperandType::Mem(_)));
    match (name, memory) {
        ("lea" | "nop", _) => (false, false),
        ("push" | "pushfq" | "call", _) => (memory.is_some(), true),
        ("pop" | "popfq" | "ret" | "leave", _) => (true, memory.is_some()),
        (_, None) => (false, false),
        ("cmp" | "test" | "bt" | "jmp" | "mul" | "imul" | "div" | "idiv", _) => (true, false),
        (_, Some(0)) => (!["mov", "set", "stos"].iter().any(|s| name.starts_with(s)), true),
        (_, Some(_)) => (true, false),
    }
}

/// `xor eax, eax` and its like do not wait for the register.
fn zeroes(name: &str, x86: &X86InsnDetail<'_>) -> bool {
    let mut operands = x86.operands().map(|operand| operand.op_type);
    matches!(name, "xor" | "sub" | "pxor" | "xorps" | "xorpd") && operands.next() == operands.next()
}

pub(super) fn register(id: &RegId) -> Option<Resource> {
    let id = u32::from(id.0);
    Some(Resource::general(match id {
        X86_REG_RAX | X86_REG_EAX | X86_REG_AX | X86_REG_AL | X86_REG_AH => 0,
        X86_REG_RDX | X86_REG_EDX | X86_REG_DX | X86_REG_DL | X86_REG_DH => 1,
        X86_REG_RCX | X86_REG_ECX | X86_REG_CX | X86_REG_CL | X86_REG_CH => 2,
        X86_REG_RBX | X86_REG_EBX | X86_REG_BX | X86_REG_BL | X86_REG_BH => 3,
        X86_REG_RSI | X86_REG_ESI | X86_REG_SI | X86_REG_SIL => 4,
        X86_REG_RDI | X86_REG_EDI | X86_REG_DI | X86_REG_DIL => 5,
        X86_REG_RBP | X86_REG_EBP | X86_REG_BP | X86_REG_BPL => 6,
        X86_REG_RSP | X86_REG_ESP | X86_REG_SP | X86_REG_SPL => 7,
        X86_REG_R8..=X86_REG_R15 => 8 + id - X86_REG_R8,
        X86_REG_R8D..=X86_REG_R15D => 8 + id - X86_REG_R8D,
        X86_REG_R8W..=X86_REG_R15W => 8 + id - X86_REG_R8W,
        X86_REG_R8B..=X86_REG_R15B => 8 + id - X86_REG_R8B,
        X86_REG_XMM0..=X86_REG_XMM31 => return Some(Resource::vector(id - X86_REG_XMM0)),
        X86_REG_EFLAGS => return Some(Resource::FLAGS),
        _ => return None,
    }))
}
