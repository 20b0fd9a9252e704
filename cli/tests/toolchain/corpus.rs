//! A sample of `scripts/corpus`, in which gdb confirms each finding of `dwarf`.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use crate::{Outcome, Sandbox};

const STEPWIND: &str = env!("CARGO_BIN_EXE_stepwind");

fn corpus(stepwind: &Path, flags: &[&str]) -> Outcome {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/corpus");
    Outcome::of(Command::new("python3").arg("-B").arg(script).arg(stepwind).args(flags))
}

/// The script's verdict on one build, when each report first goes through a line of Python.
fn tampered(build: &str, edit: &str) -> Outcome {
    let sandbox = Sandbox::new();
    let wrapper = format!(
        "#!/usr/bin/env python3
import json, subprocess, sys
arguments = [argument.replace('=dwarf', '=frame-pointer') for argument in sys.argv[1:]]
report = json.loads(subprocess.run([{STEPWIND:?}, *arguments], capture_output=True).stdout)
for finding in report['runs'][0]['findings']: {edit}
print(json.dumps(report))"
    );
    sandbox.write("wrapper", wrapper);
    fs::set_permissions(sandbox.path("wrapper"), fs::Permissions::from_mode(0o755)).unwrap();
    corpus(&sandbox.path("wrapper"), &["--only", build])
}

#[test]
fn the_sample_has_no_false_alarm() {
    corpus(STEPWIND.as_ref(), &["--sample"]).exits(0).prints("12 builds").prints("false stack");
}

/// Every table of this build is right, so the faults of `frame-pointer` pass for false alarms.
const RIGHT_TABLES: &str = "gcc x86_64 frames.c -O2$";

#[test]
fn a_fault_of_the_unwinder_is_not_confirmed() {
    tampered(RIGHT_TABLES, "pass").exits(1).prints("gdb's walk is better").prints(" 0 confirmed");
}

#[test]
fn a_true_stack_that_lacks_a_frame_is_not_confirmed() {
    let outcome = tampered(RIGHT_TABLES, "del finding['expected'][1]");
    outcome.exits(1).prints("a frame that the true stack lacks").prints(" 0 confirmed");
}
