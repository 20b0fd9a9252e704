//! The flags that override what a scenario says, for every command that builds or runs one.

use std::{num::ParseIntError, path::PathBuf, time::Duration};

use clap::Args;
use stepwind_emu::{Options, Run, Sampler, external::UnwinderCommand, render::Text};
use stepwind_scenarios::{
    files::{Document, Shelf},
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
pub struct Choices {
    /// An unwinder that is built in, or that the scenario defines (repeatable)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    unwinder: Vec<String>,
    /// An unwinder in another process, which speaks JSON lines (repeatable)
    #[arg(long, value_name = "COMMAND")]
    unwinder_cmd: Vec<String>,
    /// Run the commands where this unwinder runs, and allow them the faults expected of it
    #[arg(long, value_name = "NAME", requires = "unwinder_cmd")]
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
    /// End a longer run with an error [default: 50000000, and 250000000 for a program that is run]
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
        for line in &self.unwinder_cmd {
            let timeout = self.unwinder_timeout.unwrap_or(UnwinderCommand::DEFAULT_TIMEOUT);
            let plugin = Plugin::command(line.parse::<UnwinderCommand>()?.with_timeout(timeout));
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
        selection.max_stops = self.max_stops;
        Ok(selection)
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
        let is_run = |line: &&String| {
            line.parse::<UnwinderCommand>().is_ok_and(|command| command.name() == run.unwinder)
        };
        if let Some(line) = self.unwinder_cmd.iter().find(is_run) {
            flag("unwinder-cmd", line);
            self.like.iter().for_each(|model| flag("like", model));
            if let Some(timeout) = self.unwinder_timeout {
                flag("unwinder-timeout", &timeout.as_secs_f64().to_string());
            }
        } else {
            flag("unwinder", &run.unwinder);
        }
        if run.sampler != default_sampler || !self.sampler.is_empty() {
            flag("sampler", run.sampler.name());
        }
        self.only.iter().for_each(|name| flag("only", name));
        self.skip.iter().for_each(|name| flag("skip", name));
        if let Some(limit) = self.max_stops.filter(|&limit| limit > Options::DEFAULT_MAX_STOPS) {
            flag("max-stops", &limit.to_string());
        }
        process.flags().for_each(|(name, value)| flag(name, &value));
        let switch = |is_on, flag| if is_on { flag } else { "" };
        let words = process.command().iter().map(|word| format!(" {}", quoted(word)));
        command
            + switch(self.registers, " --registers")
            + switch(self.all_registers, " --all-registers")
            + switch(self.whole_stacks, " --whole-stacks")
            + switch(!process.command().is_empty(), " --run")
            + &words.collect::<String>()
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
