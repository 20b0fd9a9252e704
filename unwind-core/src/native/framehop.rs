//! The framehop crate, which samply unwinds with.

use alloc::{string::ToString, sync::Arc};
use core::ops::Range;

use framehop::aarch64::{CacheAarch64, PtrAuthMask, UnwindRegsAarch64, UnwinderAarch64};
use framehop::x86_64::{CacheX86_64, Reg, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{FrameAddress, ModuleSectionInfo};

use super::{NativeWalker, Start};
use crate::{
    Answer, Arch, CodeAddress, Ending, Frame, Method, Module, Os, Process, Register, Sample,
    Section, UnwindError, Unwinder, View,
};

/// Unwinds with framehop: ELF and Mach-O on both architectures, and PE on x86-64.
///
/// Its behaviour is left as it is. It falls back on the frame pointer where a table is missing or
/// beyond it, without saying so, and it can panic on a damaged table.
#[derive(Default)]
pub struct Framehop {
    attached: Option<Attached>,
    os: Os,
    signature_mask: u64,
}

type Data = Arc<[u8]>;

enum Attached {
    X86_64(UnwinderX86_64<Data>, CacheX86_64),
    Aarch64(UnwinderAarch64<Data>, CacheAarch64),
}

/// The registers that Windows code may unwind by, apart from rbp.
const WINDOWS_SAVED: [Reg; 7] =
    [Reg::RBX, Reg::RSI, Reg::RDI, Reg::R12, Reg::R13, Reg::R14, Reg::R15];

impl Unwinder for Framehop {
    fn view(&self) -> View {
        View::Physical
    }

    fn attach(&mut self, process: &Process) -> Result<(), UnwindError> {
        let attached = match process.arch {
            Arch::X86_64 => Attached::X86_64(with_modules(process), CacheX86_64::new()),
            Arch::Aarch64 => Attached::Aarch64(with_modules(process), CacheAarch64::new()),
        };
        let Process { os, signature_mask, .. } = *process;
        *self = Self { attached: Some(attached), os, signature_mask };
        Ok(())
    }

    fn unwind(&mut self, sample: &Sample<'_>, answer: &mut Answer) -> Result<Ending, UnwindError> {
        self.walk(sample, Start::Interrupted, answer)
    }
}

impl NativeWalker for Framehop {
    fn walk(
        &mut self,
        sample: &Sample<'_>,
        start: Start,
        answer: &mut Answer,
    ) -> Result<Ending, UnwindError> {
        let (at, sp) = start.begin(sample, self.signature_mask, answer)?;
        let initial = |arch: Arch, register: Register| match start {
            Start::Interrupted => sample.register(register),
            Start::Resumed { fp, .. } if register == arch.frame_pointer() => Ok(fp),
            // framehop has no way to say that a register is unknown.
            Start::Resumed { .. } => Ok(0),
        };
        match &mut self.attached {
            None => Err(UnwindError::NoTable(at.address())),
            Some(Attached::X86_64(unwinder, cache)) => {
                let rbp = Arch::X86_64.frame_pointer();
                let mut registers =
                    UnwindRegsX86_64::new(at.address(), sp, initial(Arch::X86_64, rbp)?);
                let others = if self.os == Os::Windows { &WINDOWS_SAVED[..] } else { &[] };
                for &other in others {
                    registers.set(other, initial(Arch::X86_64, Register(other as u16))?);
                }
                follow(unwinder, cache, registers, at, sample, answer, |registers| {
                    (registers.sp(), rbp, registers.bp())
                })
            }
            Some(Attached::Aarch64(unwinder, cache)) => {
                let (x29, x30) = (Arch::Aarch64.frame_pointer(), Register(30));
                let (fp, lr) = (initial(Arch::Aarch64, x29)?, initial(Arch::Aarch64, x30)?);
                let mask = PtrAuthMask(!self.signature_mask);
                let registers = UnwindRegsAarch64::new_with_ptr_auth_mask(mask, lr, sp, fp);
                follow(unwinder, cache, registers, at, sample, answer, |registers| {
                    (registers.sp(), x29, registers.fp())
                })
            }
        }
    }
}

/// Pushes the callers of the frame at `at`. `pointers` reads the stack and frame pointers.
#[inline]
fn follow<U: framehop::Unwinder>(
    unwinder: &U,
    cache: &mut U::Cache,
    mut registers: U::UnwindRegs,
    at: CodeAddress,
    sample: &Sample<'_>,
    answer: &mut Answer,
    pointers: impl Fn(&U::UnwindRegs) -> (u64, Register, u64),
) -> Result<Ending, UnwindError> {
    let word = sample.word_reader();
    let mut read = |address| word(address).map_err(drop);
    let mut next = match at {
        CodeAddress::Interrupted(pc) => Some(FrameAddress::from_instruction_pointer(pc)),
        CodeAddress::Return(pc) => FrameAddress::from_return_address(pc),
    };
    while let Some(address) = next {
        let caller = unwinder.unwind_frame(address, &mut registers, cache, &mut read);
        let caller = caller.map_err(|error| match error {
            framehop::Error::CouldNotReadStack(address) => UnwindError::Unreadable(address),
            _ => UnwindError::Other(error.to_string()),
        })?;
        next = caller.and_then(FrameAddress::from_return_address);
        if let Some(caller) = next {
            let (sp, frame_pointer, fp) = pointers(&registers);
            let at = CodeAddress::Return(caller.address());
            answer.push(Frame::code(at, sp, Method::Unspecified))?;
            if answer.wants_registers() {
                answer.recover(frame_pointer, fp);
            }
        }
    }
    Ok(Ending::Root)
}

fn with_modules<U>(process: &Process) -> U
where
    U: framehop::Unwinder<Module = framehop::Module<Data>> + Default,
{
    let mut unwinder = U::default();
    for module in &process.modules {
        let (name, range) = (module.name.clone(), module.range.clone());
        unwinder.add_module(framehop::Module::new(name, range, module.base, Sections(module)));
    }
    unwinder
}

/// A module's sections at the addresses that its file states.
struct Sections<'a>(&'a Module);

impl Sections<'_> {
    fn find(&self, name: &[u8]) -> Option<&Section> {
        self.0.section(str::from_utf8(name).ok()?)
    }
}

impl ModuleSectionInfo<Data> for Sections<'_> {
    fn base_svma(&self) -> u64 {
        self.0.base.wrapping_sub(self.0.bias)
    }

    fn section_svma_range(&mut self, name: &[u8]) -> Option<Range<u64>> {
        let section = self.find(name)?;
        let start = section.address.wrapping_sub(self.0.bias);
        Some(start..start.checked_add(section.data.len() as u64)?)
    }

    fn section_data(&mut self, name: &[u8]) -> Option<Data> {
        Some(self.find(name)?.data.clone())
    }
}
