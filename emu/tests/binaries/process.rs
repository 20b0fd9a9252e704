//! A launched program, under the dynamic linker of `fixtures/src/process`.

use std::{collections::BTreeSet, fs, ops::ControlFlow, path::Path};

use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};
use stepwind_emu::{Launch, Options, Run, Sampler, Subject, check, observe};
use tempfile::TempDir;
use unwind_core::{
    Arch, View,
    native::{Dwarf, Framehop},
};

use crate::{fixture, judge};

const FILES: [(&str, &str); 5] = [
    ("process.@.elf", "program"),
    ("process-linker.@.so", "lib/ld.so"),
    ("process-first.@.so", "lib/libfirst.so"),
    ("process-former.@.so", "lib/libformer.so"),
    ("process-latter.@.so", "lib/liblatter.so"),
];

fn root(arch: Arch) -> TempDir {
    let root = TempDir::new().unwrap();
    fs::create_dir(root.path().join("lib")).unwrap();
    for (file, place) in FILES {
        fs::write(root.path().join(place), fixture::bytes(&file.replace('@', arch.name())))
            .unwrap();
    }
    root
}

fn launch(root: &Path, job: &str) -> Launch {
    let mut launch = Launch::new("/program", [job]);
    launch.root = Some(root.into());
    launch
}

fn run(launch: &Launch) -> Run {
    judge::natively(&launch.load().unwrap(), Sampler::Signal)
}

fn entered(run: &Run) -> BTreeSet<&str> {
    assert_eq!(run.error, None);
    run.functions.iter().map(|function| function.name.as_str()).collect()
}

#[test]
fn each_thread_has_its_own_true_stack_down_to_its_first_function() {
    for arch in Arch::ALL {
        let (root, mut stacks) = (root(arch), BTreeSet::new());
        let program = launch(root.path(), "threads").load().unwrap();
        let observed = observe(&program, &mut [], &Options::default(), |stop| {
            assert!(stop.stack_bounds().start < stop.sp() && stop.sp() <= stop.stack_bounds().end);
            assert!(!stop.truth(View::Physical).is_empty());
            if ["triple", "spinner", "join"].contains(&stop.function().name.as_str()) {
                let frames = stop.named_truth(View::Physical);
                let names: Vec<_> = frames.iter().map(|frame| frame.name.base()).collect();
                stacks.insert(format!("{}: {}", stop.thread(), names.join(" ")));
            }
            ControlFlow::Continue(())
        });
        assert_eq!(observed.error, None);
        let expected = [
            "1: join threads main start _start",
            "2: spinner thread",
            "3: triple first worker thread",
            "4: triple first worker thread",
        ];
        assert_eq!(Vec::from_iter(stacks), expected, "{arch}");
    }
}

/// lld gives the PLT no table. A new thread starts under its parent's rule, which on aarch64 finds
/// the parent's return address in the link register.
#[test]
fn dwarf_is_exact_on_every_thread_but_where_the_tables_are_not() {
    for arch in Arch::ALL {
        let root = root(arch);
        for sampler in Sampler::ALL {
            let run = judge::natively(&launch(root.path(), "threads").load().unwrap(), sampler);
            assert_eq!((&run.error, run.exit_status, run.threads), (&None, Some(0), 4));
            let places = run.findings.iter().map(|f| (f.module.as_deref().unwrap(), &*f.function));
            let expected = [("program", "first@plt"), ("program", "spawn")];
            let expected = &expected[..if arch == Arch::Aarch64 { 2 } else { 1 }];
            assert_eq!(
                Vec::from_iter(places.collect::<BTreeSet<_>>()),
                expected,
                "{arch}, {sampler}"
            );
        }
    }
}

