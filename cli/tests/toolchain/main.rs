//! What needs other programs: compilers, the system's own commands, and readers of the output.

mod adapters;
mod baselines;
mod browser;
mod calls;
mod comparison;
mod corpus;
mod debuggers;
mod guests;
mod instructions;
mod jits;
mod live;
mod modules;
#[cfg(target_arch = "x86_64")]
mod native;
mod ordinary;
mod real_engines;
mod reports;
#[path = "../cli/sandbox.rs"]
mod sandbox;
mod sframe;

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use sandbox::{Outcome, Sandbox};
use stepwind_emu::{Report, Run};

const ARCHS: [&str; 2] = ["x86_64", "aarch64"];

impl Sandbox {
    /// With the sources in a folder of the emulator's fixtures.
    fn with_sources(folder: &str) -> Self {
        let (sandbox, fixtures) =
            (Self::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../emu/fixtures"));
        for source in fixtures.join(folder).read_dir().unwrap().map(Result::unwrap) {
            sandbox.write(source.file_name().to_str().unwrap(), fs::read(source.path()).unwrap());
        }
        sandbox
    }

    /// Links the checkout's `adapters` in, and builds those that are in C.
    fn and_adapters(self) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../adapters");
        symlink(folder, self.path("adapters")).unwrap();
        self.shell(
            "cc='cc -O2 -Wall -Wextra -Werror'
             $cc adapters/libdw.c -o libdw -ldw -lelf
             $cc adapters/libunwind-remote.c -o libunwind-remote -lunwind-generic",
        );
        self
    }

    /// What a line of shell prints, which must succeed.
    #[track_caller]
    fn shell(&self, line: &str) -> Vec<u8> {
        let output =
            Command::new("sh").args(["-ec", line]).current_dir(self.path("")).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        output.stdout
    }

    /// The run of a program that must reach its end, and what it printed.
    #[track_caller]
    fn emulate(&self, flags: &str, command: &str) -> (Run, Vec<u8>) {
        let outcome = self
            .run(&format!("stepwind check --format json --stdout printed {flags} --run {command}"));
        let mut report: Report =
            serde_json::from_str(&outcome.out).unwrap_or_else(|_| panic!("{outcome:?}"));
        assert!(!report.has_errors(), "{command}: {}", outcome.err);
        (report.runs.remove(0), fs::read(self.path("printed")).unwrap())
    }
}

/// What comes before a program to run it with no emulator of ours.
fn natively(arch: &str) -> String {
    match arch == std::env::consts::ARCH {
        true => "env -i".into(),
        false => format!("env -i qemu-{arch} -L /usr/{arch}-linux-gnu"),
    }
}

/// A name that would run as script, or break the document, if it were not kept as text.
const MARKUP: &str = "<!--<script><img src=x onerror=\"document.title='ran'\">&]]>";

#[test]
fn an_xml_parser_reads_names_back_from_junit() {
    let sandbox = Sandbox::new();
    sandbox.fixture("late-annotation.x86_64.elf", &format!("all/{MARKUP}\x01"));
    let report = sandbox.run("stepwind check all --entry top --format junit").exits(1);
    sandbox.write("report.xml", report.out);
    let script = "import sys, xml.etree.ElementTree as tree
case = tree.parse(sys.argv[1]).find('testsuite/testcase')
print(case.get('classname'), case.find('failure').text)";
    Outcome::of(Command::new("python3").args(["-c", script]).arg(sandbox.path("report.xml")))
        .exits(0)
        .prints(&format!("{MARKUP}\\u{{1}} FAIL {MARKUP}"));
}
