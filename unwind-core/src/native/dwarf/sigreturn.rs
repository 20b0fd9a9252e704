//! Linux's signal trampolines, which often have no table and are known by their instructions.

use alloc::vec::Vec;

use crate::native::table::{Base, Rule, Value};
use crate::{Arch, CodeAddress, Memory, Method, Module, Os, Process, Register};

/// The code that a handler returns to, and the signal frame that then lies at the stack pointer.
struct Trampoline {
    code: &'static [u8],
    /// The offset in `code` of the system call.
    system_call: u64,
    /// The offset from the stack pointer of the first saved register.
    first_slot: i64,
    /// The DWARF numbers of the saved registers, in order. The pc follows them.
    saved: &'static [u16],
}

/// The handler's `ret` has popped the first word of `rt_sigframe`:
///
/// ```text
/// rsp + 40  uc_mcontext: r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip
/// rsp + 0   uc_flags, uc_link, uc_stack
/// ```
const X86_64: Trampoline = Trampoline {
    // mov rax, 15; syscall
    code: &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05],
    system_call: 7,
    first_slot: 40,
    saved: &[8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7],
};

/// ```text
/// sp + 304  uc_mcontext: fault_address, x0 to x30, sp, pc
/// sp + 128  uc_flags, uc_link, uc_stack, uc_sigmask
/// sp + 0    siginfo
/// ```
const AARCH64: Trampoline = Trampoline {
    // mov x8, #139; svc #0
    code: &[0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4],
    system_call: 4,
    first_slot: 312,
    saved: &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
        25, 26, 27, 28, 29, 30, 31,
    ],
};

/// The architecture and modules of a process, if it may have such trampolines.
#[derive(Default)]
pub(crate) struct Trampolines(Option<(Arch, Vec<Module>)>);

impl Trampolines {
    pub fn of(process: &Process) -> Self {
        Self((process.os == Os::Linux).then(|| (process.arch, process.modules.clone())))
    }

    pub fn rule(&self, at: CodeAddress, memory: &dyn Memory) -> Option<Rule> {
        let (arch, modules) = self.0.as_ref()?;
        rule(*arch, at, |address, code| {
            let mut buffer = [0; 16];
            let found = &mut buffer[..code.len()];
            match memory.read(address, found) {
                Ok(()) => found == code,
                // A sampler that copies only the stack still has the files.
                Err(_) => (modules.iter().filter_map(|module| module.bytes_from(address)))
                    .any(|bytes| bytes.starts_with(code)),
            }
        })
    }
}

/// The rule for a frame at `at`, if that is in a trampoline. `holds` says whether these bytes are
/// at this address.
fn rule(arch: Arch, at: CodeAddress, holds: impl Fn(u64, &[u8]) -> bool) -> Option<Rule> {
    let trampoline = match arch {
        Arch::X86_64 => &X86_64,
        Arch::Aarch64 => &AARCH64,
    };
    let is_at = |offset| holds(at.address().wrapping_sub(offset), trampoline.code);
    // Nothing returns to the second instruction, but a sample can land on it.
    let may_be_inside = matches!(at, CodeAddress::Interrupted(_));
    (is_at(0) || may_be_inside && is_at(trampoline.system_call)).then(|| trampoline.rule(arch))
}

impl Trampoline {
    fn rule(&self, arch: Arch) -> Rule {
        let sp = arch.stack_pointer();
        let slot = |index: usize| Value::At(Base::Register(sp), self.first_slot + 8 * index as i64);
        let mut rule = Rule::new(Value::Undefined, slot(self.saved.len()), Method::Dwarf);
        rule.interrupted = true;
        for (index, &number) in self.saved.iter().enumerate() {
            match Register(number) {
                register if register == sp => rule.cfa = slot(index),
                register => rule.restore(register, slot(index)),
            }
        }
        rule
    }
}
