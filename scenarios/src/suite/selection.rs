//! What to do differently from what the files say.

use std::{fmt, path::PathBuf, sync::Arc};

use stepwind_emu::{Baseline, CycleModel, Keep, Run, Sampler};
use unwind_core::{Arch, Os, View};

use super::Plugin;
use crate::{Error, files::Document, yaml::Target};

/// Overrides for every case of a suite. An empty field leaves each file its own choice.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Selection {
    /// The architectures. A scenario that was found in a folder or the library, and that states its
    /// own, runs only on those in both lists.
    pub archs: Vec<Arch>,
    /// The systems, likewise.
    pub systems: Vec<Os>,
    /// The engine.
    pub engine: Option<Document>,
    /// Built-in unwinders, or instances that scenarios define. Each must do what the scenario
    /// expects under its name, or else be exact.
    pub unwinders: Vec<String>,
    /// Unwinders from outside. With [`unwinders`](Self::unwinders), they replace each file's list.
    pub plugins: Vec<Plugin>,
    /// Shared libraries to load into each program, for guest unwinders. A case takes those of its own
    /// architecture, and one that has none is left out.
    pub preload: Vec<PathBuf>,
    /// Whether each file's own list runs all the same, beside the [`plugins`](Self::plugins).
    pub keeps_listed: bool,
    /// The samplers.
    pub samplers: Vec<Sampler>,
    /// The function that each run calls.
    pub entry: Option<String>,
    /// The integer arguments of a binary's entry.
    pub args: Vec<u64>,
    /// The `/` of a program that is run.
    pub root: Option<PathBuf>,
    /// More of its environment, as `NAME=VALUE`.
    pub env: Vec<String>,
    /// A file for its standard input.
    pub stdin: Option<PathBuf>,
    /// A file in which to save its standard output.
    pub stdout: Option<PathBuf>,
    /// The status with which it must exit.
    pub expect_exit: Option<u8>,
    /// Judge it only while a call of this function is live.
    pub from: Option<String>,
    /// Whether it runs on the host's processor, with this process's rights. An input that was found
    /// in a folder is then refused.
    pub native: bool,
    /// The command that makes the same run with `--native`, for an error that suggests it.
    pub native_command: Option<String>,
    /// Whether to judge recovered registers even where a file does not ask for that.
    pub registers: bool,
    /// Whether every unwinder must recover all the callee-saved registers of each native frame.
    pub all_registers: bool,
    /// Whether an answer must go on through the stacks that a switched stack came from.
    pub whole_stacks: bool,
    /// A run that needs more stops than this ends in an error.
    pub max_stops: Option<u64>,
    /// Judge only the stops in these functions, kinds or modules.
    pub only: Vec<String>,
    /// Do not judge the stops in these functions, kinds or modules, nor in those that a file skips.
    pub skip: Vec<String>,
    /// Whether an instruction is judged only once for each call site that it is reached from.
    pub distinct: bool,
    /// The cycle model. By default a binary has the detailed one, and a chain the simple one.
    pub cycles: Option<CycleModel>,
    /// How much each run keeps.
    pub keep: Keep,
    /// The faults that pass, whatever the files expect.
    pub baseline: Option<Arc<Baseline>>,
    /// Called now and then, from any thread, with the number of stops since the last call.
    pub progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
}

impl Selection {
    /// What a report holds for a program that could not be built.
    pub(crate) fn failed_run(&self, name: &str, Target { arch, os }: Target, error: &Error) -> Run {
        let sampler = self.samplers.first().copied().unwrap_or_default();
        let unwinder = self.unwinders.first().map_or("", String::as_str);
        let mut run = Run::new(name, (arch, os), sampler, unwinder, View::Physical);
        run.error = Some(error.to_string());
        run
    }

    pub(crate) fn names_unwinders(&self) -> bool {
        !self.unwinders.is_empty() || !self.plugins.is_empty()
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection")
            .field("archs", &self.archs)
            .field("systems", &self.systems)
            .field("unwinders", &self.unwinders)
            .field("plugins", &self.plugins)
            .field("samplers", &self.samplers)
            .finish_non_exhaustive()
    }
}

/// Whether a selected list lets `value` through. An empty one lets everything through.
pub(crate) fn admits<T: PartialEq>(selected: &[T], value: T) -> bool {
    selected.is_empty() || selected.contains(&value)
}

/// `first`, or else `second`, with each item once.
pub(super) fn first_given<T: Clone + PartialEq>(first: &[T], second: &[T]) -> Vec<T> {
    let mut items = Vec::new();
    for item in if first.is_empty() { second } else { first } {
        if !items.contains(item) {
            items.push(item.clone());
        }
    }
    items
}
