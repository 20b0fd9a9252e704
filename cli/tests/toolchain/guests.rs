//! A user's own unwinders, called inside the guest.

use std::collections::BTreeSet;

use stepwind_emu::{Run, Verdict};

use crate::{ARCHS, Sandbox, natively};

const ADDING: &str = "--only add --only add_locked --only add_unlocked";

/// For each architecture, with `program` and `mine.so`.
fn each_build(test: impl Fn(&Sandbox, &str)) {
    for arch in ARCHS {
        let sandbox = Sandbox::with_sources("guest");
        sandbox.write("stepwind.h", sandbox.run("stepwind header").exits(0).out);
        sandbox.shell(&format!(
            "{arch}-linux-gnu-gcc -O2 -shared -fPIC unwinders.c -o mine.so
             {arch}-linux-gnu-gcc -O2 -rdynamic program.c -o program"
        ));
        test(&sandbox, arch);
    }
}

fn judge(sandbox: &Sandbox, function: &str) -> Run {
    sandbox
        .emulate(&format!("--preload mine.so --unwinder-guest {function} {ADDING}"), "./program")
        .0
}

fn judged(run: &Run) -> u64 {
    run.stops - run.verdicts[Verdict::Unjudged]
}

#[test]
fn five_lines_are_judged_on_a_program_and_on_a_scenario() {
    let page = include_str!("../../../docs/guest-unwinders.md");
    let source = page.split("```c\n").nth(1).unwrap().split("```").next().unwrap();
    each_build(|sandbox, arch| {
        sandbox.write("five.c", source);
        sandbox
            .shell(&format!("{arch}-linux-gnu-gcc -Wall -Werror -shared -fPIC five.c -o mine.so"));
        let run = judge(sandbox, "my_walk");
        assert!(run.as_expected && run.verdicts[Verdict::Exact] > 80, "{:?}", run.findings);

        // Only the tables of the generated code can lead it through these.
        let line = "stepwind check native-no-fp ion --preload mine.so --unwinder-guest my_walk";
        sandbox.run(line).exits(0).prints("2 runs of 2 programs");
    });
}

#[test]
fn nothing_that_a_walk_does_reaches_the_program_or_a_later_verdict() {
    each_build(|sandbox, arch| {
        let outcome = |function: &str| {
            let flags =
                format!("--preload mine.so --unwinder-guest {function} --unwinder dwarf {ADDING}");
            let line =
                format!("stepwind check --format json --stdout printed {flags} --run ./program");
            let report = sandbox.run(&line).exits(1).out.replace(&format!("\"{function}\""), "");
            (report, String::from_utf8(sandbox.shell("cat printed")).unwrap())
        };
        let plain = outcome("plain");
        for function in ["scribbles", "meddles"] {
            assert_eq!(outcome(function), plain, "{function}");
        }
        assert!(!sandbox.path("made").exists() && !sandbox.path("log").exists());
        assert_eq!(plain.1.as_bytes(), sandbox.shell(&format!("{} ./program", natively(arch))));
    });
}

#[test]
fn a_walk_that_cannot_return_has_crashed_at_a_place() {
    each_build(|sandbox, _| {
        for (function, place, what) in [
            ("faults", "read_word+0", "reads unmapped memory near 0x0, under faults+"),
            ("spins", "go_round+", "a walk does not end"),
            ("recurses", "recurses+", "unmapped memory"),
            ("aborts", "", "It last printed: no such frame"),
            ("overflows", "it returns 513", "room for 512 frames"),
        ] {
            let run = judge(sandbox, function);
            assert_eq!(run.verdicts[Verdict::Crashed], judged(&run), "{function}");
            let why = run.findings[0].ended.as_ref().unwrap();
            assert!(why.starts_with(place) && why.contains(what), "{why}");
        }
    });
}

