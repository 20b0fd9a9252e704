use unwind_core::Arch::{self, Aarch64, X86_64};
use unwind_core::native::CompactUnwind;
use unwind_core::{CodeAddress, Ending, Method, Os, Process};

use crate::tables::{CallFrames, F, G, ROOT, process, unwind_info, words};
use crate::thread::{SIGNATURE, Thread, rule_at, rule_for};

/// `push rbx; sub rsp, 0x1000`
const CODE: [u8; 8] = [0x53, 0x48, 0x81, 0xec, 0, 0x10, 0, 0];
const STUBS: u64 = 0x1800;

fn image(arch: Arch, unwind_info: &[u8], eh_frame: Option<CallFrames>) -> Process {
    let mut sections = vec![
        ("__text", F, &CODE[..]),
        ("__stubs", STUBS, &CODE),
        ("__unwind_info", 0x2000, unwind_info),
    ];
    sections.extend(eh_frame.as_ref().map(|frames| ("__eh_frame", 0x3000, &frames.bytes[..])));
    process(arch, Os::Macos, &sections)
}

fn rule(arch: Arch, encoding: u32) -> String {
    rule_at(&image(arch, &unwind_info(&[encoding]), None), F)
}

#[test]
fn x86_64_encodings_give_the_frame_and_its_registers() {
    let cases = [
        (0x0103_0101, "rbp+16", ", rbp at CFA-16, rbx at CFA-40, r14 at CFA-24"),
        (0x0204_0000, "rsp+32", ""),
        (0x0204_0802, "rsp+32", ", rbx at CFA-24, r14 at CFA-16"),
        (0x0204_0c6a, "rsp+32", ", rbp at CFA-32, r12 at CFA-24, r14 at CFA-16"),
        (0x0304_4400, "rsp+4112", ", rbx at CFA-16"),
        (
            0x0208_1acf,
            "rsp+64",
            ", rbp at CFA-56, r15 at CFA-48, r14 at CFA-40, \
             r13 at CFA-32, r12 at CFA-24, rbx at CFA-16",
        ),
    ];
    for (encoding, cfa, saved) in cases {
        assert_eq!(rule(X86_64, encoding), format!("CFA = {cfa}, return address at CFA-8{saved}"));
    }
}

#[test]
fn aarch64_pairs_lie_below_the_frame_record_or_the_cfa() {
    assert_eq!(
        rule(Aarch64, 0x0400_0111),
        "CFA = x29+16, signed return address at CFA-8, x29 at CFA-16, \
         x19 at CFA-24, x20 at CFA-32, x27 at CFA-40, x28 at CFA-48"
    );
    assert_eq!(
        rule(Aarch64, 0x0200_3002),
        "CFA = sp+48, signed return address in x30, x21 at CFA-8, x22 at CFA-16"
    );
}

#[test]
fn both_kinds_of_page_are_searched_up_to_the_last_address() {
    let (f, g, end) = (F as u32, G as u32, ROOT as u32);
    let (header, pages) = ([1, 0, 0, 0, 0, 28, 2], [f, 52, 0, end, 0, 0]);
    let page = [2, 8 | 2 << 16, f, 0x0202_0000, g, 0x0204_0000];
    let regular = words(&[&header[..], &pages, &page].concat());
    for section in [regular, unwind_info(&[0x0202_0000, 0x0204_0000])] {
        let process = image(X86_64, &section, None);
        let rules = [F - 1, G - 1, G, ROOT].map(|pc| rule_at(&process, pc)[..12].to_owned());
        assert_eq!(rules, ["no unwind ta", "CFA = rsp+16", "CFA = rsp+32", "no unwind ta"]);
        assert_eq!(rule_for(&process, CodeAddress::Return(G)), rule_at(&process, F));
    }
}

#[test]
fn a_walk_crosses_compact_and_dwarf_frames() {
    let frames = || CallFrames::eh_frame(Aarch64).root();
    let fde = 4 + u32::from(frames().bytes[0]);
    let thread = Thread::at(Aarch64, F).with("x30", (G + 4) | SIGNATURE).with("x29", 0x7020);
    let thread = thread.with_words(0x7020, &[0, ROOT + 4]);
    let by_offset_by_search_or_unlisted: [&[u32]; 3] = [&[0x0300_0000 | fde], &[0x0300_0000], &[]];
    for root in by_offset_by_search_or_unlisted {
        let section = unwind_info(&[&[0x0200_1000, 0x0400_0000], root].concat());
        let process = image(Aarch64, &section, Some(frames()));
        let walk = thread.unwind(CompactUnwind::default(), &process);
        assert_eq!(walk.callers(), [(G + 4, 0x7010), (ROOT + 4, 0x7030)]);
        assert_eq!(walk.answer.frames()[2].method, Method::CompactUnwind);
        assert_eq!(walk.ending, Ok(Ending::Root));
    }
}

#[test]
fn stubs_and_x86_64_functions_with_a_zero_encoding_are_leaves() {
    let process = image(X86_64, &unwind_info(&[0]), None);
    let leaf = "CFA = rsp+8, return address at CFA-8";
    assert_eq!([rule_at(&process, F), rule_at(&process, STUBS)], [leaf; 2]);
    assert_eq!(rule_for(&process, CodeAddress::Return(F + 5)), "no unwind table covers 0x1005");
    assert_eq!(rule(Aarch64, 0), "no unwind table covers 0x1000");
}

#[test]
fn bad_encodings_and_pages_are_named() {
    let with_byte = |index: usize, value| {
        let mut section = unwind_info(&[0x0100_0000]);
        section[index] = value;
        rule_at(&image(X86_64, &section, None), F)
    };
    let cases = [
        (rule(X86_64, 0x0500_0000), "mode is not a known one"),
        (rule(Aarch64, 0x0100_0000), "mode is not a known one"),
        (rule(X86_64, 0x0101_0007), "registers is impossible"),
        (rule(X86_64, 0x0208_1c00), "registers is impossible"),
        (rule(X86_64, 0x0202_0406), "registers is impossible"),
        (rule(X86_64, 0x0340_0000), "runs past the end"),
        (rule(X86_64, 0x0400_0018), "which is absent"),
        (with_byte(0, 2), "a version other than 1"),
        (with_byte(24, 200), "runs past the end"),
        (with_byte(56, 4), "neither regular nor compressed"),
        (with_byte(71, 1), "names no encoding"),
    ];
    for (error, reason) in cases {
        assert!(error.contains(reason), "{error}");
    }
}
