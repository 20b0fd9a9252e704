//! One emulated thread: its registers, its memory, and a call before each of its instructions.

mod cpu;
mod cpuid;
mod edge;
mod memory;

use std::{
    cell::Cell,
    ops::{ControlFlow, Range},
    rc::Rc,
};

pub(crate) use cpuid::cpuid;
use edge::{Engine, Pages};
pub(crate) use memory::{Access, Memory};
pub(crate) use unicorn_engine::Context;
use unicorn_engine::{MemType, Prot, TlbEntry, TlbType, Unicorn, uc_error};
use unwind_core::{Arch, Os, Register, Registers, StackWords, UnwindError};

use super::{Mapping, Tracee};
use crate::model::{PAGE, program::Segment};

/// The thread's stack: 8 MiB, as on Linux.
pub(crate) const STACK: Range<u64> = 0x7fff_ff00_0000..0x7fff_ff80_0000;

/// Why the machine cannot be set up, or cannot go on.
#[derive(Debug, thiserror::Error)]
pub(crate) enum MachineError {
    #[error("cannot map {:#x}..{:#x}: {reason}", .range.start, .range.end)]
    Map { range: Range<u64>, reason: String },
    #[error("reads unmapped memory near {0:#x}")]
    Read(u64),
    #[error("writes to unmapped memory near {0:#x}")]
    Write(u64),
    #[error("writes to read-only memory near {0:#x}")]
    ReadOnly(u64),
    #[error("sends control to {0:#x}, which is not code")]
    Fetch(u64),
    #[error("is not an instruction that the emulator can run")]
    Invalid,
    #[error("traps")]
    Trap,
    #[error("the emulator failed: {0:?}")]
    Emulator(uc_error),
}

impl From<uc_error> for MachineError {
    fn from(error: uc_error) -> Self {
        Self::Emulator(error)
    }
}

/// What the machine shares with its TLB hook.
#[derive(Default)]
struct Shared {
    memory: Memory,
    /// The last access that the hook refused.
    refused: Cell<Option<(MemType, u64)>>,
}

pub(crate) struct Machine {
    engine: Engine<Shared>,
    arch: Arch,
    registers: &'static [i32],
    has_run: Cell<bool>,
    changed_code: Vec<Range<u64>>,
}

impl Machine {
    /// A machine with `segments` and a stack, and sp at the top of that.
    pub(crate) fn new(
        arch: Arch,
        segments: &[&Segment],
        signs_pointers: bool,
    ) -> Result<Self, MachineError> {
        let engine = Engine::new(cpu::open(arch, Shared::default())?, |unicorn| {
            cpu::choose_model(arch, unicorn)?;
            unicorn.ctl_set_tlb_type(TlbType::VIRTUAL)?;
            unicorn.add_tlb_hook(1, 0, translate)?;
            if signs_pointers && arch == Arch::Aarch64 {
                cpu::enable_signing(unicorn)?;
            }
            Ok(())
        })?;
        let registers = cpu::register_numbers(arch);
        let mut machine =
            Self { engine, arch, registers, has_run: Cell::new(false), changed_code: Vec::new() };
        machine.map(STACK, Access::DATA)?;
        machine.load(segments)?;
        machine.set_register(arch.stack_pointer(), STACK.end)?;
        Ok(machine)
    }

    /// A page that several segments share allows whatever any of them does.
    fn load(&mut self, segments: &[&Segment]) -> Result<(), MachineError> {
        let mut spans = Vec::new();
        for segment in segments.iter().filter(|segment| !segment.range.is_empty()) {
            let end = segment.range.end.checked_next_multiple_of(PAGE).unwrap_or(u64::MAX);
            spans.push((segment.range.start / PAGE * PAGE..end, segment));
        }
        let mut edges: Vec<_> = spans.iter().flat_map(|(span, _)| [span.start, span.end]).collect();
        edges.sort_unstable();
        edges.dedup();
        for range in edges.windows(2).map(|pair| pair[0]..pair[1]) {
            let here = || spans.iter().filter(|(span, _)| span.contains(&range.start));
            if here().next().is_some() {
                let write = here().any(|(_, segment)| segment.writable);
                let execute = here().any(|(_, segment)| segment.executable);
                self.map(range, Access { write, execute })?;
            }
        }
        segments.iter().try_for_each(|segment| self.write(segment.range.start, &segment.data))
    }

