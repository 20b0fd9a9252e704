//! What a frame has done with its registers so far, as the text of its instructions tells.
//!
//! In one run, any register that points into the stack is at some distance from the CFA, and any
//! word that equals a register may be its copy. This says which of those are no accident.

use unwind_core::{Arch, Register};

use crate::{code::signed, session::Stop};

/// A register's value that has been put on the stack.
#[derive(Clone, Copy)]
pub(super) struct Spill {
    pub(super) address: u64,
    pub(super) of: Register,
    pub(super) value: u64,
    /// Whether the value is at a fixed distance from the CFA.
    pub(super) is_steady: bool,
    /// Whether the address is.
    pub(super) has_steady_address: bool,
}

pub(super) struct Habits {
    /// The registers that are at the same distance from the CFA whenever control comes this way.
    steady: Vec<Register>,
    pub(super) spills: Vec<Spill>,
    /// The frame's latest instruction, and the registers before it.
    last: (String, Vec<u64>),
}

fn snapshot(stop: &Stop<'_>) -> (String, Vec<u64>) {
    let value = |register| stop.registers().get(register).unwrap_or(0);
    (stop.instruction(), all_registers(stop.process().arch).map(value).collect())
}

pub(super) fn all_registers(arch: Arch) -> impl Iterator<Item = Register> {
    (0..arch.register_names().len() as u16).map(Register)
}

/// The whole registers that some operands name.
fn named(operands: &str, arch: Arch) -> Vec<Register> {
    let find = |word| all_registers(arch).find(|register| register.name(arch) == word);
    operands.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(find).collect()
}

/// The base and the offset of `rsp + 8]` or `sp, #-16]!`.
fn address(text: &str, arch: Arch) -> Option<(Register, i64)> {
    let inside = text.split_once(']')?.0.replace([' ', ',', '#', '+'], "");
    let base = *named(text, arch).first()?;
    let offset = inside.strip_prefix(base.name(arch))?;
    Some((base, if offset.is_empty() { 0 } else { signed(offset)? }))
}

impl Habits {
    /// At a frame's first stop.
    pub(super) fn new(stop: &Stop<'_>) -> Self {
        let steady = vec![stop.process().arch.stack_pointer()];
        Self { steady, spills: Vec::new(), last: snapshot(stop) }
    }

    pub(super) fn is_steady(&self, register: Register) -> bool {
        self.steady.contains(&register)
    }

    /// At each later one.
    pub(super) fn follow(&mut self, stop: &Stop<'_>) {
        let (text, before) = std::mem::replace(&mut self.last, snapshot(stop));
        let (arch, sp) = (stop.process().arch, stop.process().arch.stack_pointer());
        let (operation, operands) = text.split_once(' ').unwrap_or((&text, ""));
        let (plain, memory) = operands.split_once('[').unwrap_or((operands, ""));
        let place = address(memory, arch);
        let stored = match (operation, place) {
            ("push", _) if memory.is_empty() => Some(((sp, -8), named(plain, arch))),
            ("str" | "stur" | "stp", Some(place)) => Some((place, named(plain, arch))),
            ("mov", Some(place)) if plain == "qword ptr " => {
                memory.split_once(']').map(|(_, source)| (place, named(source, arch)))
            }
            _ => None,
        };
        let is_store = stored.is_some();
        if let Some((place, sources)) = stored {
            self.store(place, &sources, &before);
        }
        let is_whole = |spill: &Spill| stop.memory().word(spill.address) == Ok(spill.value);
        self.spills.retain(|spill| stop.stack_bounds().contains(&spill.address) && is_whole(spill));

        let all = named(operands, arch);
        let is_load = matches!(operation, "pop" | "ldr" | "ldur" | "ldp")
            || operation == "mov" && !memory.is_empty();
        let is_steady = |&register: &Register| {
            let (was, is) = (before[usize::from(register.0)], self.last.1[usize::from(register.0)]);
            let is_target = operands.split(',').next() == Some(register.name(arch))
                && !is_store
                && !matches!(operation, "cmp" | "test" | "call" | "push");
            let is_stepped = register == sp || place.is_some_and(|place| place.0 == register);
            match (operation, &all[..]) {
                ("leave", _) if register == sp => self.is_steady(arch.frame_pointer()),
                _ if !is_target && (was == is || is_stepped) => self.is_steady(register),
                _ if is_load => {
                    self.spills.iter().any(|spill| spill.is_steady && spill.value == is)
                }
                ("add" | "sub", [_]) if memory.is_empty() => self.is_steady(register),
                ("add" | "sub", [_, source]) if arch == Arch::Aarch64 => self.is_steady(*source),
                ("mov" | "lea", [_, source]) => self.is_steady(*source),
                _ => false,
            }
        };
        self.steady = all_registers(arch).filter(is_steady).collect();
    }

    fn store(&mut self, (base, offset): (Register, i64), sources: &[Register], before: &[u64]) {
        let start = before[usize::from(base.0)].wrapping_add_signed(offset);
        for (index, &of) in sources.iter().enumerate() {
            let (address, value) =
                (start.wrapping_add(8 * index as u64), before[usize::from(of.0)]);
            let (is_steady, has_steady_address) = (self.is_steady(of), self.is_steady(base));
            self.spills.retain(|spill| spill.address != address);
            self.spills.push(Spill { address, of, value, is_steady, has_steady_address });
        }
    }
}
