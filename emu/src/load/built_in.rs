//! Modules for code of Stepwind's own. Their unwind tables are written out by hand, so that they owe
//! nothing to the code that emits or reads other tables.

use std::ops::Range;

use unwind_core::{Arch, Module, Os, Section};

use crate::model::program::Segment;

/// How far above a module's base its code starts.
pub(super) const CODE_OFFSET: u64 = 0x140;
/// Each table has this much room, after the code.
const TABLE_SIZE: u32 = 0x100;
/// The offset of the one FDE in `.eh_frame`.
const FDE: u32 = 24;

/// What holds for all of a module's code.
#[derive(Clone, Copy)]
pub(super) enum Frame {
    /// It is the synthetic `_start`, and has no caller.
    Root,
    /// The stack pointer and the return address stay as the call left them.
    Leaf,
}

/// The memory of a module at `base`, and its description for unwinders. Every system gets
/// `.eh_frame`, and Linux gets `.sframe` too.
pub(super) fn module(
    name: &str,
    arch: Arch,
    os: Os,
    base: u64,
    code: &[u8],
    frame: Frame,
) -> (Segment, Module) {
    let text = CODE_OFFSET as u32..CODE_OFFSET as u32 + code.len() as u32;
    let [dwarf, index, xdata] =
        [0, 1, 2].map(|n| text.end.next_multiple_of(TABLE_SIZE) + n * TABLE_SIZE);
    let prefix = if os == Os::Macos { "__" } else { "." };
    let mut sections = Vec::new();
    let mut bytes = Vec::new();
    let mut add = |name: &str, offset: u32, data: &[u8]| {
        bytes.resize(offset as usize, 0);
        bytes.extend_from_slice(data);
        let address = base + u64::from(offset);
        sections.push(Section { name: format!("{prefix}{name}"), address, data: data.into() });
    };
    add("text", text.start, code);
    add("eh_frame", dwarf, &eh_frame(arch, frame, &text, dwarf));
    if os == Os::Linux {
        add("sframe", index, &sframe(arch, frame, &text, index));
    } else if os == Os::Macos {
        add("unwind_info", index, &unwind_info(arch, &text));
    } else if os == Os::Windows {
        let entry: &[u32] = match arch {
            Arch::X86_64 => &[text.start, text.end, xdata],
            Arch::Aarch64 => &[text.start, xdata],
        };
        add("pdata", index, &words(entry));
        add("xdata", xdata, &windows_record(arch, frame, &text));
    }
    let segment = Segment::code(base, bytes);
    let module = Module::new(name, segment.range.clone(), sections);
    (segment, module)
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// One rule for all of `text`, in a section at `offset`.
fn eh_frame(arch: Arch, frame: Frame, text: &Range<u32>, offset: u32) -> Vec<u8> {
    const UNDEFINED: u8 = 0x07;
    const SAME_VALUE: u8 = 0x08;
    const OFFSET: u8 = 0x80;
    let (column, size, [opcode, operand]) = match (arch, frame) {
        (Arch::X86_64, Frame::Root) => (16, 48, [UNDEFINED, 16]),
        (Arch::X86_64, Frame::Leaf) => (16, 8, [OFFSET | 16, 1]),
        (Arch::Aarch64, Frame::Root) => (30, 16, [UNDEFINED, 30]),
        (Arch::Aarch64, Frame::Leaf) => (30, 0, [SAME_VALUE, 30]),
    };
    let sp = arch.stack_pointer().0 as u8;
    #[rustfmt::skip]
    let cie = [
        1, b'z', b'R', 0, // version, augmentation
        1, 0x78, column,  // code alignment 1, data alignment -8, the return address's column
        1, 0x1b,          // addresses are pc-relative and 32 bits wide
        0x0c, sp, size,   // DW_CFA_def_cfa
        opcode, operand,  // the return address's rule
        0, 0,
    ];
    let start = text.start.wrapping_sub(offset + FDE + 8);
    // Length, CIE, start, size, no augmentation data or instructions; then the terminator.
    let fde = [16, FDE + 4, start, text.end - text.start, 0, 0];
    [words(&[FDE - 4, 0]), cie.to_vec(), words(&fde)].concat()
}

/// One function with one row, in a section of version 2 at `offset`.
fn sframe(arch: Arch, frame: Frame, text: &Range<u32>, offset: u32) -> Vec<u8> {
    // The row's start and info, then the CFA's distance from sp. The root's row has none.
    let row: &[u8] = match (arch, frame) {
        (_, Frame::Root) => &[0, 1],
        (Arch::X86_64, Frame::Leaf) => &[0, 3, 8],
        (Arch::Aarch64, Frame::Leaf) => &[0, 3, 0],
    };
    let (abi, return_address) = if arch == Arch::X86_64 { (3, -8_i8) } else { (2, 0) };
    let preamble = [0xe2, 0xde, 2, 1, abi, 0, return_address.cast_unsigned(), 0];
    #[rustfmt::skip]
    let table = [
        1, 1, row.len() as u32, 0, 20, // the numbers of functions and rows, and where they are
        text.start.wrapping_sub(offset), text.end - text.start, 0, 1, 0,
    ];
    [&preamble, &words(&table)[..], row].concat()
}

/// One regular page with one entry, which escapes to `.eh_frame`.
fn unwind_info(arch: Arch, text: &Range<u32>) -> Vec<u8> {
    let escape = if arch == Arch::X86_64 { 0x0400_0000 } else { 0x0300_0000 };
    let (index, page) = (28, 52);
    #[rustfmt::skip]
    let table = [
        1, index, 0, index, 0, index, 2, // version; no common encodings or personalities; the index
        text.start, page, page,
        text.end, 0, page,               // the sentinel
        2, 8 | 1 << 16,                  // a regular page: one entry, at offset 8
        text.start, escape | FDE,
    ];
    words(&table)
}

/// Undoing the root's prologue finds a null return address.
fn windows_record(arch: Arch, frame: Frame, text: &Range<u32>) -> Vec<u8> {
    // The number of instructions, no epilogue, and one word of codes.
    let arm64_header = ((text.end - text.start) / 4) | 1 << 27;
    match (arch, frame) {
        // Version 1, a prologue of 8 bytes, two codes: ALLOC_SMALL 32 and PUSH_NONVOL rbp.
        (Arch::X86_64, Frame::Root) => vec![1, 8, 2, 0, 8, 0x32, 1, 0x50],
        (Arch::X86_64, Frame::Leaf) => vec![1, 0, 0, 0],
        // nop, save_fplr_x 16, end, nop.
        (Arch::Aarch64, Frame::Root) => words(&[arm64_header, 0xe3e4_81e3]),
        // end, and three nops.
        (Arch::Aarch64, Frame::Leaf) => words(&[arm64_header, 0xe3e3_e3e4]),
    }
}
