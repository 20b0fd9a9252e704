//! Enters a handler, and returns from it.

use std::ops::Range;

use unwind_core::{Arch, Module, Register, Section};

use super::{frame::Saved, *};
use crate::{
    code::{self, Stepper},
    linux::{Error, Event, guest::Call, memory::MAP_PRIVATE, reply::*},
    model::{PAGE, Program, program::Function},
    tracee::{Tracee, unicorn::Access},
};

/// A thread is at the first instruction of a handler.
pub(crate) struct Delivery {
    /// Where the handler will return to.
    pub(crate) trampoline: u64,
    /// The signal stack, if the thread has just moved to it.
    pub(crate) stack: Option<Range<u64>>,
    /// Where each register is saved. The pc has the number after the last register's.
    pub(crate) slots: Vec<(Register, u64)>,
}

impl Kernel {
    /// Gives the running thread the signal that [`Kernel::has_signal`] has told of.
    pub(crate) fn deliver(&mut self, stepper: &mut Stepper) -> Result<Delivery, Error> {
        let (info, action) = self.signals.forced.take().unwrap_or_else(|| {
            let info = self.take_signal(!self.threads.current().signals.mask);
            let info = info.expect("the caller has asked whether there is one");
            (info, self.signals.action(info.signal))
        });
        if action.handler == Action::DEFAULT {
            return Err(Error::Killed(info.signal));
        }
        let delivery = Call { kernel: self, stepper, resumed: None }.enter_handler(info, action);
        delivery.map_err(|error| match error {
            Break::Refused(reason) => Error::Refused { name: "a signal", reason },
            error if error.is(&EINVAL) => Error::NoRestorer(info.signal),
            _ => Error::NoRoom(info.signal),
        })
    }

    /// Has a signal arrive from outside, for a handler that the program has not set up.
    pub(crate) fn interrupt(
        &mut self,
        stepper: &mut Stepper,
        handler: u64,
        on_own_stack: bool,
    ) -> Result<(), Error> {
        const STACK_SIZE: u64 = 256 << 10;
        let mut call = Call { kernel: self, stepper, resumed: None };
        let mut prepare = || {
            if on_own_stack && call.own_signals().stack == ThreadSignals::NO_STACK {
                let start = call.map(0, STACK_SIZE, Access::DATA, MAP_PRIVATE, None)?;
                call.own_signals().stack = [start, 0, STACK_SIZE];
            }
            call.trampoline()
        };
        let restorer = prepare().or(Err(Error::NoRoom(SIGUSR1)))?;
        let flags = SA_SIGINFO | SA_RESTORER | if on_own_stack { SA_ONSTACK } else { 0 };
        let action = Action { handler, flags, restorer, mask: 0 };
        self.signals.forced = Some((Info::new(SIGUSR1, SI_KERNEL, [0; 2]), action));
        Ok(())
    }
}

impl Call<'_> {
    fn enter_handler(&mut self, info: Info, mut action: Action) -> Reply<Delivery> {
        let (sp, arch) = (self.stepper.machine.sp(), self.arch());
        if action.flags & SA_RESTORER == 0 {
            require(arch == Arch::Aarch64, EINVAL)?;
            action.restorer = self.trampoline()?;
        }
        let own = self.own_signals();
        let ([start, flags, size], is_on_it) = (own.stack, own.is_on_stack(sp));
        let moves = action.flags & SA_ONSTACK != 0 && size > 0 && !is_on_it;
        let red_zone = if arch == Arch::X86_64 { 128 } else { 0 };
        let top = if moves { start.wrapping_add(size) } else { sp.wrapping_sub(red_zone) };
        let floor = if moves || is_on_it { start } else { 0 };
        let saved = Saved { mask: own.saved_mask.take().unwrap_or(own.mask), stack: own.stack };

        let itself = if action.flags & SA_NODEFER == 0 { info.signal.bit() } else { 0 };
        own.mask |= action.mask | itself;
        if flags & SS_AUTODISARM != 0 {
            own.stack = ThreadSignals::NO_STACK;
        }
        if action.flags & SA_RESETHAND != 0 {
            self.kernel.signals.actions[usize::from(info.signal.0)].handler = Action::DEFAULT;
        }
        let slots = self.push_frame((floor, top), (info, action), saved)?;
        self.stepper.code.symbols.note_trampoline(action.restorer);
        Ok(Delivery { trampoline: action.restorer, stack: moves.then_some(start..top), slots })
    }

    /// The kernel's own, which has no table. It is mapped when it is first needed.
    pub fn trampoline(&mut self) -> Reply {
        if let Some(address) = self.kernel.signals.trampoline {
            return Ok(address);
        }
        let [nop, code] = trampoline_code(self.arch());
        let access = Access { read: true, write: false, execute: true };
        let (page, text) = (self.map(0, PAGE, access, MAP_PRIVATE, None)?, [nop, code].concat());
        self.memory().write(page, &vdso::image(self.arch()))?;
        let address = page + vdso::TEXT;
        let range = address + nop.len() as u64..address + text.len() as u64;
        let text = Section { name: ".text".into(), address, data: text.into() };
        let map = &mut self.stepper.code;
        map.apply(code::Event::Mapped(Module::new("[vdso]", page..page + PAGE, vec![text])));
        map.apply(code::Event::Added(vec![Function::new(Program::TRAMPOLINE, range.clone())]));
        Ok(*self.kernel.signals.trampoline.insert(range.start))
    }

    pub fn rt_sigreturn(&mut self) -> Reply {
        let Saved { mask, stack } = self.pop_frame().map_err(|error| match error {
            Break::Errno(_) => crate::linux::Reason::NoFrame.into(),
            error => error,
        })?;
        self.own_signals().mask = mask & !UNBLOCKABLE;
        // Linux too keeps the stack that there is, if this one will not do.
        let _ = self.set_signal_stack(stack);
        self.kernel.events.push(Event::Resumed);
        Ok(self.stepper.machine.register(Register(0)))
    }
}
