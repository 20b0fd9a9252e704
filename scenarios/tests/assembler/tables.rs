//! The choices that the table writers make. `../toolchain` checks their formats against LLVM.

use unwind_core::{
    Arch::{self, Aarch64, X86_64},
    Os,
};

use crate::snippet::{assemble, hex};

fn section(arch: Arch, os: Os, source: &str, name: &str) -> Vec<u8> {
    let module = assemble(arch, os, source).unwrap().module.unwrap();
    module.section(name).unwrap().data.to_vec()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn compact(arch: Arch, source: &str) -> u32 {
    *words(&section(arch, Os::Macos, source, "unwind_info")).last().unwrap()
}

#[test]
fn each_system_gets_its_own_sections() {
    let names = |os, source| {
        let module = assemble(X86_64, os, source).unwrap().module.unwrap();
        assert!(
            module
                .sections
                .iter()
                .all(|section| module.range.contains(&section.address) || section.data.is_empty())
        );
        module.sections.iter().map(|section| section.name.clone()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names(Os::Linux, "ret"), ".text .eh_frame .eh_frame_hdr");
    assert_eq!(names(Os::Macos, "ret"), "__text __eh_frame __unwind_info");
    assert_eq!(names(Os::Windows, "ret"), ".text .xdata .pdata");
    assert_eq!(
        names(Os::Windows, ".cfi_startproc; ret"),
        ".text .eh_frame .eh_frame_hdr .xdata .pdata"
    );
}

#[test]
fn a_windows_leaf_has_no_entry() {
    assert!(section(X86_64, Os::Windows, "ret", "pdata").is_empty());
    assert_eq!(section(X86_64, Os::Windows, ".seh_endprologue; ret", "pdata").len(), 12);
}

#[test]
fn rows_that_only_take_the_frame_apart_leave_it_compact() {
    let source = "push rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16
        mov rbp, rsp; .cfi_def_cfa_register rbp; call g
        .cfi_remember_state; pop rbp; .cfi_def_cfa rsp, 8; .cfi_restore rbp; ret
        .cfi_restore_state; call g";
    assert_eq!(compact(X86_64, source), 0x0100_0000);
}

#[test]
fn a_frame_that_one_rule_cannot_describe_escapes_to_dwarf() {
    let grows =
        "push rax; .cfi_def_cfa_offset 16; call g; push rax; .cfi_def_cfa_offset 24; call g";
    assert_eq!(compact(X86_64, grows), 0x0400_0018);
    assert_eq!(compact(X86_64, "nop; .cfi_def_cfa rax, 8; ret"), 0x0400_0018);
    assert_eq!(compact(Aarch64, "nop; .cfi_def_cfa x28, -16; ret"), 0x0300_0018);
    assert_eq!(compact(Aarch64, "nop; .cfi_def_cfa sp, 16; .cfi_offset lr, -16; ret"), 0x0300_0018);
}

#[test]
fn a_stated_compact_encoding_wins() {
    assert_eq!(compact(X86_64, ".compact_unwind 0x03032000; ret"), 0x0303_2000);
    assert_eq!(compact(X86_64, ".compact_unwind 0x04000000; ret"), 0x0400_0018);
}

#[test]
fn a_chained_record_is_padded_and_then_names_its_parent() {
    let source = "push rbx; .seh_pushreg rbx; .seh_endprologue
        .seh_startchained; push rsi; .seh_pushreg rsi; .seh_endprologue; nop; .seh_endchained
        ret";
    let pdata = words(&section(X86_64, Os::Windows, source, "pdata"));
    assert_eq!(pdata, [0, 1, 16, 1, 3, 24, 3, 4, 44].map(|offset| 0x1000 + offset));
    let parent = "001000000110000010100000";
    let xdata = ["0101010001300000", "2101010001600000", parent, "21000000", parent];
    assert_eq!(hex(&section(X86_64, Os::Windows, source, "xdata")), xdata.concat());
}

#[test]
fn an_arm64_fragment_repeats_its_parents_prologue() {
    let source = "stp fp, lr, [sp, #-16]!; .seh_save_fplr_x 16; mov fp, sp; .seh_set_fp
        .seh_startchained; str x19, [sp, #-16]!; .seh_save_reg_x x19, 16; .seh_endchained
        nop";
    let xdata = ["02000008", "e181e4e3", "01000010", "d401e5e181e4e3e3"];
    assert_eq!(hex(&section(Aarch64, Os::Windows, source, "xdata")), xdata.concat());
    // The last fragment has no codes of its own, so it is packed, with flag 2.
    assert_eq!(words(&section(Aarch64, Os::Windows, source, "pdata"))[4..], [0x100c, 0x00e0_0006]);
}

#[test]
fn an_expression_is_the_same_as_its_bytes() {
    let frames = |rule| section(X86_64, Os::Linux, &format!("nop; {rule}; ret"), "eh_frame");
    assert_eq!(
        frames(".cfi_def_cfa_expression breg rsp 8, breg rip 0, lit15, and, DW_OP_plus_uconst 300"),
        frames(".cfi_escape 0x0f, 9, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x23, 0xac, 2"),
    );
    assert_eq!(
        frames(".cfi_expression rbp, breg6 -8; .cfi_val_expression rbx, const2s -2, deref_size 4"),
        frames(".cfi_escape 0x10, 6, 2, 0x76, 0x78, 0x16, 3, 5, 0x0b, 0xfe, 0xff, 0x94, 4"),
    );
}
