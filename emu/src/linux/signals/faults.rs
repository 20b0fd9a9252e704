//! The signal that each fault of the processor gives.

use unwind_core::Arch;

use super::*;
use crate::{
    code::{Fault, Site, SiteId, Stepper},
    tracee::{
        Tracee,
        unicorn::{Machine, MachineError},
    },
};

const SEGV_MAPERR: i32 = 1;
const SEGV_ACCERR: i32 = 2;
const ILL_ILLOPC: i32 = 1;
const ILL_ILLOPN: i32 = 2;
const TRAP_BRKPT: i32 = 1;
const FPE_INTDIV: i32 = 1;
const BUS_ADRALN: i32 = 1;

/// The bits of an x86-64 page fault's error code.
const PRESENT: u8 = 1;
const WRITE: u8 = 2;
const USER: u8 = 4;
const FETCH: u8 = 16;

impl Kernel {
    /// Has the program's handler take a fault of the instruction at `id`. Returns whether it has one.
    /// The pc stays at that instruction, unless it is x86-64's `int3`.
    pub(crate) fn catch(&mut self, fault: &Fault, id: SiteId, stepper: &mut Stepper) -> bool {
        let site = &stepper.code.sites[id];
        let Some(info) = info(fault, site, &stepper.machine) else { return false };
        let action = self.signals.action(info.signal);
        if action.handler <= Action::IGNORE
            || self.threads.current().signals.mask & info.signal.bit() != 0
        {
            return false;
        } else if (info.signal, info.code) == (SIGTRAP, SI_KERNEL) {
            stepper.pc += u64::from(site.instruction.length);
        }
        self.signals.forced = Some((info, action));
        true
    }
}

fn info(fault: &Fault, site: &Site, machine: &Machine) -> Option<Info> {
    let at = |signal, code, address| Some(Info::new(signal, code, [address, 0]));
    let is_x86_64 = machine.arch() == Arch::X86_64;
    let access = |address: u64, error: u8| {
        // x86-64 has no page fault for an address whose upper bits differ.
        if is_x86_64 && !matches!(address as i64 >> 47, 0 | -1) {
            return at(SIGSEGV, SI_KERNEL, 0);
        }
        let area = machine.memory().area(address).map(|(_, area)| area);
        let code = if area.is_some() { SEGV_ACCERR } else { SEGV_MAPERR };
        let present = if area.is_some_and(|area| area.access.read) { PRESENT } else { 0 };
        Some(Info { error: error | USER | present, ..at(SIGSEGV, code, address)? })
    };
    let within = |page: &u64| site.instruction.address_in(*page, site.pc, machine);
    let error = match fault {
        Fault::MisalignedSp => return at(SIGBUS, BUS_ADRALN, machine.sp()),
        Fault::Halts if is_x86_64 => return at(SIGSEGV, SI_KERNEL, 0),
        Fault::Machine(error) => error,
        _ => return None,
    };
    match (error, site.instruction.operation()) {
        (MachineError::Read(page), _) => access(within(page), 0),
        (MachineError::Write(page) | MachineError::ReadOnly(page), _) => {
            access(within(page), WRITE)
        }
        (MachineError::Fetch(address), _) => access(*address, FETCH),
        (MachineError::Invalid | MachineError::Trap, "int3") => at(SIGTRAP, SI_KERNEL, 0),
        (MachineError::Trap, "div" | "idiv") => at(SIGFPE, FPE_INTDIV, site.pc),
        (MachineError::Trap, "brk") => at(SIGTRAP, TRAP_BRKPT, site.pc),
        (MachineError::Trap, "int") => at(SIGSEGV, SI_KERNEL, 0),
        (MachineError::Invalid, _) if is_x86_64 => at(SIGILL, ILL_ILLOPN, site.pc),
        (MachineError::Invalid | MachineError::Trap, _) if !is_x86_64 => {
            at(SIGILL, ILL_ILLOPC, site.pc)
        }
        _ => None,
    }
}
