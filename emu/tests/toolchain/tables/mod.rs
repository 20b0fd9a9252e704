//! The table unwinders on what compilers emit today, in every format.

mod packed;

use std::{fs, path::Path};

use stepwind_emu::{
    Finding, Options, Run, Sampler, Subject, check, load::Binary, report::TableDiagnosis,
};
use tempfile::TempDir;
use unwind_core::{
    Arch, Os,
    native::{CompactUnwind, Dwarf, Windows},
};

use crate::command::run_in;

/// Builds `out` from `source` with clang and lld.
fn clang(arch: Arch, os: Os, source: &str, flags: &str) -> [String; 2] {
    let apple_arch = arch.name().replace("aarch64", "arm64");
    let (target, link) = match os {
        Os::Windows => (
            "pc-windows-msvc -funwind-tables",
            "lld-link-19 /dll /noentry /nodefaultlib /export:run /debug:symtab /out:out".into(),
        ),
        Os::Macos => (
            "apple-macos11 -funwind-tables -fno-stack-check",
            format!("ld64.lld-19 -dylib -arch {apple_arch} -platform_version macos 11 11 -o out"),
        ),
        _ => ("linux-gnu -fasynchronous-unwind-tables", "ld.lld-19 -static -e run -o out".into()),
    };
    let common = "-ffreestanding -fno-stack-protector -c -o out.o";
    [format!("clang-19 --target={arch}-{target} {common} {flags} {source}"), link + " out.o"]
}

/// Judges the system's unwinder on `out`, registers included.
fn judge(folder: &Path, arch: Arch, sampler: Sampler) -> Run {
    let binary = Binary::open(folder.join("out")).unwrap();
    let program = binary.load(arch, Some("run"), &[3]).unwrap();
    let subject = match program.process.os {
        Os::Windows => Subject::new("windows", Box::new(Windows::default())),
        Os::Macos => Subject::new("compact-unwind", Box::new(CompactUnwind::default())),
        _ => Subject::new("dwarf", Box::new(Dwarf::default())),
    };
    let mut options = Options::default();
    (options.samplers, options.registers) = (vec![sampler], true);
    let run = check(&program, &mut [subject], &options).remove(0);
    assert_eq!(run.error, None);
    assert!(run.stops > 500);
    run
}

/// The findings in `frames.c`, as `commands` build it.
fn findings(commands: &[String], arch: Arch, sampler: Sampler) -> Vec<Finding> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("frames.c"), include_str!("frames.c")).unwrap();
    for command in commands {
        run_in(folder.path(), command);
    }
    judge(folder.path(), arch, sampler).findings
}

const SIGNED: &str = "-O2 -mbranch-protection=pac-ret";

/// Each architecture with each set of flags. On aarch64, `-Oz` is left out: its outlined functions
/// change their callers' registers, and on Linux its tables are not asynchronous.
fn builds() -> impl Iterator<Item = (Arch, &'static str)> {
    let both = ["-O0", "-Os", "-O2 -fomit-frame-pointer", "-O2 -fno-omit-frame-pointer"];
    let both = Arch::ALL.into_iter().flat_map(move |arch| both.map(|flags| (arch, flags)));
    both.chain([(Arch::X86_64, "-Oz")])
}

#[test]
fn windows_is_exact_on_clangs_tables() {
    for (arch, flags) in builds().chain([(Arch::Aarch64, "-Oz"), (Arch::Aarch64, SIGNED)]) {
        let commands = clang(arch, Os::Windows, "frames.c", flags);
        assert_eq!(findings(&commands, arch, Sampler::Signal), [], "{arch} {flags}");
    }
}

#[test]
fn dwarf_is_exact_on_clangs_tables() {
    for (arch, flags) in builds() {
        let commands = clang(arch, Os::Linux, "frames.c", flags);
        assert_eq!(findings(&commands, arch, Sampler::Signal), [], "{arch} {flags}");
    }
}

/// Where gcc realigns the stack on x86-64, its rules for saved registers count from rbp, and stay
/// in force after the epilogue has restored rbp. At `-Oz` it loads small constants with `push` and
/// `pop`, and gives those no rows.
#[test]
fn dwarf_is_exact_on_gccs_tables_but_for_two_of_their_faults() {
    let debug_frame_alone = "-O2 -g -fno-asynchronous-unwind-tables -fno-unwind-tables";
    for (arch, flags) in builds().chain([(Arch::X86_64, debug_frame_alone)]) {
        let gcc = format!("{arch}-linux-gnu-gcc {flags} -nostdlib -static -e run frames.c -o out");
        for finding in findings(&[gcc], arch, Sampler::Signal) {
            let blame = finding.blame.as_ref().unwrap();
            let is_known = match blame.table {
                Some(TableDiagnosis::WrongRegister { .. }) => {
                    blame.frame.base() == "aligned_and_dynamic"
                }
                Some(TableDiagnosis::WrongCfa { cfa }) => {
                    let misses_one_push = cfa.map(|cfa| cfa + 8) == blame.caller_sp;
                    flags == "-Oz" && misses_one_push && finding.instruction.starts_with("pop")
                }
                _ => false,
            };
            assert!(is_known && arch == Arch::X86_64, "{arch} {flags}: {finding:?}");
        }
    }
}

/// clang restores x30's rule only after `autiasp`, one instruction after its slot is freed.
#[test]
fn signed_code_is_exact_under_dwarf_but_for_a_freed_slot() {
    let commands = clang(Arch::Aarch64, Os::Linux, "frames.c", SIGNED);
    assert_eq!(findings(&commands, Arch::Aarch64, Sampler::Suspend), []);
    let findings = findings(&commands, Arch::Aarch64, Sampler::Signal);
    assert!(!findings.is_empty());
    for finding in findings {
        let diagnosis = finding.blame.unwrap().table;
        assert_eq!(finding.instruction, "autiasp");
        assert_eq!(diagnosis, Some(TableDiagnosis::OutOfReach));
    }
}

/// A frame is whole at a call, and so in every caller. The leaves' bodies have no call, so theirs
/// are told by their instructions.
#[test]
fn compact_unwind_is_exact_wherever_a_frame_is_whole() {
    for (arch, flags) in builds().chain([(Arch::Aarch64, SIGNED)]) {
        let commands = clang(arch, Os::Macos, "frames.c", flags);
        let findings = findings(&commands, arch, Sampler::Signal);
        assert!(!findings.is_empty());
        for finding in findings {
            let text = finding.instruction.as_str();
            let mnemonic = text.split(' ').next().unwrap();
            let at_frame_edge =
                ["push", "pop", "ret", "retaa"].contains(&mnemonic) || text.contains("sp");
            let is_whole = ["call", "bl", "blr"].contains(&mnemonic)
                || finding.function.starts_with("leaf") && !at_frame_edge;
            let is_innermost = finding.blame.as_ref().unwrap().index == 0;
            assert!(is_innermost && !is_whole, "{arch} {flags}: {finding:#?}");
        }
    }
}
