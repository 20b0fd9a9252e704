//! A program in the emulator, with whatever operating system it has.

use std::ops::ControlFlow;

use super::{
    error::{Cause, Error},
    modules::Modules,
};
use crate::{
    code::{Code, Event, Fault, Note, Pause, SiteId, Stepper},
    linux::{self, Kernel, Reason, Turn},
    load::Carrier,
    model::Program,
    oracle::{Context, Position},
    tracee::unicorn::{Machine, MachineError},
};

pub(super) struct Guest<'p> {
    pub(super) program: &'p Program,
    pub(super) stepper: Stepper,
    pub(super) kernel: Option<Kernel>,
    /// The address of the function to call, or the entry point of a launched program.
    pub(super) entry: u64,
    /// Whether the instruction at the pc has had its stop, and a handler is to take its fault.
    pub(super) has_faulted: bool,
    /// The latest fault that a handler took, which may be why the program failed later.
    pub(super) last_fault: Option<Error>,
    /// What has carried a scenario into a process, and the libraries of that process.
    pub(super) carried: Option<(Carrier, Modules)>,
}

/// Why [`Guest::run`] has returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    /// The caller's `step` broke, before its instruction ran.
    Stopped,
    /// The kernel has had a say, and may have events to tell of.
    Paused,
    Exited(u8),
}

/// Whether to go on from a stop. An error is boxed, to keep this small.
pub(super) type Next = ControlFlow<Option<Box<Error>>>;

impl<'p> Guest<'p> {
    pub(super) fn new(
        program: &'p Program,
        stepper: Stepper,
        kernel: Option<Kernel>,
        entry: u64,
    ) -> Self {
        Self {
            program,
            stepper,
            kernel,
            entry,
            has_faulted: false,
            last_fault: None,
            carried: None,
        }
    }

    /// Runs on, and calls `step` once before each instruction.
    #[inline]
    pub(super) fn run(
        &mut self,
        mut step: impl FnMut(&Machine, &mut Code, Position, &mut Option<Kernel>) -> Next,
    ) -> Result<End, Error> {
        let kernel = &mut self.kernel;
        let pause = self
            .stepper
            .run(|machine, code, site, sp| step(machine, code, Position { site, sp }, kernel));
        self.settle(pause)
    }

    /// Runs on, until a block starts at an address that is watched and that `stops_at`. It must
    /// have been watched before it first ran.
    pub(super) fn dash(&mut self, mut stops_at: impl FnMut(u64) -> bool) -> Result<End, Error> {
        let pause = self.stepper.dash(|code, block| {
            if block.note == Note::Unseen {
                block.note =
                    if code.is_watched(block.start) { Note::Watched } else { Note::Ordinary };
            }
            if block.note == Note::Watched && stops_at(block.start) {
                return ControlFlow::Break(None);
            }
            ControlFlow::Continue(())
        });
        self.settle(pause)
    }

    /// Runs on by strides. If that stops, [`Guest::run`] must come next.
    pub(super) fn stride(&mut self, context: &mut Context<'_>) -> Result<End, Error> {
        let pause = self.stepper.stride(context);
        let Stepper { machine, code, .. } = &self.stepper;
        context.end_strides(code);
        let error = |violation| Box::new(Error::audit(violation, code, machine));
        self.settle(pause.map(|violation| violation.map(error)))
    }

    fn settle(&mut self, pause: Pause<Option<Box<Error>>>) -> Result<End, Error> {
        let turn = match pause {
            Pause::Stopped(error) => {
                return error.map_or(Ok(End::Stopped), |error| Err(self.first_cause(*error)));
            }
            Pause::CannotStart => return Err(Error::CannotStart(self.stepper.pc)),
            Pause::Fault(site, fault) => return self.fault(site, fault).and(Ok(End::Paused)),
            Pause::SystemCall(site) => self.system_call(site)?,
            Pause::TurnOver => Turn::IsOver,
            Pause::Yield => {
                Kernel::yield_turn(&mut self.stepper);
                Turn::IsOver
            }
        };
        let status = match (turn, &mut self.kernel) {
            (Turn::Exits(status), _) => Some(status),
            (Turn::GoesOn, _) => None,
            (Turn::IsOver, Some(kernel)) => kernel.next_turn(&mut self.stepper)?,
            (Turn::IsOver, None) => {
                self.stepper.turn_end = u64::MAX;
                None
            }
        };
        Ok(status.map_or(End::Paused, End::Exited))
    }

