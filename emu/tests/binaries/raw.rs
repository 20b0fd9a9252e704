//! Code and tables that come in no file.

use stepwind_emu::{Sampler, load::RawCode};
use unwind_core::{Arch, Os};

use crate::judge;

/// `push rbx; inc qword ptr [rcx]; pop rbx; ret`, with a table that has these unwind codes.
fn jit(codes: &[u8]) -> RawCode {
    let pdata = [0, 6, 0x200].map(u32::to_le_bytes).concat();
    let xdata = [&[1, 1, codes.len() as u8 / 2, 0], codes].concat();
    RawCode::new("jit", Arch::X86_64, Os::Windows)
        .function("bump", 0x10000, [0x53, 0x48, 0xff, 0x01, 0x5b, 0xc3])
        .section(".pdata", 0x10100, pdata)
        .section(".xdata", 0x10200, xdata)
        .data(0x20000, [0; 8])
}

#[test]
fn raw_code_is_judged_by_the_tables_that_come_with_it() {
    let sites = |codes| {
        judge::sites(&judge::natively(
            &jit(codes).load("bump", &[0x20000]).unwrap(),
            Sampler::Signal,
        ))
    };
    const PUSH_RBX: &[u8] = &[1, 0x30];
    assert_eq!(sites(PUSH_RBX), [""; 0]);
    assert_eq!(sites(&[]), ["bump+1", "bump+4"]);
}

#[test]
fn pieces_must_not_overlap() {
    let error = jit(&[]).data(0x10005, [0]).load("bump", &[]).unwrap_err();
    assert_eq!(error.to_string(), "two parts of the program overlap at 0x10005");
}
