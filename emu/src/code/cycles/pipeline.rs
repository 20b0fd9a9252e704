//! An out-of-order core, reduced to the time at which each register and unit is next ready.

use super::{Cost, Cycles, cost::Resource, time::CYCLE};

/// What the front end loses at a taken branch that it predicted.
const TAKEN_BRANCH: u64 = CYCLE as u64;

/// Turns a stream of instructions into the time spent at each.
///
/// Instructions issue in order, run when their inputs and their unit are ready, and retire in
/// order. Each is charged the time for which it is the oldest one not yet retired, since that is
/// where an interrupt would find the thread. A taken branch drains the pipeline, so the cycles of a
/// function do not depend on its callers or callees.
#[derive(Clone, Debug)]
pub struct Pipeline {
    ready: [u64; Resource::COUNT],
    issued: u64,
    retired: u64,
    fall_through: u64,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self::new()
    }
}

impl Pipeline {
    /// An empty pipeline.
    pub const fn new() -> Self {
        Self { ready: [0; Resource::COUNT], issued: 0, retired: 0, fall_through: u64::MAX }
    }

    /// Runs the instruction at `pc` and gives the time spent at its stop, which is never zero.
    #[inline]
    pub fn step(&mut self, pc: u64, cost: &Cost) -> Cycles {
        if pc != self.fall_through {
            self.issued = self.retired + TAKEN_BRANCH;
        }
        self.fall_through = pc.wrapping_add(cost.length.into());
        let issued = self.issued;
        self.issued += u64::from(cost.slot);

        // A unit counts throughput alone: an instruction that waits for its inputs does not hold up
        // a later one that has them.
        let turn = issued.max(*self.ready(cost.unit));
        *self.ready(cost.unit) = turn + u64::from(cost.busy);

        let loaded = self.after(turn, cost.address) + u64::from(cost.load_latency);
        let done = self.after(loaded, cost.inputs) + u64::from(cost.latency);
        let stepped = self.ready(cost.stepped);
        *stepped = issued.max(*stepped) + u64::from(CYCLE);
        for output in cost.outputs {
            *self.ready(output) = done;
        }

        let spent = done.saturating_sub(self.retired).max(cost.slot.into());
        self.retired += spent;
        Cycles(spent)
    }

    #[inline]
    fn after<const N: usize>(&mut self, time: u64, registers: [Resource; N]) -> u64 {
        registers.into_iter().fold(time, |time, register| time.max(*self.ready(register)))
    }

    #[inline]
    fn ready(&mut self, resource: Resource) -> &mut u64 {
        &mut self.ready[usize::from(resource.0) % Resource::COUNT]
    }
}
