//! The operands of an x86-64 instruction, read from Capstone's text.

use unwind_core::Register;

use super::{Result, load, mask, store};
use crate::{
    code::{Site, decode::number},
    tracee::{
        Tracee,
        unicorn::{Control, Machine, MachineError},
    },
};

pub(super) const CARRY: u64 = 1;
pub(super) const PARITY: u64 = 1 << 2;
pub(super) const ADJUST: u64 = 1 << 4;
pub(super) const ZERO: u64 = 1 << 6;
pub(super) const SIGN: u64 = 1 << 7;
pub(super) const OVERFLOW: u64 = 1 << 11;
pub(super) const ARITHMETIC: u64 = CARRY | PARITY | ADJUST | ZERO | SIGN | OVERFLOW;

#[derive(Clone, Copy)]
enum Place {
    /// With the bit at which it starts, which is 8 for `ah`.
    General(Register, u32),
    Xmm(u8),
    /// Counts from the top of the x87's stack, which MMX sets to zero.
    Mmx(u8),
    Memory(u64),
    Immediate(u64),
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    place: Place,
    pub(super) bits: u32,
}

impl Operand {
    /// The low bits of a general register.
    pub(super) fn general(register: Register, bits: u32) -> Self {
        Self { place: Place::General(register, 0), bits }
    }

    pub(super) fn is_mmx(self) -> bool {
        matches!(self.place, Place::Mmx(_))
    }

    pub(super) fn address(self) -> Result<u64> {
        if let Place::Memory(address) = self.place {
            Ok(address)
        } else {
            Err(MachineError::Invalid)
        }
    }
}

/// A machine, and an instruction's operands in it.
pub(super) struct Operands<'a> {
    pub(super) machine: &'a mut Machine,
    /// In Intel's order. Those that the instruction lacks are zero.
    pub(super) list: [Operand; 3],
    /// Whether the instruction has `REX.W`.
    pub(super) is_wide: bool,
}

impl<'a> Operands<'a> {
    pub(super) fn new(machine: &'a mut Machine, site: &Site) -> Result<Self> {
        let next = site.pc.wrapping_add(site.instruction.length.into());
        let mut list = [Operand { place: Place::Immediate(0), bits: 8 }; 3];
        let texts = site.instruction.operands.split(", ");
        let texts = texts.filter(|text| !text.is_empty() && !text.starts_with("st("));
        for (operand, text) in list.iter_mut().zip(texts) {
            *operand = parse(text, machine, next).ok_or(MachineError::Invalid)?;
        }
        let is_wide = site.bytes.windows(2).find(|pair| pair[1] == 0x0f);
        Ok(Self { machine, list, is_wide: is_wide.is_some_and(|pair| pair[0] & 0xf8 == 0x48) })
    }

    pub(super) fn get(&self, index: usize) -> Result<u128> {
        self.read(self.list[index])
    }

    /// Sets the first operand.
    pub(super) fn set(&mut self, value: u128) -> Result {
        self.write(self.list[0], value)
    }

    pub(super) fn read(&self, Operand { place, bits }: Operand) -> Result<u128> {
        let value = match place {
            Place::General(register, shift) => (self.machine.register(register) >> shift).into(),
            Place::Xmm(number) => self.machine.xmm(number)?,
            Place::Mmx(number) => self.machine.st(number)?,
            Place::Immediate(value) => value.into(),
            Place::Memory(address) => {
                let mut bytes = [0; 16];
                load(self.machine, address, &mut bytes[..bits as usize / 8])?;
                u128::from_le_bytes(bytes)
            }
        };
        Ok(value & mask(bits))
    }

    pub(super) fn write(&mut self, Operand { place, bits }: Operand, value: u128) -> Result {
        let (machine, value) = (&mut *self.machine, value & mask(bits));
        match place {
            Place::General(register, shift) => {
                let kept = if bits < 32 { !(mask(bits) << shift) as u64 } else { 0 };
                let value = machine.register(register) & kept | (value as u64) << shift;
                machine.set_register(register, value)
            }
            Place::Xmm(number) => machine.set_xmm(number, value),
            Place::Mmx(number) => machine.set_st(number, 0xffff << 64 | value),
            Place::Memory(at) => store(machine, at, &value.to_le_bytes()[..bits as usize / 8]),
            Place::Immediate(_) => Err(MachineError::Invalid),
        }
    }

