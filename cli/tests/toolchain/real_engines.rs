//! Scenarios and scripts on SpiderMonkey itself. This is a sample: a whole library takes minutes.

use std::{collections::HashMap, fs, path::PathBuf, sync::LazyLock};

use stepwind_emu::{Report, Run, Verdict};

use crate::{ARCHS, Sandbox};

/// Each version's root for each architecture. They are fetched as a user would fetch them.
static ROOTS: LazyLock<HashMap<(u32, &str), PathBuf>> = LazyLock::new(|| {
    let fetch = |(version, arch)| {
        let line = format!("stepwind fetch spidermonkey-{version} --arch {arch}");
        let said = Sandbox::new().run(&line).exits(0).out;
        ((version, arch), said.split_once(" into ").unwrap().1.trim_end_matches(['.', '\n']).into())
    };
    [102, 128]
        .into_iter()
        .flat_map(|version| ARCHS.map(|arch| (version, arch)))
        .map(fetch)
        .collect()
});

fn check(sandbox: &Sandbox, engine: &str, arguments: &str) -> Vec<Run> {
    LazyLock::force(&ROOTS);
    let outcome =
        sandbox.run(&format!("stepwind check --real-engine {engine} --format json {arguments}"));
    serde_json::from_str::<Report>(&outcome.out).unwrap_or_else(|_| panic!("{outcome:?}")).runs
}

/// The most inexact stops in a row in a region.
#[track_caller]
fn longest(run: &Run, region: &str) -> u64 {
    assert_eq!(run.error, None);
    let causes = run.causes.iter().filter(|cause| cause.region.as_deref() == Some(region));
    causes.map(|cause| cause.in_a_row).max().unwrap_or(0)
}

fn in_stock_shell(sandbox: &Sandbox, target: (u32, &str), script: &str) -> String {
    let ((version, arch), root) = (target, ROOTS[&target].display());
    let line =
        format!("qemu-{arch} -L '{root}' \"$(find '{root}' -type f -name js{version})\" {script}");
    String::from_utf8(sandbox.shell(&line)).unwrap()
}

#[test]
fn a_baseline_prologue_loses_the_caller_and_a_wasm_import_the_whole_stack() {
    for (engine, prologues) in [("spidermonkey-102", [4, 8]), ("spidermonkey-128", [6, 11])] {
        let runs = check(&Sandbox::new(), engine, "baseline wasm-import");
        let (baseline, wasm) = runs.split_at(2);
        assert!(runs.iter().all(|run| !run.as_expected) && wasm.len() == 2);
        assert_eq!([0, 1].map(|arch| longest(&baseline[arch], "calling-baseline")), prologues);
        for run in wasm {
            let mut afterwards = run.findings.iter().filter(|it| it.regions == ["after-wasm"]);
            assert!(longest(run, "after-wasm") > 100 && afterwards.all(|it| it.actual.is_empty()));
        }
    }
}

#[test]
fn without_the_fast_exit_a_wasm_import_loses_nothing() {
    let sandbox = Sandbox::new();
    // It finds the root of the recipe that it extends.
    sandbox.write("same.yaml", "extends: spidermonkey-128");
    let flags = "wasm-import --arch x86_64 --env JIT_OPTION_enableWasmJitExit=false";
    assert_eq!(longest(&check(&sandbox, "same.yaml", flags)[0], "after-wasm"), 0);
}

#[test]
fn each_kind_of_step_reaches_its_tiers_with_only_known_faults() {
    let scenarios = "ion-ic rectifier-under-wasm wasm-calls-native generator bailout-reset-fixed \
                     catch-reset-fixed osr-interpreter-to-baseline";
    for target in ["spidermonkey-102 --arch aarch64", "spidermonkey-128 --arch x86_64"] {
        let runs = check(&Sandbox::new(), target, &format!("--known {scenarios}"));
        assert_eq!(runs.len(), 7);
        for run in &runs {
            assert!(run.as_expected, "{target}, {}: {:?} {:?}", run.name, run.error, run.causes);
        }
        assert!(runs[0].tiers["inner"].contains("ion (inlined)"));
        // The exception handler suppresses sampling, which is no empty stack.
        assert!(
            runs[5].verdicts[Verdict::Declined] > 0 && runs[5].verdicts[Verdict::Truncated] < 30
        );
    }
}

