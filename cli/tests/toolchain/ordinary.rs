//! Programs as people have them. Each prints what it prints natively, and `dwarf` is blamed only for
//! the faults that `docs/real-faults.md` explains.

use std::collections::BTreeSet;

use stepwind_emu::{Finding, Run, Verdict, report::TableDiagnosis};

use crate::{ARCHS, Sandbox, natively};

/// The start-up and shut-down code that is linked into every module, and has no table.
const START_FILES: [&str; 7] = [
    "_init",
    "_fini",
    "frame_dummy",
    "register_tm_clones",
    "deregister_tm_clones",
    "__do_global_dtors_aux",
    "call_weak_fn",
];
const WRONG_TABLES: [&str; 6] =
    ["clone", "clone3", "__longjmp", "____longjmp_chk", "_Unwind_RaiseException", "_Unwind_Resume"];

/// `None` if it is a fault that any program may have.
fn culprit(finding: &Finding) -> Option<(&str, &str)> {
    let blame = finding.blame.as_ref().unwrap_or_else(|| panic!("{finding:?}"));
    let (module, name) = (blame.module.as_deref().unwrap_or(""), blame.frame.base());
    // In a stripped file the start files' code has no symbol and no FDE, so it has the module's name.
    let lacks_table = START_FILES.contains(&name) || name == module || name.ends_with("plt");
    let is_common =
        lacks_table && blame.table == Some(TableDiagnosis::Missing) || WRONG_TABLES.contains(&name);
    (!is_common).then_some((module, name))
}

/// `others` are the modules in each of which one more function is to blame.
#[track_caller]
fn agrees(sandbox: &Sandbox, arch: &str, command: &str, others: &[&str]) -> Run {
    let (run, printed) = sandbox.emulate("", command);
    let native = sandbox.shell(&format!("{} {command}", natively(arch)));
    assert!(
        !native.is_empty() && printed == native,
        "{command}: {}",
        String::from_utf8_lossy(&printed)
    );
    let blamed: BTreeSet<_> = run.findings.iter().filter_map(culprit).collect();
    assert!(
        blamed.iter().map(|blamed| blamed.0).eq(others.iter().copied()),
        "{command}: {blamed:?}"
    );
    assert!(run.verdicts[Verdict::Unjudged] < 100 && run.unknown_calls.is_empty(), "{command}");
    run
}

#[track_caller]
fn command(line: &str, others: &[&str]) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("words", (0..300).map(|n| format!("{}\n", n * 7919 % 1000)).collect::<String>());
    sandbox.write("folder/b", "");
    sandbox.write("folder/a b", "");
    agrees(&sandbox, std::env::consts::ARCH, line, others)
}

#[test]
fn a_default_build_of_c() {
    let sandbox = Sandbox::with_sources("ordinary");
    // The cross libraries have no symbols for `_dl_runtime_resolve` and `__longjmp`.
    for (arch, others) in ARCHS.into_iter().zip([&[][..], &["ld-linux-aarch64.so.1", "libc.so.6"]])
    {
        sandbox.shell(&format!("{arch}-linux-gnu-gcc hello.c"));
        let run = agrees(&sandbox, arch, "./a.out pear apple", others);
        assert_eq!((run.threads, run.modules.contains(&"libm.so.6".into())), (3, true));
        let [one, two] =
            [(); 2].map(|()| sandbox.run("stepwind check a.out --verbose").exits(1).out);
        assert_eq!(one, two);
    }
}

#[test]
fn a_default_build_of_cpp() {
    let sandbox = Sandbox::with_sources("ordinary");
    for (arch, others) in ARCHS.into_iter().zip([&[][..], &["ld-linux-aarch64.so.1"]]) {
        sandbox.shell(&format!("{arch}-linux-gnu-g++ streams.cc"));
        assert_eq!(agrees(&sandbox, arch, "./a.out", others).threads, 5);
    }
}

#[test]
fn a_default_build_of_rust() {
    let sandbox = Sandbox::with_sources("ordinary");
    sandbox.shell("rustc channels.rs");
    assert_eq!(agrees(&sandbox, std::env::consts::ARCH, "./channels", &[]).threads, 5);
}

#[test]
fn gzip_accepts_the_time_of_its_standard_input() {
    let sandbox = Sandbox::new();
    sandbox.write("words", "some words");
    assert_eq!(sandbox.emulate("--stdin words", "gzip").0.exit_status, Some(0));
}

#[test]
fn ls_sort_and_gzip() {
    for line in ["ls -RF folder", "sort -n words", "gzip -c words"] {
        let run = command(line, &[]);
        assert!(run.functions.iter().any(|function| function.name == "main"), "{line}");
    }
}

#[test]
fn sqlite() {
    let sql = "create table t(a); insert into t values (1), (2); select sum(a) from t";
    command(&format!("sqlite3 new.db '{sql}'"), &[]);
}

#[test]
fn openssl() {
    command("openssl dgst -sha256 words", &[]);
}

#[test]
fn perl() {
    command(
        r#"perl -e 'print join(",", map { $_ * 2 } 1..5); eval { die "caught\n" }; print $@'"#,
        &[],
    );
}

#[test]
fn python() {
    command("/usr/bin/python3 -c 'print(sorted({n * n % 11 for n in range(99)}))'", &[]);
}

/// Its traces are in no module, and one FDE covers its whole interpreter.
#[test]
fn luajit_with_a_loop_that_it_compiles() {
    let lua = "local s = 0 for i = 1, 1e4 do s = s + i % 7 end print(s, require(\"jit.util\").traceinfo(1).link)";
    let run = command(&format!("luajit -e '{lua}'"), &["", "luajit"]);
    assert!(
        run.functions.iter().any(|function| function.name == "<code>" && function.stops > 10_000)
    );
}
