//! What one instruction asks of the detailed model.

use unwind_core::Register;

use super::super::{
    cost::{Class, Cost, Resource},
    time::CYCLE,
};

/// Four instructions enter in a cycle, and four retire.
const SLOT: u8 = CYCLE as u8 / 4;
/// How long after its result a load can retire, and a store after its data is ready.
const LOAD_LAG: u8 = 4 * CYCLE as u8;
const STORE_LAG: u8 = 2 * CYCLE as u8;

/// A move between registers is only a renaming, and a load or a store needs no other unit.
pub(super) const FREE: Class = plain(0);
pub(super) const SIMPLE: Class = plain(1);

/// A class that has more units than the front end can keep busy.
pub(super) const fn plain(latency: u16) -> Class {
    Class { latency, unit: Resource::UNUSED, busy: 0 }
}

/// Times are in ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) struct Work {
    pub(super) inputs: [Resource; 3],
    pub(super) outputs: [Resource; 2],
    pub(super) unit: Resource,
    pub(super) latency: u16,
    pub(super) busy: u16,
    /// What it takes of the front end's width, and of retirement's.
    pub(super) slot: u8,
    pub(super) retiring: u8,
    /// How long after its result it can retire.
    pub(super) lag: u8,
    pub(super) control: Control,
    pub(super) access: Option<Access>,
}

/// What it means for the instruction after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Control {
    Next,
    /// A direct jump or call, or a return: the front end always knows where it goes.
    Certain,
    /// A conditional or an indirect branch.
    Predicted,
    /// Nothing starts until it has retired.
    Serialising,
    /// A string instruction, which may come again.
    Repeats,
}

/// A load, a store or both, at `base + (index << shift) + displacement`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Access {
    pub(super) base: Base,
    pub(super) index: Option<(Register, u8)>,
    pub(super) displacement: i32,
    pub(super) size: u8,
    /// The registers of the address, and the one that moves on by itself.
    pub(super) waits_for: [Resource; 2],
    pub(super) stepped: Resource,
    pub(super) loads: bool,
    pub(super) stores: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    None,
    Sp,
    Pc,
    Register(Register),
}

impl Work {
    /// One that reads and writes no register.
    pub(in super::super) const fn new(class: Class) -> Self {
        Self {
            inputs: [Resource::READY; 3],
            outputs: [Resource::UNUSED; 2],
            unit: class.unit,
            latency: class.latency * CYCLE,
            busy: class.busy,
            slot: SLOT,
            retiring: SLOT,
            lag: 0,
            control: Control::Next,
            access: None,
        }
    }

    /// One with the registers that the simple model has found.
    pub(super) fn like(
        cost: &Cost,
        class: Class,
        control: Control,
        access: Option<Access>,
    ) -> Self {
        let lag = match access {
            Some(Access { loads: true, .. }) => LOAD_LAG,
            Some(_) if control == Control::Next => STORE_LAG,
            _ => 0,
        };
        Self {
            inputs: cost.inputs,
            outputs: cost.outputs,
            lag,
            control,
            access,
            ..Self::new(class)
        }
    }

    /// The same for a conditional branch that is fused with the comparison before it.
    pub(super) fn fused(self) -> Self {
        Self { slot: SLOT - 1, retiring: 1, ..self }
    }
}

impl Access {
    #[inline(always)]
    pub(super) fn address(&self, pc: u64, sp: u64, read: impl Fn(Register) -> u64) -> u64 {
        let base = match self.base {
            Base::Sp => sp,
            Base::Register(register) => read(register),
            Base::Pc => pc,
            Base::None => 0,
        };
        let index = self.index.map_or(0, |(register, shift)| read(register) << shift);
        base.wrapping_add(index).wrapping_add_signed(self.displacement.into())
    }
}
