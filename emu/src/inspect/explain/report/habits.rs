//! What a frame has done with its registers so far, as the text of its instructions tells.
//!
//! In one run, any register that points into the stack is at some distance from the CFA, and any
//! word that equals a register may be its copy. This says which of those are no accident.

use std::collections::HashMap;

use unwind_core::{Arch, Register};

use crate::{code::signed, session::Stop};

/// Values of one family are at the same distances from each other whenever control comes this way.
type Family = u64;

/// That of the CFA.
pub(super) const STEADY: Family = 0;

/// A register's value that has been put on the stack.
#[derive(Clone, Copy)]
pub(super) struct Spill {
    pub(super) of: Register,
    pub(super) value: u64,
    pub(super) value_family: Family,
    pub(super) address: u64,
    pub(super) address_family: Family,
}

pub(super) struct Habits {
    /// By register.
    families: Vec<Family>,
    newest: Family,
    pub(super) spills: Vec<Spill>,
    /// Where sp was when each instruction last ran.
    sps: HashMap<u64, u64>,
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
        let (arch, sps) = (stop.process().arch, [(stop.pc(), stop.sp())].into());
        let first =
            |it: Register| if it == arch.stack_pointer() { STEADY } else { 1 + u64::from(it.0) };
        let families: Vec<_> = all_registers(arch).map(first).collect();
        Self {
            newest: families.len() as u64,
            families,
            spills: Vec::new(),
            sps,
            last: snapshot(stop),
        }
    }

    pub(super) fn family(&self, register: Register) -> Family {
        self.families[usize::from(register.0)]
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
        // A loop that moves sp may go round any number of times.
        let has_drifted = self.sps.insert(stop.pc(), stop.sp()).is_some_and(|was| was != stop.sp());
        let is_constant = memory.is_empty() && !operands.contains(", w");
        let inherited = |register: Register| {
            let (was, is) = (before[usize::from(register.0)], self.last.1[usize::from(register.0)]);
            let is_target = operands.split(',').next() == Some(register.name(arch))
                && !is_store
                && !matches!(operation, "cmp" | "test" | "call" | "push");
            let is_stepped = register == sp || place.is_some_and(|place| place.0 == register);
            match (operation, &all[..]) {
                _ if register == sp && has_drifted => None,
                ("leave", _) if register == sp => Some(self.family(arch.frame_pointer())),
                _ if !is_target && (was == is || is_stepped) => Some(self.family(register)),
                _ if is_load => {
                    self.spills.iter().find(|it| it.value == is).map(|it| it.value_family)
                }
                ("add" | "sub", [_]) if is_constant => Some(self.family(register)),
                ("add" | "sub", [_, source]) if is_constant && arch == Arch::Aarch64 => {
                    Some(self.family(*source))
                }
                ("mov" | "lea", [_, source]) => Some(self.family(*source)),
                _ => None,
            }
        };
        let families: Vec<_> = all_registers(arch).map(inherited).collect();
        for (own, inherited) in self.families.iter_mut().zip(families) {
            self.newest += 1;
            *own = inherited.unwrap_or(self.newest);
        }
    }

    fn store(&mut self, (base, offset): (Register, i64), sources: &[Register], before: &[u64]) {
        let start = before[usize::from(base.0)].wrapping_add_signed(offset);
        for (index, &of) in sources.iter().enumerate() {
            let (address, value) =
                (start.wrapping_add(8 * index as u64), before[usize::from(of.0)]);
            let (value_family, address_family) = (self.family(of), self.family(base));
            self.spills.retain(|spill| spill.address != address);
            self.spills.push(Spill { of, value, value_family, address, address_family });
        }
    }
}
