//! A program in the emulator, with whatever operating system it has.

use std::ops::ControlFlow;

use super::error::{Cause, Error};
use crate::{
    code::{Code, Fault, Pause, SiteId, Stepper},
    linux::Kernel,
    model::Program,
    tracee::unicorn::{Machine, MachineError},
};

pub(super) struct Guest<'p> {
    pub(super) program: &'p Program,
    pub(super) stepper: Stepper,
    pub(super) kernel: Option<Kernel>,
}

/// Why [`Guest::run`] has returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    /// The caller's `step` broke, before its instruction ran.
    Stopped,
    Exited,
}

/// Whether to go on from a stop. An error is boxed, to keep this small.
pub(super) type Next = ControlFlow<Option<Box<Error>>>;

impl Guest<'_> {
    /// Runs on, and calls `step` once before each instruction.
    #[inline]
    pub(super) fn run(
        &mut self,
        mut step: impl FnMut(&Machine, &mut Code, SiteId) -> Next,
    ) -> Result<End, Error> {
        loop {
            let (site, cause) = match self.stepper.run(&mut step) {
                Pause::Stopped(error) => {
                    return error.map_or(Ok(End::Stopped), |error| Err(*error));
                }
                Pause::CannotStart => return Err(Error::CannotStart(self.stepper.pc)),
                Pause::Fault(site, fault) => (site, self.cause(fault)),
                Pause::SystemCall(site) => match self.system_call() {
                    Ok(ControlFlow::Continue(())) => continue,
                    Ok(ControlFlow::Break(())) => return Ok(End::Exited),
                    Err(cause) => (site, cause),
                },
            };
            return Err(Error::at(site, cause, &self.stepper.code, &self.stepper.machine));
        }
    }

    fn system_call(&mut self) -> Result<ControlFlow<()>, Cause> {
        Ok(self.kernel.as_mut().ok_or(Cause::NoSystem)?.system_call(&mut self.stepper.machine)?)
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
