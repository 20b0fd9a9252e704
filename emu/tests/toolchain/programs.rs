//! The programs of `fixtures/programs`, linked statically with the system's own libraries.
//!
//! Those libraries have real faults, which `docs/real-faults.md` explains. Each test lists the
//! functions that may be blamed, so a false finding anywhere else fails it.

use std::{collections::BTreeSet, path::Path};

use stepwind_emu::{Options, Run, Subject, Verdict, check, load::Binary};
use tempfile::TempDir;
use unwind_core::{
    Arch, Unwinder,
    native::{Dwarf, Framehop},
};

use crate::command::run_in;

/// Code that the GNU toolchain gives no table.
const NO_TABLE: &[&str] =
    &[".plt", ".iplt", "_fini", "__do_global_dtors_aux", "deregister_tm_clones"];
const MPN: &[&str] = &["__mpn_addmul_1", "__mpn_submul_1"];
/// They overwrite their own saved registers with the handler's.
const THROWERS: &[&str] = &["_Unwind_RaiseException", "_Unwind_Resume"];

fn build(command: &str) -> Binary {
    let folder = TempDir::new().unwrap();
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/programs");
    for source in sources.read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(source.path(), folder.path().join(source.file_name())).unwrap();
    }
    run_in(folder.path(), &format!("{command} -o a.out"));
    Binary::open(folder.path().join("a.out")).unwrap()
}

fn gcc(arch: Arch, arguments: &str) -> Binary {
    let driver = if arguments.contains(".cc") { "g++" } else { "gcc" };
    let link = if arguments.contains("-static") { "" } else { "-static" };
    build(&format!("{arch}-linux-gnu-{driver} -O2 {link} main.c {arguments} -lm"))
}

fn judge(binary: &Binary, entry: Option<&str>, unwinder: impl Unwinder) -> Run {
    let arguments: &[u64] = if entry.is_some() { &[3] } else { &[] };
    let program = binary.load(binary.architectures()[0], entry, arguments).unwrap();
    check(&program, &mut [Subject::new("it", Box::new(unwinder))], &Options::default()).remove(0)
}

