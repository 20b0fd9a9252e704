//! Tells the oracle of a handler that the kernel has entered, and of its `sigreturn`.

use unwind_core::{Memory, Register};

use super::Session;
use crate::{
    linux::X86_64_ORDER,
    oracle::{Position, Scene},
    session::error::Error,
    tracee::{
        TraceError, Tracee,
        ptrace::{Pid, Thread},
    },
};

/// Where the signal stack's start and size are in a frame, and the first register.
const STACK_START: u64 = 24;
const STACK_SIZE: u64 = 40;
const REGISTERS: u64 = 48;

impl Session<'_, '_, '_> {
    /// The thread is at a handler's first instruction. Only the kernel knows where it has really
    /// interrupted it, since a system call may be made again.
    pub(super) fn enter_handler(&mut self, id: Pid, tracee: &Thread<'_>) -> Result<(), Error> {
        let frame = tracee.sp();
        let word = |address| {
            tracee.word(address).map_err(|error| TraceError::from(std::io::Error::other(error)))
        };
        let numbers = X86_64_ORDER.into_iter().chain([16]).map(Register);
        let slots: Vec<_> = numbers.zip((frame + REGISTERS..).step_by(8)).collect();
        let mut before = *tracee;
        for &(register, address) in &slots {
            *before.registers.get_mut(usize::from(register.0)).unwrap_or(&mut before.pc) =
                word(address)?;
        }
        let (trampoline, start) = (word(frame)?, word(frame + STACK_START)?);
        let stack = Some(start..start.saturating_add(word(frame + STACK_SIZE)?));
        let stack = stack.filter(|stack| stack.contains(&frame) && !stack.contains(&before.sp()));

        let (code, context) = (&mut self.code, &mut self.threads.running.context);
        let now = Position { site: code.arrive(before.pc, &before), sp: before.sp() };
        let has_stopped = self.gaits[&id].last_pc == Some(before.pc);
        let interrupted = context.interrupt(Scene { tracee: &before, code, now }, has_stopped);
        interrupted.map_err(|violation| Error::audit(violation, code, tracee))?;
        code.symbols.note_trampoline(trampoline);
        let now = Position { site: code.arrive(tracee.pc, tracee), sp: frame };
        context.enter_handler(Scene { tracee, code, now }, trampoline, stack, &slots);
        Ok(())
    }

    pub(super) fn leave_handler(&mut self, tracee: &Thread<'_>) -> Result<(), Error> {
        let code = &mut self.code;
        let now = Position { site: code.arrive(tracee.pc, tracee), sp: tracee.sp() };
        let resumed = self.threads.running.context.resume(Scene { tracee, code, now });
        resumed.map_err(|violation| Error::audit(violation, code, tracee))
    }
}
