//! The adapters that ship, against the built-in unwinders that follow the same rules.

use stepwind_emu::{Report, Run, Verdict};

use crate::sandbox::Sandbox;

const LIBDW: &str = "--unwinder dwarf --unwinder-cmd ./libdw --registers";
const LIBUNWIND: &str = "--unwinder dwarf --unwinder-cmd ./libunwind-remote --all-registers";
const PYTHON: &str = "--unwinder frame-pointer --unwinder-cmd 'python3 adapters/frame_pointer.py'";

fn with_adapters() -> Sandbox {
    Sandbox::new().and_adapters()
}

/// Asserts that both unwinders give the same verdict at every stop, and returns the adapter's runs.
#[track_caller]
pub fn agree(sandbox: &Sandbox, arguments: &str) -> Vec<Run> {
    let outcome = sandbox.run(&format!("stepwind check {arguments} --format json"));
    let report: Report =
        serde_json::from_str(&outcome.out).unwrap_or_else(|_| panic!("{outcome:?}"));
    assert!(!report.has_errors() && report.runs.len().is_multiple_of(2), "{outcome:?}");
    let faults = |run: &Run| {
        let findings = run.findings.iter();
        findings.map(|f| (f.function.clone(), f.offset, f.verdict, f.count)).collect::<Vec<_>>()
    };
    let adapters = report.runs.chunks(2).map(|pair| {
        assert_eq!(faults(&pair[1]), faults(&pair[0]), "{} on {}", pair[0].name, pair[0].arch);
        pair[1].clone()
    });
    adapters.collect()
}

#[test]
fn libdw_is_exact_on_compiled_code_wherever_it_is_loaded() {
    let sandbox = with_adapters();
    for fixture in ["workload.x86_64.elf", "workload.aarch64.elf", "workload-stripped.x86_64.so"] {
        sandbox.fixture(fixture, fixture);
        let runs = agree(&sandbox, &format!("{fixture} --entry run --arg 1 {LIBDW}"));
        assert!(runs[0].as_expected && runs[0].stops > 1000, "{fixture}");
    }
}

#[test]
fn libdw_is_misled_by_a_false_table_at_the_same_stops() {
    let sandbox = with_adapters();
    for fixture in ["late-annotation.x86_64.elf", "no-epilogue-rows.aarch64.elf"] {
        sandbox.fixture(fixture, fixture);
        let command = format!("stepwind check {fixture} --entry top {LIBDW} --format json");
        let report: Report = serde_json::from_str(&sandbox.run(&command).exits(1).out).unwrap();
        let [ours, theirs] = [0, 1]
            .map(|run| report.runs[run].findings.iter().map(|f| f.first_stop).collect::<Vec<_>>());
        assert!(!ours.is_empty() && ours == theirs, "{fixture}: {ours:?}, {theirs:?}");
    }
}

