//! What an instruction does to sp, as far as its text tells.

use unwind_core::Arch;

use super::{Flow, Instruction, decode::number};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shift {
    By(i32),
    /// Only the machine can say.
    Unknown,
}

impl Shift {
    pub(super) const NONE: Self = Self::By(0);

    pub(super) fn of(arch: Arch, instruction: &Instruction) -> Self {
        match arch {
            Arch::X86_64 => x86_64(instruction),
            // What follows a step that misaligns sp may have to fault.
            Arch::Aarch64 => aarch64(instruction).filter(|amount| amount % 16 == 0),
        }
        .and_then(|amount| amount.try_into().ok())
        .map_or(Self::Unknown, Self::By)
    }
}

fn x86_64(instruction: &Instruction) -> Option<i64> {
    let (operation, operands) = (instruction.operation(), &*instruction.operands);
    let is_sp = |operand: &str| matches!(operand, "rsp" | "esp" | "sp" | "spl");
    // A push of 16 bits that names no register has the length of no other.
    let is_whole = operands.starts_with(['r', 'q']) && !operands.ends_with('w')
        || number(operands.trim_start_matches('-')).is_some()
            && matches!(instruction.length, 2 | 5);
    match (operation, instruction.flow) {
        (_, Flow::Return(released)) => Some(8 + i64::from(released)),
        ("call", _) => Some(-8),
        ("push", _) if is_whole => Some(-8),
        ("pop", _) if is_whole && operands != "rsp" => Some(8),
        ("push" | "pushf" | "pushfq" | "pop" | "popf" | "popfq" | "enter" | "leave", _) => None,
        ("iret" | "iretd" | "iretq" | "retf" | "retfq" | "lcall" | "sysenter", _) => None,
        _ if !operands.contains("sp") => Some(0),
        ("cmp" | "test", _) => Some(0),
        ("xchg" | "xadd" | "cmpxchg" | "mulx", _) => {
            (!operands.split(", ").any(is_sp)).then_some(0)
        }
        _ => match operands.split_once(", ").unwrap_or((operands, "")) {
            ("rsp", amount) if operation == "add" => signed(amount),
            ("rsp", amount) if operation == "sub" => signed(amount)?.checked_neg(),
            (first, _) => (!is_sp(first)).then_some(0),
        },
    }
}

fn aarch64(instruction: &Instruction) -> Option<i64> {
    let (operation, operands) = (instruction.operation(), &*instruction.operands);
    if !operands.contains("sp") {
        Some(0)
    } else if let Some((_, address)) = operands.split_once("[sp") {
        match (address.strip_prefix("], "), address.strip_suffix("]!")) {
            (Some(after), _) => signed(after.strip_prefix('#')?),
            (_, Some(before)) => signed(before.strip_prefix(", #")?),
            _ => Some(0),
        }
    } else if let Some(amount) = operands.strip_prefix("sp, sp, #") {
        let amount = match amount.strip_suffix(", lsl #12") {
            Some(pages) => signed(pages)?.checked_mul(1 << 12)?,
            None => signed(amount)?,
        };
        [("add", amount), ("sub", -amount)].iter().find(|it| it.0 == operation).map(|it| it.1)
    } else {
        (!operands.starts_with("sp") && !operands.starts_with("wsp")).then_some(0)
    }
}

/// A number as Capstone writes it.
pub(crate) fn signed(text: &str) -> Option<i64> {
    match text.strip_prefix('-') {
        Some(digits) => Some(number(digits)?.wrapping_neg() as i64),
        None => Some(number(text)? as i64),
    }
}

#[cfg(test)]
mod tests {
    use super::{Shift::*, *};
    use crate::code::decode::Decoder;

    fn shift(arch: Arch, bytes: &[u8]) -> Shift {
        Decoder::new(arch).unwrap().decode(bytes, 0).unwrap().shift
    }

    #[test]
    fn x86_64_moves_sp_by_a_known_amount_only_in_its_plain_forms() {
        for (text, bytes, expected) in [
            ("push r8", &[0x41, 0x50][..], By(-8)),
            ("push r8w", &[0x66, 0x41, 0x50], Unknown),
            ("push -1", &[0x6a, 0xff], By(-8)),
            ("pushw 1", &[0x66, 0x6a, 1], Unknown),
            ("pop rsp", &[0x5c], Unknown),
            ("add rsp, -128", &[0x48, 0x83, 0xc4, 0x80], By(-128)),
            ("sub rsp, -128", &[0x48, 0x83, 0xec, 0x80], By(128)),
            ("sub rsp, rax", &[0x48, 0x29, 0xc4], Unknown),
            ("xchg rax, rsp", &[0x48, 0x94], Unknown),
            ("inc esp", &[0xff, 0xc4], Unknown),
            ("leave", &[0xc9], Unknown),
            ("ret 16", &[0xc2, 16, 0], By(24)),
            ("mov rbp, rsp", &[0x48, 0x89, 0xe5], By(0)),
            ("add [rsp], rax", &[0x48, 0x01, 0x04, 0x24], By(0)),
        ] {
            assert_eq!(shift(Arch::X86_64, bytes), expected, "{text}");
        }
    }

    #[test]
    fn aarch64_does_likewise() {
        for (text, word, expected) in [
            ("stp x29, x30, [sp, #-16]!", 0xa9bf_7bfd_u32, By(-16)),
            ("ldp x29, x30, [sp], #16", 0xa8c1_7bfd, By(16)),
            ("ldr x0, [sp], #8", 0xf840_87e0, Unknown),
            ("ldr x0, [sp, #8]", 0xf940_07e0, By(0)),
            ("ld1 {v0.16b}, [sp], x1", 0x4cc1_73e0, Unknown),
            ("sub sp, sp, #1, lsl #12", 0xd140_07ff, By(-4096)),
            ("sub sp, sp, x12", 0xcb2c_63ff, Unknown),
            ("mov sp, x29", 0x9100_03bf, Unknown),
            ("mov x29, sp", 0x9100_03fd, By(0)),
        ] {
            assert_eq!(shift(Arch::Aarch64, &word.to_le_bytes()), expected, "{text}");
        }
    }
}
