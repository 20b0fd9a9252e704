//! `--native`: programs on this machine's processor, which must have AVX2.

use std::{collections::BTreeMap, fs, path::Path, process::Stdio, thread, time::Duration};

use stepwind_emu::{Report, Run, report::TableDiagnosis};

use crate::sandbox::{Outcome, Sandbox};

fn built(name: &str) -> Sandbox {
    let sandbox = Sandbox::with_sources("native");
    sandbox.shell(&format!("gcc -O2 -pthread -Wl,-z,now {name}.c -o {name}"));
    sandbox
}

fn run_of(outcome: &Outcome) -> Run {
    let mut report: Report = serde_json::from_str(&outcome.out).unwrap();
    assert!(!report.has_errors(), "{}", outcome.err);
    report.runs.remove(0)
}

#[track_caller]
fn fails(outcome: Outcome, text: &str) {
    let outcome = outcome.exits(2);
    let words: Vec<_> = outcome.err.split_whitespace().collect();
    assert!(words.join(" ").contains(text), "no {text:?} in:\n{}", outcome.err);
}

#[test]
fn a_wrong_table_in_an_avx2_function_is_found_at_exactly_its_wrong_instructions() {
    let sandbox = built("vector");
    let emulated =
        sandbox.run("stepwind check --unwinder dwarf --format json --run ./vector").exits(2);
    let command = emulated.err.split_once("processor: ").unwrap().1.lines().next().unwrap();
    assert_eq!(command, "stepwind check --native --unwinder dwarf --format json --run ./vector");

    let run = run_of(&sandbox.run(command).exits(1));
    let mut found = BTreeMap::<_, u64>::new();
    for finding in &run.findings {
        *found.entry((&*finding.function, &*finding.instruction)).or_default() += finding.count;
    }
    let wrong = ["vmovdqu ymmword ptr [rsp], ymm0", "vpaddd ymm0, ymm0, ymm0"];
    assert_eq!(found, wrong.map(|instruction| (("sum", instruction), 2)).into());
    for blame in run.findings.iter().map(|finding| finding.blame.as_ref().unwrap()) {
        assert_eq!(blame.table, Some(TableDiagnosis::WrongCfa { cfa: Some(8) }));
        assert_eq!(blame.caller_sp, Some(48));
    }
    assert!(run.native && run.exit_status == Some(0) && run.unjudged.is_empty());

    let text = sandbox.run("stepwind check --native --unwinder dwarf --run ./vector").exits(1);
    let explain = text.out.lines().map(str::trim).find(|line| line.starts_with("stepwind explain"));
    sandbox.run(explain.unwrap()).exits(0).prints("the true one is sp+48");
    sandbox
        .run("stepwind explain --report --native --run ./vector")
        .exits(0)
        .prints("wrong at 2 of the 9 instructions that ran")
        .prints("should be: CFA = rsp+48, return address at CFA-8\n");
}

#[test]
fn every_call_on_every_thread_is_judged_through_signals_and_the_vdso() {
    let outcome = built("threads")
        .run("stepwind check --native --unwinder dwarf --from work --format json --run ./threads");
    let run = run_of(&outcome.exits(0));
    let stops = |name: &str| run.functions.iter().find(|it| it.name == name).map(|it| it.stops);
    // It has no branch, and runs six times.
    let handler = run.functions.iter().find(|it| it.name == "handler").unwrap();
    assert_eq!(handler.stops, 6 * handler.instructions_run);
    assert_eq!((run.threads, stops("main").unwrap_or(0)), (4, 0));
    assert!(run.functions.iter().any(|it| it.module.as_deref() == Some("[vdso]") && it.stops > 0));
}

#[test]
fn a_forked_child_runs_unjudged_past_the_breakpoints() {
    let outcome = built("conduct")
        .run("stepwind check --native --from work --format json --run ./conduct fork");
    assert_eq!(run_of(&outcome.exits(0)).verdicts.judged(), 2);
}

#[test]
fn tracing_neither_disturbs_a_program_nor_raises_a_false_alarm() {
    let sandbox = built("habits");
    sandbox.shell("gcc -O2 -shared -fPIC habits.c -o library.so");
    for habit in [
        "flags",
        "timers",
        "ignored-signal",
        "deleted-library library.so",
        "shared-mapping",
        "outer-frame",
    ] {
        let flags =
            "--native --unwinder dwarf --from work --skip flags --max-stops 1000000 --format json";
        let run = run_of(&sandbox.run(&format!("stepwind check {flags} --run ./habits {habit}")));
        assert_eq!(run.findings, [], "{habit}");
        let work = run.functions.iter().find(|function| function.name == "work").unwrap();
        assert_eq!(work.never_ran, [], "{habit}");
    }
}

#[test]
fn no_process_outlives_an_interrupted_run() {
    let sandbox = built("conduct");
    let soon = |is_so: &dyn Fn() -> bool| {
        (0..6000).any(|_| is_so() || (thread::sleep(Duration::from_millis(10)), false).1)
    };
    for signal in ["TERM", "KILL"] {
        sandbox.write("pids", "");
        let mut command = sandbox.command("stepwind check --native --run ./conduct linger");
        let mut stepwind = command.stdout(Stdio::null()).spawn().unwrap();
        let pids = || fs::read_to_string(sandbox.path("pids")).unwrap();
        assert!(soon(&|| pids().lines().count() == 2));
        // A zombie has no program.
        let is_alive = |pid: &str| Path::new(&format!("/proc/{pid}/exe")).exists();
        assert!(pids().lines().all(is_alive));
        sandbox.shell(&format!("kill -s {signal} {}", stepwind.id()));
        assert!(!stepwind.wait().unwrap().success());
        assert!(soon(&|| !pids().lines().any(is_alive)), "{signal}");
    }
}

#[test]
fn what_stands_in_the_way_is_named() {
    let sandbox = built("conduct");
    let check = |words: &str| sandbox.run(&format!("stepwind check --native {words}"));
    fails(check("--run ./conduct crash"), "SIGSEGV");
    fails(check("--run ./conduct crash"), "last words");
    fails(check("--run ./conduct exec /bin/true"), "replaces itself with");
    fails(check("--from absent --run ./conduct fork"), "absent");
    fails(check("--max-stops 10 --run ./conduct fork"), "--max-stops");
    fails(check("--root / --run ./conduct fork"), "no root");
    fails(check("baseline"), "--native");
    sandbox.shell("aarch64-linux-gnu-gcc conduct.c -o foreign");
    fails(check("--run ./foreign"), "it is for aarch64");

    let mut forbidden = std::process::Command::new(sandbox.path("conduct"));
    forbidden.args([
        "forbid-ptrace",
        env!("CARGO_BIN_EXE_stepwind"),
        "check",
        "--native",
        "--run",
        "/bin/true",
    ]);
    fails(Outcome::of(&mut forbidden), "--native needs ptrace, which is not allowed here");
}

#[test]
fn no_file_can_have_a_program_really_run() {
    let sandbox = built("conduct");
    sandbox.write("asks.yaml", "run: [./conduct, fork]\nnative: true\n");
    fails(sandbox.run("stepwind check asks.yaml"), "native");
    sandbox.write("found/it.yaml", "run: [../conduct, fork]\nfrom: work\n");
    fails(sandbox.run("stepwind check --native found"), "none from a folder");
    sandbox.run("stepwind check --native found/it.yaml").exits(0);
}
