//! `--run`, on the program of `emu/fixtures/src/process`.

use std::{fs, os::unix::fs::symlink};

use crate::{Outcome, Sandbox};

const ARCHS: [&str; 2] = ["x86_64", "aarch64"];
/// Leaves out the two places at which the program's tables are not true.
const CHECK: &str = "stepwind check --root root --skip spawn --skip .plt";

impl Sandbox {
    /// What the program prints, given these flags and these arguments.
    #[track_caller]
    fn output(&self, flags: &str, arguments: &str) -> Vec<u8> {
        self.run(&format!("{CHECK} --stdout out {flags} --run root/program {arguments}")).exits(0);
        fs::read(self.path("out")).unwrap()
    }

    fn job(&self, job: &str) -> Outcome {
        self.run(&format!("{CHECK} --run /program {job}"))
    }
}

#[test]
fn threads_take_turns_and_two_runs_give_the_same_bytes() {
    for arch in ARCHS {
        let sandbox = Sandbox::with_process(arch);
        assert_eq!(sandbox.output("", "threads"), b"ababab", "{arch}");
        let [one, two] = [(); 2]
            .map(|()| sandbox.run("stepwind check --root root --format json --run /program"));
        assert_eq!(
            one.fields(&["name", "arch", "exit_status", "threads"]),
            [format!("program {arch} 0 4")]
        );
        assert_eq!(one.exits(1).out, two.out);
        assert_eq!(sandbox.output("", "stamps"), sandbox.output("", "stamps"));
    }
}

#[test]
fn all_after_run_is_the_programs_and_its_environment_starts_empty() {
    let sandbox = Sandbox::with_process("aarch64");
    assert_eq!(
        sandbox.output("", "echo --help -- '' 'a b' --run -v"),
        b"--help|--||a b|--run|-v||"
    );
    assert_eq!(sandbox.output("--env A=1 --env B== --env A=2", "echo x"), b"x||B==|A=2|");
    sandbox
        .run(&format!("{CHECK} --env A --run /program"))
        .refuses("`A` in the environment is not NAME=VALUE");
    sandbox.run("stepwind check --run --root root /program").refuses("flags go before --run");
    sandbox.run("stepwind check tail-call --run /program").refuses("both say what to check");
}

#[test]
fn input_comes_from_a_file_and_output_replaces_neither_it_nor_the_program() {
    let sandbox = Sandbox::with_process("x86_64");
    let text = b"\xef\xbb\xbfone\r\ntwo\0".repeat(20);
    sandbox.write("in", &text);
    assert_eq!(sandbox.output("--stdin in", "cat"), text);
    assert_eq!(sandbox.output("", "cat"), b"");
    for (flags, cause) in [
        ("--stdin in --stdout ./in", "they are one file"),
        ("--stdout root/program", "it is the program"),
        ("--stdout no/out", "its folder does not exist"),
        ("--stdin absent", "absent"),
    ] {
        sandbox.run(&format!("{CHECK} {flags} --run /program cat")).refuses(cause);
    }
    for flags in ["--html in --stdin in", "--html root/program", "--html out --stdout ./out"] {
        sandbox.run(&format!("{CHECK} {flags} --run /program cat")).refuses("cannot write a page");
    }
    sandbox.run("stepwind explain --root root --stop 5 --stdout in --run /program cat").exits(0);
    assert_eq!(fs::read(sandbox.path("in")).unwrap(), text);

    sandbox.write("root/words", "kept");
    for file in ["root/words", "root/lib/libfirst.so"] {
        let before = fs::read(sandbox.path(file)).unwrap();
        let outcome = sandbox.run(&format!("{CHECK} --stdout {file} --run /program cat /words"));
        assert!(outcome.exits(2).err.contains("the program has read that file"));
        assert_eq!(fs::read(sandbox.path(file)).unwrap(), before);
    }
}

#[test]
fn a_scenario_saves_output_only_beside_itself_and_over_no_scenario() {
    let sandbox = Sandbox::with_process("x86_64");
    sandbox.write("victim", "kept");
    sandbox.write("tests/a.yaml", "");
    symlink("../victim", sandbox.path("tests/link")).unwrap();
    for (path, cause) in
        [("../victim", "own folder"), ("link", "no link"), ("b.yaml", "name of a scenario")]
    {
        sandbox
            .write("tests/a.yaml", format!("run: [/program, echo]\nroot: ../root\nstdout: {path}"));
        sandbox.run("stepwind check tests").refuses(cause);
    }
    assert_eq!(fs::read(sandbox.path("victim")).unwrap(), b"kept");
}

#[test]
fn a_link_on_the_way_to_the_program_is_followed_inside_the_root() {
    let sandbox = Sandbox::with_process("x86_64");
    sandbox.fixture("process.x86_64.elf", "outside/program");
    symlink(sandbox.path("outside"), sandbox.path("root/bin")).unwrap();
    symlink("/", sandbox.path("root/top")).unwrap();
    sandbox.run(&format!("{CHECK} --run root/bin/program echo")).refuses("no file inside the root");
    sandbox.run(&format!("{CHECK} --run root/top/program echo")).exits(0);
    sandbox.run(&format!("{CHECK} --from libfirst --run /program echo")).refuses("is a module");
}

