//! Compiler output, on which the oracle and the table unwinders must agree.

use std::{ops::ControlFlow, path::Path};

use stepwind_emu::{Options, Program, Sampler, Subject, Verdict, check, load::Binary, observe};
use unwind_core::{
    Arch, Location, Unwinder, View,
    native::{CompactUnwind, Dwarf, Framehop, Windows},
};

fn load(file: &str, arch: Arch, entry: &str) -> Program {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/bin").join(file);
    Binary::open(path).unwrap().load(arch, Some(entry), &[1]).unwrap()
}

fn assert_exact(program: &Program, unwinder: impl Unwinder, registers: bool) {
    let mut options = Options::default();
    (options.samplers, options.registers) = (vec![Sampler::Signal, Sampler::Suspend], registers);
    for run in check(program, &mut [Subject::new("it", Box::new(unwinder))], &options) {
        assert_eq!((&run.error, run.findings.first()), (&None, None), "{}", run.arch);
        assert!(run.stops > 1000 && run.verdicts[Verdict::Exact] == run.stops && run.as_expected);
    }
}

#[test]
fn dwarf_agrees_on_every_frame_and_register() {
    for arch in Arch::ALL {
        assert_exact(&load(&format!("workload.{arch}.elf"), arch, "run"), Dwarf::default(), true);
    }
}

#[test]
fn windows_agrees_on_every_frame_and_register() {
    for arch in Arch::ALL {
        assert_exact(&load(&format!("workload.{arch}.dll"), arch, "run"), Windows::default(), true);
    }
}

#[test]
fn framehop_stops_at_the_root() {
    for (file, arch) in [
        ("workload.x86_64.elf", Arch::X86_64),
        ("workload.aarch64.elf", Arch::Aarch64),
        ("workload.x86_64.dll", Arch::X86_64),
        ("workload.dylib", Arch::X86_64),
        ("workload.dylib", Arch::Aarch64),
    ] {
        let subject = Subject::new("framehop", Box::new(Framehop::default()));
        let run = check(&load(file, arch, "run"), &mut [subject], &Options::default()).remove(0);
        assert_eq!(run.error, None);
        assert!(
            run.verdicts[Verdict::Exact] > run.stops / 2,
            "{file} {arch}: {:?}",
            run.findings[0]
        );
    }
}

#[test]
fn compact_unwind_is_exact_outside_prologues_and_epilogues() {
    let frame_code =
        ["push ", "mov rbp, rsp", "sub sp", "stp ", "add x29", "ldp ", "add sp", "ret"];
    let mut options = Options::default();
    options.registers = true;
    for arch in Arch::ALL {
        let subject = Subject::new("compact-unwind", Box::new(CompactUnwind::default()));
        let run = check(&load("workload.dylib", arch, "run"), &mut [subject], &options).remove(0);
        assert!(run.error.is_none() && run.verdicts[Verdict::Exact] > run.stops / 2);
        let inexact = run.findings.iter().map(|finding| finding.instruction.as_str());
        let others = inexact.filter(|text| !frame_code.iter().any(|code| text.starts_with(code)));
        // `tree` has one path that makes no frame.
        let frameless = match arch {
            Arch::X86_64 => "test rdi, rdi; je tree+84; mov rdi, rsi; jmp mix",
            Arch::Aarch64 => "cbz x0, tree+100; mov x0, x1; b mix",
        };
        assert_eq!(others.collect::<Vec<_>>().join("; "), frameless);
    }
}

/// Clang 19 puts the rows that restore registers after `autiasp`, so there the table still points at
/// a slot below sp. Arm64 Linux has no red zone.
#[test]
fn only_a_signal_spoils_the_slot_that_clang_points_to_at_autiasp() {
    let program = load("workload-signed.aarch64.elf", Arch::Aarch64, "run");
    let mut options = Options::default();
    options.samplers = vec![Sampler::Signal, Sampler::Suspend];
    let runs = check(&program, &mut [Subject::new("dwarf", Box::new(Dwarf::default()))], &options);
    assert!(!runs[0].findings.is_empty());
    assert!(runs[0].findings.iter().all(|finding| finding.instruction == "autiasp"));
    assert!(runs[1].as_expected);
}

#[test]
fn signing_changes_the_link_register_and_not_the_true_stack() {
    let signed_stops = |program: &Program| {
        let mut count = 0;
        let observed = observe(program, &mut [], &Options::default(), |stop| {
            let link = stop.registers().get(Arch::Aarch64.link_register().unwrap()).unwrap();
            count += u64::from(link >> 48 != 0);
            assert_eq!(link >> 48 << 48 & !stop.process().signature_mask, 0);
            let is_plain = |at| matches!(at, Location::Code(at) if at.address() >> 48 == 0);
            assert!(stop.truth(View::Physical).frames().all(|frame| is_plain(frame.location)));
            ControlFlow::Continue(())
        });
        assert_eq!(observed.error, None);
        count
    };
    let mut program = load("workload-signed.aarch64.elf", Arch::Aarch64, "run");
    program.signs_pointers = true;
    assert!(signed_stops(&program) > 100);
    program.signs_pointers = false;
    assert_eq!(signed_stops(&program), 0);
}
