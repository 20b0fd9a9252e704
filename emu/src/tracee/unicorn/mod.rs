//! An emulated processor: its registers, its memory, and a call before each of its instructions.

mod cpu;
mod cpuid;
mod edge;
mod error;
mod floating;
mod journal;
mod memory;
mod pool;
mod state;
mod store;
mod tlb;
mod twin;

use std::{ops::Range, rc::Rc};

pub(crate) use cpuid::cpuid;
use edge::{Engine, Hook, Owned, Pages, Step};
pub(crate) use error::MachineError;
pub(crate) use floating::Control;
pub(crate) use memory::{Access, Area, MappedFile, Memory};
pub(crate) use pool::{MAX_MEMORY, Pool};
use rustc_hash::FxHashSet;
pub(crate) use store::{Source, Store};
use tlb::Shared;
pub(crate) use unicorn_engine::Context;
use unicorn_engine::{TlbType, uc_error};
use unwind_core::{Arch, Os, Register, Registers, StackWords, UnwindError};

use super::{Mapping, Tracee};
use crate::model::{PAGE, program::Segment};

/// The first thread's stack: 8 MiB, as on Linux.
pub(crate) const STACK: Range<u64> = 0x7fff_ff00_0000..0x7fff_ff80_0000;

pub(crate) struct Machine {
    engine: Engine<Shared>,
    arch: Arch,
    registers: &'static [i32],
    lent: Option<Lent>,
    pace: Option<Pace>,
    singled_out: FxHashSet<u64>,
}

/// Where a run calls its step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    Instructions,
    /// Before each block of instructions, and each instruction that is singled out.
    Blocks,
}

/// The part of the running thread's stack that lies in a row on the host.
struct Lent {
    address: u64,
    arena: Rc<Pages>,
    words: Range<usize>,
}

impl Machine {
    /// A machine with `segments` and a stack, and sp at the top of that.
    pub(crate) fn new(
        arch: Arch,
        segments: &[&Segment],
        signs_pointers: bool,
    ) -> Result<Self, MachineError> {
        let mut machine = Self::bare(arch, Rc::default(), signs_pointers)?;
        let stack = Area::private(Store::for_stack(machine.memory().pool(), STACK)?, Access::DATA);
        machine.memory_mut().map(STACK, Area { is_stack: true, ..stack });
        machine.lend_stack(&STACK);
        machine.load(segments)?;
        if arch == Arch::X86_64 {
            machine.reset_floating_point()?;
        }
        machine.set_register(arch.stack_pointer(), STACK.end)?;
        Ok(machine)
    }

    fn bare(arch: Arch, pool: Rc<Pool>, signs_pointers: bool) -> Result<Self, MachineError> {
        let engine = Engine::new(cpu::open(arch, Owned::new(Shared::new(pool)))?, |unicorn| {
            cpu::choose_model(arch, unicorn)?;
            unicorn.ctl_set_tlb_type(TlbType::VIRTUAL)?;
            unicorn.add_tlb_hook(1, 0, tlb::fill)?;
            if signs_pointers && arch == Arch::Aarch64 {
                cpu::enable_signing(unicorn)?;
            }
            Ok(())
        })?;
        let (registers, singled_out) = (cpu::register_numbers(arch), FxHashSet::default());
        Ok(Self { engine, arch, registers, lent: None, pace: None, singled_out })
    }

