//! The root's unwind tables. They are written out by hand, so that they owe nothing to the code
//! that emits or reads other tables.

use unwind_core::{Arch, Os, Section};

use super::{BASE, CODE};

/// Offsets from the module's base.
const START: u32 = (CODE.start - BASE) as u32;
const END: u32 = (CODE.end - BASE) as u32;
const EH_FRAME: u32 = 0x200;
const INDEX: u32 = 0x300;
const XDATA: u32 = 0x400;

/// The offset of the one FDE in `.eh_frame`.
const FDE: u32 = 24;

/// The code and its tables, in address order. Every system gets `.eh_frame`.
pub(super) fn sections(arch: Arch, os: Os, code: &[u8]) -> Vec<Section> {
    let prefix = if os == Os::Macos { "__" } else { "." };
    let section = |name: &str, offset: u32, data: &[u8]| Section {
        name: format!("{prefix}{name}"),
        address: BASE + u64::from(offset),
        data: data.into(),
    };
    let mut sections =
        vec![section("text", START, code), section("eh_frame", EH_FRAME, &eh_frame(arch))];
    if os == Os::Macos {
        sections.push(section("unwind_info", INDEX, &unwind_info(arch)));
    } else if os == Os::Windows {
        let (pdata, xdata) = windows(arch);
        sections.extend([section("pdata", INDEX, &pdata), section("xdata", XDATA, &xdata)]);
    }
    sections
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// One rule for the whole function: the return address is undefined.
fn eh_frame(arch: Arch) -> Vec<u8> {
    let (return_address, frame) = if arch == Arch::X86_64 { (16, 48) } else { (30, 16) };
    let sp = arch.stack_pointer().0 as u8;
    #[rustfmt::skip]
    let cie = [
        1, b'z', b'R', 0,       // version, augmentation
        1, 0x78, return_address, // code alignment 1, data alignment -8
        1, 0x1b,                // addresses are pc-relative and 32 bits wide
        0x0c, sp, frame,        // DW_CFA_def_cfa
        0x07, return_address,   // DW_CFA_undefined
        0, 0,
    ];
    let start = START.wrapping_sub(EH_FRAME + FDE + 8);
    // Length, CIE, start, size, no augmentation data or instructions; then the terminator.
    let fde = [16, FDE + 4, start, END - START, 0, 0];
    [words(&[FDE - 4, 0]), cie.to_vec(), words(&fde)].concat()
}

/// One regular page with one entry, which escapes to `.eh_frame`.
fn unwind_info(arch: Arch) -> Vec<u8> {
    let escape = if arch == Arch::X86_64 { 0x0400_0000 } else { 0x0300_0000 };
    let (index, page) = (28, 52);
    #[rustfmt::skip]
    let table = [
        1, index, 0, index, 0, index, 2, // version; no common encodings or personalities; the index
        START, page, page,
        END, 0, page,                    // the sentinel
        2, 8 | 1 << 16,                  // a regular page: one entry, at offset 8
        START, escape | FDE,
    ];
    words(&table)
}

/// `.pdata` and `.xdata`. Undoing the prologue finds the null return address.
fn windows(arch: Arch) -> (Vec<u8>, Vec<u8>) {
    match arch {
        // Version 1, a prologue of 8 bytes, two codes: ALLOC_SMALL 32 and PUSH_NONVOL rbp.
        Arch::X86_64 => (words(&[START, END, XDATA]), vec![1, 8, 2, 0, 8, 0x32, 1, 0x50]),
        // Four instructions, no epilogue, one word of codes: nop, save_fplr_x 16, end, nop.
        Arch::Aarch64 => (words(&[START, XDATA]), words(&[4 | 1 << 27, 0xe3e4_81e3])),
    }
}
