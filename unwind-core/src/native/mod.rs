//! Unwinders for native code. All answer in the physical view.
//!
//! The table formats differ only in how they find the rule for an address: each translates
//! its tables into one kind of rule, and one walker caches and applies those.

mod compact_unwind;
mod dwarf;
mod frame_pointer;
#[cfg(feature = "framehop")]
mod framehop;
mod sframe;
mod system_tables;
mod table;
mod windows;

#[cfg(feature = "framehop")]
pub use self::framehop::Framehop;
pub use compact_unwind::CompactUnwind;
pub use dwarf::Dwarf;
pub use frame_pointer::FramePointer;
pub use sframe::Sframe;
pub use system_tables::{SystemTables, TableStep};
pub use windows::{Leaf, Windows, WindowsSettings};

use crate::{Answer, CodeAddress, Ending, Frame, Method, Sample, UnwindError, Unwinder};

/// Where a walk begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// At the interrupted instruction, with all of the sample's registers.
    Interrupted,
    /// At a frame further up the stack, of which only these three registers are known.
    Resumed {
        /// The address that the frame's callee returns to.
        pc: u64,
        /// The frame's stack pointer.
        sp: u64,
        /// The frame's frame pointer.
        fp: u64,
    },
}

/// An unwinder that can also begin part of the way up a stack, beyond frames that it cannot cross.
pub trait NativeWalker: Unwinder {
    /// Appends the frame at `start` to `answer`, then its callers.
    fn walk(
        &mut self,
        sample: &Sample<'_>,
        start: Start,
        answer: &mut Answer,
    ) -> Result<Ending, UnwindError>;
}

impl Start {
    /// Pushes the first frame of a walk, and returns its code address and stack pointer.
    #[inline]
    fn begin(
        self,
        sample: &Sample<'_>,
        signature_mask: u64,
        answer: &mut Answer,
    ) -> Result<(CodeAddress, u64), UnwindError> {
        let (at, sp, method) = match self {
            Self::Interrupted => {
                (CodeAddress::Interrupted(sample.pc), sample.sp, Method::Registers)
            }
            Self::Resumed { pc, sp, .. } => {
                (CodeAddress::Return(pc & !signature_mask), sp, Method::ResumePoint)
            }
        };
        answer.push(Frame::code(at, sp, method))?;
        Ok((at, sp))
    }
}
