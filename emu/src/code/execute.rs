//! Runs the guest one instruction at a time, and does for it what Unicorn does not do rightly.

use std::ops::ControlFlow;

use unwind_core::Register;

use crate::{
    code::{Code, Flow, SiteId, Special},
    model::Program,
    tracee::unicorn::{Machine, MachineError, cpuid},
};

/// The operating system, as the guest meets it.
pub(crate) trait Host {
    /// Carries out `syscall` or `svc`. Breaks if the process exits. An error continues a sentence
    /// that begins with that instruction.
    fn system_call(&mut self, machine: &mut Machine) -> Result<ControlFlow<()>, String>;
}

/// The host of a program that has no operating system.
pub(crate) struct Bare;

impl Host for Bare {
    fn system_call(&mut self, _: &mut Machine) -> Result<ControlFlow<()>, String> {
        Err("is a system call, and this program runs with no operating system".into())
    }
}

/// How an execution that did not fail ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    /// The caller's `step` broke, before its instruction ran.
    Stopped,
    /// The process exited.
    Exited,
}

/// x86-64's `rcx`.
const REPEAT_COUNT: Register = Register(2);

/// Runs from `pc`, and calls `step` once before each instruction. An error names the instruction.
#[inline]
pub(crate) fn execute<'p>(
    machine: &mut Machine,
    code: &mut Code<'p>,
    host: &mut dyn Host,
    mut pc: u64,
    mut step: impl FnMut(&Machine, &mut Code<'p>, SiteId) -> Result<ControlFlow<()>, String>,
) -> Result<End, String> {
    let mut last: Option<SiteId> = None;
    loop {
        let mut pause = None;
        let shared = &*machine;
        let result = shared.run(pc, |pc| {
            let id = code.arrive(last, pc, shared.memory());
            if last.replace(id) == Some(id) && is_echo(code.sites[id].instruction.flow, shared) {
                return ControlFlow::Continue(());
            }
            pause = Some(match step(shared, code, id) {
                Ok(ControlFlow::Continue(())) => {
                    let instruction = &code.sites[id].instruction;
                    match instruction.special {
                        Some(special) => Pause::Special(special),
                        None if instruction.needs_aligned_sp && !shared.sp().is_multiple_of(16) => {
                            Pause::MisalignedSp
                        }
                        None => return ControlFlow::Continue(()),
                    }
                }
                Ok(ControlFlow::Break(())) => Pause::Stopped,
                Err(error) => Pause::Failed(error),
            });
            ControlFlow::Break(())
        });
        let Some(id) = last else { return Err(format!("the program cannot start at {pc:#x}")) };
        let outcome = match (pause, result) {
            (Some(Pause::Stopped), _) => return Ok(End::Stopped),
            (Some(Pause::Failed(error)), _) => return Err(error),
            (Some(Pause::MisalignedSp), _) => {
                Err("uses sp while it is not a multiple of 16, which faults on real hardware"
                    .into())
            }
            (Some(Pause::Special(special)), _) => stand_in(special, machine, code, host),
            (None, Err(fault)) => Err(describe(&fault, code.symbols.program())),
            (None, Ok(())) => Err("halts the processor".into()),
        };
        let site = &code.sites[id];
        pc = match outcome.map_err(|e| format!("{} {e}", code.describe(id, machine.memory())))? {
            Resume::After => site.pc + u64::from(site.instruction.length),
            Resume::Never => return Ok(End::Exited),
        };
    }
}

fn describe(fault: &MachineError, program: &Program) -> String {
    let import = |address| program.imports.iter().find(|(range, _)| range.contains(address));
    match fault {
        MachineError::Fetch(address)
        | MachineError::Read(address)
        | MachineError::Write(address) => import(address),
        _ => None,
    }
    .map_or_else(|| fault.to_string(), |(_, name)| format!("needs `{name}`, an unresolved import"))
}

/// Why the hook stopped the machine.
enum Pause {
    Stopped,
    Failed(String),
    MisalignedSp,
    Special(Special),
}

/// Where to go on from an instruction that the host was asked about.
enum Resume {
    After,
    Never,
}

fn stand_in(
    special: Special,
    machine: &mut Machine,
    code: &mut Code<'_>,
    host: &mut dyn Host,
) -> Result<Resume, String> {
    match special {
        Special::SystemCall => {
            let flow = host.system_call(machine)?;
            if machine.take_protection_change() {
                code.protection_changed(machine.memory());
            }
            Ok(if flow.is_break() { Resume::Never } else { Resume::After })
        }
        Special::Cpuid => cpuid(machine).map(|()| Resume::After).map_err(|error| error.to_string()),
        Special::UnsupportedVector => {
            Err("is an AVX instruction, which the emulator does not compute correctly".into())
        }
    }
}

/// Whether a second hook in a row at one instruction is Unicorn's doing, and no stop of a real
/// processor. It restarts a store into the running block, and ends `rep` with an empty round.
#[cold]
fn is_echo(flow: Flow, machine: &Machine) -> bool {
    flow == Flow::Next || flow == Flow::Repeat && machine.register(REPEAT_COUNT) == 0
}
