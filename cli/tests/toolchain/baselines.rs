//! A baseline guards a real binary, however that is built.

use crate::{ARCHS, Sandbox};

#[test]
fn a_baseline_outlasts_a_rebuild_and_not_a_bad_table() {
    for arch in ARCHS {
        let sandbox = Sandbox::with_sources("baseline");
        let check = |compiler: &str, flags: &str| {
            sandbox.shell(&format!("{compiler} sorter.c -o sorter"));
            sandbox.run(&format!("stepwind check {flags} --run ./sorter"))
        };
        let gcc = format!("{arch}-linux-gnu-gcc");
        let clang = format!("clang-19 --target={arch}-linux-gnu");
        check(&format!("{gcc} -O2"), "").exits(1);
        check(&format!("{gcc} -O2"), "--write-baseline known").exits(0);
        for compiler in [
            format!("{clang} -O1"),
            format!("{clang} -O3 -fuse-ld=lld -fno-plt"),
            format!("{gcc} -O0 -no-pie"),
            format!("{gcc} -Os -flto -fuse-ld=gold"),
        ] {
            check(&compiler, "--baseline known").exits(0);
        }
        let planted = check(&format!("{clang} -O1 -DPLANT"), "--baseline known").exits(1);
        let new = planted.err.split_once("not in the baseline").expect(&planted.err).1;
        assert!(new.contains("| step |") && !new.contains("| legacy |"), "{new}");
    }
}

#[test]
fn a_librarys_faults_are_the_same_whatever_the_level_of_its_caller() {
    let sandbox = Sandbox::with_sources("baseline");
    for (level, flag) in [("-O2", "--write-baseline"), ("-O0", "--baseline")] {
        sandbox.shell(&format!("x86_64-linux-gnu-g++ {level} thrower.cc -o thrower"));
        sandbox.run(&format!("stepwind check {flag} known --run ./thrower")).exits(0);
    }
}

#[test]
fn one_more_bad_function_fails_a_stripped_binary() {
    let sandbox = Sandbox::with_sources("baseline");
    for (build, flag, status) in
        [("-O2", "--write-baseline", 0), ("-O0", "--baseline", 0), ("-O2 -DPLANT", "--baseline", 1)]
    {
        sandbox.shell(&format!("x86_64-linux-gnu-gcc -s {build} twins.c -o twins"));
        sandbox.run(&format!("stepwind check {flag} known --run ./twins")).exits(status);
    }
}

#[test]
fn a_linker_that_gives_the_plt_no_table_adds_that_one_fault() {
    let sandbox = Sandbox::with_sources("baseline");
    sandbox.shell("x86_64-linux-gnu-gcc -O2 sorter.c -o sorter");
    sandbox.run("stepwind check --write-baseline known --run ./sorter").exits(0);
    sandbox.shell("clang-19 --target=x86_64-linux-gnu -fuse-ld=lld sorter.c -o sorter");
    let outcome = sandbox.run("stepwind check --baseline known --run ./sorter").exits(1);
    let new: Vec<_> = outcome.err.lines().filter(|line| line.contains(" | ")).collect();
    assert_eq!(new, ["  (program) | (plt) | - | truncated | loses the rest | no table"]);
}
