//! Runs the real binary in an empty folder, far from the checkout.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

pub struct Sandbox(TempDir);

/// What a command did. Its methods assert, and show all of it when they fail.
#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Copies in one of the emulator's compiled fixtures.
    pub fn fixture(&self, fixture: &str, name: &str) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../emu/fixtures/bin");
        self.write(name, fs::read(folder.join(fixture)).unwrap());
    }

    /// With the emulator's small dynamic program as `root/program`, beside its linker and libraries.
    pub fn with_process(arch: &str) -> Self {
        let sandbox = Self::new();
        sandbox.fixture(&format!("process.{arch}.elf"), "root/program");
        sandbox.fixture(&format!("process-linker.{arch}.so"), "root/lib/ld.so");
        for name in ["first", "former", "latter"] {
            sandbox
                .fixture(&format!("process-{name}.{arch}.so"), &format!("root/lib/lib{name}.so"));
        }
        sandbox
    }

    /// A line as a user would type it, which starts with `stepwind`.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        assert_eq!(words[0], "stepwind");
        let mut command = Command::new(env!("CARGO_BIN_EXE_stepwind"));
        command.args(&words[1..]).current_dir(self.0.path());
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
        let [out, err] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Self { status: output.status.code(), out, err }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.out, self.err);
        self
    }

    /// Asserts that standard output holds `text`, however many spaces line its columns up.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let words: Vec<_> = self.out.split(' ').filter(|word| !word.is_empty()).collect();
        assert!(words.join(" ").contains(text), "no {text:?} in:\n{}{}", self.out, self.err);
        self
    }
}
