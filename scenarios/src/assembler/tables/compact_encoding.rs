//! Derives Apple's 32-bit description of a frame from a function's CFI.
//!
//! The format has one rule per function, for the finished frame. Apple's compilers write no rows
//! for epilogues, so here rows that only take the frame apart are ignored. A function whose frame
//! changes in any other way, or has a shape that the format lacks, escapes to DWARF.

use std::collections::BTreeMap;

use unwind_core::{Arch, Register};

use super::Procedure;
use crate::assembler::Cfi;

const MODE_MASK: u32 = 0x0f00_0000;

/// x86-64's saveable registers, in the order of their codes from 1: rbx, r12 to r15, rbp.
const X86_64_SAVED: [u16; 6] = [3, 12, 13, 14, 15, 6];

/// The first register of each pair that arm64 can save, and the pair's bit.
const AARCH64_PAIRS: [(u16, u32); 9] =
    [(19, 0), (21, 1), (23, 2), (25, 3), (27, 4), (72, 8), (74, 9), (76, 10), (78, 11)];

/// One row of the CFI table.
#[derive(Clone, PartialEq)]
struct Frame {
    base: Register,
    /// How far the CFA is above `base`.
    size: i32,
    /// The register at each offset from the CFA.
    saved: BTreeMap<i32, u16>,
}

/// The encoding of `procedure`, whose bytes start `code` and whose FDE is at `fde`.
pub(super) fn encode(arch: Arch, procedure: &Procedure<'_, Cfi>, code: &[u8], fde: u32) -> u32 {
    let stated = procedure.directives.iter().find_map(|directive| match directive.what {
        Cfi::CompactEncoding(encoding) => Some(*encoding),
        _ => None,
    });
    let derived = || {
        let (prologue, frame) = finished_frame(arch, procedure)?;
        match arch {
            Arch::X86_64 => x86_64(&frame, &code[..prologue]),
            Arch::Aarch64 => aarch64(frame),
        }
    };
    let dwarf = match arch {
        Arch::X86_64 => 0x0400_0000,
        Arch::Aarch64 => 0x0300_0000,
    };
    stated.or_else(derived).filter(|encoding| encoding & MODE_MASK != dwarf).unwrap_or(dwarf | fde)
}

/// The rows, each with its first address, if they use only the rules that the format has.
fn rows(arch: Arch, procedure: &Procedure<'_, Cfi>) -> Option<Vec<(u64, Frame)>> {
    let size = if arch == Arch::X86_64 { 8 } else { 0 };
    let mut frame = Frame { base: arch.stack_pointer(), size, saved: BTreeMap::new() };
    let mut rows = vec![(procedure.range.start, frame.clone())];
    let mut remembered = Vec::new();
    for directive in procedure.directives.iter().filter(|d| d.address < procedure.range.end) {
        match *directive.what {
            Cfi::DefCfa(base, size) => (frame.base, frame.size) = (base, size),
            Cfi::DefCfaRegister(base) => frame.base = base,
            Cfi::DefCfaOffset(size) => frame.size = size,
            Cfi::Offset(Register(16), -8) if arch == Arch::X86_64 => {}
            Cfi::Offset(register, offset) => {
                frame.saved.retain(|_, saved| *saved != register.0);
                frame.saved.insert(offset, register.0);
            }
            Cfi::Restore(register) | Cfi::SameValue(register) => {
                frame.saved.retain(|_, saved| *saved != register.0);
            }
            Cfi::RememberState => remembered.push(frame.clone()),
            Cfi::RestoreState => frame = remembered.pop()?,
            _ => return None,
        }
        rows.pop_if(|row| row.0 == directive.address);
        rows.push((directive.address, frame.clone()));
    }
    rows.dedup_by(|later, earlier| later.1 == earlier.1);
    Some(rows)
}