    /// Sets the flags in `which` as they are in `values`.
    pub(super) fn set_flags(&mut self, which: u64, values: u64) -> Result {
        let flags = self.machine.control(Control::Flags) & !which | values & which;
        self.machine.set_control(Control::Flags, flags)
    }
}

/// `flag` if it is set, or else nothing.
pub(super) fn when(is_set: bool, flag: u64) -> u64 {
    if is_set { flag } else { 0 }
}

/// Reads `r9d`, `xmm1`, `0x10` or `dword ptr fs:[rax + rcx*4 - 8]`.
fn parse(text: &str, machine: &Machine, next: u64) -> Option<Operand> {
    let (place, bits) = if let Some((before, sum)) = text.split_once('[') {
        let base = match before.rsplit(' ').next() {
            Some("fs:") => machine.control(Control::FsBase),
            Some("gs:") => machine.control(Control::GsBase),
            _ => 0,
        };
        let bits = match before.split(' ').next() {
            Some("byte") => 8,
            Some("word") => 16,
            Some("dword") => 32,
            Some("qword") => 64,
            _ => 128,
        };
        (Place::Memory(base.wrapping_add(offset(sum.strip_suffix(']')?, machine, next)?)), bits)
    } else if let Some(digits) = text.strip_prefix("xmm") {
        (Place::Xmm(digits.parse().ok()?), 128)
    } else if let Some(digits) = text.strip_prefix("mm") {
        (Place::Mmx(digits.parse().ok()?), 64)
    } else if let Some(value) = number(text) {
        (Place::Immediate(value), 8)
    } else {
        return general(text);
    };
    Some(Operand { place, bits })
}

fn offset(sum: &str, machine: &Machine, next: u64) -> Option<u64> {
    let (mut total, mut sign, mut width) = (0_u64, 1, 64);
    for term in sum.split(' ') {
        let (term, scale) = term.split_once('*').unwrap_or((term, "1"));
        let (value, bits) = match (term, general(term)) {
            ("+" | "-", _) => {
                sign = if term == "+" { 1 } else { u64::MAX };
                continue;
            }
            ("rip", _) => (next, 64),
            ("eip", _) => (next, 32),
            ("riz" | "eiz", _) => continue,
            (_, Some(Operand { place: Place::General(register, _), bits })) => {
                (machine.register(register), bits)
            }
            _ => (number(term)?, 64),
        };
        total = total.wrapping_add(value.wrapping_mul(number(scale)?).wrapping_mul(sign));
        width = width.min(bits);
    }
    Some(total & mask(width) as u64)
}

fn general(name: &str) -> Option<Operand> {
    // In DWARF's order.
    const NAMES: [([&str; 8], u32, u32); 5] = [
        (["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"], 64, 0),
        (["eax", "edx", "ecx", "ebx", "esi", "edi", "ebp", "esp"], 32, 0),
        (["ax", "dx", "cx", "bx", "si", "di", "bp", "sp"], 16, 0),
        (["al", "dl", "cl", "bl", "sil", "dil", "bpl", "spl"], 8, 0),
        (["ah", "dh", "ch", "bh", "", "", "", ""], 8, 8),
    ];
    let named = NAMES.iter().find_map(|(names, bits, shift)| {
        let register = Register(names.iter().position(|known| *known == name)? as u16);
        Some(Operand { place: Place::General(register, *shift), bits: *bits })
    });
    named.or_else(|| {
        let name = name.strip_prefix('r')?;
        let (digits, bits) = [("d", 32), ("w", 16), ("b", 8), ("", 64)]
            .into_iter()
            .find_map(|(suffix, bits)| Some((name.strip_suffix(suffix)?, bits)))?;
        Some(Operand::general(Register(digits.parse().ok()?), bits))
    })
}
