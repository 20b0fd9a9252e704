//! What instructions compute, held to the host's processor and to qemu-user.

use crate::{ARCHS, Sandbox, natively};

/// Runs the survey, which fails if an instruction is wrong, and gives what it printed.
fn survey(arguments: &str) -> String {
    let line = format!(
        "python3 survey.py '{}' {arguments} >found || {{ cat found >&2; exit 1; }}; cat found",
        env!("CARGO_BIN_EXE_stepwind")
    );
    String::from_utf8(Sandbox::with_sources("instructions").shell(&line)).unwrap()
}

fn count(summary: &str, what: &str) -> usize {
    let before = summary.lines().last().unwrap().split(what).next().unwrap();
    before.split_whitespace().last().unwrap().parse().unwrap()
}

#[test]
fn each_x86_64_instruction_is_right_or_refused_by_name() {
    // Each refusal costs a run, so most of AVX is left to the whole survey.
    let found = survey("x86_64 --rounds 40 --only '(?!v|k|.vex)|vmov|vzero|kmov|kand'");
    assert!(count(&found, " right") > 450, "{found}");
    for name in ["kmovw", "sha1rnds4", "extrq"] {
        assert!(found.contains(&format!("refused: {name}: ")), "{found}");
    }
    // What `cpuid` promises is never refused.
    let promised = |name: &str| {
        name.starts_with(['f', 'p'])
            && !["femms", "frstpm", "ptwrite"].iter().any(|old| name.starts_with(old))
    };
    let mut refused = found.lines().filter_map(|line| line.strip_prefix("refused: "));
    assert_eq!(refused.find(|name| promised(name)), None);
}

#[test]
fn each_aarch64_instruction_is_right_or_refused_by_name() {
    let found = survey("aarch64 --rounds 40");
    assert!(count(&found, " right") > 550, "{found}");
    assert!(found.contains("refused: bfdot: "), "{found}");
}

#[test]
fn the_c_library_computes_and_reports_what_it_does_on_a_processor() {
    let sandbox = Sandbox::with_sources("instructions");
    for arch in ARCHS {
        sandbox.shell(&format!("{arch}-linux-gnu-gcc -O1 -fno-builtin mathematics.c -lm"));
        let (_, printed) = sandbox.emulate("--only main", "./a.out");
        let expected = sandbox.shell(&format!("{} ./a.out", natively(arch)));
        assert_eq!(String::from_utf8(printed), String::from_utf8(expected), "{arch}");
    }
}