/// The functions in which the walk broke, in a run that must have reached its end.
#[track_caller]
fn blamed(run: &Run) -> Vec<&str> {
    assert_eq!(run.error, None);
    let blames = run.findings.iter().map(|finding| finding.blame.as_ref().unwrap().frame.base());
    blames.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Judges `main` under `dwarf`.
#[track_caller]
fn blames_only(binary: &Binary, allowed: &[&[&str]]) -> Run {
    let (run, allowed) = (judge(binary, None, Dwarf::default()), allowed.concat());
    let others: Vec<_> = blamed(&run).into_iter().filter(|name| !allowed.contains(name)).collect();
    assert!(others.is_empty(), "{others:?} on {}", run.arch);
    run
}

fn entered(run: &Run, name: &str) -> bool {
    run.functions.iter().any(|function| function.name == name)
}

#[test]
fn the_c_library_starts_computes_rightly_and_exits() {
    for arch in Arch::ALL {
        for flags in ["libc.c", "libc.c -static-pie"] {
            let run = blames_only(&gcc(arch, flags), &[NO_TABLE, MPN]);
            assert!(entered(&run, "exit") && !entered(&run, "construct"));
        }
    }
}

#[test]
fn a_stripped_executable_runs_just_as_far() {
    for arch in Arch::ALL {
        let [whole, stripped] = ["longjmp.c", "longjmp.c -s"]
            .map(|flags| judge(&gcc(arch, flags), None, Dwarf::default()));
        assert_eq!((stripped.error, stripped.verdicts), (None, whole.verdicts));
    }
}

#[test]
fn longjmp_is_followed_to_its_landing() {
    for arch in Arch::ALL {
        let run = blames_only(&gcc(arch, "longjmp.c"), &[&["__longjmp"]]);
        assert!((2..20).contains(&run.verdicts[Verdict::Unjudged]));
    }
}

#[test]
fn a_cpp_throw_is_followed_through_cleanups_to_its_handler() {
    for arch in Arch::ALL {
        let run = blames_only(&gcc(arch, "throw.cc"), &[NO_TABLE, THROWERS]);
        assert!(entered(&run, "app::descend") && entered(&run, "__cxa_rethrow"));
        assert!(run.stops < 1_000_000, "the FDEs were not sorted beforehand");
    }
}

#[test]
fn a_rust_panic_is_followed_to_its_catch() {
    let binary = build("rustc -O -C target-feature=+crt-static panic.rs");
    let run = blames_only(&binary, &[NO_TABLE, THROWERS]);
    assert!(entered(&run, "panic::main") && entered(&run, "_Unwind_RaiseException"));
}

#[test]
fn libffi_calls_its_own_closure() {
    let run = blames_only(&build("gcc -O2 -static main.c ffi.c -lffi"), &[NO_TABLE, &["<code>"]]);
    assert!(entered(&run, "add"));
}

#[test]
fn retpolines_are_followed() {
    blames_only(&gcc(Arch::X86_64, "indirect.c -mindirect-branch=thunk"), &[]);
    let returns = gcc(Arch::X86_64, "indirect.c -mfunction-return=thunk");
    assert_eq!(blamed(&judge(&returns, None, Dwarf::default())), ["__x86_return_thunk"]);
    let clang =
        build("clang-19 --target=x86_64-linux-gnu -O2 -static -mretpoline main.c indirect.c");
    assert_eq!(blamed(&judge(&clang, None, Dwarf::default())), ["__llvm_retpoline_r11"]);
}

#[test]
fn what_cannot_be_followed_ends_the_run_at_its_instruction() {
    for arch in Arch::ALL {
        let binary = gcc(arch, "unfollowable.c");
        let avx =
            (arch == Arch::X86_64).then_some(("uses_avx", "(`vpxor xmm0, xmm1, xmm2`) is an AVX"));
        let cases = [
            (
                "raises",
                "`) is `tgkill`, which sends signal 10 (SIGUSR1): the program has no handler",
            ),
            ("starts_a_thread", "which starts a thread or process"),
        ];
        for (entry, reason) in cases.into_iter().chain(avx) {
            let error = judge(&binary, Some(entry), Dwarf::default()).error;
            assert!(error.as_ref().is_some_and(|e| e.contains(reason)), "{entry}: {error:?}");
        }
    }
}

#[test]
fn a_dynamic_executable_needs_an_entry_and_runs_up_to_its_first_import() {
    let binary = build("gcc -O2 main.c libc.c -lm");
    let error = binary.load(binary.architectures()[0], None, &[]).unwrap_err().to_string();
    assert!(error.starts_with("a dynamically linked executable cannot start"), "{error}");
    let error = judge(&binary, Some("run"), Dwarf::default()).error.unwrap();
    assert!(error.ends_with("needs `qsort`, an unresolved import"), "{error}");
}

#[test]
fn framehop_alone_trips_on_what_gcc_describes_rightly() {
    for (arch, flags, function) in [
        (Arch::X86_64, "", "drap"),
        (Arch::Aarch64, "-fstack-clash-protection", "huge"),
        (Arch::Aarch64, "-mbranch-protection=pac-ret", "run"),
    ] {
        let binary = gcc(arch, &format!("shapes.c {flags}"));
        assert_eq!(blamed(&judge(&binary, Some("run"), Dwarf::default())), [""; 0]);
        let run = judge(&binary, Some("run"), Framehop::default());
        assert!(blamed(&run).contains(&function), "{flags}: {:?}", blamed(&run));
    }
}

#[test]
fn a_wrong_table_misleads_both_unwinders_alike() {
    let small = build("clang-19 --target=aarch64-linux-gnu -Oz -static main.c shapes.c");
    for (binary, function) in [(small, "big"), (gcc(Arch::X86_64, "mpn.c"), "__mpn_addmul_1")] {
        let dwarf = judge(&binary, Some("run"), Dwarf::default());
        let framehop = judge(&binary, Some("run"), Framehop::default());
        assert!(blamed(&dwarf).contains(&function));
        assert_eq!(dwarf.verdicts[Verdict::Exact], framehop.verdicts[Verdict::Exact]);
    }
}

#[test]
fn the_script_rebuilds_every_committed_fixture() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    let names = |folder: &Path| -> BTreeSet<_> {
        folder.read_dir().unwrap().map(|file| file.unwrap().file_name()).collect()
    };
    let rebuilt = TempDir::new().unwrap();
    run_in(&fixtures, &format!("bash build {}", rebuilt.path().display()));
    let sframe = rebuilt.path().join("sframe");
    std::fs::create_dir(&sframe).unwrap();
    assert_eq!(names(rebuilt.path()), names(&fixtures.join("bin")));

    // One release of binutils writes one version of SFrame.
    for arch in Arch::ALL {
        run_in(
            &fixtures,
            &format!("bash build-sframe {arch} {arch}-linux-gnu- {}", sframe.display()),
        );
    }
    let without_versions = |folder: &Path| -> BTreeSet<_> {
        let parts = |name: &str| name.split('.').step_by(2).map(String::from).collect::<Vec<_>>();
        names(folder).iter().map(|name| parts(name.to_str().unwrap())).collect()
    };
    assert_eq!(without_versions(&sframe), without_versions(&fixtures.join("bin/sframe")));
}
