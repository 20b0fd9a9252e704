//! Runs the guest several instructions at a time, where nobody stops but its calls must be followed.
//!
//! A stride is one of Unicorn's blocks, or the part of one between two instructions that need a look
//! at the machine. Instructions are counted and turns end just as in [`Stepper::run`].

mod stride;

use std::ops::ControlFlow;

pub(crate) use stride::Drift;
use stride::Stride;

use super::{
    Code, Fault, Pause, SiteId, Stepper,
    by_start::ByStart,
    decode::Special,
    stepper::{has_branched, is_echo, is_needed},
};
use crate::tracee::{
    Tracee,
    unicorn::{Machine, Pace},
};

/// Hears of the first instruction of each stride before it runs, and of the others afterwards.
pub(crate) trait Follower {
    type Error;

    /// Whether it can do with that for so many more instructions.
    fn allows(&self, count: u64) -> bool;

    /// Whether it still can once control has gone from the last instruction to `site`.
    fn allows_arrival(&self, code: &Code, site: SiteId) -> bool;

    /// The instruction that it last heard of has run, and control is at `site`. In the middle of a
    /// stride `site` is that same instruction, and `tracee` is already at the end.
    fn arrive(
        &mut self,
        tracee: &impl Tracee,
        code: &Code,
        site: SiteId,
        sp: u64,
    ) -> Result<(), Self::Error>;

    /// Whether this is all that it needs to know of a stride that began with `sp`. If so it has taken
    /// note, and those instructions are skipped.
    fn drifts(&mut self, drift: Drift, sp: u64) -> bool;

    /// It has come to `site`, past `count` instructions that did nothing to sp or the link register,
    /// and at most jumped within their function.
    fn skip(&mut self, count: u64, site: SiteId, sp: u64);
}

/// `None` stands for code that has to run an instruction at a time.
pub(super) type Strides = ByStart<Option<Stride>>;

enum Exit<E> {
    Failed(E),
    HandsOver,
    TurnOver,
    NeedsHook(u64),
    Special(Special),
}

/// One run of the machine.
struct Run<'a, F> {
    machine: &'a Machine,
    code: &'a mut Code,
    strides: &'a mut Strides,
    follower: &'a mut F,
    instructions: &'a mut u64,
    turn_end: u64,
    last: Option<SiteId>,
    /// The stride that is running, and sp at its start.
    running: Option<(usize, u64)>,
    /// Where that ends, and the block that it is in.
    ends: (u64, u64),
}

