//! SFrame tables for a scenario's code.

use stepwind_emu::{Report, render::Text};
use stepwind_scenarios::suite::{Plugin, Selection};
use unwind_core::native::{Dwarf, Sframe};

use crate::folder::{Folder, GOOD, assert_holds, run, select};

/// `inner` counts its CFA from rbx, and runs `body` meanwhile.
fn with_other_base(keys: &str, body: &str) -> String {
    format!(
        "arch: x86_64\n{keys}\nfunctions:
  main: {{ body: [call: inner] }}
  inner: {{ asm: 'push rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16; mov rbx, rsp; \
                  .cfi_def_cfa_register rbx; {body}; pop rbx; .cfi_def_cfa rsp, 8; \
                  .cfi_restore rbx; ret' }}
  leaf: {{ asm: ret }}"
    )
}

fn by_sframe() -> Selection {
    select(|s| s.unwinders = vec!["sframe".into()])
}

/// The report's words, with no line breaks.
fn words(report: &Report) -> String {
    Text::new(report).page().to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn code_gets_the_stated_version_or_else_the_latest_if_an_unwinder_reads_it() {
    // Its number, and whether addresses are pc-relative.
    let version = |keys: &str, selection| {
        let folder = Folder::with(&[("a.yaml", &format!("{GOOD}{keys}"))]);
        let program = folder.suite("a.yaml", selection).cases()[0].compile().unwrap().program;
        program.process.modules[0].section("sframe").map(|it| (it.data[2], it.data[3] & 4 != 0))
    };
    assert_eq!(version("", Selection::default()), None);
    assert_eq!(version("sframe: 1", Selection::default()), Some((1, false)));
    assert_eq!(version("sframe: 2", by_sframe()), Some((2, false)));
    assert_eq!(version("sframe: 2-pcrel", by_sframe()), Some((2, true)));
    assert_eq!(version("", by_sframe()), Some((3, true)));
    assert_eq!(version("os: macos", by_sframe()), None);
    let gecko = "unwinders: { gecko: { native: sframe } }\nexpect: { gecko: exact }";
    assert_eq!(version(gecko, Selection::default()), Some((3, true)));
    let plugins = vec![Plugin::new("mine", Sframe::default).like("sframe")];
    assert_eq!(version("", select(|s| s.plugins = plugins)), Some((3, true)));
}

#[test]
fn the_expression_of_a_plt_becomes_rows_that_repeat() {
    for version in ["1", "2", "2-pcrel", "3"] {
        let report = run(&format!("extends: plt-entry\nsframe: {version}"), by_sframe());
        assert!(report.runs[0].as_expected, "{}", words(&report));
    }
}

#[test]
fn a_version_that_cannot_be_had_is_an_error() {
    let folder = Folder::with(&[("a.yaml", &format!("{GOOD}sframe: 4"))]);
    assert_holds(&folder.error("a.yaml"), &["must be `1`, `2`, `2-pcrel` or `3`", "a.yaml:2"]);
}

#[test]
fn the_report_says_what_the_format_cannot_describe() {
    let report = |keys, body| run(&with_other_base(keys, body), by_sframe());
    assert!(report("sframe: 3", "nop").runs[0].as_expected);
    for (keys, body, reason) in [
        ("sframe: 2", "nop", "SFrame version 2 has no way to say that the CFA is rbx+16"),
        ("sframe: 3", "call leaf", "SFrame recovers no rbx for a caller"),
    ] {
        let text = words(&report(keys, body));
        assert_holds(&text, &["the format cannot describe inner", reason]);
        assert!(!text.contains("is wrong") && !text.contains("is missing"), "{text}");
    }
}

#[test]
fn an_unwinder_that_is_like_sframe_is_held_against_those_tables() {
    let text = with_other_base("sframe: 2", "nop");
    let plugins =
        vec![Plugin::new("mine", unwind_core::native::FramePointer::default).like("sframe")];
    assert_holds(&words(&run(&text, select(|s| s.plugins = plugins))), &["format cannot describe"]);
    let plugins = vec![Plugin::new("other", Dwarf::default)];
    assert!(run(&text, select(|s| s.plugins = plugins)).runs[0].as_expected);
}