    /// Adds whole pages of zeros.
    pub(crate) fn map(&mut self, range: Range<u64>, access: Access) -> Result<(), MachineError> {
        let fail = |reason: String| MachineError::Map { range: range.clone(), reason };
        if !self.memory().is_free(&range) {
            return Err(fail("the stack or another mapping is there".into()));
        }
        let length = range.end.saturating_sub(range.start) as usize;
        let pages = Rc::new(Pages::new(length).map_err(|error| fail(error.to_string()))?);
        self.engine.map(range.start, pages.clone()).map_err(|error| fail(format!("{error:?}")))?;
        self.engine.unicorn_mut().get_data_mut().memory.insert(range.clone(), pages);
        self.protect(range, access)
    }

    /// Changes what the guest may do with whole pages.
    pub(crate) fn protect(
        &mut self,
        range: Range<u64>,
        access: Access,
    ) -> Result<(), MachineError> {
        if access.write && self.memory().has_code_in(&range) {
            self.changed_code.push(range.clone());
        }
        let unicorn = self.engine.unicorn_mut();
        unicorn.get_data_mut().memory.set_access(range, access);
        if self.has_run.get() {
            unicorn.ctl_flush_tlb()?;
            // Unicorn does not see stores to a page while it is not executable.
            if access.execute {
                unicorn.ctl_flush_tb()?;
            }
        }
        Ok(())
    }

    /// The code that has been made writable since the last call.
    pub(crate) fn take_changed_code(&mut self) -> Vec<Range<u64>> {
        std::mem::take(&mut self.changed_code)
    }

    /// Writes as the host, whatever the guest may do there.
    pub(crate) fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MachineError> {
        self.memory().write(address, bytes).map_err(MachineError::Write)?;
        if self.has_run.get() && self.memory().access(address).is_some_and(|a| a.execute) {
            self.engine.unicorn_mut().ctl_flush_tb()?;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn memory(&self) -> &Memory {
        &self.engine.unicorn().get_data().memory
    }

    pub(crate) fn set_register(
        &mut self,
        register: Register,
        value: u64,
    ) -> Result<(), MachineError> {
        let number = *self.registers.get(usize::from(register.0)).ok_or(uc_error::ARG)?;
        Ok(self.engine.unicorn_mut().reg_write(number, value)?)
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

    pub(crate) fn set_thread_pointer(&mut self, os: Os, value: u64) -> Result<(), MachineError> {
        Ok(self.engine.unicorn_mut().reg_write(cpu::thread_register(self.arch, os), value)?)
    }

    /// Runs from `pc`, and calls `step` with the address of each instruction before it runs.
    /// If `step` breaks, that instruction has not run.
    pub(crate) fn run(
        &self,
        pc: u64,
        mut step: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<(), MachineError> {
        self.has_run.set(true);
        let unicorn = self.engine.unicorn();
        let result = self.engine.run(pc, &mut step);
        let refused = unicorn.get_data().refused.take();
        result.map_err(|error| match (error, refused) {
            (_, Some((MemType::FETCH, page))) => {
                MachineError::Fetch(unicorn.pc_read().map_or(page, |pc| pc.max(page)))
            }
            (_, Some((MemType::READ, page))) => MachineError::Read(page),
            (_, Some((_, page))) if self.memory().access(page).is_none() => {
                MachineError::Write(page)
            }
            (_, Some((_, page))) => MachineError::ReadOnly(page),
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
        let (range, access) = self.memory().block(address).zip(self.memory().access(address))?;
        Some(Mapping { is_stack: range == STACK, is_mutable: access.write, range })
    }
}

impl unwind_core::Memory for Machine {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError> {
        let wanted = buffer.len();
        let whole = self.read_some(address, buffer).len() == wanted;
        if whole { Ok(()) } else { Err(UnwindError::Unreadable(address)) }
    }

    #[inline]
    fn stack_words(&self) -> StackWords<'_> {
        self.memory().words_from(STACK.start).unwrap_or_default()
    }
}

impl Registers for Machine {
    #[inline]
    fn get(&self, register: Register) -> Option<u64> {
        self.engine.unicorn().reg_read(*self.registers.get(usize::from(register.0))?).ok()
    }
}

/// Maps each page to itself. Stores to a page that the TLB knows is not executable skip Unicorn's
/// check for self-modifying code, which makes them several times faster.
fn translate(unicorn: &mut Unicorn<'_, Shared>, page: u64, wanted: MemType) -> Option<TlbEntry> {
    let shared = unicorn.get_data();
    let allows = |access: &Access| match wanted {
        MemType::WRITE => access.write,
        MemType::FETCH => access.execute,
        _ => true,
    };
    let Some(access) = shared.memory.access(page).filter(allows) else {
        shared.refused.set(Some((wanted, page)));
        return None;
    };
    let write = if access.write { Prot::WRITE } else { Prot::NONE };
    let execute = if access.execute { Prot::EXEC } else { Prot::NONE };
    Some(TlbEntry { paddr: page, perms: Prot::READ | write | execute })
}
