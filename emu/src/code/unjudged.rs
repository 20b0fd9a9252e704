//! Runs code that is nobody's to judge: a program's start-up, or an IFUNC's resolver.

use std::ops::ControlFlow;

use unwind_core::{Os, Register};

use super::execute::{End, Host, execute};
use crate::{
    code::{Code, Site},
    tracee::unicorn::{Machine, MachineError},
};

pub(crate) struct Unjudged<'a, 'p> {
    pub(crate) machine: &'a mut Machine,
    pub(crate) code: &'a mut Code<'p>,
    pub(crate) host: &'a mut dyn Host,
    /// The most instructions that each method may run.
    pub(crate) limit: u64,
    /// The code that a call returns to.
    pub(crate) home: u64,
}

impl Unjudged<'_, '_> {
    /// Runs from `pc` to the first instruction at which `is_done`.
    pub(crate) fn run_until(
        &mut self,
        pc: u64,
        is_done: impl Fn(&Machine, &Site) -> bool,
    ) -> Result<(), String> {
        let (mut steps, limit) = (0, self.limit);
        let end = execute(self.machine, self.code, self.host, pc, |machine, code, site| {
            steps += 1;
            if is_done(machine, &code.sites[site]) {
                Ok(ControlFlow::Break(()))
            } else if steps > limit {
                let place = code.describe(site, machine.memory());
                Err(format!("the program is still running after {limit} instructions, at {place}"))
            } else {
                Ok(ControlFlow::Continue(()))
            }
        })?;
        if end == End::Exited { Err("the program exits".into()) } else { Ok(()) }
    }

    /// Calls a function of a Linux program, and then puts the registers back as they were.
    pub(crate) fn call(&mut self, function: u64, arguments: &[u64]) -> Result<u64, String> {
        let registers = (0..self.machine.arch().register_names().len() as u16).map(Register);
        let saved: Vec<_> = registers.map(|r| (r, self.machine.register(r))).collect();
        self.prepare_call(arguments).map_err(|error| error.to_string())?;
        let home = self.home;
        let returned = self.run_until(function, |_, site| site.pc == home);
        let result = self.machine.register(Register(0));
        for (register, value) in saved {
            self.machine.set_register(register, value).map_err(|error| error.to_string())?;
        }
        returned.and(Ok(result))
    }

    fn prepare_call(&mut self, arguments: &[u64]) -> Result<(), MachineError> {
        let (arch, mut sp) = (self.machine.arch(), self.machine.sp() & !15);
        for (&register, &value) in arch.argument_registers(Os::Linux).iter().zip(arguments) {
            self.machine.set_register(register, value)?;
        }
        match arch.link_register() {
            Some(link) => self.machine.set_register(link, self.home)?,
            None => {
                sp = sp.wrapping_sub(8);
                self.machine.write(sp, &self.home.to_le_bytes())?;
            }
        }
        self.machine.set_register(arch.stack_pointer(), sp)
    }
}
