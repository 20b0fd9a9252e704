//! The flags that override what a scenario says, for every command that builds or runs one.

use std::{num::ParseIntError, path::PathBuf, time::Duration};

use clap::{ArgGroup, Args};
use stepwind_emu::{
    CycleModel, GuestUnwinder, Options, Run, Sampler, external::UnwinderCommand, render::Text,
};
use stepwind_scenarios::{
    files::{Document, Shelf},
    recipe::Recipe,
    suite::{Case, Plugin, Selection},
};
use unwind_core::{Arch, Os};

use crate::{error::Error, inputs::Process};

/// Which program to build.
#[derive(Args)]
#[command(next_help_heading = "Program")]
pub struct Program {
    /// x86_64 or aarch64 (repeatable)
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<Arch>,
    /// linux, macos or windows (repeatable)
    #[arg(long, value_name = "OS", value_delimiter = ',')]
    os: Vec<Os>,
    /// A built-in engine or an engine file, in place of each scenario's own
    #[arg(long)]
    engine: Option<String>,
    /// The function to call and judge [default: main]
    #[arg(long, value_name = "SYMBOL")]
    entry: Option<String>,
    /// An integer argument of a binary's entry (repeatable)
    #[arg(long, value_name = "N", value_parser = integer, allow_negative_numbers = true)]
    arg: Vec<u64>,
}

/// Which program to build, and how to judge it.
#[derive(Args)]
#[command(next_help_heading = "Judging")]
#[command(group = ArgGroup::new("outside").multiple(true).args(["unwinder_cmd", "unwinder_guest", "adapter"]))]
pub struct Choices {
    /// An unwinder that is built in, or that the scenario defines (repeatable)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    unwinder: Vec<String>,
    /// An unwinder in another process, which speaks JSON lines (repeatable)
    #[arg(long, value_name = "COMMAND")]
    unwinder_cmd: Vec<String>,
    /// An unwinder that is a function of the program or of a preloaded library (repeatable)
    #[arg(long, value_name = "FUNCTION")]
    unwinder_guest: Vec<String>,
    /// The same for script frames, in a program whose scripts mark themselves (repeatable)
    #[arg(long, value_name = "FUNCTION")]
    unwinder_guest_scripts: Vec<String>,
    /// A shared library to load into the program (repeatable)
    #[arg(long, value_name = "FILE")]
    preload: Vec<PathBuf>,
    /// Build, preload and judge an unwinder that people ship, such as libgcc (repeatable)
    #[arg(long, value_name = "RECIPE")]
    adapter: Vec<String>,
    /// Run scenarios and scripts on a real engine (a built-in recipe or a file), and judge its own unwinder
    #[arg(long, value_name = "RECIPE")]
    real_engine: Option<String>,
    /// Allow the real engine the faults that its recipe lists
    #[arg(long, requires = "real_engine")]
    known: bool,
    /// Run outside unwinders where this one runs, and allow them the faults expected of it
    #[arg(long, value_name = "NAME", requires = "outside")]
    like: Option<String>,
    /// How long a command may take over one answer [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "unwinder_cmd")]
    unwinder_timeout: Option<Duration>,
    /// What memory is worth at a stop: signal, suspend or copy (repeatable)
    #[arg(long, value_name = "SAMPLER", value_delimiter = ',')]
    sampler: Vec<Sampler>,
    /// Judge recovered stack pointers and callee-saved registers too
    #[arg(long)]
    registers: bool,
    /// As --registers, and every callee-saved register of each native frame must be recovered
    #[arg(long)]
    all_registers: bool,
    /// An answer must go on from a fiber or a coroutine, through the stacks that it came from
    #[arg(long)]
    whole_stacks: bool,
    /// Judge only the stops in this function, kind of frame or module (repeatable)
    #[arg(long, value_name = "FUNCTION")]
    only: Vec<String>,
    /// Do not judge the stops in this function, kind of frame or module (repeatable)
    #[arg(long, value_name = "FUNCTION")]
    skip: Vec<String>,
    /// Judge an instruction only once for each call site that it is reached from
    #[arg(long)]
    distinct: bool,
    /// The cycle model: simple or detailed [default: detailed for binaries, simple for scenarios]
    #[arg(long, value_name = "MODEL")]
    cycles: Option<CycleModel>,
    /// End a longer run with an error [default: 50000000; 250000000 with --run; 10000000 with --native]
    #[arg(long, value_name = "N")]
    max_stops: Option<u64>,
    #[command(flatten)]
    program: Program,
}

