//! Marks: what a program means, where calls and returns cannot show it.

use unwind_core::{KindId, Register};

/// A value that a mark needs. There is no way to name memory, so a mark cannot take its operand
/// from a slot or a field that an unwinder reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand<A = u64> {
    /// An address known before the run.
    Constant(A),
    /// What a register holds when control reaches the mark.
    Register(Register),
}

/// A statement to the oracle. It costs no instruction, and no unwinder sees it.
///
/// Script and label frames are *logical* frames. Each is hosted by the physical frame that was on
/// top when it was pushed, and the merged view shows it just rootward of its host.
///
/// `A` is the type of an address: an assembler uses names until it has laid out the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mark<A = u64> {
    /// A script function is being entered. Its window opens: an answer may leave it out.
    PushScript {
        /// The address of its record.
        script: Operand<A>,
        /// The kind of frame that runs it.
        tier: KindId,
        /// Whether it is inlined into the script frame below, and so one level deeper than that.
        inlined: bool,
    },
    /// A label frame is being entered. Its window opens.
    PushLabel {
        /// The address of its text.
        label: Operand<A>,
    },
    /// Every frame that was being entered or moved has arrived. Their windows close.
    Settle,
    /// The innermost logical frame is being left. Its window opens, and lasts until it is popped
    /// or its host returns. A host must not return with any other logical frame still on it.
    Leave,
    /// The innermost logical frame is gone.
    Pop,
    /// The same, once the jump that has this mark is taken. It is how a script makes a tail call.
    PopAfterJump,
    /// The innermost script frames are moving to another tier, each into a frame of its own. Their
    /// windows open: an answer may show each as it was, as it will be, or not at all.
    ChangeTier {
        /// Where they are going.
        tier: KindId,
        /// How many of them.
        frames: u16,
    },
    /// A physical frame exists that no call made. A run of these replaces one frame with several.
    PushFrame {
        /// Where it will return to.
        return_address: Operand<A>,
        /// How many bytes its caller's stack pointer lies below that of the frame that was on top.
        below: u32,
        /// How many of the innermost script frames it now hosts.
        scripts: u16,
    },
    /// The top physical frame will return somewhere other than where it was called from.
    SetReturnAddress(Operand<A>),
    /// The top physical frame will pop this many bytes of its caller's stack as it returns.
    /// x86-64's `ret N` needs no mark.
    PopsArguments(u32),
    /// The top physical frame has moved up the stack by this many bytes, or down. It will return
    /// with its caller's stack pointer moved as far.
    MoveFrame(i32),
    /// An exception has landed in the top physical frame, which keeps only this many of the
    /// logical frames that it hosts.
    UnwindTo {
        /// How many stay, counted from the outermost.
        keep: u16,
    },
}

impl<A> Mark<A> {
    /// The same mark with each address translated.
    pub fn try_map<B, E>(self, mut f: impl FnMut(A) -> Result<B, E>) -> Result<Mark<B>, E> {
        let mut map = |operand| match operand {
            Operand::Constant(address) => f(address).map(Operand::Constant),
            Operand::Register(register) => Ok(Operand::Register(register)),
        };
        Ok(match self {
            Self::PushScript { script, tier, inlined } => {
                Mark::PushScript { script: map(script)?, tier, inlined }
            }
            Self::PushLabel { label } => Mark::PushLabel { label: map(label)? },
            Self::Settle => Mark::Settle,
            Self::Leave => Mark::Leave,
            Self::Pop => Mark::Pop,
            Self::PopAfterJump => Mark::PopAfterJump,
            Self::ChangeTier { tier, frames } => Mark::ChangeTier { tier, frames },
            Self::PushFrame { return_address, below, scripts } => {
                Mark::PushFrame { return_address: map(return_address)?, below, scripts }
            }
            Self::SetReturnAddress(address) => Mark::SetReturnAddress(map(address)?),
            Self::PopsArguments(bytes) => Mark::PopsArguments(bytes),
            Self::MoveFrame(bytes) => Mark::MoveFrame(bytes),
            Self::UnwindTo { keep } => Mark::UnwindTo { keep },
        })
    }
}
