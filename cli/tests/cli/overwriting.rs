//! No command writes over an input, a scenario or an engine, and none leaves a part of a file.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use crate::{LATE, Outcome, Sandbox};

const READ: &str = "this command reads that file";
const DOCUMENT: &str = "it would replace a scenario or an engine";
const FUZZ: &str = "fuzz --unwinder frame-pointer --engine strict.yaml --cases 1 --out found";

fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => files_in(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    paths.flat_map(read).collect()
}

impl Sandbox {
    /// With scenarios, engines, binaries and a program.
    fn with_everything() -> Self {
        let sandbox = Self::with_process("x86_64");
        sandbox.fixture("late-annotation.x86_64.elf", "late.elf");
        for (name, text) in [
            ("late.yaml", LATE),
            ("other.YML", LATE),
            ("broken.yaml", "functions: ["),
            ("bare", LATE),
            ("part", "description: A part."),
            ("whole.yaml", &format!("extends: part{LATE}")),
            ("engine", "extends: ideal"),
            ("strict.yaml", "extends: ideal\nknown: []"),
            ("cat.yaml", "run: [/program, cat]\nroot: root\nstdin: words"),
            ("echo.yaml", "run: [/program, echo]\nroot: root\nstdout: words"),
            ("words", "kept"),
            ("root/words", ""),
        ] {
            sandbox.write(name, text);
        }
        sandbox
    }

    /// Asserts that `command` is refused for `cause`, and that no file is added, changed or gone.
    #[track_caller]
    fn assert_harmless(&self, command: &mut Command, cause: &str) {
        let before = files_in(&self.path(""));
        println!("{command:?}");
        Outcome::of(command).refuses(cause);
        assert!(files_in(&self.path("")) == before, "{command:?} changed the files");
    }
}

#[test]
fn an_output_replaces_no_input_scenario_or_engine() {
    let sandbox = Sandbox::with_everything();
    symlink("broken.yaml", sandbox.path("link")).unwrap();
    symlink("late.yaml", sandbox.path("late.unwound.folded")).unwrap();
    fs::hard_link(sandbox.path("part"), sandbox.path("twin")).unwrap();
    for (arguments, cause) in [
        // As a shell expands `--html *.yaml`.
        ("check --html late.yaml whole.yaml", DOCUMENT),
        ("check late.yaml --html other.YML", DOCUMENT),
        ("check late.yaml --html broken.yaml", DOCUMENT),
        ("check late.yaml --html link", DOCUMENT),
        ("check late.yaml --html bare", DOCUMENT),
        ("check late.yaml --html engine", DOCUMENT),
        ("check late.yaml --html late.elf", "it would replace a binary"),
        ("check late.yaml --html words", "it would replace a file that is no page"),
        ("check bare --html root/../bare", READ),
        ("check words --html words", READ),
        ("check whole.yaml --html twin", READ),
        ("check cat.yaml --html words", READ),
        ("check late.yaml --unwinder-cmd 'sh words' --html words", READ),
        ("check echo.yaml --html words", "another output"),
        ("check --html root/words --root root --run /program cat /words", "has read that file"),
        ("check --stdout late.yaml --root root --run /program echo", DOCUMENT),
        ("check cat.yaml --stdout cat.yaml", READ),
        ("check cat.yaml echo.yaml", READ),
        ("explain whole.yaml --html part", READ),
        ("explain late.yaml --engine engine --html engine", READ),
        ("explain --html root/words --root root --run /program cat /words", "has read that file"),
        ("export late.yaml -o late.yaml", READ),
        ("export late.yaml -o strict.yaml", DOCUMENT),
        ("export whole.yaml -o part", READ),
        ("profile late.yaml -o .", READ),
        ("profile --stdout bare --root root --run /program echo", DOCUMENT),
        ("new late --from ideal", "cannot create `late.yaml`"),
    ] {
        sandbox.assert_harmless(&mut sandbox.command(&format!("stepwind {arguments}")), cause);
    }
}

#[test]
fn a_write_that_is_cut_short_leaves_the_old_file() {
    let sandbox = Sandbox::with_everything();
    sandbox.write("old", "<!doctype html>old");
    sandbox.write("profiles/late.svg", "old");
    sandbox.write("long", "x".repeat(10_000));
    for (blocks, arguments) in [
        (8, "check late.yaml --html old"),
        (8, "check late.yaml --html new"),
        (8, "check --stdin long --stdout old --root root --run /program cat"),
        (8, "explain late.yaml --html old"),
        (8, "new copy --from spidermonkey-frame-pointers"),
        (1, "export late.yaml -o old"),
        (1, "profile late.yaml"),
        (0, FUZZ),
    ] {
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("ulimit -f {blocks}; exec \"$0\" {arguments}"));
        shell.arg(env!("CARGO_BIN_EXE_stepwind")).current_dir(sandbox.path(""));
        sandbox.assert_harmless(&mut shell, "File too large");
    }
}

#[test]
fn an_output_that_is_replaced_keeps_its_link_and_its_permissions() {
    let sandbox = Sandbox::with_faults();
    symlink("page.html", sandbox.path("link")).unwrap();
    let explain = "stepwind explain late.yaml --html link";
    let mode = |name| fs::metadata(sandbox.path(name)).unwrap().permissions().mode();
    sandbox.run(explain).exits(0);
    assert_eq!(mode("page.html"), mode("late.yaml"));
    let page = fs::read_to_string(sandbox.path("page.html")).unwrap();

    sandbox.write("page.html", "old");
    fs::set_permissions(sandbox.path("page.html"), Permissions::from_mode(0o640)).unwrap();
    sandbox.run(explain).exits(0);
    assert!(sandbox.path("link").is_symlink());
    assert_eq!(mode("page.html") & 0o777, 0o640);
    assert!(fs::read_to_string(sandbox.path("page.html")).unwrap() == page);
    let piped = sandbox.run("stepwind explain late.yaml --html /dev/stdout").exits(0);
    assert!(piped.out.starts_with(&page));
}

#[test]
fn each_command_replaces_its_own_earlier_output() {
    let sandbox = Sandbox::with_faults();
    for arguments in ["export late.yaml", "profile late.yaml", "explain late.yaml --html page"] {
        sandbox.run(&format!("stepwind {arguments}")).exits(0);
        sandbox.run(&format!("stepwind {arguments}")).exits(0);
    }
}

#[test]
fn fuzzing_saves_a_failure_beside_one_that_was_edited() {
    let sandbox = Sandbox::with_everything();
    let fuzz = || {
        sandbox.run(&format!("stepwind {FUZZ}")).exits(1);
        files_in(&sandbox.path("found"))
    };
    let first = fuzz();
    assert_eq!(fuzz(), first);
    let (path, text) = first.into_iter().next().unwrap();
    fs::write(&path, "# Mine.").unwrap();
    let numbered = path.to_str().unwrap().replace(".yaml", "-2.yaml").into();
    assert_eq!(fuzz(), [(path, b"# Mine.".to_vec()), (numbered, text)].into());
}
