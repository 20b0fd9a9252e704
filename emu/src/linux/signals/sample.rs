//! A profiler's signal, from which the thread never returns: all that follows it is undone.

use unwind_core::Os;

use super::{frame::Saved, *};
use crate::{code::Stepper, linux::guest::Call, tracee::Tracee};

/// Those that an instruction raises. A handler cannot put them off.
const FAULTS: u64 = SIGILL.bit() | SIGTRAP.bit() | SIGBUS.bit() | SIGFPE.bit() | SIGSEGV.bit();

impl Kernel {
    /// Builds the frame of a SIGPROF below `top`, and enters `handler`. Gives the address of the
    /// `ucontext_t`. The kernel itself stays as it is.
    pub(crate) fn push_sample(
        &mut self,
        stepper: &mut Stepper,
        (handler, restorer): (u64, u64),
        top: u64,
    ) -> Option<u64> {
        let own = &self.threads.current().signals;
        let saved = Saved { mask: own.mask, stack: own.stack };
        let action = Action { handler, flags: SA_SIGINFO | SA_RESTORER, restorer, mask: 0 };
        let info = Info::new(SIGPROF, SI_KERNEL, [0; 2]);
        Call { kernel: self, stepper, resumed: None }
            .push_frame((0, top), (info, action), saved)
            .ok()?;
        Some(stepper.machine.register(stepper.machine.arch().argument_registers(Os::Linux)[2]))
    }

    /// Its own trampoline, if the process has that mapped.
    pub(crate) fn trampoline(&self) -> Option<u64> {
        self.signals.trampoline
    }

    /// Gives the running thread the mask of that handler.
    pub(crate) fn mask_for_sample(&mut self) {
        self.threads.current_mut().signals.mask |= !(FAULTS | UNBLOCKABLE);
    }

    /// Whether the running thread has sent itself SIGABRT, which the program has a handler for.
    pub(crate) fn is_aborting(&self) -> bool {
        self.pending() & !self.threads.current().signals.mask & SIGABRT.bit() != 0
    }

    /// The handler of the fault that [`Kernel::catch`] has taken.
    pub(crate) fn fault_handler(&self) -> Option<u64> {
        self.signals.forced.map(|(_, action)| action.handler)
    }
}
