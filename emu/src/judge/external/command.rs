//! The command line of an outside unwinder.

use std::{
    io,
    path::Path,
    str::FromStr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use super::ExternalUnwinder;

/// Why a command cannot be run at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// It names no program.
    #[error("the unwinder command is empty")]
    Empty,
    /// It cannot be split into words.
    #[error("the unwinder command `{0}` has an unclosed quote or ends in a backslash")]
    Quoting(String),
    /// The system would not start the program.
    #[error("cannot run `{program}`: {reason}")]
    Spawn {
        /// The command's first word.
        program: String,
        /// What the system said.
        reason: io::Error,
    },
}

/// How to start an outside unwinder. It parses from a line that is split into words as a shell
/// would split it, with nothing expanded.
#[derive(Clone, Debug)]
pub struct UnwinderCommand {
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
    pub(super) timeout: Duration,
    history: Arc<Mutex<History>>,
}

/// What all runs of a command have in common, so that one that only ever hangs is found out once
/// and not in every run.
#[derive(Debug, Default)]
pub(super) struct History {
    pub(super) has_answered: bool,
    pub(super) timeouts: u32,
}

impl UnwinderCommand {
    /// How long the process has to start, to attach, or to answer one sample.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

    /// A program and its arguments.
    pub fn new(
        program: impl Into<String>,
        arguments: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        Self {
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            timeout: Self::DEFAULT_TIMEOUT,
            history: Arc::default(),
        }
    }

    /// The same command with another time-out.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// A short name for reports: the stem of the script, if the first argument that is not an option
    /// is a file, or else of the program.
    pub fn name(&self) -> String {
        let operand = self.arguments.iter().find(|argument| !argument.starts_with('-'));
        let word = operand.filter(|word| Path::new(word).is_file()).unwrap_or(&self.program);
        Path::new(word).file_stem().map_or_else(|| word.clone(), |s| s.to_string_lossy().into())
    }

    /// Starts a process for one run. Once the program has started, whatever it does wrong is a
    /// `crashed` answer and not an error here.
    pub fn start(&self) -> Result<ExternalUnwinder, CommandError> {
        ExternalUnwinder::start(self.clone())
    }

    pub(super) fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl FromStr for UnwinderCommand {
    type Err = CommandError;

    fn from_str(line: &str) -> Result<Self, CommandError> {
        let words = shlex::split(line).ok_or_else(|| CommandError::Quoting(line.into()))?;
        let (program, arguments) = words.split_first().ok_or(CommandError::Empty)?;
        Ok(Self::new(program, arguments))
    }
}
