//! What to check: paths, or a program that is run, with the flags for that.

use std::{
    env,
    path::{Path, PathBuf},
};

use clap::Args;
use stepwind_emu::{
    Report,
    render::{Page, Text, Tone},
};
use stepwind_scenarios::suite::{Case, Selection, Suite};

use crate::{choices::quoted, console, error::Error};

#[derive(Args, Default)]
#[command(next_help_heading = "Running a program")]
pub struct Process {
    /// Run a Linux program under its own dynamic linker. All that follows is the program's
    #[arg(long, value_names = ["PROGRAM", "ARG"], num_args = 1.., allow_hyphen_values = true)]
    run: Vec<String>,
    /// The program's / [default: the host's]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// A variable of its environment, which starts empty (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A file for its standard input [default: none]
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Save its standard output in this file
    #[arg(long, value_name = "FILE")]
    stdout: Option<PathBuf>,
    /// The status with which it must exit [default: 0]
    #[arg(long, value_name = "N")]
    expect_exit: Option<u8>,
    /// Judge only while a call of this function, in any module, is live [default: main]
    #[arg(long, value_name = "FUNCTION")]
    from: Option<String>,
    /// Step it on this machine's processor, under ptrace. It really runs, with your rights
    #[arg(long)]
    pub native: bool,
}

impl Process {
    /// Adds these flags to the others.
    pub fn select(&self, mut selection: Selection) -> Selection {
        selection.root = self.root.clone();
        selection.env = self.env.clone();
        selection.stdin = self.stdin.clone();
        selection.stdout = self.stdout.clone();
        selection.expect_exit = self.expect_exit;
        selection.from = self.from.clone();
        (selection.native, selection.native_command) = (self.native, Some(native_command()));
        selection
    }

    /// The words after `--run`.
    pub fn command(&self) -> &[String] {
        &self.run
    }

    /// The command, or else what is at `paths`.
    pub fn suite(&self, paths: &[impl AsRef<Path>], selection: Selection) -> Result<Suite, Error> {
        match (self.run.first(), paths.first()) {
            (None, _) => Ok(Suite::gather(paths, selection)?),
            (Some(flag), _) if flag.starts_with('-') => Err(format!(
                "`{flag}` follows --run, where the program belongs: flags go before --run"
            )
            .into()),
            (Some(_), None) => Ok(Suite::command(&self.run, selection)?),
            (Some(_), Some(path)) => Err(format!(
                "`{}` and --run both say what to check: give one",
                path.as_ref().display()
            )
            .into()),
        }
    }

    /// The command, or else the one input at `path`.
    pub fn one_case(&self, path: Option<&Path>, selection: Selection) -> Result<Case, Error> {
        match path {
            Some(path) if self.run.is_empty() => one_case(path, selection),
            _ => {
                let suite = self.suite(path.as_slice(), selection)?;
                warn(&suite);
                Ok(suite.cases()[0].clone())
            }
        }
    }

    /// The flags that make the same run again, without saving its output.
    pub fn flags(&self) -> impl Iterator<Item = (&'static str, String)> {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let single = [
            ("root", path(&self.root)),
            ("stdin", path(&self.stdin)),
            ("expect-exit", self.expect_exit.map(|status| status.to_string())),
            ("from", self.from.clone()),
        ];
        let given = single.into_iter().filter_map(|(name, value)| Some((name, value?)));
        given.chain(self.env.iter().map(|variable| ("env", variable.clone())))
    }
}

/// This process's own command line, with `--native` after the subcommand.
fn native_command() -> String {
    let mut words: Vec<_> =
        env::args_os().skip(1).map(|it| quoted(&it.to_string_lossy())).collect();
    words.insert(words.len().min(1), "--native".into());
    format!("stepwind {}", words.join(" "))
}

/// The one scenario or binary at `path`, on the first of its selected targets.
pub fn one_case(path: &Path, selection: Selection) -> Result<Case, Error> {
    let suite = Suite::gather(&[path], selection)?;
    let first = &suite.cases()[0];
    if suite.cases().iter().any(|case| case.reference() != first.reference()) {
        let (folder, example) = (path.display(), first.reference());
        return Err(format!("`{folder}` is a folder: name one input, such as `{example}`").into());
    }
    warn(&suite);
    Ok(first.clone())
}

/// Prints a suite's warnings, for a command that has no report to hold them.
pub fn warn(suite: &Suite) {
    let mut report = Report::new(Vec::new());
    report.warnings = suite.warnings();
    console::complain(&Text::new(&report).verbose(true).warnings());
}

/// What else the paths could have meant.
pub fn notes(suite: &Suite) -> Page {
    let mut page = Page::new();
    for note in suite.notes() {
        page.line(Tone::Strong.of("note: ").then(Tone::Plain, note));
    }
    page
}
