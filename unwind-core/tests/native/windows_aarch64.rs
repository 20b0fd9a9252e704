use unwind_core::Arch::Aarch64;
use unwind_core::native::{Leaf, Windows, WindowsSettings};
use unwind_core::{CodeAddress, Process};

use crate::tables::{F, G, XDATA, windows, words};
use crate::thread::{SIGNATURE, Thread, rule_at, rule_for};

/// Every function here is this many instructions long.
const LENGTH: u32 = 64;
const END: u8 = 0xe4;
const BARE: &str = "CFA = sp+0, return address in x30";

/// `header` has the epilogue fields; `more` is the words between it and the codes.
fn record(header: u32, more: &[u32], codes: &[u8]) -> Process {
    let mut codes = codes.to_vec();
    codes.resize(codes.len().next_multiple_of(4), END);
    let header = header | LENGTH | (codes.len() as u32 / 4) << 27;
    let xdata = [words(&[header]), words(more), codes].concat();
    windows(Aarch64, &[F as u32, XDATA], &xdata, &[])
}

/// The fields are RegF, RegI, H, CR and the frame's size in bytes.
fn packed_word([reg_f, reg_i, homes, cr, size]: [u32; 5]) -> u32 {
    LENGTH << 2 | reg_f << 13 | reg_i << 16 | homes << 20 | cr << 21 | (size / 16) << 23
}

fn packed(fields: [u32; 5]) -> Process {
    windows(Aarch64, &[F as u32, packed_word(fields) | 1], &[], &[])
}

fn at(process: &Process, instruction: u32) -> String {
    rule_at(process, F + 4 * u64::from(instruction))
}