impl Program {
    pub fn selection(&self) -> Result<Selection, Error> {
        let mut selection = Selection::default();
        selection.archs = self.arch.clone();
        selection.systems = self.os.clone();
        let engine = self.engine.as_ref().map(|name| Document::find(Shelf::Engines, name));
        selection.engine = engine.transpose()?;
        selection.entry = self.entry.clone();
        selection.args = self.arg.clone();
        Ok(selection)
    }
}

impl Choices {
    pub fn selection(&self) -> Result<Selection, Error> {
        let mut selection = self.program.selection()?;
        selection.unwinders = self.unwinder.clone();
        selection.preload = self.preload.clone();
        for (flag, value) in self.outside() {
            let plugin = self.plugin(flag, value)?;
            let mut earlier = selection.plugins.iter().map(Plugin::name);
            let is_taken = |name: &str| name == plugin.name();
            if earlier.any(is_taken) || self.unwinder.iter().any(|name| is_taken(name)) {
                return Err(format!("two unwinders would be called `{}`", plugin.name()).into());
            }
            selection.plugins.push(self.like.iter().fold(plugin, Plugin::like));
        }
        selection.samplers = self.sampler.clone();
        selection.registers = self.registers;
        selection.all_registers = self.all_registers;
        selection.whole_stacks = self.whole_stacks;
        selection.only = self.only.clone();
        selection.skip = self.skip.clone();
        (selection.distinct, selection.cycles) = (self.distinct, self.cycles);
        selection.max_stops = self.max_stops;
        Ok(selection)
    }

    /// The flags that name unwinders from outside, and their values.
    fn outside(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let all = [
            ("unwinder-cmd", &self.unwinder_cmd[..]),
            ("unwinder-guest", &self.unwinder_guest),
            ("unwinder-guest-scripts", &self.unwinder_guest_scripts),
            ("adapter", &self.adapter),
            ("real-engine", self.real_engine.as_slice()),
        ];
        all.into_iter().flat_map(|(flag, values)| values.iter().map(move |value| (flag, value)))
    }

    fn plugin(&self, flag: &str, value: &str) -> Result<Plugin, Error> {
        let timeout = self.unwinder_timeout.unwrap_or(UnwinderCommand::DEFAULT_TIMEOUT);
        Ok(match flag {
            "unwinder-cmd" => {
                Plugin::command(value.parse::<UnwinderCommand>()?.with_timeout(timeout))
            }
            "unwinder-guest" => Plugin::guest(GuestUnwinder::new(value)),
            "unwinder-guest-scripts" => Plugin::guest(GuestUnwinder::of_scripts(value)),
            "real-engine" if self.known => Plugin::recipe(recipe(value, true)?).allowing_known(),
            _ => Plugin::recipe(recipe(value, flag == "real-engine")?),
        })
    }

