//! Follows the chain of frame records.

use alloc::{format, string::String};

use super::{NativeWalker, Start};
use crate::{
    Answer, Arch, CodeAddress, Ending, Frame, Method, Process, Sample, UnwindError, Unwinder, View,
};

/// Follows frame records, by the rules of Gecko's `FramePointerStackWalk`:
///
/// ```text
/// fp + 16  taken as the caller's sp
/// fp + 8   return address
/// fp + 0   caller's fp
/// ```
///
/// A record whose link is misaligned, not above it or outside the stack ends the walk unreported.
/// A null link is the root, and there, unlike in Gecko, a return address is still reported. The
/// link register is never read, so a function that has no record of its own hides its caller.
#[derive(Clone, Debug)]
pub struct FramePointer {
    arch: Arch,
    signature_mask: u64,
    red_zone: u64,
}

const RECORD_BYTES: u64 = 16;
/// Gecko asks for no more than this, on 64-bit machines too.
const ALIGNMENT: u64 = 4;

impl Default for FramePointer {
    fn default() -> Self {
        Self { arch: Arch::X86_64, signature_mask: 0, red_zone: 0 }
    }
}

impl Unwinder for FramePointer {
    fn view(&self) -> View {
        View::Physical
    }

    fn attach(&mut self, process: &Process) -> Result<(), UnwindError> {
        let Process { arch, signature_mask, red_zone, .. } = *process;
        *self = Self { arch, signature_mask, red_zone };
        Ok(())
    }

    fn unwind(&mut self, sample: &Sample<'_>, answer: &mut Answer) -> Result<Ending, UnwindError> {
        self.walk(sample, Start::Interrupted, answer)
    }

    fn explain(&mut self, sample: &Sample<'_>, frame: usize) -> Option<String> {
        let mut answer = Answer::default();
        // The rule is the same however the walk ends; it only has to reach the frame.
        let _ = self.unwind(sample, &mut answer);
        let fp = self.arch.frame_pointer().name(self.arch);
        (frame < answer.frames().len())
            .then(|| format!("frame record at {fp}: return address at {fp}+8, {fp} at {fp}+0"))
    }
}

impl NativeWalker for FramePointer {
    fn walk(
        &mut self,
        sample: &Sample<'_>,
        start: Start,
        answer: &mut Answer,
    ) -> Result<Ending, UnwindError> {
        let (_, sp) = start.begin(sample, self.signature_mask, answer)?;
        let register = self.arch.frame_pointer();
        let mut fp = match start {
            Start::Interrupted => sample.register(register)?,
            Start::Resumed { fp, .. } => fp,
        };
        let check = |fp: u64, lowest: u64| {
            let fits = fp.checked_add(RECORD_BYTES).is_some_and(|end| end <= sample.stack.end);
            let usable = fp >= lowest && fits && fp.is_multiple_of(ALIGNMENT);
            if fp == 0 || usable { Ok(()) } else { Err(UnwindError::BadFramePointer(fp)) }
        };
        check(fp, sp.saturating_sub(self.red_zone))?;
        let word = sample.word_reader();
        while fp != 0 {
            let link = word(fp)?;
            check(link, fp + 1)?;
            let pc = word(fp + 8)? & !self.signature_mask;
            if (link, pc) == (0, 0) {
                break;
            }
            let at = CodeAddress::Return(pc);
            answer.push(Frame::code(at, fp + RECORD_BYTES, Method::FramePointer))?;
            answer.recover(register, link);
            fp = link;
        }
        Ok(Ending::Root)
    }
}
