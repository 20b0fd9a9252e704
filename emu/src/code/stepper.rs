//! Runs the guest one instruction at a time, and does for it what Unicorn does not do rightly.

use std::ops::ControlFlow;

use unwind_core::Register;

use super::{
    Block, Code, Event, Flow, SiteId, by_start::ByStart, decode::Special, shift::Shift,
    strides::Strides,
};
use crate::tracee::{
    Tracee,
    unicorn::{Machine, MachineError, Pace, cpuid},
};

/// x86-64's `rcx`.
const REPEAT_COUNT: Register = Register(2);

/// A machine, its code, and the place at which it will go on.
pub(crate) struct Stepper {
    pub(crate) machine: Machine,
    pub(crate) code: Code,
    pub(crate) pc: u64,
    /// How many instructions have run, on any thread.
    pub(crate) instructions: u64,
    /// The nanoseconds that have passed with none running.
    pub(crate) idle: u64,
    /// It pauses at the first branch after `instructions` has reached this.
    pub(crate) turn_end: u64,
    /// The instruction before the one at which it last paused, if it had not paused between them.
    pub(crate) sender: Option<SiteId>,
    pub(super) blocks: ByStart<Block>,
    pub(super) strides: Strides,
    /// The last instruction to have run, if strides have ended in the middle of a turn.
    pub(super) handed_over: Option<SiteId>,
}

/// Why [`Stepper::run`] has returned.
pub(crate) enum Pause<B> {
    /// The caller's `step` broke, before its instruction ran.
    Stopped(B),
    /// The instruction is for the caller to carry out. The pc is past it.
    SystemCall(SiteId),
    /// The instruction says that the thread is spinning. The pc is past it.
    Yield,
    TurnOver,
    Fault(SiteId, Fault),
    /// The emulator cannot go on.
    CannotStart,
}

impl<B> Pause<B> {
    pub(crate) fn map<C>(self, change: impl FnOnce(B) -> C) -> Pause<C> {
        match self {
            Self::Stopped(reason) => Pause::Stopped(change(reason)),
            Self::SystemCall(site) => Pause::SystemCall(site),
            Self::Yield => Pause::Yield,
            Self::TurnOver => Pause::TurnOver,
            Self::Fault(site, fault) => Pause::Fault(site, fault),
            Self::CannotStart => Pause::CannotStart,
        }
    }
}

/// Each message continues a sentence that begins with the instruction.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("uses sp while it is not a multiple of 16, which faults on real hardware")]
    MisalignedSp,
    #[error("is an AVX instruction, which the emulator does not compute correctly")]
    UnsupportedVector,
    #[error("halts the processor")]
    Halts,
    #[error(transparent)]
    Machine(#[from] MachineError),
}

/// Why the hook stopped the machine.
enum Exit<B> {
    Stopped(B),
    TurnOver,
    MisalignedSp,
    Special(Special),
}

impl Stepper {
    /// What an instruction takes, in nanoseconds. The processor's counter ticks once in this time,
    /// as aarch64's own `cntfrq_el0` says.
    pub(crate) const TICK: u64 = 16;

    pub(crate) fn new(machine: Machine, code: Code) -> Self {
        let (pc, instructions, idle, sender, blocks, strides, handed_over) = Default::default();
        let turn_end = u64::MAX;
        Self {
            machine,
            code,
            pc,
            instructions,
            idle,
            turn_end,
            sender,
            blocks,
            strides,
            handed_over,
        }
    }

    /// Nanoseconds since the start.
    pub(crate) fn now(&self) -> u64 {
        self.instructions * Self::TICK + self.idle
    }

