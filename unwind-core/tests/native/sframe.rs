//! The parts of SFrame that assemblers seldom or never write.

use unwind_core::native::{Sframe, SystemTables};
use unwind_core::{Arch, CodeAddress, Ending, Location, Process, Register, UnwindError};

use crate::sframe_section::{Entry, PC_RELATIVE, Table, with_section};
use crate::tables::{CallFrames, F, G, ROOT};
use crate::thread::{SIGNATURE, STACK, Thread};

use Arch::{Aarch64, X86_64};

const SP: u64 = STACK.start;
/// Rows: the start, the info byte, then the words.
const SP_PLUS_8: &[u8] = &[0, 0x03, 8];
const OUTERMOST: &[u8] = &[0, 0x01];
/// Bits of an entry's info byte.
const REPEATING: u8 = 0x10;
const SIGNAL: u8 = 0x80;

fn rule_at(process: &Process, pc: u64) -> String {
    let (thread, at) = (Thread::at(process.arch, pc), CodeAddress::Interrupted(pc));
    let step = SystemTables::sframe_of(process).step(&thread.sample(), at);
    step.map_or_else(|error| error.to_string(), |step| step.rule)
}

fn cfa_at(process: &Process, pc: u64) -> String {
    rule_at(process, pc).split(',').next().unwrap().replace("CFA = ", "")
}

fn flexible(start: u64, row: &[u8]) -> Entry {
    Entry { kind: 1, ..Entry::new(start, &[row]) }
}

fn with_root(arch: Arch, entries: impl IntoIterator<Item = Entry>) -> Process {
    Table::new(arch, 3, entries.into_iter().chain([Entry::new(ROOT, &[OUTERMOST])])).process()
}

#[test]
fn a_function_starts_where_its_version_and_flag_say_in_a_table_of_any_order() {
    for (version, flags) in [(1, 0), (2, 0), (2, PC_RELATIVE), (3, 0), (3, PC_RELATIVE)] {
        let entries = [Entry::new(G, &[&[0, 0x03, 16]]), Entry::new(F, &[SP_PLUS_8])];
        let mut table = Table::new(X86_64, version, entries);
        (table.flags, table.auxiliary) = (flags, vec![0xff; 4]);
        let process = table.process();
        let cfas = [F, G - 1, G, ROOT - 1].map(|pc| cfa_at(&process, pc));
        assert_eq!(cfas, ["rsp+8", "rsp+8", "rsp+16", "rsp+16"], "{version}, {flags}");
        for pc in [F - 1, ROOT] {
            assert_eq!(rule_at(&process, pc), UnwindError::NoTable(pc).to_string());
        }
    }
}

#[test]
fn rows_repeat_by_the_size_of_a_block_and_in_version_1_by_their_bits() {
    let later = |version, start, block_size| {
        let rows = Entry::new(F, &[SP_PLUS_8, &[start, 0x03, 16]]);
        let entry = Entry { info: REPEATING, block_size, ..rows };
        let process = Table::new(X86_64, version, [entry]).process();
        (0..32).filter(|at| cfa_at(&process, F + at) == "rsp+16").collect::<Vec<_>>()
    };
    assert_eq!(later(1, 11, 0), [11, 15, 27, 31]);
    for version in [2, 3] {
        assert_eq!(later(version, 13, 16), [13, 14, 15, 29, 30, 31]);
        assert_eq!(later(version, 10, 12), [10, 11, 22, 23]);
    }
}

#[test]
fn a_fixed_place_of_the_frame_pointer_holds_where_a_row_gives_none() {
    let mut bytes = Table::new(X86_64, 2, [Entry::new(F, &[&[0, 0x02, 16]])]).bytes();
    bytes[5] = 0xf0;
    let rule = rule_at(&with_section(X86_64, &bytes), F);
    assert_eq!(rule, "CFA = rbp+16, return address at CFA-8, rbp at CFA-16");
}

#[test]
fn a_flexible_row_names_its_bases() {
    for (arch, row, rule) in [
        (X86_64, &[0, 0x04, 0x51, 0][..], "CFA = r10+0, return address at CFA-8"),
        (
            X86_64,
            &[0, 0x0a, 0x33, 0xf8, 0, 0x33, 0],
            "CFA at rbp-8, return address at CFA-8, rbp at rbp+0",
        ),
        // A control word is unsigned, and sp's has its top bit set.
        (
            Aarch64,
            &[0, 0x0c, 0xf9, 16, 0x49, 0, 0x02, 0xf0],
            "CFA = sp+16, return address in x9, x29 at CFA-16",
        ),
    ] {
        assert_eq!(rule_at(&with_root(arch, [flexible(F, row)]), F), rule);
    }
}

#[test]
fn a_caller_has_no_register_but_its_stack_and_frame_pointers() {
    let process =
        with_root(X86_64, [Entry::new(F, &[SP_PLUS_8]), flexible(G, &[0, 0x04, 0x19, 8])]);
    let thread = |pc| {
        let thread = Thread::at(X86_64, pc).with("rbx", SP + 8).with("rbp", 5);
        thread.with_words(SP, &[G + 1, ROOT + 1]).unwind(Sframe::default(), &process)
    };
    assert_eq!(
        (thread(G).callers(), thread(G).ending),
        (vec![(ROOT + 1, SP + 16)], Ok(Ending::Root))
    );
    let walk = thread(F);
    assert_eq!((walk.recovered(1, "rbp"), walk.recovered(1, "rbx")), (Some(5), None));
    assert_eq!(walk.ending, Err(UnwindError::UnknownRegister(Register(3))));
}