/// The CFA at each of these instructions, separated by spaces.
fn cfas(process: &Process, instructions: std::ops::Range<u32>) -> String {
    let cfa = |index| at(process, index)["CFA = ".len()..].split(',').next().unwrap().to_owned();
    instructions.map(cfa).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_code_undoes_its_instruction() {
    let cases: [(&[u8], _); 21] = [
        (&[0x1f], "sp+496, return address in x30"),
        (&[0x24], "sp+32, return address in x30, x19 at CFA-32, x20 at CFA-24"),
        (&[0x42, 0x02], "sp+32, return address at CFA-8, x29 at CFA-16"),
        (&[0x83], "sp+32, return address at CFA-24, x29 at CFA-32"),
        (&[0xc7, 0xff], "sp+32752, return address in x30"),
        (&[0xc8, 0x82], "sp+0, return address in x30, x21 at CFA+16, x22 at CFA+24"),
        (&[0xcd, 0x01], "sp+16, return address in x30, x23 at CFA-16, x24 at CFA-8"),
        (&[0xd2, 0xc1], "sp+0, return address at CFA+8"),
        (&[0xd5, 0x21], "sp+16, return address in x30, x28 at CFA-16"),
        (&[0xd6, 0x42], "sp+0, return address at CFA+24, x21 at CFA+16"),
        (&[0xd8, 2, 0xdc, 4, 0xda, 0x43, 0xde, 0x21], "sp+48, return address in x30"),
        (&[0xe0, 1, 0, 0], "sp+1048576, return address in x30"),
        (&[0xe1, 0xe3], "x29+0, return address in x30"),
        (&[0xe2, 2], "x29-16, return address in x30"),
        (&[0xe7, 0x00, 0x03], "sp+0, return address in x30, x0 at CFA+24"),
        (&[0xe7, 0x42, 0x01], "sp+0, return address in x30, x2 at CFA+16, x3 at CFA+24"),
        (&[0xe7, 0x66, 0x89], "sp+160, return address in x30"),
        (&[0xe7, 0x20, 0xc1], "sp+0, return address in x30"),
        (&[0xfc], "sp+0, signed return address in x30"),
        (&[0xec], "sp+0, return address in x30, caller interrupted"),
        (
            &[0xe6, 0xe6, 0xcd, 0x85],
            "sp+48, return address in x30, \
             x25 at CFA-48, x26 at CFA-40, x27 at CFA-32, x28 at CFA-24",
        ),
    ];
    for (codes, rule) in cases {
        assert_eq!(at(&record(0, &[], codes), 20), format!("CFA = {rule}"), "{codes:x?}");
    }
}

#[test]
fn saved_machine_state_is_there_from_the_first_instruction() {
    let machine_frame = at(&record(0, &[], &[0x01, 0xe9]), 0);
    assert_eq!(machine_frame, "CFA at sp+0, return address at sp+8, caller interrupted");
    let context = at(&record(0, &[], &[0xea]), 0);
    assert!(context.starts_with("CFA at sp+256, return address at sp+264, x0 at sp+8,"));
}

/// `stp x19, x20, [sp, #-16]!; stp x29, x30, [sp, #-144]!; mov x29, sp`
const MIRRORED: [u8; 4] = [0xe1, 0x91, 0x22, END];

#[test]
fn prologues_and_epilogues_are_undone_in_part() {
    let process = record(2 << 22, &[10, 20 | 1 << 22], &MIRRORED);
    assert_eq!(cfas(&process, 0..4), "sp+0 sp+16 sp+160 x29+160");
    assert_eq!(cfas(&process, 10..15), "x29+160 sp+160 sp+16 sp+0 x29+160");
    assert_eq!(cfas(&process, 19..24), "x29+160 sp+160 sp+16 sp+0 x29+160");
}

#[test]
fn an_epilogue_in_the_header_ends_the_function() {
    let process = record(1 << 21 | 1 << 22, &[], &MIRRORED);
    assert_eq!(cfas(&process, LENGTH - 4..LENGTH), "x29+160 sp+160 sp+16 sp+0");
}

#[test]
fn large_counts_are_in_a_second_header_word() {
    let xdata = [words(&[LENGTH, 1 | 1 << 16, 10]), MIRRORED.into()].concat();
    let process = windows(Aarch64, &[F as u32, XDATA], &xdata, &[]);
    assert_eq!(cfas(&process, 10..13), "x29+160 sp+160 sp+16");
}

#[test]
fn a_fragment_starts_with_its_parents_frame_whole() {
    let process = record(0, &[], &[0xc8, 0x82, 0xe5, 0xe1, 0x83]);
    let parent = "CFA = x29+32, return address at CFA-24";
    assert_eq!(at(&process, 0), format!("{parent}, x29 at CFA-32"));
    assert_eq!(at(&process, 1), format!("{parent}, x21 at sp+16, x22 at sp+24, x29 at CFA-32"));
    let packed = windows(Aarch64, &[F as u32, packed_word([0, 0, 0, 3, 16]) | 2], &[], &[]);
    assert_eq!([0, LENGTH - 1].map(|index| cfas(&packed, index..index + 1)), ["x29+16"; 2]);
}

#[test]
fn a_packed_entry_stands_for_a_canonical_prologue_and_epilogue() {
    let cases = [
        ([0, 0, 0, 0, 32], "sp+0 sp+32", "sp+32 sp+0"),
        ([0, 0, 0, 1, 16], "sp+0 sp+16", "sp+16 sp+0"),
        ([0, 1, 0, 1, 32], "sp+0 sp+16 sp+16 sp+32", "sp+32 sp+16 sp+16 sp+0"),
        ([2, 0, 0, 0, 48], "sp+0 sp+32 sp+32 sp+48", "sp+48 sp+32 sp+32 sp+0"),
        ([0, 0, 0, 0, 4096], "sp+0 sp+4080 sp+4096", "sp+4096 sp+4080 sp+0"),
        ([0, 0, 0, 3, 512], "sp+0 sp+512 x29+512", "x29+512 sp+512 sp+0"),
        ([0, 0, 1, 3, 96], "sp+0 sp+96 x29+96", "x29+96 sp+96 sp+0"),
        ([0, 0, 0, 2, 16], "sp+0 sp+0 sp+16 x29+16", "x29+16 sp+16 sp+0 sp+0"),
        (
            [0, 1, 0, 3, 2080],
            "sp+0 sp+16 sp+2080 sp+2080 x29+2080",
            "x29+2080 sp+2080 sp+2080 sp+16 sp+0",
        ),
        (
            [0, 2, 1, 3, 96],
            "sp+0 sp+80 sp+80 sp+80 sp+80 sp+80 sp+96 x29+96",
            "x29+96 sp+96 sp+80 sp+0",
        ),
    ];
    let count = |list: &str| list.split(' ').count() as u32;
    for (fields, first, last) in cases {
        assert_eq!(cfas(&packed(fields), 0..count(first)), first, "{fields:?}");
        assert_eq!(cfas(&packed(fields), LENGTH - count(last)..LENGTH), last, "{fields:?}");
    }
}

#[test]
fn a_packed_entry_saves_the_link_register_after_the_integers() {
    let pair = "x19 at CFA-32, x20 at CFA-24";
    let odd = format!("CFA = sp+48, return address at CFA-8, x21 at CFA-16, {pair}");
    assert_eq!(at(&packed([0, 3, 0, 1, 48]), 20), odd);
    let even = format!("CFA = sp+48, return address at CFA-16, {pair}");
    assert_eq!(at(&packed([0, 2, 0, 1, 48]), 20), even);
}

#[test]
fn a_signature_is_stripped_between_signing_and_authenticating() {
    let process = packed([0, 0, 0, 2, 16]);
    assert_eq!([0, LENGTH - 1].map(|index| at(&process, index)), [BARE; 2]);
    let thread = Thread::at(Aarch64, F + 4).with("x30", G | SIGNATURE);
    assert_eq!(thread.unwind(Windows::default(), &process).callers(), [(G, 0x7000)]);
}

#[test]
fn a_return_address_past_the_end_belongs_to_the_call_before_it() {
    let process = record(0, &[], &[0x81]);
    assert_eq!(rule_for(&process, CodeAddress::Return(G)), at(&process, 20));
    assert_eq!(rule_at(&process, G), BARE);
}

#[test]
fn a_leaf_can_be_misread_as_on_x86_64() {
    let thread = Thread::at(Aarch64, G).with("x30", 0x4000).with_words(0x7000, &[0x4444]);
    let process = packed([0; 5]);
    assert_eq!(thread.unwind(Windows::default(), &process).callers(), [(0x4000, 0x7000)]);
    let mut settings = WindowsSettings::default();
    settings.leaf = Leaf::Stack;
    assert_eq!(thread.unwind(Windows::new(settings), &process).callers(), [(0x4444, 0x7008)]);
}

#[test]
fn bad_records_are_named() {
    let cases = [
        (windows(Aarch64, &[F as u32, 0xff], &[], &[]), "reserved flag"),
        (record(1 << 18, &[], &[0]), "a version other than 0"),
        (record(0, &[], &[0, 0, 0, 0xe0]), "runs past the end"),
        (record(1 << 22, &[9 << 22], &[0]), "runs past the end"),
        (record(0, &[], &[0xff]), "a reserved one"),
        (record(0, &[], &[0xcb, 0xc0]), "beyond x30"),
        (record(0, &[], &[0xdf, 1]), "SVE"),
        (record(0, &[], &[0xe8]), "trap frame"),
        (record(0, &[], &[0x81, 0xe1]), "set before it is saved"),
        (packed([0, 11, 0, 0, 128]), "more than ten"),
        (packed([0, 4, 0, 0, 16]), "smaller than what it saves"),
    ];
    for (process, reason) in cases {
        assert!(at(&process, 20).contains(reason), "{}", at(&process, 20));
    }
}
