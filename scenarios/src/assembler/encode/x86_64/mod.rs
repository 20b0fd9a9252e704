//! Encodes an x86-64 instruction.

mod spelling;
mod syntax;
mod x87;

use syntax::{Instruction, Operand, PLACEHOLDER};
pub use syntax::{is_prefix, register_width};
use unwind_core::Arch;

use super::{Encoded, Field, keystone};
use crate::assembler::{
    Checked,
    tokens::{Tokens, fits},
};

/// The spellings of each condition, in the order of their encodings.
const CONDITIONS: [&str; 16] = [
    "o", "no", "b c nae", "ae nb nc", "e z", "ne nz", "be na", "a nbe", "s", "ns", "p pe", "np po",
    "l nge", "ge nl", "le ng", "g nle",
];

const EVEX: u8 = 0x62;

const NO_ROOM: &str = "this instruction has no room for an address";

pub(super) fn encode(tokens: Tokens<'_>) -> Checked<Encoded> {
    let mut instruction = Instruction::parse(tokens)?;
    spelling::normalise(&mut instruction)?;
    let mut encoded = match (&instruction.operands[..], branch(&instruction.mnemonic)) {
        ([Operand::Target], Some(branch)) => direct(&instruction, branch),
        ([Operand::Immediate(_)], Some(_)) => {
            return Err("the target must be a label, since addresses are not fixed".into());
        }
        (operands, _) if operands.contains(&Operand::Target) => {
            let name = instruction.fixup.map(|fixup| fixup.label).unwrap_or_default();
            return Err(format!(
                "`{name}` is not a register: a label's address is `offset {name}`, \
                 and what it holds is `[rip + {name}]`"
            ));
        }
        _ => ordinary(&instruction)?,
    };
    if !instruction.prefixes.is_empty() {
        encoded.bytes.splice(..0, instruction.prefixes.iter().copied());
        keystone::decode(Arch::X86_64, &encoded.bytes)?;
        encoded.short_opcode = None;
        for fixup in encoded.fixup.iter_mut().chain(&mut encoded.second) {
            fixup.offset += instruction.prefixes.len();
        }
    }
    encoded.is_call = instruction.mnemonic == "call";
    Ok(encoded)
}

/// The opcodes of a relative branch, with an 8-bit and a 32-bit displacement.
struct Branch {
    short: Option<u8>,
    long: Vec<u8>,
}

fn condition(name: &str) -> Option<u8> {
    (0..).zip(CONDITIONS).find(|(_, names)| names.split(' ').any(|n| n == name)).map(|c| c.0)
}

pub fn is_condition(name: &str) -> bool {
    condition(name).is_some()
}

/// Whether an operand that is only a label says where the instruction goes.
pub fn is_branch(mnemonic: &str) -> bool {
    branch(mnemonic).is_some()
}

fn branch(mnemonic: &str) -> Option<Branch> {
    let (short, long) = match mnemonic {
        "call" => (None, vec![0xe8]),
        "xbegin" => (None, vec![0xc7, 0xf8]),
        "jmp" => (Some(0xeb), vec![0xe9]),
        "loopne" | "loopnz" => (Some(0xe0), vec![]),
        "loope" | "loopz" => (Some(0xe1), vec![]),
        "loop" => (Some(0xe2), vec![]),
        "jrcxz" => (Some(0xe3), vec![]),
        _ => {
            let code = condition(mnemonic.strip_prefix('j')?)?;
            (Some(0x70 | code), vec![0x0f, 0x80 | code])
        }
    };
    Some(Branch { short, long })
}

fn direct(instruction: &Instruction, Branch { short, long }: Branch) -> Encoded {
    let (mut bytes, field, size, short_opcode) = match short {
        Some(opcode) if long.is_empty() => (vec![opcode], Field::Relative8, 1, None),
        _ => (long, Field::Relative32, 4, short),
    };
    let offset = bytes.len();
    bytes.resize(offset + size, 0);
    let fixup = instruction.fixup.clone().map(|fixup| super::Fixup { offset, field, ..fixup });
    Encoded { fixup, short_opcode, ..bytes.into() }
}

fn ordinary(instruction: &Instruction) -> Checked<Encoded> {
    let mut bytes = match built_in(instruction)? {
        Some(bytes) => bytes,
        None => through_keystone(instruction.clone())?,
    };
    // A number may equal the placeholder, but a displacement comes first and an immediate last.
    let holes: Vec<_> = placeholders(&bytes).collect();
    let wanted = [(&instruction.fixup, holes.first()), (&instruction.immediate, holes.last())];
    let mut fixups = Vec::new();
    for (fixup, hole) in wanted {
        let Some(fixup) = fixup else { continue };
        let offset = *hole.ok_or(NO_ROOM)?;
        bytes[offset..][..4].fill(0);
        fixups.push(super::Fixup { offset, ..fixup.clone() });
    }
    let mut fixups = fixups.into_iter();
    Ok(Encoded { fixup: fixups.next(), second: fixups.next(), ..bytes.into() })
}

