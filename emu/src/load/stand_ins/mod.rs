//! Stand-ins for the imports that compilers add on their own, to code that calls no library.
//!
//! They make a module of their own, which holds only those that the image asks for. Each is a leaf
//! that leaves the stack alone, so one rule is true of every instruction.

mod aarch64;
mod x86_64;

use unwind_core::{Arch, Os};

use super::built_in::{self, CODE_OFFSET, Frame};
use crate::model::{Program, program::Function};

/// Between the thread's data and the unresolved imports.
const BASE: u64 = 0x6080_0000_0000;
const CODE: u64 = BASE + CODE_OFFSET;

/// The stack protector's variable, which is the module's first word. Like a real one, its value has
/// a null byte and is no address.
const GUARD: (&str, u64) = ("__stack_chk_guard", 0x5eed_c0de_57ac_6b00);

/// Code that ends in a return, or else runs on into the next piece.
#[derive(Clone, Copy)]
enum Piece {
    Return,
    /// Traps if the third argument, a length, is more than the fourth, the room that there is.
    CheckSize,
    /// Turns `bzero`'s arguments into `memset`'s.
    ZeroAsValue,
    /// Copies upwards, or downwards if the destination starts inside the source.
    Move,
    Set,
    /// Fills with a pattern of 16 bytes.
    SetPattern,
    Compare,
    Find,
    Length,
    /// Adds up the last two words of a Mach-O thread-local's descriptor.
    ThreadLocal,
    // These three choose the sign of a division's result.
    NoSign,
    SignOfQuotient,
    SignOfDividend,
    /// Takes the signs off both operands.
    Magnitudes,
    /// Long division of 128 bits, one at a time. The quotient is the result.
    Divide,
    /// Makes the remainder the result instead.
    Remainder,
    ApplySign,
}

/// The compiler's own helpers. Names are as in C, without Mach-O's extra underscore.
fn runtime(name: &str, os: Os) -> Option<&'static [Piece]> {
    use Piece::*;
    Some(match name {
        // The whole stack is mapped, so there is no page to touch. These keep every register.
        "__chkstk" | "___chkstk_ms" | "__chkstk_darwin" | "___chkstk_darwin" => &[Return],
        "_tlv_bootstrap" if os == Os::Macos => &[ThreadLocal],
        // There compilers link their own copies of the rest, with another convention.
        _ if os == Os::Windows => return None,
        "__udivti3" => &[NoSign, Divide, ApplySign],
        "__umodti3" => &[NoSign, Divide, Remainder, ApplySign],
        "__divti3" => &[SignOfQuotient, Magnitudes, Divide, ApplySign],
        "__modti3" => &[SignOfDividend, Magnitudes, Divide, Remainder, ApplySign],
        _ => return None,
    })
}

/// The functions of the C library that compilers turn loops and assignments into.
fn library(name: &str) -> Option<&'static [Piece]> {
    use Piece::*;
    Some(match name {
        "memcpy" | "memmove" => &[Move],
        "__memcpy_chk" | "__memmove_chk" => &[CheckSize, Move],
        "memset" => &[Set],
        "__memset_chk" => &[CheckSize, Set],
        "bzero" | "__bzero" => &[ZeroAsValue, Set],
        "memset_pattern16" => &[SetPattern],
        "memcmp" | "bcmp" => &[Compare],
        "memchr" => &[Find],
        "strlen" => &[Length],
        _ => return None,
    })
}

/// Those that an image has asked for so far.
#[derive(Default)]
pub(super) struct StandIns {
    code: Vec<u8>,
    functions: Vec<Function>,
    has_guard: bool,
}

impl StandIns {
    /// The address of the stand-in for `name`, if there is one.
    pub fn address(&mut self, name: &str, arch: Arch, os: Os) -> Option<u64> {
        if name == GUARD.0 {
            self.has_guard = true;
            return Some(BASE);
        }
        if let Some(function) = self.functions.iter().find(|function| function.name == name) {
            return Some(function.range.start);
        }
        let pieces = library(name).or_else(|| runtime(name, os))?;
        let start = CODE + self.code.len() as u64;
        if arch == Arch::X86_64 && os != Os::Windows && library(name).is_some() {
            self.code.extend(x86_64::FROM_SYSTEM_V);
        }
        for &piece in pieces {
            match arch {
                Arch::X86_64 => self.code.extend(x86_64::code(piece)),
                Arch::Aarch64 => {
                    self.code
                        .extend(aarch64::code(piece).iter().flat_map(|word| word.to_le_bytes()));
                }
            }
        }
        self.functions.push(Function::new(name, start..CODE + self.code.len() as u64));
        Some(start)
    }

    pub fn add_to(self, program: &mut Program) {
        if self.functions.is_empty() && !self.has_guard {
            return;
        }
        let (arch, os) = (program.process.arch, program.process.os);
        let (mut segment, module) =
            built_in::module("stand-ins", arch, os, BASE, &self.code, Frame::Leaf);
        segment.data[..8].copy_from_slice(&GUARD.1.to_le_bytes());
        program.segments.push(segment);
        program.process.modules.push(module);
        program.functions.extend(self.functions);
    }
}