    /// Each word of the unwinders' commands, any of which may name a file that they read.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let words = self.unwinder_cmd.iter().filter_map(|line| shlex::split(line));
        words.flatten().map(PathBuf::from).collect()
    }

    /// For each of a case's runs, the `stepwind explain` that makes that run again.
    pub fn explain_commands(&self, case: &Case, process: &Process, runs: &[Run]) -> Vec<String> {
        runs.iter().map(|run| self.explain_command(case, process, run, runs[0].sampler)).collect()
    }

    fn explain_command(
        &self,
        case: &Case,
        process: &Process,
        run: &Run,
        default_sampler: Sampler,
    ) -> String {
        let dot = if case.reference().starts_with('-') { "./" } else { "" };
        let mut command = match process.command() {
            [] => format!("stepwind explain {dot}{}", quoted(case.reference())),
            _ => Text::STOP_FIRST.trim_end().to_owned(),
        };
        let mut flag = |name: &str, value: &str| {
            let joint = if value.starts_with('-') { '=' } else { ' ' };
            command += &format!(" --{name}{joint}{}", quoted(value));
        };
        let program = &self.program;
        flag("arch", run.arch.name());
        if run.os != Os::default() || !program.os.is_empty() {
            flag("os", run.os.name());
        }
        program.engine.iter().for_each(|engine| flag("engine", engine));
        program.entry.iter().for_each(|entry| flag("entry", entry));
        program.arg.iter().for_each(|&arg| flag("arg", &(arg as i64).to_string()));
        self.preload.iter().for_each(|path| flag("preload", &path.to_string_lossy()));
        let is_run = |line: &str| {
            line.parse::<UnwinderCommand>().is_ok_and(|command| command.name() == run.unwinder)
        };
        // A guest unwinder's `_init` has a say in what the program does, so all of those stay.
        let outside =
            self.outside().filter(|(name, value)| *name != "unwinder-cmd" || is_run(value));
        let outside: Vec<_> = outside.collect();
        outside.iter().for_each(|(name, value)| flag(name, value));
        self.like.iter().filter(|_| !outside.is_empty()).for_each(|model| flag("like", model));
        let has_command = outside.iter().any(|(name, _)| *name == "unwinder-cmd");
        if let Some(timeout) = self.unwinder_timeout.filter(|_| has_command) {
            flag("unwinder-timeout", &timeout.as_secs_f64().to_string());
        }
        if self.outside().next().is_none() || self.unwinder.contains(&run.unwinder) {
            flag("unwinder", &run.unwinder);
        }
        if run.sampler != default_sampler || !self.sampler.is_empty() {
            flag("sampler", run.sampler.name());
        }
        self.only.iter().for_each(|name| flag("only", name));
        self.skip.iter().for_each(|name| flag("skip", name));
        self.cycles.iter().for_each(|model| flag("cycles", model.name()));
        if let Some(limit) =
            self.max_stops.filter(|&limit| process.native || limit > Options::DEFAULT_MAX_STOPS)
        {
            flag("max-stops", &limit.to_string());
        }
        process.flags().for_each(|(name, value)| flag(name, &value));
        let switch = |is_on, flag| if is_on { flag } else { "" };
        let words = process.command().iter().map(|word| format!(" {}", quoted(word)));
        command
            + switch(self.known, " --known")
            + switch(self.registers, " --registers")
            + switch(self.all_registers, " --all-registers")
            + switch(self.whole_stacks, " --whole-stacks")
            + switch(self.distinct, " --distinct")
            + switch(process.native, " --native")
            + switch(!process.command().is_empty(), " --run")
            + &words.collect::<String>()
    }
}

/// A recipe for a real engine, or else for an adapter.
pub fn recipe(reference: &str, is_engine: bool) -> Result<Recipe, Error> {
    match Recipe::find(reference)? {
        recipe if recipe.is_engine() == is_engine => Ok(recipe),
        _ if is_engine => Err(format!("`{reference}` is an adapter: give it to --adapter").into()),
        _ => Err(format!("`{reference}` is a real engine: give it to --real-engine").into()),
    }
}

/// One word for a POSIX shell.
pub fn quoted(word: &str) -> String {
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
}

fn integer(text: &str) -> Result<u64, ParseIntError> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None if text.starts_with('-') => text.parse::<i64>().map(|negative| negative as u64),
        None => text.parse(),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0.001 to 86400")
}