    /// A page that several segments share allows whatever any of them does.
    pub(crate) fn load(&mut self, segments: &[&Segment]) -> Result<(), MachineError> {
        let mut spans = Vec::new();
        for segment in segments.iter().filter(|segment| !segment.range.is_empty()) {
            let (range, reason) = (segment.range.clone(), "it reaches the last page");
            let end = range.end.checked_next_multiple_of(PAGE);
            let end = end.ok_or(MachineError::Map { range, reason })?;
            spans.push((segment.range.start / PAGE * PAGE..end, segment));
        }
        let mut edges: Vec<_> = spans.iter().flat_map(|(span, _)| [span.start, span.end]).collect();
        edges.sort_unstable();
        edges.dedup();
        for range in edges.windows(2).map(|pair| pair[0]..pair[1]) {
            let here = || spans.iter().filter(|(span, _)| span.contains(&range.start));
            if here().next().is_none() {
                continue;
            } else if !self.memory().is_free(&range) {
                let reason = "the stack or another mapping is there";
                return Err(MachineError::Map { range, reason });
            }
            let write = here().any(|(_, segment)| segment.writable);
            let execute = here().any(|(_, segment)| segment.executable);
            let area = self.memory().zeros(Access { read: true, write, execute });
            self.memory_mut().map(range, area);
        }
        segments.iter().try_for_each(|segment| self.write(segment.range.start, &segment.data))
    }

    /// Says where the running thread's stack is, so that unwinders can read it quickly.
    pub(crate) fn lend_stack(&mut self, stack: &Range<u64>) {
        let memory = self.memory();
        self.lent = memory.area(stack.end.wrapping_sub(1)).and_then(|(range, area)| {
            let (dense, first) = area.store.dense()?;
            let start = dense.start.max(area.offset(range.start));
            let end = dense.end.min(area.offset(range.end));
            let (arena, at) = memory.pool().locate(first);
            let word = |offset: u64| (at + (offset - dense.start) as usize) / 8;
            let address = start.wrapping_add(area.base);
            (start < end).then(|| Lent { address, arena, words: word(start)..word(end) })
        });
    }

    /// Readies the machine to run on. Gives the code that the host has changed since the last call.
    pub(crate) fn catch_up(&mut self, pace: Pace) -> Result<Vec<Range<u64>>, MachineError> {
        if self.pace.replace(pace) != Some(pace) {
            self.singled_out.clear();
            self.engine.remove_hooks()?;
            self.engine.add_hook(match pace {
                Pace::Instructions => Hook::EveryInstruction,
                Pace::Blocks => Hook::EveryBlock,
            })?;
        }
        self.drop_stale_code()?;
        Ok(std::mem::take(&mut self.memory_mut().changed_code))
    }

    pub(crate) fn drop_stale_code(&mut self) -> Result<(), MachineError> {
        tlb::catch_up(self.engine.unicorn_mut())
    }

    /// Has a run by blocks call its step at this instruction too.
    pub(crate) fn single_out(&mut self, pc: u64) -> Result<(), MachineError> {
        self.singled_out.insert(pc);
        self.engine.add_hook(Hook::Instruction(pc))?;
        Ok(self.engine.unicorn_mut().ctl_remove_cache(pc, pc + 1)?)
    }

    pub(crate) fn is_singled_out(&self, pc: u64) -> bool {
        self.singled_out.contains(&pc)
    }

    /// The instruction at which a run has faulted.
    pub(crate) fn pc(&self) -> u64 {
        self.engine.unicorn().pc_read().unwrap_or(0)
    }

    /// Writes as the host, whatever the guest may do there.
    pub(crate) fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MachineError> {
        self.memory().write(address, bytes)
    }

    #[inline]
    pub(crate) fn memory(&self) -> &Memory {
        &self.engine.unicorn().get_data().data.memory
    }

    pub(crate) fn memory_mut(&mut self) -> &mut Memory {
        &mut self.engine.unicorn_mut().get_data_mut().data.memory
    }

    pub(crate) fn set_register(
        &mut self,
        register: Register,
        value: u64,
    ) -> Result<(), MachineError> {
        let number = *self.registers.get(usize::from(register.0)).ok_or(uc_error::ARG)?;
        Ok(self.engine.unicorn_mut().reg_write(number, value)?)
    }

    pub(crate) fn can_run(&self, pc: u64) -> bool {
        self.memory().area(pc).is_some_and(|(_, area)| area.access.execute)
    }

