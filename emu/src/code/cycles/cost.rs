//! What one instruction asks of the pipeline.

use capstone::{Insn, InsnDetail, arch::ArchDetail};

use super::{aarch64, detailed::Work, time::CYCLE, x86_64};

/// Something that an instruction can wait for: a register or an execution unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Resource(pub(super) u8);

impl Resource {
    /// A power of two, so that a mask stands in for a bounds check.
    pub(super) const COUNT: usize = 128;

    pub(super) const FLAGS: Self = Self(64);
    pub(super) const LOAD: Self = Self(65);
    pub(super) const STORE: Self = Self(66);
    pub(super) const MULTIPLY: Self = Self(67);
    pub(super) const DIVIDE: Self = Self(68);
    pub(super) const VECTOR: Self = Self(69);
    pub(super) const INTEGER: Self = Self(70);
    /// Fills unused inputs. Nothing writes it.
    pub(super) const READY: Self = Self(71);
    /// Fills unused outputs. Nothing waits for it.
    pub(super) const UNUSED: Self = Self(72);

    pub(super) const fn general(number: u32) -> Self {
        Self(number as u8)
    }

    pub(super) const fn vector(number: u32) -> Self {
        Self(32 + number as u8)
    }
}

/// One row of an architecture's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class {
    /// Cycles from the inputs to the result.
    pub(super) latency: u16,
    pub(super) unit: Resource,
    /// How long the unit stays taken, in ticks. Two like units are one that is twice as quick.
    pub(super) busy: u16,
}

impl Class {
    /// A class of which `per_cycle` instructions can start in each cycle.
    pub(super) const fn pipelined(latency: u16, unit: Resource, per_cycle: u16) -> Self {
        Self { latency, unit, busy: CYCLE / per_cycle }
    }

    /// A class that has the divider to itself until it ends.
    pub(super) const fn blocking(latency: u16) -> Self {
        Self::dividing(latency, latency)
    }

    /// A class that keeps the divider for `cycles`.
    pub(super) const fn dividing(latency: u16, cycles: u16) -> Self {
        Self { latency, unit: Resource::DIVIDE, busy: cycles * CYCLE }
    }
}

/// An instruction's latency, registers and execution unit. Times are in ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// The registers that a load waits for.
    pub(super) address: [Resource; 2],
    /// The registers that are needed only once the load, if there is one, has ended.
    pub(super) inputs: [Resource; 3],
    pub(super) outputs: [Resource; 2],
    /// The base register of a pop or an indexed access, which moves without waiting for
    /// the data.
    pub(super) stepped: Resource,
    pub(super) unit: Resource,
    pub(super) load_latency: u16,
    pub(super) latency: u16,
    pub(super) busy: u16,
    /// One issue slot.
    pub(super) slot: u8,
    pub(super) length: u8,
    /// The same for the detailed model.
    pub(super) work: Work,
}

impl Cost {
    /// The cost of an x86-64 (in Intel syntax) or aarch64 instruction.
    pub fn of(instruction: &Insn<'_>, detail: &InsnDetail<'_>) -> Self {
        let mnemonic = instruction.mnemonic().unwrap_or_default();
        let cost = match detail.arch_detail() {
            ArchDetail::X86Detail(operands) => x86_64::cost(mnemonic, detail, &operands),
            ArchDetail::Arm64Detail(operands) => aarch64::cost(mnemonic, detail, &operands),
        };
        Self { length: instruction.len() as u8, ..cost }
    }

    /// One cycle and no dependencies, for `length` bytes that Capstone cannot decode.
    pub fn unknown(length: u8) -> Self {
        Self { length, ..Self::new(Class::pipelined(1, Resource::INTEGER, 1), 1) }
    }

    pub(super) fn new(class: Class, issue_width: u16) -> Self {
        Self {
            address: [Resource::READY; 2],
            inputs: [Resource::READY; 3],
            outputs: [Resource::UNUSED; 2],
            stepped: Resource::UNUSED,
            unit: class.unit,
            load_latency: 0,
            latency: class.latency * CYCLE,
            busy: class.busy,
            slot: (CYCLE / issue_width) as u8,
            length: 0,
            work: Work::new(class),
        }
    }

    /// Puts a load of `latency` cycles in front of the operation.
    pub(super) fn load(&mut self, latency: u16, address: impl Iterator<Item = Resource>) {
        self.load_latency = latency * CYCLE;
        address.for_each(|register| add(&mut self.address, Resource::READY, register));
    }

    pub(super) fn read(&mut self, register: Resource) {
        if !self.address.contains(&register) {
            add(&mut self.inputs, Resource::READY, register);
        }
    }

    pub(super) fn write(&mut self, register: Resource) {
        if register != self.stepped {
            add(&mut self.outputs, Resource::UNUSED, register);
        }
    }
}

/// The rare register that does not fit goes untracked, which keeps every step the same few loads.
fn add(list: &mut [Resource], free: Resource, register: Resource) {
    if let Some(place) = list.iter_mut().find(|place| [free, register].contains(place)) {
        *place = register;
    }
}
