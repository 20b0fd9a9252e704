//! Modules as the system's own toolchain and dynamic linker make them, and the names in them.

use std::collections::BTreeSet;

use stepwind_emu::Run;

use crate::{ARCHS, Sandbox};

const MAIN: &str = r#"
#include <stdio.h>
#include <string.h>
__attribute__((noinline)) static int hidden(char *text) { return strlen(text) + puts(text); }
int main(int count, char **words) { return hidden(words[0]) < 0; }
"#;

fn with_main() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", MAIN);
    sandbox
}

fn entered<'a>(run: &'a Run, module: &str) -> BTreeSet<&'a str> {
    let functions =
        run.functions.iter().filter(|function| function.module.as_deref() == Some(module));
    functions.map(|function| function.name.as_str()).collect()
}

#[test]
fn each_kind_of_plt_has_its_entries_named() {
    let sandbox = with_main();
    for compiler in [
        "x86_64-linux-gnu-gcc",
        "x86_64-linux-gnu-gcc -no-pie -Wl,-z,now",
        "x86_64-linux-gnu-gcc -fcf-protection -Wl,-z,ibtplt",
        "x86_64-linux-gnu-gcc -static",
        "aarch64-linux-gnu-gcc",
        "aarch64-linux-gnu-gcc -no-pie -mbranch-protection=standard -Wl,-z,force-bti",
        "aarch64-linux-gnu-gcc -static",
        "clang-19 -fuse-ld=lld --target=x86_64-linux-gnu",
        "clang-19 -fuse-ld=lld --target=aarch64-linux-gnu",
    ] {
        sandbox.shell(&format!("{compiler} -O1 main.c 2>&1"));
        let (run, _) = sandbox.emulate("", "./a.out");
        let entry = run.functions.iter().find(|function| function.name == "strlen@plt");
        assert!(
            entry.is_some_and(|entry| entry.instructions_run <= 5),
            "{compiler}: {:?}",
            entered(&run, "a.out")
        );
    }
}

#[test]
fn a_debug_file_is_found_by_its_link_and_only_if_it_is_of_this_build() {
    let sandbox = with_main();
    sandbox.shell(
        "gcc -g -O1 main.c; mkdir .debug; objcopy --only-keep-debug --compress-debug-sections a.out .debug/a.debug
         objcopy --strip-all --add-gnu-debuglink=.debug/a.debug a.out",
    );
    assert!(entered(&sandbox.emulate("", "./a.out").0, "a.out").contains("hidden"));
    sandbox.shell("gcc -g -O0 main.c -o .debug/a.debug");
    let (run, _) = sandbox.emulate("", "./a.out");
    assert!(!entered(&run, "a.out").contains("hidden") && entered(&run, "a.out").contains("main"));
}

#[test]
fn a_debug_file_is_found_by_build_id_inside_the_root() {
    let sandbox = with_main();
    sandbox.shell(
        "gcc -O1 -static -Wl,--build-id=0xabcdef main.c; mkdir -p root/usr/lib/debug/.build-id/ab
         objcopy --only-keep-debug a.out root/usr/lib/debug/.build-id/ab/cdef.debug; strip a.out",
    );
    assert!(entered(&sandbox.emulate("--root root", "./a.out").0, "a.out").contains("hidden"));
    assert!(!entered(&sandbox.emulate("", "./a.out").0, "a.out").contains("hidden"));
}

#[test]
fn a_compressed_frame_table_is_read() {
    let sandbox = with_main();
    sandbox.shell("gcc -g -O1 -fno-asynchronous-unwind-tables main.c -o plain");
    let exact = "stepwind check --only hidden --only main";
    for method in ["zlib", "zlib-gnu", "zstd"] {
        sandbox.shell(&format!("objcopy --compress-debug-sections={method} plain a.out"));
        sandbox.run(&format!("{exact} a.out")).exits(0);
    }
    sandbox.shell("objcopy --strip-debug plain a.out");
    sandbox.run(&format!("{exact} a.out")).exits(1).prints("the table is missing for main");
}

#[test]
fn from_takes_an_ifunc_and_a_function_of_a_library() {
    let sandbox = with_main();
    for arch in ARCHS {
        sandbox.shell(&format!("{arch}-linux-gnu-gcc -O1 main.c"));
        let (run, _) = sandbox.emulate("--from puts", "./a.out");
        assert!(entered(&run, "a.out").is_empty() && entered(&run, "libc.so.6").contains("puts"));
        let (run, _) = sandbox.emulate("--from strlen", "./a.out");
        let chosen = entered(&run, "libc.so.6");
        assert!(chosen.len() == 1 && !chosen.contains("strlen"), "{chosen:?}");
    }
}