    /// Runs a program that has one thread and no modules but its own, until it stops or exits.
    #[inline]
    pub(super) fn run_alone(
        &mut self,
        mut step: impl FnMut(&Machine, &mut Code, SiteId) -> Next,
    ) -> Result<End, Error> {
        loop {
            match self.run(|machine, code, now, _| step(machine, code, now.site))? {
                End::Paused => self.catch_up_alone()?,
                end => return Ok(end),
            }
        }
    }

    /// Such a program's code map needs no events: the machine itself tells of changed code.
    fn catch_up_alone(&mut self) -> Result<(), Error> {
        self.kernel.iter_mut().for_each(|kernel| drop(kernel.take_events()));
        self.deliver_signals()
    }

    /// For a thread that the oracle does not follow.
    pub(super) fn deliver_signals(&mut self) -> Result<(), Error> {
        let Some(kernel) = &mut self.kernel else { return Ok(()) };
        while kernel.has_signal() {
            kernel.deliver(&mut self.stepper)?;
        }
        self.has_faulted = false;
        Ok(())
    }

    /// It is an error unless the program has a handler.
    #[cold]
    fn fault(&mut self, site: SiteId, fault: Fault) -> Result<(), Error> {
        let (pc, is_fetch) =
            (self.stepper.pc, matches!(fault, Fault::Machine(MachineError::Fetch(_))));
        let is_caught = self
            .kernel
            .as_mut()
            .is_some_and(|kernel| kernel.catch(&fault, site, &mut self.stepper));
        let error = match self.stepper.sender.filter(|_| is_fetch) {
            Some(sender) => self.error(sender, self.cause(fault)),
            None if is_fetch => Error::CannotStart(pc),
            None => self.error(site, self.cause(fault)),
        };
        if is_fetch {
            self.stepper.code.apply(Event::Changed(pc..pc.saturating_add(1)));
        }
        if !is_caught {
            return Err(error);
        }
        (self.has_faulted, self.last_fault) = (self.stepper.pc == pc, Some(error));
        Ok(())
    }

    /// What the oracle makes of a jump to an address with no code matters only if the program goes on.
    #[cold]
    fn first_cause(&self, error: Error) -> Error {
        let Stepper { machine, pc, sender, .. } = &self.stepper;
        let goes_on =
            machine.can_run(*pc) || self.kernel.as_ref().is_some_and(Kernel::handles_bad_access);
        let sender = sender.filter(|_| !goes_on);
        sender
            .map_or(error, |sender| self.error(sender, self.cause(MachineError::Fetch(*pc).into())))
    }

    fn system_call(&mut self, site: SiteId) -> Result<Turn, Error> {
        let Some(kernel) = &mut self.kernel else { return Err(self.error(site, Cause::NoSystem)) };
        kernel.system_call(&mut self.stepper).map_err(|error| match error {
            linux::Error::Unknown(_) | linux::Error::Refused { reason: Reason::Spawns, .. } => {
                Error::Sealed(Box::new(self.error(site, error.into())))
            }
            _ => self.error(site, error.into()),
        })
    }

    fn error(&self, site: SiteId, cause: Cause) -> Error {
        Error::at(site, cause, &self.stepper.code, &self.stepper.machine)
    }

    fn cause(&self, fault: Fault) -> Cause {
        use MachineError::{Fetch, Read, Write};
        let Fault::Machine(Fetch(address) | Read(address) | Write(address)) = fault else {
            return fault.into();
        };
        let import = self.program.imports.iter().find(|(range, _)| range.contains(&address));
        import.map_or(fault.into(), |(_, name)| Cause::Import(name.clone()))
    }
}

/// Ends the run with an error.
#[cold]
pub(super) fn fail(error: Error) -> Next {
    ControlFlow::Break(Some(Box::new(error)))
}
