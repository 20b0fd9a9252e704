//! SFrame as the system's own gcc and binutils write it.

use std::{fs, path::Path};

use stepwind_emu::{Options, Subject, Verdict, check, load::Binary};
use unwind_core::{Arch, native::Sframe};

use crate::command::run_in;

#[test]
fn the_benchmarks_workload_is_exact_with_eh_frame_removed() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, fixtures) =
        (folder.path(), Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures"));
    fs::copy(fixtures.join("src/workload.c"), folder.join("workload.c")).unwrap();
    for arch in Arch::ALL {
        for flags in ["-O0", "-O2", "-O2 -fno-omit-frame-pointer", "-Os -fomit-frame-pointer"] {
            let rest = "-Wa,--gsframe -nostdlib -static -e run workload.c -o workload";
            run_in(folder, &format!("{arch}-linux-gnu-gcc {flags} {rest}"));
            run_in(folder, &format!("{arch}-linux-gnu-objcopy -R .eh_frame workload"));
            let binary = Binary::open(folder.join("workload")).unwrap();
            let program = binary.load(arch, Some("run"), &[2]).unwrap();
            assert!(program.process.modules[0].section("eh_frame").is_none());
            let subjects = &mut [Subject::new("sframe", Box::new(Sframe::default()))];
            let run = check(&program, subjects, &Options::default()).remove(0);
            assert!(run.error.is_none() && run.stops > 5000, "{arch} {flags}: {:?}", run.error);
            assert_eq!(run.verdicts[Verdict::Exact], run.stops, "{arch} {flags}");
        }
    }
}