/// The instructions that Keystone lacks or gets wrong, and those that decode under another name.
fn built_in(instruction: &Instruction) -> Checked<Option<Vec<u8>>> {
    Ok(Some(match (instruction.mnemonic.as_str(), &instruction.operands[..]) {
        (mnemonic, operands) if operands.iter().any(|o| matches!(o, Operand::Stack(_))) => {
            x87::encode(mnemonic, operands).ok_or("no x87 instruction has this form")?.into()
        }
        ("endbr64", []) => vec![0xf3, 0x0f, 0x1e, 0xfa],
        ("pushf", []) => vec![0x9c],
        ("popf", []) => vec![0x9d],
        ("sysret", []) => vec![0x0f, 0x07],
        ("sysexit", []) => vec![0x0f, 0x35],
        ("jecxz", _) => return Err("`jecxz` is not supported: use `jrcxz`".into()),
        ("ljmp" | "lcall", [Operand::Memory(_, Some(64))]) => {
            return Err(
                "a far pointer is not a `qword`, and assemblers differ on what that means".into()
            );
        }
        ("int", [Operand::Immediate(3)]) => vec![0xcc],
        ("xchg", [Operand::Register(a), Operand::Register(b)]) if a == b && a == "ax" => {
            vec![0x66, 0x90]
        }
        ("push", [Operand::Immediate(value)]) => match i32::try_from(*value as i64) {
            Ok(value @ -128..128) => vec![0x6a, value as u8],
            Ok(value) => [&[0x68][..], &value.to_le_bytes()].concat(),
            Err(_) => return Err(format!("`push` takes a signed 32-bit value, not {value}")),
        },
        // `test` has the same operands, and differs only in its opcode.
        ("nop", [operand @ Operand::Memory(_, Some(width @ (16 | 32)))]) => {
            let register = Operand::Register(if *width == 16 { "ax" } else { "eax" }.into());
            let (mnemonic, operands) = ("test".into(), vec![operand.clone(), register]);
            let mut bytes =
                through_keystone(Instruction { mnemonic, operands, ..instruction.clone() })?;
            let opcode = bytes.iter().take_while(|&&byte| byte != 0x85).count();
            bytes.splice(opcode..=opcode, [0x0f, 0x1f]);
            bytes
        }
        ("nop", [_]) => return Err("a long `nop` takes a `word ptr` or a `dword ptr`".into()),
        _ => return Ok(None),
    }))
}

fn through_keystone(mut instruction: Instruction) -> Checked<Vec<u8>> {
    check_high_bytes(&instruction.operands)?;
    let is_stack_wide = ["call", "jmp", "push", "pop"].contains(&instruction.mnemonic.as_str());
    let mut absolute = None;
    for operand in &mut instruction.operands {
        if let Operand::Memory(address, width) = operand {
            *width = width.or(is_stack_wide.then_some(64));
            // Keystone would make an absolute address relative to rip, so ask for that and mend it.
            if address.base.is_none() && address.index.is_none() {
                absolute = Some(std::mem::replace(&mut address.displacement, PLACEHOLDER));
                address.base = Some("rip".into());
            }
        }
    }
    let assembled = keystone::assemble(Arch::X86_64, &instruction.to_string())?;
    if !says(&assembled.decoded, &instruction.operands) {
        return Err(keystone::misassembled(&assembled.decoded));
    }
    if assembled.bytes.first() == Some(&EVEX) {
        return Err("Keystone encodes this with AVX-512, which cannot be run".into());
    }
    let mut bytes = assembled.bytes.clone();
    if let Some(address) = absolute {
        // ModRM's r/m goes from 5 (rip) to 4, for a SIB byte with no base and no index.
        let at = placeholders(&bytes).next().ok_or(NO_ROOM)?;
        bytes[at - 1] ^= 1;
        bytes.splice(at..at + 4, [0x25].into_iter().chain(address.to_le_bytes()));
    }
    Ok(bytes)
}

fn placeholders(bytes: &[u8]) -> impl Iterator<Item = usize> {
    (0..bytes.len()).filter(|&at| bytes[at..].starts_with(&PLACEHOLDER.to_le_bytes()))
}

/// Keystone ends the process when `ah` meets a register that needs a REX prefix.
fn check_high_bytes(operands: &[Operand]) -> Checked<()> {
    let is_extended = |name: &String| name.contains(|c: char| c.is_ascii_digit());
    let needs_rex = operands.iter().any(|operand| match operand {
        Operand::Register(name) => {
            is_extended(name) || name.starts_with('r') || name.len() == 3 && name.ends_with('l')
        }
        Operand::Memory(address, _) => {
            address.base.iter().chain(address.index.iter().map(|index| &index.0)).any(is_extended)
        }
        _ => false,
    });
    let is_used = |name: &&str| operands.contains(&Operand::Register((*name).into()));
    match ["ah", "bh", "ch", "dh"].into_iter().find(is_used) {
        Some(name) if needs_rex => Err(format!("`{name}` cannot be used with a REX prefix")),
        _ => Ok(()),
    }
}

/// Whether the decoded text has every operand that was written. It may have more, and in another
/// order: `imul rax, 5` decodes as `imul rax, rax, 5`.
fn says(decoded: &str, written: &[Operand]) -> bool {
    let Ok(decoded) = Tokens::new(decoded).and_then(Instruction::parse) else {
        return written.is_empty();
    };
    let width = match decoded.operands.first() {
        Some(Operand::Register(name)) => register_width(name),
        Some(Operand::Memory(_, width)) => *width,
        _ => None,
    };
    // Capstone calls the double that these compare an `xmmword`.
    let is_misnamed = ["comisd", "vcomisd"].contains(&decoded.mnemonic.as_str());
    let same = |written: &Operand, decoded: &Operand| match (written, decoded, width) {
        (Operand::Immediate(a), Operand::Immediate(b), Some(bits @ ..=64)) => {
            fits(*a, bits) && (a - b).trailing_zeros() >= bits
        }
        (Operand::Memory(a, a_width), Operand::Memory(b, b_width), _) => {
            a == b && a_width.zip(*b_width).is_none_or(|(a, b)| a == b || is_misnamed && a == 64)
        }
        _ => written == decoded,
    };
    written.iter().all(|operand| decoded.operands.iter().any(|other| same(operand, other)))
}
