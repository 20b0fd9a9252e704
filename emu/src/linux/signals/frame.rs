//! Linux's `rt_sigframe`, as `arch/x86/kernel/signal_64.c` and `arch/arm64/kernel/signal.c` lay it out.
//!
//! ```text
//! x86-64                                aarch64
//!        the red zone, on one stack
//!        the `fxsave` area              4688   a frame record, where x29 points
//!  312   siginfo                         592   the vector registers, then a terminator
//!  304   the mask                        304   the fault's address, x0 to x30, sp, pc, pstate
//!   48   the registers                   168   the mask
//!    8   uc_flags, uc_link, uc_stack     128   uc_flags, uc_link, uc_stack
//!    0   the trampoline's address          0   siginfo
//! ```

use unwind_core::{Arch, Os, Register};

use super::{Action, Info, SA_SIGINFO, SI_KERNEL, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use crate::{
    linux::{guest::Call, reply::*},
    tracee::{Tracee, unicorn::Control},
};

/// The DWARF numbers of x86-64's registers, in the order of `struct sigcontext`.
pub(crate) const X86_64_ORDER: [u16; 16] = [8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7];
const X86_64_SIZE: u64 = 440;
const AARCH64_SIZE: u64 = 4688;
const FXSAVE_SIZE: u64 = 512;
const FPSIMD_HEADER: u64 = 0x4650_8001 | 528 << 32;

/// What a frame holds beside the registers.
pub(super) struct Saved {
    pub mask: u64,
    pub stack: [u64; 3],
}

/// The number of x86-64's exception that gave a signal, and the address that a fault was about.
fn trap(info: &Info) -> (u64, u64) {
    match (info.signal, info.code) {
        (SIGTRAP, SI_KERNEL) => (3, 0),
        (SIGSEGV, SI_KERNEL) => (13, 0),
        (SIGILL, 1..) => (6, 0),
        (SIGFPE, 1..) => (0, 0),
        (SIGSEGV | SIGBUS, 1..) => (14, info.fields[0]),
        _ => (0, 0),
    }
}

impl Call<'_> {
    fn registers(&self, numbers: impl IntoIterator<Item = u16>) -> Vec<u64> {
        numbers.into_iter().map(|number| self.stepper.machine.register(Register(number))).collect()
    }

    fn set_registers(&mut self, values: impl IntoIterator<Item = (u16, u64)>) -> Reply {
        for (number, value) in values {
            self.stepper.machine.set_register(Register(number), value)?;
        }
        Ok(0)
    }

    /// Builds a frame below `top` and no lower than `floor`, and enters the handler. Returns
    /// where each register is saved, and then the pc.
    pub(super) fn push_frame(
        &mut self,
        (floor, top): (u64, u64),
        (info, action): (Info, Action),
        saved: Saved,
    ) -> Reply<Vec<(Register, u64)>> {
        let (pc, number, (trap, address)) = (self.stepper.pc, info.signal.0.into(), trap(&info));
        let (flags, floats) = (self.stepper.machine.flags()?, self.stepper.machine.floats()?);
        let fits = |start: u64| require((floor..top).contains(&start), EFAULT);
        let wants_info = action.flags & SA_SIGINFO != 0;
        let (first, numbers) = match self.arch() {
            Arch::X86_64 => {
                const UC_SIGCONTEXT_SS_AND_STRICT: u64 = 6;
                const SEGMENTS: u64 = 0x2b << 48 | 0x33;
                // The bits that a process always finds set, and the direction flag.
                const USER: u64 = 0x202;
                const DIRECTION: u64 = 0x400;
                let area = top.wrapping_sub(FXSAVE_SIZE) & !63;
                let frame = (area.wrapping_sub(X86_64_SIZE) & !15).wrapping_sub(8);
                let registers = self.registers(X86_64_ORDER);
                let state = [
                    pc,
                    flags | USER,
                    SEGMENTS,
                    info.error.into(),
                    trap,
                    saved.mask,
                    address,
                    area,
                ];
                let head = [action.restorer, UC_SIGCONTEXT_SS_AND_STRICT, 0];
                let info = if wants_info { &info.words()[..] } else { &[] };
                let parts =
                    [&head[..], &saved.stack, &registers, &state, &[0; 8], &[saved.mask], info];
                fits(frame)?;
                self.put(area, &floats)?;
                self.put_words(frame, &parts.concat())?;
                self.renew_processor()?;
                self.set_registers(X86_64_ORDER.into_iter().zip(registers))?;
                self.set_registers([
                    (5, number),
                    (4, frame + 312),
                    (1, frame + 8),
                    (0, 0),
                    (7, frame),
                ])?;
                self.stepper.machine.set_flags(flags & !DIRECTION)?;
                (frame + 48, [&X86_64_ORDER[..], &[16]].concat())
            }
            Arch::Aarch64 => {
                let record = top.wrapping_sub(16) & !15;
                let frame = record.wrapping_sub(AARCH64_SIZE);
                let registers = self.registers(0..32);
                let head =
                    [&[0; 2][..], &saved.stack, &[saved.mask], &[0; 16], &[address]].concat();
                let context = [&head[..], &registers, &[pc, flags, 0, FPSIMD_HEADER]].concat();
                fits(frame)?;
                self.put_words(frame + 128, &context)?;
                self.put(frame + 600, &[&floats[..], &[0; 8]].concat())?;
                self.put_words(record, &registers[29..31])?;
                if wants_info {
                    self.put_words(frame, &info.words())?;
                    self.set_registers([(1, frame), (2, frame + 128)])?;
                }
                self.set_registers([
                    (0, number),
                    (29, record),
                    (30, action.restorer),
                    (31, frame),
                ])?;
                (frame + 312, (0..33).collect())
            }
        };
        self.stepper.pc = action.handler;
        Ok(numbers.into_iter().map(Register).zip((first..).step_by(8)).collect())
    }

    /// A handler starts with a clean floating-point unit. This also makes Unicorn forget the last
    /// exception, or it would take the next for a double fault.
    fn renew_processor(&mut self) -> Reply {
        let machine = &mut self.stepper.machine;
        let (fs, gs) = (machine.thread_pointer(Os::Linux)?, machine.control(Control::GsBase));
        machine.restore(&self.kernel.signals.clean)?;
        machine.set_thread_pointer(Os::Linux, fs)?;
        Ok(machine.set_control(Control::GsBase, gs).map(|()| 0)?)
    }

    /// Takes every register from the frame that a handler has returned from.
    pub(super) fn pop_frame(&mut self) -> Reply<Saved> {
        let sp = self.stepper.machine.sp();
        let (context, mask, state, floats) = match self.arch() {
            Arch::X86_64 => {
                let words = self.words::<38>(sp)?;
                let floats = (words[28] != 0).then(|| self.bytes(words[28], FXSAVE_SIZE as usize));
                let floats = floats.transpose()?;
                self.set_registers(X86_64_ORDER.into_iter().zip(words[5..].iter().copied()))?;
                (sp, words[37], [words[21], words[22]], floats)
            }
            Arch::Aarch64 => {
                let words = self.words::<59>(sp.wrapping_add(128))?;
                require(sp.is_multiple_of(16) && words[58] == FPSIMD_HEADER, EFAULT)?;
                let floats = self.bytes(sp + 600, 520)?;
                self.set_registers((0..32).zip(words[23..].iter().copied()))?;
                (sp + 128, words[5], [words[55], words[56]], Some(floats))
            }
        };
        self.stepper.pc = state[0];
        self.stepper.machine.set_flags(state[1])?;
        match floats {
            Some(floats) => self.stepper.machine.set_floats(&floats)?,
            None => self.stepper.machine.reset_floating_point()?,
        }
        Ok(Saved { mask, stack: self.words(context + 16)? })
    }
}
