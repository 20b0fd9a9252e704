//! Windows unwind codes.
//!
//! The format describes one prologue, after which only a frame pointer may move. C++ keeps to that.
//! JIT code does not, so it is cut into fragments, each with an entry of its own whose codes give
//! a prologue that would have built the frame as it stands.

use unwind_core::{Arch, Os};

use super::{
    Masm, State,
    isa::code,
    state::{RIP, Rule},
};
use crate::assembler::{Item, Seh};

impl Masm {
    /// On Windows, records the unwind codes of what `prologue` emits.
    pub fn windows_prologue(&mut self, prologue: impl FnOnce(&mut Self)) {
        self.records_seh = self.target.os == Os::Windows;
        prologue(self);
        self.items.extend(self.records_seh.then_some(Item::Seh(Seh::EndPrologue)));
        self.records_seh = false;
    }

    /// On Windows, makes `epilogue` keep to the form that the system recognises.
    pub fn windows_epilogue(&mut self, epilogue: impl FnOnce(&mut Self)) {
        self.records_seh = self.target.os == Os::Windows;
        let start = self.items.len();
        self.items.extend(self.records_seh.then_some(Item::Seh(Seh::StartEpilogue)));
        epilogue(self);
        self.items.extend(self.records_seh.then_some(Item::Seh(Seh::EndEpilogue)));
        self.records_seh = false;
        // x64 has no codes for an epilogue: the unwinder reads its instructions.
        if self.target.arch == Arch::X86_64 {
            self.items.extract_if(start.., |item| matches!(item, Item::Seh(_))).for_each(drop);
        }
    }

    /// Says what the last instruction did, if it is in a Windows prologue or epilogue.
    pub(super) fn describe_for_windows(&mut self, effect: Seh) {
        if self.records_seh {
            self.items.pop_if(|item| *item == Item::Seh(Seh::Nop));
            self.items.push(Item::Seh(effect));
        }
    }

    /// Starts a new fragment, if the frame no longer fits the codes of the last.
    pub(super) fn describe_fragment(&mut self) {
        if self.target.os != Os::Windows || self.state.is_cpp {
            return;
        }
        let codes = self.state.imagined_prologue(self.target.arch);
        if self.fragment.as_ref() == Some(&codes) {
            return;
        }
        let end_of_last = self.fragment.replace(codes.clone()).map(|_| Seh::EndProc);
        // ARM64 counts one instruction for each code, unless the codes are an enclosing fragment's.
        let enclosed = (self.target.arch == Arch::Aarch64).then_some(Seh::StartChained);
        let directives = end_of_last.into_iter().chain([Seh::StartProc]).chain(codes);
        self.items.extend(directives.chain([Seh::EndPrologue]).chain(enclosed).map(Item::Seh));
    }

    /// x64 describes a return address by the instruction at it, with the stack pointer that the call
    /// had. If the callee pops, that instruction must keep the call's codes, and be no epilogue.
    pub(super) fn separate_from_call(&mut self) {
        self.describe_state();
        self.begin("after-pop");
        self.items.extend(code!("nop"));
        self.end("after-pop");
    }

    pub(super) fn is_win64_jit(&self) -> bool {
        (self.target.arch, self.target.os) == (Arch::X86_64, Os::Windows) && !self.state.is_cpp
    }
}

impl State {
    fn imagined_prologue(&self, arch: Arch) -> Vec<Seh> {
        let saved = self.rules.iter().filter_map(|(&register, rule)| match *rule {
            Rule::SavedAt(offset) if register != RIP => Some((register, offset)),
            _ => None,
        });
        let mut saved: Vec<_> = saved.collect();
        // The codes count from `base`, which is the stack pointer or lies below the frame pointer.
        let frame = self.trusted_frame().filter(|fp| fp.register == arch.frame_pointer());
        let base = match frame {
            Some(fp) => {
                let lowest = saved.iter().map(|saved| saved.1).fold(fp.offset, i32::min);
                fp.offset - (fp.offset - lowest).unsigned_abs().next_multiple_of(16) as i32
            }
            None if self.stack == arch.stack_pointer() => -self.depth,
            // No code can name a second stack pointer. The registers still hold the caller's values
            // in a prologue or an epilogue, and nothing more can be said of a body.
            None => 0,
        };
        saved.retain(|saved| saved.1 >= base);
        let size = match self.rules.get(&RIP).filter(|_| arch == Arch::X86_64) {
            Some(Rule::SavedAt(return_address)) => return_address - base,
            _ => -base / 16 * 16,
        };
        let above_base = |offset: i32| (offset - base).unsigned_abs();

        let mut codes = Vec::from_iter(self.signed.then_some(Seh::PacSignLr));
        codes.extend((size > 0).then_some(Seh::StackAlloc(size.unsigned_abs())));
        codes
            .extend(saved.into_iter().map(|(register, at)| Seh::SaveReg(register, above_base(at))));
        codes.extend(frame.map(|fp| set_frame(arch, fp.register, above_base(fp.offset))));
        codes
    }
}

/// The code for pointing a frame pointer `above` the stack pointer.
pub(super) fn set_frame(arch: Arch, register: unwind_core::Register, above: u32) -> Seh {
    match (arch, above) {
        (Arch::X86_64, _) => Seh::SetFrame(register, above),
        (Arch::Aarch64, 0) => Seh::SetFp,
        (Arch::Aarch64, _) => Seh::AddFp(above),
    }
}
