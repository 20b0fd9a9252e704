//! Runs the guest one instruction at a time, and does for it what Unicorn does not do rightly.

use std::ops::ControlFlow;

use unwind_core::Register;

use super::{Code, Event, Flow, SiteId, decode::Special};
use crate::tracee::{
    Tracee,
    unicorn::{Machine, MachineError, cpuid},
};

/// x86-64's `rcx`.
const REPEAT_COUNT: Register = Register(2);

/// A machine, its code, and the place at which it will go on.
pub(crate) struct Stepper {
    pub(crate) machine: Machine,
    pub(crate) code: Code,
    pub(crate) pc: u64,
}

/// Why [`Stepper::run`] has returned.
pub(crate) enum Pause<B> {
    /// The caller's `step` broke, before its instruction ran.
    Stopped(B),
    /// The instruction is for the caller to carry out. The pc is past it.
    SystemCall(SiteId),
    Fault(SiteId, Fault),
    /// There is no code at the pc.
    CannotStart,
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
    MisalignedSp,
    Special(Special),
}

impl Stepper {
    /// Runs from the pc, and calls `step` once before each instruction.
    #[inline]
    pub(crate) fn run<B>(
        &mut self,
        mut step: impl FnMut(&Machine, &mut Code, SiteId) -> ControlFlow<B>,
    ) -> Pause<B> {
        let Self { machine, code, pc } = self;
        for range in machine.take_changed_code() {
            code.apply(Event::Changed(range));
        }
        let mut last: Option<SiteId> = None;
        loop {
            let (shared, mut exit) = (&*machine, None);
            let result = shared.run(*pc, |pc| {
                let id = code.arrive(last, pc, shared);
                if last.replace(id) == Some(id) && is_echo(code.sites[id].instruction.flow, shared)
                {
                    return ControlFlow::Continue(());
                }
                let flow = step(shared, code, id);
                let instruction = &code.sites[id].instruction;
                exit = Some(match (flow, instruction.special) {
                    (ControlFlow::Break(reason), _) => Exit::Stopped(reason),
                    (_, Some(special)) => Exit::Special(special),
                    _ if instruction.needs_aligned_sp && !shared.sp().is_multiple_of(16) => {
                        Exit::MisalignedSp
                    }
                    _ => return ControlFlow::Continue(()),
                });
                ControlFlow::Break(())
            });
            let Some(id) = last else { return Pause::CannotStart };
            let site = &code.sites[id];
            *pc = site.pc + u64::from(site.instruction.length);
            let outcome = match exit {
                Some(Exit::Stopped(reason)) => {
                    *pc = site.pc;
                    return Pause::Stopped(reason);
                }
                Some(Exit::Special(Special::SystemCall)) => return Pause::SystemCall(id),
                Some(Exit::Special(Special::Cpuid)) => cpuid(machine).map_err(Fault::from),
                Some(Exit::Special(Special::UnsupportedVector)) => Err(Fault::UnsupportedVector),
                Some(Exit::MisalignedSp) => Err(Fault::MisalignedSp),
                None => Err(result.map_or_else(Fault::from, |()| Fault::Halts)),
            };
            if let Err(fault) = outcome {
                return Pause::Fault(id, fault);
            }
        }
    }
}

/// Whether a second hook in a row at one instruction is Unicorn's doing, and no stop of a real
/// processor. It restarts a store into the running block, and ends `rep` with an empty round.
#[cold]
fn is_echo(flow: Flow, machine: &Machine) -> bool {
    flow == Flow::Next || flow == Flow::Repeat && machine.register(REPEAT_COUNT) == 0
}