/// The length of the prologue, and the frame that it builds.
fn finished_frame(arch: Arch, procedure: &Procedure<'_, Cfi>) -> Option<(usize, Frame)> {
    let rows = rows(arch, procedure)?;
    let is_part_of = |part: &Frame, whole: &Frame| {
        let has_cfa = match (part.base == arch.stack_pointer(), part.base == whole.base) {
            (true, true) => part.size <= whole.size,
            (true, false) => true,
            (false, is_same) => is_same && part.size == whole.size,
        };
        has_cfa && part.saved.iter().all(|(offset, saved)| whole.saved.get(offset) == Some(saved))
    };
    let built = rows.windows(2).take_while(|pair| is_part_of(&pair[0].1, &pair[1].1)).count();
    let (address, frame) = &rows[built];
    let mut calls = procedure.layout.calls().filter(|call| procedure.range.contains(call));
    let holds = rows.iter().all(|row| is_part_of(&row.1, frame))
        && calls.all(|call| rows[rows.partition_point(|row| row.0 <= call) - 1].1 == *frame);
    holds.then(|| ((address - procedure.range.start) as usize, frame.clone()))
}

fn x86_64(frame: &Frame, prologue: &[u8]) -> Option<u32> {
    let code = |register: u16| X86_64_SAVED.iter().position(|&r| r == register).map(|i| i as u32);
    let slots = |bytes: i32| u32::try_from(bytes / 8).ok().filter(|_| bytes % 8 == 0);
    if frame.base == Arch::X86_64.frame_pointer() {
        // Five slots, upward from some depth below rbp.
        let mut saved = frame.saved.clone();
        (frame.size == 16 && saved.pop_last() == Some((-16, 6))).then_some(())?;
        let lowest = saved.keys().next().copied().unwrap_or(-16);
        let mut encoding = 0x0100_0000 | slots(-16 - lowest).filter(|&depth| depth < 256)? << 16;
        for (offset, register) in saved {
            encoding |= (code(register)? + 1) << (3 * slots(offset - lowest).filter(|&s| s < 5)?);
        }
        return Some(encoding);
    }
    // The registers lie right under the return address. Their order is a permutation's rank.
    let count = frame.saved.len() as i32;
    let is_packed = frame.saved.keys().copied().eq((0..count).map(|slot| 8 * (slot - count - 1)));
    (frame.base == Arch::X86_64.stack_pointer() && is_packed).then_some(())?;
    let (mut unused, mut rank) = (X86_64_SAVED.to_vec(), 0);
    for register in frame.saved.values() {
        let position = unused.iter().position(|other| other == register)?;
        rank = rank * unused.len() + position;
        unused.remove(position);
    }
    let registers = (count as u32) << 10 | rank as u32;
    match slots(frame.size)? {
        size @ ..256 => Some(0x0200_0000 | size << 16 | registers),
        // A larger size is read from the prologue's `sub rsp, imm32`.
        _ => {
            let offset = prologue.windows(3).position(|bytes| bytes == [0x48, 0x81, 0xec])? + 3;
            let immediate = i32::from_le_bytes(*prologue[offset..].first_chunk()?);
            let pushed = slots(frame.size.checked_sub(immediate)?).filter(|&pushed| pushed < 8)?;
            Some(
                0x0300_0000
                    | u32::from(u8::try_from(offset).ok()?) << 16
                    | pushed << 13
                    | registers,
            )
        }
    }
}

fn aarch64(Frame { base, size, mut saved }: Frame) -> Option<u32> {
    let mut top = 0;
    let mut take_pair = |upper: u16, lower: u16| {
        let is_next =
            saved.get(&(top - 8)) == Some(&upper) && saved.get(&(top - 16)) == Some(&lower);
        if is_next {
            saved.retain(|offset, _| ![top - 8, top - 16].contains(offset));
            top -= 16;
        }
        is_next
    };
    let mut encoding = match (base.0, size) {
        (29, 16) if take_pair(30, 29) => 0x0400_0000,
        (31, 0..0x1_0000) if size % 16 == 0 => 0x0200_0000 | (size as u32 / 16) << 12,
        _ => return None,
    };
    for (first, bit) in AARCH64_PAIRS {
        encoding |= u32::from(take_pair(first, first + 1)) << bit;
    }
    saved.is_empty().then_some(encoding)
}
