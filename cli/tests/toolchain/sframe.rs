//! `sframe` on a program that is linked dynamically, with a C library that may have no such tables.

use std::collections::BTreeSet;

use stepwind_emu::report::TableDiagnosis;

use crate::{ARCHS, Sandbox};

const LIBRARY: &str = "
long visit(long n, long (*back)(long)) {
    volatile char *room = __builtin_alloca(n + 1);
    room[0] = 1;
    return back(n) + room[0];
}";
const PROGRAM: &str = "
long visit(long n, long (*back)(long));
static long down(long n) { return n ? visit(n - 1, down) + 1 : 0; }
int main(void) { return down(4) != 8; }";

#[test]
fn a_walk_crosses_the_modules_that_have_tables_and_ends_in_one_that_has_none() {
    for arch in ARCHS {
        let sandbox = Sandbox::new();
        sandbox.write("library.c", LIBRARY);
        sandbox.write("program.c", PROGRAM);
        let cc = format!("{arch}-linux-gnu-gcc -O2 -Wa,--gsframe");
        sandbox.shell(&format!(
            "{cc} -shared -fPIC library.c -o library.so
             {cc} program.c ./library.so -o program"
        ));
        let (run, _) = sandbox.emulate("--unwinder sframe --only visit --only down", "./program");
        let sampled: BTreeSet<_> = run.findings.iter().map(|it| it.function.as_str()).collect();
        assert_eq!(sampled, ["down", "visit"].into(), "{arch}");
        for blame in run.findings.iter().map(|finding| finding.blame.as_ref().unwrap()) {
            let is_outer =
                blame.module.as_deref() == Some("libc.so.6") || blame.frame.base() == "_start";
            assert!(is_outer && blame.table == Some(TableDiagnosis::Missing), "{arch}: {blame:?}");
        }
    }
}