#[test]
fn libdw_asks_for_a_stack_beyond_the_copy() {
    let sandbox = with_adapters();
    sandbox.write(
        "deep.yaml",
        r"
functions:
  main:
    asm:
      x86_64: |
        sub rsp, 0x8008
        .cfi_adjust_cfa_offset 0x8008
        add rsp, 0x8008
        .cfi_adjust_cfa_offset -0x8008
        ret
      aarch64: |
        str x30, [sp, #-16]!
        .cfi_adjust_cfa_offset 16
        .cfi_offset x30, -16
        sub sp, sp, #0x8000
        .cfi_adjust_cfa_offset 0x8000
        add sp, sp, #0x8000
        .cfi_adjust_cfa_offset -0x8000
        ldr x30, [sp], #16
        .cfi_adjust_cfa_offset -16
        .cfi_restore x30
        ret
",
    );
    let runs = agree(&sandbox, &format!("deep.yaml {LIBDW}"));
    assert!(runs.len() == 2 && runs.iter().all(|run| run.as_expected));
}

#[test]
fn libdw_can_evaluate_a_rule_that_reads_the_pc() {
    assert!(agree(&with_adapters(), &format!("plt-entry {LIBDW}"))[0].as_expected);
}

/// Whether libdw makes use of the mask depends on its version, so the test listens in on the call.
#[test]
fn libdw_is_handed_the_mask_for_signatures() {
    let sandbox = with_adapters();
    sandbox.write(
        "listen.c",
        r#"
#include <elfutils/libdwfl.h>
#include <stdio.h>
__typeof__(dwfl_thread_state_registers) __real_dwfl_thread_state_registers;
bool __wrap_dwfl_thread_state_registers(Dwfl_Thread *thread, int first, unsigned count,
                                        const Dwarf_Word *values) {
    if (first == -2 && count == 1) {
        FILE *file = fopen("mask", "w");
        fprintf(file, "%lx", values[0]);
        fclose(file);
    }
    return __real_dwfl_thread_state_registers(thread, first, count, values);
}
"#,
    );
    sandbox.shell(
        "cc adapters/libdw.c listen.c -o libdw -ldw -lelf -Wl,--wrap=dwfl_thread_state_registers",
    );
    sandbox.run("stepwind check signed-return-addresses --os linux --unwinder-cmd ./libdw");
    let mask = std::fs::read_to_string(sandbox.path("mask")).unwrap();
    let mask = u64::from_str_radix(&mask, 16).unwrap();
    assert!(mask != 0 && mask.trailing_zeros() >= 48, "{mask:#x}");
}

#[test]
fn libunwind_is_exact_on_compiled_code_wherever_it_is_loaded() {
    let sandbox = with_adapters();
    for fixture in ["workload.x86_64.elf", "workload-stripped.x86_64.so"] {
        sandbox.fixture(fixture, fixture);
        let runs = agree(&sandbox, &format!("{fixture} --entry run --arg 1 {LIBUNWIND}"));
        assert!(runs[0].as_expected && runs[0].stops > 1000, "{fixture}");
    }
}

#[test]
fn libunwind_finds_tables_with_or_without_the_linkers_index() {
    let sandbox = Sandbox::with_sources("programs").and_adapters();
    for index in ["--eh-frame-hdr", "--no-eh-frame-hdr"] {
        sandbox.shell(&format!("cc -O2 -static shapes.c main.c -Wl,{index}"));
        let has_index = !sandbox.shell("readelf -SW a.out | sed -n /eh_frame_hdr/p").is_empty();
        assert_eq!(has_index, index == "--eh-frame-hdr");
        let line = "stepwind check a.out --unwinder-cmd ./libunwind-remote --format table";
        sandbox.run(line).exits(0).prints("| 100% |");
    }
}

#[test]
fn libunwind_refuses_what_its_build_cannot_unwind() {
    let sandbox = with_adapters();
    for (fixture, reason) in [
        ("workload.x86_64.dll", "libunwind unwinds Linux programs only"),
        ("workload.aarch64.elf", "is for the other architecture"),
    ] {
        sandbox.fixture(fixture, "file");
        let line = "stepwind check file --entry run --unwinder-cmd ./libunwind-remote";
        sandbox.run(line).exits(1).prints(reason);
    }
}

#[test]
fn the_backtrace_crate_has_the_verdicts_of_libgcc() {
    let adapters =
        format!("--adapter libgcc --adapter rust-backtrace --arch {}", std::env::consts::ARCH);
    let runs =
        agree(&Sandbox::new(), &format!("ion jit-code-without-tables --os linux {adapters}"));
    assert!(runs[0].as_expected && runs[1].verdicts[Verdict::Truncated] > 0);
}

#[test]
fn libdw_refuses_other_systems_with_a_reason() {
    let sandbox = with_adapters();
    sandbox.fixture("workload.x86_64.dll", "a.dll");
    let outcome = sandbox.run("stepwind check a.dll --entry run --unwinder-cmd ./libdw");
    outcome.exits(1).prints("libdw unwinds Linux programs only");
}

#[test]
fn the_python_walker_has_the_faults_of_the_built_in_one() {
    let sandbox = with_adapters();
    sandbox.write("chain.yaml", "functions: { main: { body: [call: f] }, f: { body: [work: 2] } }");
    sandbox.fixture("workload-signed.aarch64.elf", "signed");
    let mut runs = agree(&sandbox, &format!("chain.yaml {PYTHON}"));
    runs.extend(agree(&sandbox, &format!("signed --entry run --arg 1 {PYTHON}")));
    assert_eq!(runs.len(), 3);
    for run in runs {
        assert!(run.verdicts[Verdict::Exact] > 0 && run.verdicts[Verdict::Skipped] > 0);
    }
}