#[test]
fn a_signature_is_stripped_only_where_the_row_declares_one() {
    for (info, caller) in [(0x83, ROOT + 4), (0x03, (ROOT + 4) | SIGNATURE)] {
        let process = with_root(Aarch64, [Entry::new(F, &[&[0, info, 0]])]);
        let thread = Thread::at(Aarch64, F).with("x30", (ROOT + 4) | SIGNATURE);
        assert_eq!(thread.unwind(Sframe::default(), &process).callers(), [(caller, SP)]);
    }
}

#[test]
fn each_version_has_its_own_marks_for_the_outermost_frame() {
    let is_root = |version, entry| {
        let process = Table::new(X86_64, version, [entry]).process();
        Thread::at(X86_64, F).unwind(Sframe::default(), &process).ending == Ok(Ending::Root)
    };
    assert_eq!([1, 2, 3].map(|it| is_root(it, Entry::new(F, &[OUTERMOST]))), [false, true, true]);
    assert_eq!([1, 2, 3].map(|it| is_root(it, Entry::new(F, &[]))), [false, false, true]);
    assert!(!is_root(3, Entry { info: SIGNAL, ..Entry::new(F, &[]) }));
}

#[test]
fn the_caller_of_a_signal_frame_is_looked_up_at_its_own_address() {
    let process = with_root(X86_64, [Entry { info: SIGNAL, ..Entry::new(F, &[SP_PLUS_8]) }]);
    let walk = Thread::at(X86_64, F).with_words(SP, &[ROOT]).unwind(Sframe::default(), &process);
    assert_eq!(walk.answer.frames()[1].location, Location::Code(CodeAddress::Interrupted(ROOT)));
    assert_eq!(walk.ending, Ok(Ending::Root));
}

#[test]
fn a_limit_of_the_format_is_told_from_an_entry_that_is_only_missing() {
    let limit = |arch, version, instructions: &[u8]| {
        let mut process = Table::new(arch, version, []).process();
        let dwarf = CallFrames::eh_frame(arch).function(F, instructions).process();
        process.modules[0].sections.extend(dwarf.modules[0].sections.clone());
        let limit = SystemTables::sframe_of(&process).limit_of_format(CodeAddress::Interrupted(F));
        limit.map(|text| {
            text.replace(&format!("SFrame version {version} has no way to say that "), "")
        })
    };
    // Each rule starts after the first instruction, and is within reach from the version given.
    for (arch, rule, what, first) in [
        (X86_64, &[0x0e, 16][..], "", 1),
        (X86_64, &[0x07, 16], "the frame has no caller", 2),
        (X86_64, &[0x0d, 11], "the CFA is r11+8", 3),
        (X86_64, &[0x09, 16, 5], "the return address is in rdi", 3),
        (X86_64, &[0x09, 6, 3], "rbp is in rbx", 3),
        (X86_64, &[0x09, 7, 8], "rsp is in r8", 4),
        (Aarch64, &[0x9e, 1], "", 1),
        (Aarch64, &[0x9d, 1], "x29 is saved while the return address is not", 3),
    ] {
        for version in 1..=3 {
            let found = limit(arch, version, &[&[0x44], rule].concat());
            assert_eq!(found.as_deref(), (version < first).then_some(what), "{rule:x?}");
        }
    }
}

#[test]
fn a_damaged_section_gives_an_error_that_names_the_damage() {
    // The entry is at 28, its attributes at 44, and its rows at 49 and 52.
    let whole = Table::new(X86_64, 3, [Entry::new(F, &[&[1, 0x03, 8], &[2, 0x03, 16]])]).bytes();
    let error = |bytes: &[u8]| rule_at(&with_section(X86_64, bytes), F + 2);
    for (offset, patch, cause) in [
        (0, &[0][..], "magic number"),
        (0, &[0xde, 0xe2], "big-endian"),
        (2, &[4], "a version of SFrame other than"),
        (3, &[8], "a flag that its version"),
        (2, &[1, PC_RELATIVE], "a flag that its version"),
        (4, &[2], "another architecture"),
        (6, &[0], "neither the row nor the header has the return address"),
        (8, &[0xff; 4], "more than the section holds"),
        (24, &[0xff; 4], "more than the section holds"),
        (40, &[0xff; 4], "past the end"),
        (44, &[3], "past the end"),
        (46, &[3], "type of SFrame row"),
        (46, &[REPEATING, 0, 0], "block has no size"),
        (47, &[2], "type of SFrame entry"),
        (47, &[1], "control word has no offset"),
        (49, &[3], "out of order"),
        (53, &[0x63], "no known width"),
    ] {
        let mut bytes = whole.clone();
        bytes[offset..][..patch.len()].copy_from_slice(patch);
        assert!(error(&bytes).contains(cause), "{cause}: {}", error(&bytes));
    }
    for (entry, cause) in [
        (Entry::new(F, &[&[0, 0x07, 8, 8, 8]]), "more words than have a meaning"),
        (flexible(F, &[0, 0x04, 0x02, 8]), "no rule for the CFA"),
        (flexible(F, &[0, 0x44, 1, 0, 0, 1, 0, 0, 0, 0]), "register number"),
    ] {
        assert!(error(&Table::new(X86_64, 3, [entry]).bytes()).contains(cause), "{cause}");
    }
    assert!(error(&[&whole[..], &[0], &whole].concat()).contains("has not merged"));
    for length in 0..whole.len() {
        assert!(error(&whole[..length]).contains("is malformed"), "{length}");
    }
}