#[test]
fn a_missing_library_is_named_with_where_it_was_looked_for() {
    let sandbox = with_main();
    sandbox.shell(
        "echo | gcc -shared -xc - -o libgone.so
         gcc main.c -L. -Wl,--no-as-needed,-rpath,/opt/mine -lgone; rm libgone.so",
    );
    let error = sandbox.run("stepwind check a.out").exits(2).err;
    assert!(
        error.contains("`libgone.so` is missing: the dynamic linker tried /opt/mine, /lib/"),
        "{error}"
    );
}

#[test]
fn after_dlclose_another_library_at_the_same_address_is_itself() {
    let sandbox = Sandbox::with_sources("src/process").and_adapters();
    sandbox.write(
        "main.c",
        r#"#include <dlfcn.h>
        static long twice(long value) { return 2 * value; }
        static void *use(const char *path, const char *name) {
            void *library = dlopen(path, RTLD_LAZY);
            long (*function)(long (*)(long), long) = dlsym(library, name);
            function(twice, 1);
            dlclose(library);
            return function;
        }
        int main(void) { return use("./one.so", "one") != use("./two.so", "two"); }"#,
    );
    for arch in ARCHS {
        sandbox.shell(&format!(
            "cc={arch}-linux-gnu-gcc; $cc -O2 main.c
             $cc -O2 -shared -fPIC -DNAME=one -DWORDS=2 library.c -o one.so
             $cc -O2 -shared -fPIC -DNAME=two -DWORDS=12 library.c -o two.so"
        ));
        let line = "stepwind check --unwinder dwarf,framehop --unwinder-cmd ./libdw --only one --only two a.out";
        sandbox.run(line).exits(0).prints("3 runs of 1 program");
        let other = if arch == "x86_64" { "./libunwind-remote" } else { "adapters/gdb" };
        let flags = format!("--unwinder-cmd {other} --unwinder-timeout 60 --only one --only two");
        sandbox.run(&format!("stepwind check {flags} a.out")).exits(0);
    }
}

#[test]
fn a_program_may_have_several_segments_of_code() {
    let sandbox = with_main();
    sandbox.write("far.c", "__attribute__((section(\"far\"))) int distant(void) { return 1; }");
    sandbox.shell("gcc -O1 -no-pie main.c far.c -Wl,--section-start=far=0x800000");
    assert!(entered(&sandbox.emulate("", "./a.out").0, "a.out").contains("hidden"));
}

#[test]
fn a_library_runs_without_its_section_headers_and_one_of_another_processor_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("l.c", "int zero(void) { return 0; }");
    sandbox.write("m.c", "int zero(void); int main(void) { return zero(); }");
    sandbox.shell(
        "mkdir cut other; x86_64-linux-gnu-gcc -shared l.c -o libl.so; x86_64-linux-gnu-gcc m.c -L. -ll
         head -c -200 libl.so > cut/libl.so; aarch64-linux-gnu-gcc -shared l.c -o other/libl.so",
    );
    assert!(
        entered(&sandbox.emulate("--env LD_LIBRARY_PATH=cut", "./a.out").0, "libl.so")
            .contains("zero")
    );
    let outcome = sandbox.run("stepwind check --env LD_LIBRARY_PATH=other --run ./a.out").exits(2);
    assert!(
        outcome.err.contains("`other/libl.so` is not a library for this program"),
        "{outcome:?}"
    );
}

#[test]
fn a_thread_that_ticks_does_not_hide_a_deadlock() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", "#include <pthread.h>
#include <unistd.h>
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
void *tick(void *unused) { for (;;) usleep(1000); }
int main(void) { pthread_t t; pthread_create(&t, 0, tick, 0); pthread_mutex_lock(&lock); pthread_mutex_lock(&lock); }");
    sandbox.shell("gcc main.c");
    let outcome = sandbox.run("stepwind check --only main --run ./a.out").exits(2);
    assert!(
        outcome.err.contains("thread 1 waits for the lock `lock`, which thread 1 holds"),
        "{outcome:?}"
    );
}
