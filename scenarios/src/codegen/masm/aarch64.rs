//! The macro-assembler's aarch64 back end.

use unwind_core::{Arch, Register};

use super::isa::{Address, Code, Isa, Roles, Source, When, code};
use crate::assembler::Item;

pub(super) struct Aarch64;

const ROLES: Roles = Roles {
    value: Register(0),
    callee: Register(12),
    a: Register(10),
    b: Register(11),
    walked: Register(8),
    walked_word: Register(9),
};

/// The largest immediate of `add`, `sub` and `cmp`.
const MAX_IMMEDIATE: u32 = 0xfff;

fn name(register: Register) -> &'static str {
    register.name(Arch::Aarch64)
}

/// `ldr` or `str`, in the form that takes this offset.
fn access(verb: &str, register: &str, Address { base, offset }: Address) -> Code {
    match offset {
        0 => code!("{verb}r {register}, [{}]", name(base)),
        ..0 => code!("{verb}ur {register}, [{}, #-{:#x}]", name(base), offset.unsigned_abs()),
        _ => code!("{verb}r {register}, [{}, #{offset:#x}]", name(base)),
    }
}

impl Aarch64 {
    /// A register that holds `source`, and the code that puts it there.
    fn in_register(&self, source: &Source) -> (Code, &'static str) {
        match *source {
            Source::Number(0) => (Vec::new(), "xzr"),
            Source::Register(register) if register != Arch::Aarch64.stack_pointer() => {
                (Vec::new(), name(register))
            }
            _ => (self.load(ROLES.b, source), name(ROLES.b)),
        }
    }

    /// An arithmetic instruction whose last operand is `source`.
    fn with_operand(&self, start: &str, source: &Source) -> Code {
        let (before, operand) = match *source {
            Source::Number(number) if number <= MAX_IMMEDIATE.into() => {
                return code!("{start} #{number:#x}");
            }
            _ => self.in_register(source),
        };
        [before, code!("{start} {operand}")].concat()
    }

    fn transfer(&self, mnemonic: &str, target: &Source) -> Code {
        if let Source::Label(label) = target {
            return code!("{mnemonic} {label}");
        }
        let (before, register) = self.in_register(target);
        [before, code!("{mnemonic}r {register}")].concat()
    }
}

impl Isa for Aarch64 {
    fn roles(&self) -> Roles {
        ROLES
    }

    fn load(&self, to: Register, from: &Source) -> Code {
        let target = name(to);
        match *from {
            Source::Register(base) | Source::Sum(Address { base, offset: 0 }) => {
                code!("mov {target}, {}", name(base))
            }
            Source::Number(number) => {
                let high = [16, 32, 48].map(|shift| (shift, number >> shift & 0xffff));
                let high = high.into_iter().filter(|&(_, part)| part != 0);
                let high = high
                    .flat_map(|(shift, part)| code!("movk {target}, #{part:#x}, lsl #{shift:#x}"));
                code!("movz {target}, #{:#x}", number & 0xffff).into_iter().chain(high).collect()
            }
            Source::Label(ref label) => vec![Item::LoadAddress(to, label.clone())],
            Source::Memory(at) => access("ld", target, at),
            Source::Sum(Address { base, offset }) => {
                let (verb, size) = (if offset < 0 { "sub" } else { "add" }, offset.unsigned_abs());
                let low = code!("{verb} {target}, {}, #{:#x}", name(base), size & MAX_IMMEDIATE);
                match size >> 12 {
                    0 => low,
                    high => {
                        [low, code!("{verb} {target}, {target}, #{high:#x}, lsl #0xc")].concat()
                    }
                }
            }
        }
    }

    fn store(&self, to: Address, from: &Source) -> Code {
        let (before, register) = self.in_register(from);
        [before, access("st", register, to)].concat()
    }

    fn add(&self, to: Register, from: &Source) -> Code {
        self.with_operand(&format!("add {0}, {0},", name(to)), from)
    }

    fn add_words(&self, to: Register, count: Register) -> Code {
        code!("add {0}, {0}, {1}, lsl #0x3", name(to), name(count))
    }

    fn scale(&self, register: Register, shift: u8) -> Code {
        code!("add {0}, {0}, {0}, lsl #{shift:#x}", name(register))
    }

    fn subtract(&self, from: Register, amount: Register) -> Code {
        code!("sub {0}, {0}, {1}", name(from), name(amount))
    }

    fn shift_left(&self, register: Register, bits: u8) -> Code {
        code!("lsl {0}, {0}, #{bits:#x}", name(register))
    }

    fn shift_right(&self, register: Register, bits: u8) -> Code {
        code!("lsr {0}, {0}, #{bits:#x}", name(register))
    }

    fn keep_bits(&self, register: Register, bits: u8) -> Code {
        code!("and {0}, {0}, #{1:#x}", name(register), (1u64 << bits) - 1)
    }

    fn branch(&self, left: Register, when: When, right: &Source, label: &str) -> Code {
        let (on_zero, condition) = match when {
            When::Equal => (Some("cbz"), "eq"),
            When::NotEqual => (Some("cbnz"), "ne"),
            When::Below => (None, "lo"),
            When::AtLeast => (None, "hs"),
        };
        if let (Some(on_zero), Source::Number(0)) = (on_zero, right) {
            return code!("{on_zero} {}, {label}", name(left));
        }
        [self.with_operand(&format!("cmp {},", name(left)), right), code!("b.{condition} {label}")]
            .concat()
    }

    fn jump(&self, target: &Source) -> Code {
        self.transfer("b", target)
    }

    fn call(&self, target: &Source) -> Code {
        self.transfer("bl", target)
    }

    fn ret(&self, _: i32) -> Code {
        code!("ret")
    }

    fn push(&self, stack: Register, values: &[Source]) -> Code {
        let (before, registers): (Vec<_>, Vec<_>) =
            values.iter().rev().map(|v| self.in_register(v)).unzip();
        let (size, base) = (8 * values.len(), name(stack));
        // Nothing may live below the real stack pointer, so that moves first.
        let room = if base == "sp" { Vec::new() } else { code!("sub sp, {base}, #{size:#x}") };
        let mnemonic = if values.len() == 2 { "stp" } else { "str" };
        [
            before.concat(),
            room,
            code!("{mnemonic} {}, [{base}, #-{size:#x}]!", registers.join(", ")),
        ]
        .concat()
    }

    fn pop(&self, stack: Register, registers: &[Register]) -> Code {
        let names: Vec<_> = registers.iter().map(|&register| name(register)).collect();
        let mnemonic = if names.len() == 2 { "ldp" } else { "ldr" };
        code!("{mnemonic} {}, [{}], #{:#x}", names.join(", "), name(stack), 8 * names.len())
    }

    fn patch_site(&self) -> Code {
        [code!("nop"), code!("nop")].concat()
    }

    fn patched_jump(&self, from: u64, to: u64) -> u64 {
        // `b`, then `brk #0`.
        0xd420_0000_1400_0000 | to.wrapping_sub(from) >> 2 & 0x3ff_ffff
    }

    fn trap(&self) -> Code {
        code!("brk #0x0")
    }

    fn synchronise_code(&self) -> Code {
        code!("isb")
    }
}