#[test]
fn no_path_or_link_leads_out_of_the_root() {
    let sandbox = Sandbox::with_process("x86_64");
    sandbox.write("secret", "outside");
    sandbox.write("root/secret", "inside");
    symlink("../../../secret", sandbox.path("root/lib/up")).unwrap();
    symlink("/secret", sandbox.path("root/lib/absolute")).unwrap();
    symlink(sandbox.path("secret"), sandbox.path("root/host")).unwrap();
    symlink("..", sandbox.path("root/parent")).unwrap();
    for path in [
        "../secret",
        "/../secret",
        "/lib/up",
        "/lib/absolute",
        "/parent/secret",
        "/proc/self/../../secret",
    ] {
        assert_eq!(sandbox.output("", &format!("cat {path}")), b"inside", "{path}");
    }
    let outside = sandbox.path("secret");
    for path in ["/host", outside.to_str().unwrap(), "/proc/self/root/secret", "/proc/1/cwd/secret"]
    {
        assert_eq!(sandbox.output("", &format!("cat {path}")), b"", "{path}");
    }
    assert!(sandbox.output("", "cat /proc/self/exe").starts_with(b"\x7fELF"));
    assert_eq!(sandbox.output("--env A=1", "cat /proc/self/environ"), b"A=1\0");
    let maps = String::from_utf8(sandbox.output("", "cat /proc/self/maps")).unwrap();
    assert!(
        maps.lines().any(|line| line.contains(" r-xp ") && line.ends_with(" /lib/libfirst.so")),
        "{maps}"
    );
}

#[test]
fn findings_name_their_module_and_only_and_skip_take_one() {
    let sandbox = Sandbox::with_process("x86_64");
    let check = "stepwind check --root root --unwinder frame-pointer";
    let text = sandbox.run(&format!("{check} --run /program swap")).exits(1).out;
    let headings = text.lines().filter_map(|line| line.strip_prefix("  in ")?.split(':').next());
    assert_eq!(headings.collect::<Vec<_>>(), ["program", "libformer.so", "liblatter.so"]);
    for (flags, modules) in [
        ("--only liblatter", "liblatter.so"),
        ("--skip program --skip liblatter.so", "libformer.so"),
    ] {
        let runs =
            sandbox.run(&format!("{check} {flags} --format json --run /program swap")).runs();
        let findings = runs[0]["findings"].as_array().unwrap();
        assert!(
            !findings.is_empty() && findings.iter().all(|finding| finding["module"] == modules)
        );
        assert_eq!(findings[0]["expected"][1]["module"], "program");
    }
    let misspelt = sandbox.run(&format!("{check} --skip liblattre.so --run /program swap"));
    misspelt.refuses("did you mean `liblatter.so`?");
}

#[test]
fn the_command_under_a_finding_explains_that_stop() {
    let sandbox = Sandbox::with_process("aarch64");
    let report = sandbox
        .run("stepwind check --root root --env 'A=b c' --from worker --run /program threads -x");
    let command =
        report.out.lines().map(str::trim).find(|line| line.starts_with("stepwind explain"));
    sandbox
        .run(command.unwrap())
        .exits(0)
        .prints(": first@plt+0 in thread 3 of program on aarch64 linux");
    let line =
        "stepwind explain --root root --at liblatter.so --html page.html --run /program swap";
    sandbox.run(line).exits(0).prints("latter+0 in liblatter.so, thread 1 of program");
    assert!(fs::read_to_string(sandbox.path("page.html")).unwrap().contains("former+0"));
    sandbox.run("stepwind profile --root root --run /program").exits(0).prints("spinner");
    assert!(
        fs::read_to_string(sandbox.path("profiles/program.true.folded"))
            .unwrap()
            .contains("thread;worker;first;triple ")
    );
}