impl<F: Follower> Run<'_, F> {
    /// `size` is that of the block that starts at `pc`, or zero at an instruction with a hook.
    #[inline(always)]
    fn hook(&mut self, pc: u64, size: u32) -> Result<(), Exit<F::Error>> {
        let machine = self.machine;
        if size > 0 {
            self.ends.1 = pc + u64::from(size);
        } else if !machine.can_run(pc) {
            return self.finish(machine.sp()).and(Err(Exit::HandsOver));
        } else if pc != self.ends.0 {
            return Ok(());
        }
        let (before, range) = (self.running, pc..self.ends.1);
        let before = before.and_then(|(index, sp)| Some((self.strides[index].as_ref()?, sp)));
        let sp =
            before.and_then(|(stride, sp)| stride.sp_after(sp)).unwrap_or_else(|| machine.sp());
        debug_assert_eq!(sp, machine.sp());
        let plain = before.and_then(|(stride, _)| stride.ends_plainly_in);
        let previous = self.running.map(|(index, _)| index);
        self.finish(sp)?;
        if *self.instructions >= self.turn_end && has_branched(self.last, self.code) {
            return Err(Exit::TurnOver);
        }
        let index = match self.strides.find_after(previous, &range) {
            Some(index) => index,
            None => self.strides.insert(range.clone(), Stride::scan(range, self.code, machine)),
        };
        let stride = self.strides[index].as_ref().ok_or(Exit::HandsOver)?;
        if stride.end < self.ends.1 && !machine.is_singled_out(stride.end) {
            return Err(Exit::NeedsHook(stride.end));
        } else if stride.needs_aligned_sp && !sp.is_multiple_of(16)
            || !self.follower.allows(1 + stride.rest())
        {
            return Err(Exit::HandsOver);
        }
        let (code, first) = (&*self.code, stride.first);
        if self.last != Some(first) || !is_echo(code.sites[first].instruction.flow, machine) {
            if plain == Some(stride.function) {
                self.follower.skip(1, first, sp);
            } else if self.follower.allows_arrival(code, first) {
                self.follower.arrive(machine, code, first, sp).map_err(Exit::Failed)?;
            } else {
                return Err(Exit::HandsOver);
            }
            (self.last, *self.instructions) = (Some(first), *self.instructions + 1);
            if stride.is_special
                && let Some(special) = code.sites[first].instruction.special
                && is_needed(special, machine)
            {
                return Err(Exit::Special(special));
            }
        }
        (self.running, self.ends.0) = (Some((index, sp)), stride.end);
        Ok(())
    }

    /// The running stride has ended, and left `sp`.
    #[inline(always)]
    fn finish(&mut self, sp: u64) -> Result<(), Exit<F::Error>> {
        let Some((index, start)) = self.running.take() else { return Ok(()) };
        let Some(stride) = &self.strides[index] else { return Ok(()) };
        (self.last, *self.instructions) = (Some(stride.last()), *self.instructions + stride.rest());
        stride.tell(self.follower, (self.machine, self.code), [start, sp]).map_err(Exit::Failed)
    }

    /// The running stride has faulted at `pc`.
    #[cold]
    fn finish_at(&mut self, pc: u64) -> Result<(), Exit<F::Error>> {
        let running = self.running.and_then(|(index, _)| self.strides[index].as_ref());
        if let Some(part) = running.and_then(|stride| stride.until(pc, self.code, self.machine)) {
            let start = self.code.sites[part.first].pc;
            let index = self.strides.insert(start..start, Some(part));
            self.running = self.running.map(|(_, sp)| (index, sp));
        }
        self.finish(self.machine.sp())
    }
}

impl Stepper {
    /// Runs from the pc. It stops with no error where [`Stepper::run`] has to take over, which must
    /// then come next.
    pub(crate) fn stride<F: Follower>(&mut self, follower: &mut F) -> Pause<Option<F::Error>> {
        let mut last = None;
        loop {
            if self.catch_up(Pace::Blocks).is_err() {
                return Pause::CannotStart;
            }
            let Self { machine, code, strides, instructions, .. } = self;
            code.disturbed.replace(Vec::new()).iter().flatten().for_each(|it| strides.forget(it));
            let (turn_end, running, ends, mut exit) = (self.turn_end, None, (0, 0), None);
            let mut run = Run {
                machine,
                code,
                strides,
                follower,
                instructions,
                turn_end,
                last,
                running,
                ends,
            };
            let result = machine.run(self.pc, &mut |pc, size| match run.hook(pc, size) {
                Ok(()) => ControlFlow::Continue(()),
                Err(reason) => {
                    exit = Some((pc, reason));
                    ControlFlow::Break(())
                }
            });
            self.pc = exit.as_ref().map_or_else(|| machine.pc(), |exit| exit.0);
            let exit = exit.map(|exit| exit.1).or_else(|| run.finish_at(self.pc).err());
            (last, self.sender) = (run.last, run.last);
            let pause = match (exit, last) {
                (Some(Exit::Failed(error)), _) => return Pause::Stopped(Some(error)),
                (Some(Exit::TurnOver), _) => return Pause::TurnOver,
                (Some(Exit::NeedsHook(pc)), _) => {
                    self.machine.single_out(pc).map(|()| None).map_err(Fault::from)
                }
                (Some(Exit::Special(special)), Some(id)) => self.stand_in(special, id),
                (None, Some(_)) => Err(result.map_or_else(Fault::from, |()| Fault::Halts)),
                _ => {
                    self.handed_over = last;
                    return Pause::Stopped(None);
                }
            };
            match (pause, last) {
                (Ok(None), _) => {}
                (Ok(Some(pause)), _) => return pause,
                (Err(fault), Some(id)) => return Pause::Fault(id, fault),
                (Err(_), None) => return Pause::CannotStart,
            }
        }
    }
}