#[test]
fn a_library_that_takes_another_ones_address_inherits_nothing() {
    for arch in Arch::ALL {
        let root = root(arch);
        let program = launch(root.path(), "swap").load().unwrap();
        let mut subjects = [
            Subject::new("dwarf", Box::new(Dwarf::default())),
            Subject::new("framehop", Box::new(Framehop::default())),
        ];
        let mut options = Options::default();
        options.registers = true;
        options.only = ["former", "latter", "triple"].map(String::from).into();
        for run in check(&program, &mut subjects, &options) {
            // On aarch64 framehop takes a null frame pointer for the end, and so loses `_start`.
            let loses_root = (arch, run.unwinder.as_str()) == (Arch::Aarch64, "framehop");
            let blamed = run.findings.iter().map(|f| f.blame.as_ref().unwrap().frame.base());
            assert_eq!(
                blamed.collect::<BTreeSet<_>>(),
                loses_root.then_some("start").into_iter().collect()
            );
            assert!(entered(&run).contains("triple"));
            assert_eq!(
                run.modules,
                ["program", "libfirst.so", "libformer.so", "liblatter.so", "ld.so"]
            );
            for name in ["former", "latter"] {
                let function = run.functions.iter().find(|function| function.name == name).unwrap();
                assert_eq!(function.module, Some(format!("lib{name}.so")));
                assert_eq!(
                    (function.stops, function.never_ran.len()),
                    (function.instructions_run, 0)
                );
            }
        }
    }
}

#[test]
fn from_judges_a_call_and_the_threads_that_it_starts() {
    let root = root(Arch::Aarch64);
    let from = |function: &str| {
        let mut launch = launch(root.path(), "threads");
        launch.from = Some(function.into());
        run(&launch)
    };
    assert_eq!(entered(&from("first")), ["first", "triple"].into());
    let under_threads = from("threads");
    assert!(entered(&under_threads).is_superset(&["worker", "spinner", "join"].into()));
    assert!(!entered(&under_threads).contains("main"));
    assert!(entered(&from("link")).contains("link"));
    assert_eq!(
        from("swap").error.unwrap().lines().next(),
        Some("no stop was judged: the program never calls `swap`")
    );
    assert!(from("workr").error.unwrap().ends_with("called `workr`: did you mean `worker`?"));
}

#[test]
fn only_judged_stops_count_towards_the_limit() {
    let root = root(Arch::X86_64);
    let program = launch(root.path(), "threads").load().unwrap();
    let limited = |max_stops| {
        let mut options = Options::default();
        (options.only, options.max_stops) = (vec!["join".into()], max_stops);
        judge::with(Dwarf::default(), &program, &options)
    };
    let whole = limited(1000);
    assert!(whole.error.is_none() && whole.stops > 100_000);
    assert_eq!(limited(whole.verdicts.judged()).error, None);
    assert!(limited(whole.verdicts.judged() - 1).error.unwrap().contains("still running after"));
}

#[test]
fn a_static_executable_is_followed_from_its_real_start() {
    for file in ["hosted.x86_64.elf", "hosted-stripped.aarch64.elf"] {
        let program = Launch::new(fixture::folder().join(file), [""; 0]).load().unwrap();
        let observed = observe(&program, &mut [], &Options::default(), |stop| {
            assert_eq!((&*stop.function().name, stop.truth(View::Physical).len()), ("main", 3));
            ControlFlow::Break(())
        });
        assert_eq!(observed.error, None);
        assert_eq!(judge::natively(&program, Sampler::Signal).exit_status, Some(0));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_corrupt_program_linker_or_library_ends_in_a_report(
        (file, arch) in (0..4_usize, prop::sample::select(&Arch::ALL)),
        edits in vec((any::<Index>(), 0..8_usize, prop_oneof![any::<u8>(), Just(0xff)], 1..9_usize), 1..4),
    ) {
        let root = root(arch);
        let path = root.path().join(FILES[file].1);
        let mut bytes = fs::read(&path).unwrap();
        let used: Vec<_> = (0..bytes.len()).filter(|&offset| bytes[offset] != 0).collect();
        for (near, distance, new, count) in edits {
            bytes.iter_mut().skip(near.get(&used) + distance).take(count).for_each(|byte| *byte = new);
        }
        fs::write(path, bytes).unwrap();
        // An endless loop in the linker would take half a minute to reach its limit.
        let mut launch = launch(root.path(), "swap");
        launch.from = Some("_start".into());
        if let Ok(program) = launch.load() {
            let mut options = Options::default();
            options.max_stops = 20_000;
            let run = judge::with(Dwarf::default(), &program, &options);
            prop_assert!(run.error.is_some() || run.exit_status == Some(0));
        }
    }
}
