//! A user's crate, in an empty folder.

use std::{env, fs, path::PathBuf, process::Command};

use tempfile::TempDir;

/// Makes this program a user's test, with an unwinder of this name unless it is empty.
pub const UNWINDER: &str = "STEPWIND_TEST_UNWINDER";

pub struct Project {
    root: TempDir,
    pub unwinder: &'static str,
}

/// What a test run printed. Each method asserts, and gives that text.
pub struct Outcome {
    passed: bool,
    printed: String,
}

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self { root: TempDir::new().unwrap(), unwinder: "" };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn snapshot(&self, name: &str) -> PathBuf {
        self.path("tests/snapshots/harness").join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn test(&self, arguments: &[&str]) -> Outcome {
        self.run("new", arguments)
    }

    /// Runs the tests, and accepts every snapshot.
    pub fn accept(&self) -> Outcome {
        self.run("always", &[])
    }

    pub fn accepted(self) -> Self {
        self.accept().passes();
        self.test(&[]).passes();
        self
    }

    fn run(&self, update: &str, arguments: &[&str]) -> Outcome {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(arguments).env_clear().env(UNWINDER, self.unwinder);
        command.env("CARGO_MANIFEST_DIR", self.root.path());
        command.env("INSTA_WORKSPACE_ROOT", self.root.path()).env("INSTA_UPDATE", update);
        let output = command.output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Outcome { passed: output.status.success(), printed }
    }
}

impl Outcome {
    #[track_caller]
    pub fn passes(self) -> String {
        assert!(self.passed, "{}", self.printed);
        self.printed
    }

    #[track_caller]
    pub fn fails_somewhere(self) -> String {
        assert!(!self.passed, "{}", self.printed);
        self.printed
    }

    /// Exactly these tests fail.
    #[track_caller]
    pub fn fails(self, tests: &[&str]) -> String {
        let printed = self.fails_somewhere();
        assert!(printed.contains(&format!("; {} failed", tests.len())), "{printed}");
        for test in tests {
            assert!(printed.contains(&format!("---- {test} ----")), "no {test} in:\n{printed}");
        }
        printed
    }
}
