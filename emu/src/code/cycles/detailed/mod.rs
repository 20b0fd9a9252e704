//! The detailed model: a core that overlaps whatever its window holds.

pub(super) mod aarch64;
mod caches;
mod memory;
mod predictor;
#[cfg(test)]
mod tests;
mod work;
pub(super) mod x86_64;

use memory::{LINE, Memory};
use predictor::Predictor;
use unwind_core::Register;
pub(super) use work::Work;
use work::{Access, Control};

use super::{Cost, Cycles, cost::Resource};

const CYCLE: u64 = super::time::CYCLE as u64;

const WINDOW: usize = 128;
/// The least time from one taken branch to the next.
const TAKEN: u64 = 2 * CYCLE;
/// From a mispredicted branch's result to the first instruction after it.
const REDIRECT: u64 = 14 * CYCLE;
/// What a string instruction takes besides its rounds.
const STRING: u64 = 20 * CYCLE;

/// Turns a stream of instructions, and the addresses that they use, into the time spent at each.
///
/// An interrupt is taken when the oldest instruction retires, and so finds the thread at the one
/// after it. A stop is therefore charged the time for which the instruction before it was the oldest.
#[derive(Clone)]
pub struct Core {
    /// When each register and each unit is next ready.
    ready: [u64; Resource::COUNT],
    /// When the front end can deliver the next instruction, and when it last took a branch.
    front: u64,
    taken: u64,
    /// When each of the latest instructions retires, and how many there have been.
    window: [u64; WINDOW],
    count: usize,
    memory: Memory,
    predictor: Predictor,
    last: Last,
}

/// The instruction before.
#[derive(Clone, Copy)]
struct Last {
    /// The address after it.
    end: u64,
    line: u64,
    control: Control,
    done: u64,
    retired: u64,
    /// For how long it was the oldest.
    wait: u64,
}

impl Default for Core {
    fn default() -> Self {
        Self::new()
    }
}

impl Core {
    /// A core that has run nothing. The first lines and branches that it meets cost no miss.
    pub fn new() -> Self {
        Self {
            ready: [0; Resource::COUNT],
            front: 0,
            taken: 0,
            window: [0; WINDOW],
            count: 0,
            memory: Memory::new(),
            predictor: Predictor::new(),
            last: Last {
                end: 0,
                line: 0,
                control: Control::Next,
                done: 0,
                retired: 0,
                wait: CYCLE,
            },
        }
    }

    /// Runs the instruction at `pc` and gives the time spent at its stop, which is never zero.
    /// `read` gives a register as it is before the instruction.
    #[inline(always)]
    pub fn step(
        &mut self,
        pc: u64,
        sp: u64,
        cost: &Cost,
        read: impl Fn(Register) -> u64,
    ) -> Cycles {
        let (work, end, line) = (&cost.work, pc.wrapping_add(cost.length.into()), pc / LINE);
        if self.last.control != Control::Next {
            self.steer(pc);
        }
        if line != self.last.line {
            self.front += self.memory.fetch(pc);
        }
        let oldest = self.count % WINDOW;
        let entered = self.front.max(self.window[oldest]);
        self.front = entered + u64::from(work.slot);

        let mut start = self.after(entered, work.inputs);
        if work.busy > 0 {
            // A unit counts throughput alone, as in the simple model.
            let turn = entered.max(*self.ready(work.unit));
            (*self.ready(work.unit), start) = (turn + u64::from(work.busy), start.max(turn));
        }
        if let Some(access) = &work.access {
            let address = access.address(end, sp, read);
            start = self.access(access, address, [entered, start, work.latency.into()]);
        }
        let done = start + u64::from(work.latency);
        for output in work.outputs {
            *self.ready(output) = done;
        }

        let Last { retired: before, wait: owed, .. } = self.last;
        let retired = (done + u64::from(work.lag)).max(before + u64::from(work.retiring));
        (self.window[oldest], self.count) = (retired, oldest + 1);
        self.last =
            Last { end, line, control: work.control, done, retired, wait: retired - before };
        Cycles(owed)
    }

    /// Has the front end go from the last instruction to `pc`.
    #[inline(always)]
    fn steer(&mut self, pc: u64) {
        let Last { end, control, done, retired, .. } = self.last;
        match control {
            Control::Predicted if !self.predictor.foresees(end, pc) => {
                self.front = self.front.max(done + REDIRECT);
            }
            Control::Serialising => self.front = self.front.max(retired),
            Control::Repeats if pc == end => self.front += STRING,
            Control::Repeats => return,
            _ => {}
        }
        if pc != end {
            self.predictor.note_taken(end, pc);
            self.front = self.front.max(self.taken + TAKEN);
            self.taken = self.front;
        }
    }

    /// Gives the time at which the operation starts, which is `start` but for its access.
    #[inline(always)]
    fn access(&mut self, access: &Access, address: u64, times: [u64; 3]) -> u64 {
        let [entered, mut start, latency] = times;
        let bytes = address..address.wrapping_add(access.size.into());
        if access.loads {
            let asked = self.after(entered, access.waits_for);
            start = start.max(self.memory.load(&bytes, asked));
        }
        if access.stores {
            start = start.max(entered + self.memory.prepare_store(address));
            self.memory.store(&bytes, start + latency, self.last.retired);
        }
        if access.stepped != Resource::UNUSED {
            let stepped = self.ready(access.stepped);
            *stepped = entered.max(*stepped) + CYCLE;
        }
        start
    }

    #[inline(always)]
    fn after<const N: usize>(&mut self, time: u64, registers: [Resource; N]) -> u64 {
        registers.into_iter().fold(time, |time, register| time.max(*self.ready(register)))
    }

    #[inline(always)]
    fn ready(&mut self, resource: Resource) -> &mut u64 {
        &mut self.ready[usize::from(resource.0) % Resource::COUNT]
    }
}