#[test]
fn a_lock_is_fatal_only_where_the_interrupted_thread_holds_it() {
    each_build(|sandbox, _| {
        // The second thread holds the lock at many stops of the first, and lets it go.
        let flags =
            "--preload mine.so --unwinder-guest locks --only add_locked --only add_unlocked";
        let (run, _) = sandbox.emulate(flags, "./program threads");
        let verdicts = run.findings.iter().map(|it| (it.function.as_str(), it.verdict));
        let expected = [("add_locked", Verdict::Crashed), ("add_unlocked", Verdict::Truncated)];
        assert_eq!((verdicts.collect::<BTreeSet<_>>(), run.threads), (expected.into(), 2));
        let explained = sandbox.run(&format!("stepwind explain {flags} --run ./program")).exits(0);
        explained
            .prints("waits for the lock `lock`, which the interrupted thread holds")
            .prints("locks+");
    });
}

#[test]
fn a_walk_may_decline_prepare_itself_and_guard_its_reads() {
    each_build(|sandbox, _| {
        let (declined, plain) = (judge(sandbox, "declines"), judge(sandbox, "plain"));
        assert_eq!(declined.verdicts[Verdict::Declined], judged(&plain));
        for function in ["prepared", "guards"] {
            let run = judge(sandbox, function);
            assert_eq!(run.verdicts[Verdict::Truncated], judged(&plain), "{function}");
        }
    });
}

#[test]
fn a_call_of_the_allocator_is_reported() {
    each_build(|sandbox, _| {
        let run = judge(sandbox, "allocates");
        let [hazard] = &run.hazards[..] else { panic!("{:?}", run.hazards) };
        assert_eq!((hazard.calls[0].as_str(), hazard.stops), ("malloc", judged(&run)));
        assert!(
            hazard.calls[1].starts_with("allocates+") && judge(sandbox, "plain").hazards.is_empty()
        );
    });
}

#[test]
fn a_static_program_has_its_unwinder_linked_in() {
    each_build(|sandbox, arch| {
        sandbox.shell(&format!("{arch}-linux-gnu-gcc -O2 -static program.c unwinders.c -o whole"));
        let (run, _) = sandbox.emulate(&format!("--unwinder-guest faults {ADDING}"), "./whole");
        assert!(run.findings[0].ended.as_ref().unwrap().starts_with("read_word+0"));
        let refused =
            sandbox.run("stepwind check --preload mine.so --unwinder-guest plain --run ./whole");
        assert!(refused.exits(2).err.contains("link the unwinder into it"));
    });
}

#[test]
fn a_mistake_is_named() {
    each_build(|sandbox, _| {
        sandbox.shell("cp mine.so 'a b:c.so'");
        for (flags, why) in [
            ("--preload 'a b:c.so' --unwinder-guest plian", "did you mean `plain`?"),
            (
                "--preload mine.so --preload 'a b:c.so' --unwinder-guest plain",
                "several modules have",
            ),
            ("--preload program --unwinder-guest plain", "link it with `-shared -fPIC`"),
            ("--preload mine.so --unwinder-guest total", "no module has a function called `total`"),
            ("--preload mine.so --unwinder-guest plain --sampler copy", "the `copy` sampler"),
            ("--preload mine.so --unwinder-guest-scripts plain", "`stepwind_marks`"),
        ] {
            let err = sandbox.run(&format!("stepwind check {flags} --run ./program")).exits(2).err;
            assert!(err.contains(why), "{flags}: {err}");
        }
    });
}

#[test]
fn a_recipe_is_built_again_when_a_file_in_its_paths_changes() {
    let sandbox = Sandbox::new();
    let build = r#"$CC -shared -fPIC -I "$HEADERS" u.c -o "$OUT""#;
    sandbox.write(
        "my/u.yaml",
        format!("sources: u.c\npaths: {{ HEADERS: h }}\nunwinder: u\nbuild: {build}"),
    );
    sandbox.write("my/u.c", "#include <deep/count.h>\nint u(void) { return COUNT; }");
    for (count, verdict) in [(-1, "declined"), (0, "truncated")] {
        sandbox.write("my/h/deep/count.h", format!("#define COUNT {count}"));
        sandbox
            .run("stepwind check native --adapter my/u.yaml")
            .exits(1)
            .prints(&format!("{verdict} at"));
    }
}