#[test]
fn a_scenario_says_the_same_with_keys_and_paths_beside_its_file() {
    let sandbox = Sandbox::with_process("aarch64");
    let keys = "root: ../root\nstdin: in\nstdout: out\nenv: [A=1]\nonly: [main, copy]\n";
    sandbox.write("tests/in", "given");
    sandbox.write("tests/cat.yaml", format!("run: [../root/program, cat]\nfrom: copy\n{keys}"));
    assert_eq!(
        sandbox.run("stepwind check tests --format json").exits(0).fields(&["name"]),
        ["cat"]
    );
    assert_eq!(fs::read(sandbox.path("tests/out")).unwrap(), b"given");
    sandbox.write("tests/echo.yaml", format!("run: [/program, echo, 007, true]\n{keys}"));
    sandbox.run("stepwind check tests/echo.yaml --env B=2").exits(0);
    assert_eq!(fs::read(sandbox.path("tests/out")).unwrap(), b"007|true||A=1|B=2|");

    let expect =
        "expect: { dwarf: [{ verdict: truncated, in: .plt }, { verdict: wrong, in: spawn }] }";
    sandbox.write("faults.yaml", format!("run: /program\nroot: root\n{expect}"));
    sandbox.run("stepwind check faults.yaml").exits(0).prints("2 expected faults");
    sandbox.write("fail.yaml", "run: [/program, fail]\nroot: root\nexpect-exit: 3");
    sandbox.run("stepwind check fail.yaml").exits(0);
    for (yaml, cause) in [
        ("run: []", "there is no program to run"),
        ("run: /program\nroot: root\nentry: main", "has no entry"),
        (
            "run: /program\nroot: root\nfunctions: { main: {} }",
            "only one of `functions`, `binary` and `run`",
        ),
        ("functions: { main: {} }\nfrom: main", "`from` is for a program that is run"),
        (
            "run: /program\nroot: root\nexpect: { dwarf: [{ verdict: wrong, in: spwan }] }",
            "did you mean `spawn`?",
        ),
    ] {
        sandbox.write("bad.yaml", yaml);
        sandbox.run("stepwind check bad.yaml").refuses(cause);
    }
}

#[test]
fn a_dynamic_executable_with_no_entry_is_run() {
    let sandbox = Sandbox::with_process("aarch64");
    let [implied, stated] = ["", "--run"]
        .map(|flag| sandbox.run(&format!("{CHECK} --format json {flag} root/program")));
    assert_eq!(implied.exits(0).out, stated.out);
    sandbox
        .run("stepwind check root/program")
        .refuses("the program's interpreter, `/lib/ld.so`, is missing");
}

#[test]
fn what_cannot_start_says_why() {
    let sandbox = Sandbox::with_process("x86_64");
    sandbox.write("script", "#!/bin/sh -e\r\necho\n");
    sandbox.fixture("workload.x86_64.dll", "a.dll");
    for (line, cause) in [
        ("--run ./script", "is a script, for `/bin/sh -e`"),
        ("--run a.dll", "it is a PE file"),
        ("--run root/lib/libfirst.so", "it is a library"),
        ("--run ./root", "it is not a regular file"),
        ("--run ./absent", "./absent: No such file"),
        ("--run no-such-program", "in the working folder or along PATH"),
        ("--root absent --run root/program", "cannot use `absent` as the root"),
        ("--arch aarch64 --run root/program", "is for x86_64 linux only"),
    ] {
        sandbox.run(&format!("stepwind check {line}")).refuses(cause);
    }
    sandbox.write("out", "kept");
    fs::remove_file(sandbox.path("root/lib/libfirst.so")).unwrap();
    let missing = sandbox.run(&format!("{CHECK} --stdout out --expect-exit 127 --run /program"));
    missing.refuses(
        "the library `libfirst.so` is missing: the dynamic linker tried /lib, /usr/lib, with `",
    );
    assert_eq!(fs::read(sandbox.path("out")).unwrap(), b"kept");
    sandbox.fixture("process-linker.aarch64.so", "root/lib/ld.so");
    sandbox.job("").refuses("`/lib/ld.so` is for another processor");
}

#[test]
fn a_failure_shows_where_the_program_was_and_what_it_printed_last() {
    for arch in ARCHS {
        let sandbox = Sandbox::with_process(arch);
        let failed = sandbox.job("fail").refuses("exits with status 3, and 0 is expected");
        failed.refuses("the last that it printed:\n    one\n    two\n");
        let crashed = sandbox.job("crash").refuses("writes to unmapped memory near 0x0");
        crashed.refuses("thread 1 is in main < start < _start").refuses("about to");
        sandbox.job("fork").refuses("is `clone`, which forks a new process");
        sandbox
            .job("exec")
            .refuses("is `execve`, which would replace the program with `/lib/libfirst.so`");
        sandbox.job("unknown").exits(0).prints("got ENOSYS: 999, io_uring_setup");
    }
}

#[test]
fn a_program_that_waits_for_ever_says_who_waits_for_what() {
    for arch in ARCHS {
        let sandbox = Sandbox::with_process(arch);
        let deadlock = sandbox
            .job("deadlock")
            .refuses("thread 1 waits for thread 2 to end\n    in sys < join < main");
        deadlock.refuses("thread 2 waits for the lock `gate`, which thread 1 holds\n    in sys < blocked < thread");
        sandbox.job("pipe").refuses("thread 1 waits to read descriptor 3 (pipe:[");
    }
    let sleeper =
        Sandbox::with_process("aarch64").run(&format!("{CHECK} --from join --run /program sleep"));
    sleeper.refuses("has slept 100000 times");
}

#[test]
fn each_limit_is_an_error_that_states_it() {
    let sandbox = Sandbox::with_process("x86_64");
    sandbox.job("reserve").exits(0);
    for (job, limit) in
        [("files", "1024 open files"), ("crowd", "1024 threads"), ("touch", "2 GiB of memory")]
    {
        let outcome = sandbox.run(&format!("{CHECK} --from join --run /program {job}"));
        outcome.refuses(&format!("passes the limit of {limit}"));
    }
}