    /// Puts `bytes` on top of the stack.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Result<(), MachineError> {
        let sp = self.sp().wrapping_sub(bytes.len() as u64);
        self.write(sp, bytes)?;
        self.set_register(self.arch.stack_pointer(), sp)
    }

    /// Passes `arguments` and a return address as a call of a Linux function would.
    pub(crate) fn prepare_call(
        &mut self,
        arguments: &[u64],
        home: u64,
    ) -> Result<(), MachineError> {
        for (&register, &value) in self.arch.argument_registers(Os::Linux).iter().zip(arguments) {
            self.set_register(register, value)?;
        }
        self.set_register(self.arch.stack_pointer(), self.sp() & !15)?;
        match self.arch.link_register() {
            Some(link) => self.set_register(link, home),
            None => self.push(&home.to_le_bytes()),
        }
    }

    /// Every register of the thread.
    pub(crate) fn save(&self) -> Result<Context, MachineError> {
        Ok(self.engine.unicorn().context_init()?)
    }

    pub(crate) fn restore(&mut self, context: &Context) -> Result<(), MachineError> {
        Ok(self.engine.unicorn().context_restore(context)?)
    }

    pub(crate) fn thread_pointer(&self, os: Os) -> Result<u64, MachineError> {
        Ok(self.engine.unicorn().reg_read(cpu::thread_register(self.arch, os))?)
    }

    pub(crate) fn set_thread_pointer(&mut self, os: Os, value: u64) -> Result<(), MachineError> {
        Ok(self.engine.unicorn_mut().reg_write(cpu::thread_register(self.arch, os), value)?)
    }

    /// Runs from `pc`, and calls `step` as often as the last [`Machine::catch_up`] has asked for.
    /// If `step` breaks, that instruction has not run. It is called for an address with no code too.
    #[inline(never)]
    pub(crate) fn run(&self, pc: u64, step: Step<'_>) -> Result<(), MachineError> {
        let unicorn = self.engine.unicorn();
        let result = self.engine.run(pc, step);
        let refused = unicorn.get_data().data.refused.take();
        result.map_err(|error| match (error, refused) {
            (_, Some(MachineError::Fetch(page))) => {
                let pc = unicorn.pc_read().map_or(page, |pc| pc.max(page));
                let _ = step(pc, 0);
                MachineError::Fetch(pc)
            }
            (_, Some(refusal)) => refusal,
            (uc_error::INSN_INVALID, None) => MachineError::Invalid,
            (uc_error::EXCEPTION, None) => MachineError::Trap,
            (error, None) => MachineError::Emulator(error),
        })
    }
}

impl Tracee for Machine {
    #[inline]
    fn arch(&self) -> Arch {
        self.arch
    }

    fn read_some<'a>(&self, address: u64, buffer: &'a mut [u8]) -> &'a [u8] {
        self.memory().read_some(address, buffer)
    }

    fn mapping(&self, address: u64) -> Option<Mapping> {
        let (range, area) = self.memory().area(address).filter(|(_, area)| area.access.read)?;
        let is_mutable = area.access.write || area.is_shared;
        Some(Mapping {
            range: range.clone(),
            is_mutable,
            is_code: area.access.execute,
            is_stack: area.is_stack,
        })
    }
}

impl unwind_core::Memory for Machine {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError> {
        self.read_all(address, buffer)
    }

    #[inline]
    fn word(&self, address: u64) -> Result<u64, UnwindError> {
        self.memory().word(address).ok_or(UnwindError::Unreadable(address))
    }

    #[inline]
    fn stack_words(&self) -> StackWords<'_> {
        self.lent.as_ref().map_or_else(StackWords::default, |Lent { address, arena, words }| {
            StackWords { address: *address, words: &arena.words()[words.clone()] }
        })
    }
}

impl Registers for Machine {
    #[inline]
    fn get(&self, register: Register) -> Option<u64> {
        self.engine.unicorn().reg_read(*self.registers.get(usize::from(register.0))?).ok()
    }
}