#[test]
fn a_scenario_that_never_reaches_ion_does_not_pass() {
    let flags = "ion --known --arch x86_64 --env JIT_OPTION_ion=false";
    let error = check(&Sandbox::new(), "spidermonkey-102", flags).remove(0).error.unwrap();
    assert!(error.contains("never reaches ion: the engine reports baseline"), "{error}");
}

#[test]
fn a_users_own_script_runs_on_their_own_build() {
    let (sandbox, page) = (Sandbox::new(), include_str!("../../../docs/real-engines.md"));
    let script = page.split("```js\n").nth(1).unwrap().split("```").next().unwrap();
    sandbox.write("calls.js", script);
    sandbox.write("skips.js", script.replace("M[0] = 0x300 + 98;", ""));
    sandbox.write("typo.js", script.replace("function a()", "function a("));
    sandbox.write("bare.js", "var M = new Int32Array(1024); function run() {}");
    let root = ROOTS[&(102, "x86_64")].display();
    sandbox.shell(&format!(
        "mkdir -p 'my obj'; cd 'my obj'; cp -L '{root}/usr/lib/x86_64-linux-gnu/libmozjs-102.so.0' .
         cp -rL '{root}/usr/include/mozjs-102' include"
    ));
    let paths = "{ INCLUDE: my obj/include, LIBRARY: my obj/libmozjs-102.so.0 }";
    sandbox.write("mine.yaml", format!("extends: spidermonkey-102\ndebian: null\npaths: {paths}"));
    let runs = check(&sandbox, "mine.yaml", "calls.js skips.js typo.js bare.js");
    assert_eq!((longest(&runs[0], "calling"), runs[0].unwinder.as_str()), (4, "mine"));
    assert!(
        runs[1].error.as_ref().unwrap().contains("follows `back` for `b`, while `b` is running")
    );
    assert!(runs[2].error.as_ref().unwrap().contains("SyntaxError"));
    assert!(runs[3].error.as_ref().unwrap().contains("no script has stored `entered`"));
}

#[test]
fn a_random_chain_shrinks_to_a_scenario_and_a_script_for_the_stock_shell() {
    let (sandbox, engine) = (Sandbox::new(), "--real-engine spidermonkey-102 --arch x86_64");
    LazyLock::force(&ROOTS);
    sandbox.run(&format!("stepwind fuzz {engine} --known --seed 5 --cases 1")).exits(0);
    let found = sandbox.run(&format!("stepwind fuzz {engine} --seed 5 --cases 1")).exits(1);
    found.prints("For the stock shell: ./seed-5.js");
    let saved = fs::read_to_string(sandbox.path("seed-5.yaml")).unwrap();
    assert!(saved.matches("call:").count() == 1, "{saved}");
    for file in ["seed-5.yaml", "seed-5.js"] {
        sandbox.run(&format!("stepwind check {engine} {file}")).exits(1);
    }
    assert_eq!(in_stock_shell(&sandbox, (102, "x86_64"), "seed-5.js"), "ok\n");
}

#[test]
fn the_stock_shell_runs_the_script_of_each_real_fault() {
    let (sandbox, page) = (Sandbox::new(), include_str!("../../../docs/real-faults.md"));
    sandbox.write("import.js", include_str!("../../../docs/shell/wasm-import.js"));
    sandbox.write("osr.js", include_str!("../../../docs/shell/after-osr.js"));
    let section = page.split("## SpiderMonkey").nth(1).unwrap().split("\n## ").next().unwrap();
    let rows = section.lines().filter_map(|row| row.strip_suffix("` |")?.rsplit('`').next());
    let scenarios: Vec<_> = rows.collect();
    assert!(scenarios.len() > 10);
    for name in &scenarios {
        sandbox.run(&format!("stepwind export {name} --format javascript")).exits(0);
    }
    for &target in ROOTS.keys() {
        let shell = |script| in_stock_shell(&sandbox, target, script);
        assert!(shell("import.js").contains("true before the import, false after it"));
        assert_eq!(shell("osr.js").contains("false"), target == (102, "aarch64"));
    }
    // A throw in wasm is a signal, and qemu-x86_64 7.2 runs handlers on a misaligned stack.
    for name in scenarios {
        assert_eq!(in_stock_shell(&sandbox, (128, "aarch64"), &format!("{name}.js")), "ok\n");
    }
}
