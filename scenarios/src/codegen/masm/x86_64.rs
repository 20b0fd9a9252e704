//! The macro-assembler's x86-64 back end.

use unwind_core::{Arch, Register};

use super::isa::{Address, Code, Isa, Roles, Source, When, code};
use crate::assembler::Item;

pub(super) struct X86_64;

const ROLES: Roles = Roles {
    value: Register(0),
    callee: Register(0),
    a: Register(10),
    b: Register(11),
    walked: Register(8),
    walked_word: Register(9),
};

fn name(register: Register) -> &'static str {
    register.name(Arch::X86_64)
}

fn memory(Address { base, offset }: Address) -> String {
    match offset {
        0 => format!("[{}]", name(base)),
        ..0 => format!("[{} - {:#x}]", name(base), offset.unsigned_abs()),
        _ => format!("[{} + {offset:#x}]", name(base)),
    }
}

impl X86_64 {
    /// An instruction's text for `source`, and the code that must come before it.
    fn operand(&self, source: &Source, may_be_memory: bool) -> (Code, String) {
        match *source {
            Source::Register(register) => (Vec::new(), name(register).into()),
            Source::Number(number) if i32::try_from(number).is_ok() => {
                (Vec::new(), format!("{number:#x}"))
            }
            Source::Memory(at) if may_be_memory => {
                (Vec::new(), format!("qword ptr {}", memory(at)))
            }
            _ => (self.load(ROLES.b, source), name(ROLES.b).into()),
        }
    }

    fn with_operand(&self, start: &str, source: &Source, may_be_memory: bool) -> Code {
        let (before, operand) = self.operand(source, may_be_memory);
        [before, code!("{start} {operand}")].concat()
    }

    fn transfer(&self, mnemonic: &str, target: &Source) -> Code {
        match target {
            Source::Label(label) => code!("{mnemonic} {label}"),
            _ => self.with_operand(mnemonic, target, true),
        }
    }
}

impl Isa for X86_64 {
    fn roles(&self) -> Roles {
        ROLES
    }

    fn load(&self, to: Register, from: &Source) -> Code {
        match *from {
            Source::Register(base) | Source::Sum(Address { base, offset: 0 }) => {
                code!("mov {}, {}", name(to), name(base))
            }
            Source::Number(number) if i32::try_from(number).is_ok() => {
                code!("mov {}, {number:#x}", name(to))
            }
            Source::Number(number) => code!("movabs {}, {number:#x}", name(to)),
            Source::Label(ref label) => vec![Item::LoadAddress(to, label.clone())],
            Source::Memory(at) => code!("mov {}, qword ptr {}", name(to), memory(at)),
            Source::Sum(Address { base, offset }) if base == to => {
                code!(
                    "{} {}, {:#x}",
                    if offset < 0 { "sub" } else { "add" },
                    name(to),
                    offset.unsigned_abs()
                )
            }
            Source::Sum(at) => code!("lea {}, {}", name(to), memory(at)),
        }
    }

    fn store(&self, to: Address, from: &Source) -> Code {
        self.with_operand(&format!("mov qword ptr {},", memory(to)), from, false)
    }

    fn add(&self, to: Register, from: &Source) -> Code {
        self.with_operand(&format!("add {},", name(to)), from, true)
    }

    fn add_words(&self, to: Register, count: Register) -> Code {
        code!("lea {0}, [{0} + {1}*0x8]", name(to), name(count))
    }

    fn scale(&self, register: Register, shift: u8) -> Code {
        code!("lea {0}, [{0} + {0}*{1:#x}]", name(register), 1 << shift)
    }

    fn subtract(&self, from: Register, amount: Register) -> Code {
        code!("sub {}, {}", name(from), name(amount))
    }

    fn shift_left(&self, register: Register, bits: u8) -> Code {
        code!("shl {}, {bits:#x}", name(register))
    }

    fn shift_right(&self, register: Register, bits: u8) -> Code {
        code!("shr {}, {bits:#x}", name(register))
    }

    fn keep_bits(&self, register: Register, bits: u8) -> Code {
        self.with_operand(&format!("and {},", name(register)), &((1 << bits) - 1).into(), false)
    }

    fn branch(&self, left: Register, when: When, right: &Source, label: &str) -> Code {
        let mnemonic = match when {
            When::Equal => "je",
            When::NotEqual => "jne",
            When::Below => "jb",
            When::AtLeast => "jae",
        };
        [
            self.with_operand(&format!("cmp {},", name(left)), right, true),
            code!("{mnemonic} {label}"),
        ]
        .concat()
    }

    fn jump(&self, target: &Source) -> Code {
        self.transfer("jmp", target)
    }

    fn call(&self, target: &Source) -> Code {
        self.transfer("call", target)
    }

    fn ret(&self, popped: i32) -> Code {
        if popped == 0 { code!("ret") } else { code!("ret {popped:#x}") }
    }

    fn push(&self, _: Register, values: &[Source]) -> Code {
        values.iter().flat_map(|value| self.with_operand("push", value, true)).collect()
    }

    fn pop(&self, _: Register, registers: &[Register]) -> Code {
        registers.iter().flat_map(|&register| code!("pop {}", name(register))).collect()
    }

    fn patch_site(&self) -> Code {
        vec![Item::Bytes(vec![0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0])]
    }

    fn patched_jump(&self, from: u64, to: u64) -> u64 {
        // `jmp rel32`, then three `int3`.
        0xcccc_cc00_0000_00e9 | (to.wrapping_sub(from + 5) & 0xffff_ffff) << 8
    }

    fn trap(&self) -> Code {
        code!("int3")
    }

    fn synchronise_code(&self) -> Code {
        Vec::new()
    }
}