    /// Runs from the pc, and calls `step` once before each instruction, with sp.
    #[inline]
    pub(crate) fn run<B>(
        &mut self,
        mut step: impl FnMut(&Machine, &mut Code, SiteId, u64) -> ControlFlow<B>,
    ) -> Pause<B> {
        if self.catch_up(Pace::Instructions).is_err() {
            return Pause::CannotStart;
        }
        let mut last = self.handed_over.take();
        loop {
            let Self { machine, code, pc, instructions, turn_end, sender, .. } = self;
            let (machine, turn_end, mut exit, mut known_sp) = (&*machine, *turn_end, None, None);
            let result = machine.run(*pc, &mut |pc, _| {
                let id = code.arrive(pc, machine);
                let previous = last.replace(id);
                *sender = previous;
                if previous == Some(id) && is_echo(code.sites[id].instruction.flow, machine) {
                    return ControlFlow::Continue(());
                }
                if *instructions >= turn_end && has_branched(previous, code) && machine.can_run(pc)
                {
                    exit = Some(Exit::TurnOver);
                    return ControlFlow::Break(());
                }
                *instructions += 1;
                // Asking Unicorn takes longer than the oracle does over most instructions.
                let sp = known_sp.unwrap_or_else(|| machine.sp());
                debug_assert_eq!(sp, machine.sp());
                let flow = step(machine, code, id, sp);
                let instruction = &code.sites[id].instruction;
                known_sp = (instruction.shift == Shift::NONE).then_some(sp);
                exit = Some(match (flow, instruction.special) {
                    (ControlFlow::Break(reason), _) => Exit::Stopped(reason),
                    (_, Some(special)) if is_needed(special, machine) => Exit::Special(special),
                    _ if instruction.needs_aligned_sp && !sp.is_multiple_of(16) => {
                        Exit::MisalignedSp
                    }
                    _ => return ControlFlow::Continue(()),
                });
                ControlFlow::Break(())
            });
            let Some(id) = last else { return Pause::CannotStart };
            self.pc = self.code.sites[id].pc;
            let pause = match exit {
                Some(Exit::Stopped(reason)) => Ok(Some(Pause::Stopped(reason))),
                Some(Exit::TurnOver) => Ok(Some(Pause::TurnOver)),
                Some(Exit::Special(special)) => self.stand_in(special, id),
                Some(Exit::MisalignedSp) => Err(Fault::MisalignedSp),
                None => Err(result.map_or_else(Fault::from, |()| Fault::Halts)),
            };
            if let Some(pause) = pause.unwrap_or_else(|fault| Some(Pause::Fault(id, fault))) {
                return pause;
            }
        }
    }

    pub(super) fn catch_up(&mut self, pace: Pace) -> Result<(), MachineError> {
        if pace == Pace::Instructions {
            (self.blocks, self.strides, self.code.disturbed) = Default::default();
        }
        for range in self.machine.catch_up(pace)? {
            self.blocks.forget(&range);
            self.code.apply(Event::Changed(range));
        }
        Ok(())
    }

    /// Carries out an instruction, or says that the caller must.
    pub(super) fn stand_in<B>(
        &mut self,
        special: Special,
        id: SiteId,
    ) -> Result<Option<Pause<B>>, Fault> {
        self.pc += u64::from(self.code.sites[id].instruction.length);
        let ticks = self.now() / Self::TICK;
        match special {
            Special::SystemCall => return Ok(Some(Pause::SystemCall(id))),
            Special::Yield => return Ok(Some(Pause::Yield)),
            Special::UnsupportedVector => return Err(Fault::UnsupportedVector),
            Special::Corrected(correction) => {
                let site = &self.code.sites[id];
                self.pc = site.pc;
                self.pc = correction.apply(&mut self.machine, site)?;
            }
            Special::Cpuid => cpuid(&mut self.machine)?,
            Special::Counter(register) => self.machine.set_register(register, ticks)?,
            Special::TimeStamp(with_processor) => {
                // `rax`, `rdx` and `rcx`.
                let values = [ticks & 0xffff_ffff, ticks >> 32, 0];
                for (number, value) in (0..2 + u16::from(with_processor)).zip(values) {
                    self.machine.set_register(Register(number), value)?;
                }
            }
        }
        Ok(None)
    }
}

#[cold]
pub(super) fn is_needed(special: Special, machine: &Machine) -> bool {
    !matches!(special, Special::Corrected(correction) if !correction.is_needed(machine))
}

/// After a branch Unicorn holds no state but the thread's registers.
#[cold]
pub(super) fn has_branched(previous: Option<SiteId>, code: &Code) -> bool {
    previous.is_some_and(|id| !matches!(code.sites[id].instruction.flow, Flow::Next | Flow::Repeat))
}

/// Whether a second hook in a row at one instruction is Unicorn's doing, and no stop of a real
/// processor. It restarts a store into the running block, and ends `rep` with an empty round. A
/// correction may also hand its instruction back.
#[cold]
pub(super) fn is_echo(flow: Flow, machine: &Machine) -> bool {
    flow == Flow::Next || flow == Flow::Repeat && machine.register(REPEAT_COUNT) == 0
}
