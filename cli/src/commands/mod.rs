//! The subcommands. Each has a file with its arguments and a `run` method.

mod bookkeeping;
mod check;
mod diff;
mod explain;
mod export;
mod fetch;
mod fuzz;
mod header;
mod init;
mod list;
mod mutants;
mod new;
mod profile;
mod schema;
mod show;

use clap::Subcommand;
use stepwind_emu::Report;

use crate::error::Error;

/// The exit status.
#[derive(Clone, Copy)]
pub enum Status {
    AsExpected = 0,
    NotAsExpected = 1,
    BadInput = 2,
}

#[derive(Subcommand)]
pub enum Command {
    Check(Box<check::Check>),
    Explain(Box<explain::Explain>),
    Show(show::Show),
    Diff(diff::Diff),
    Export(export::Export),
    Fetch(fetch::Fetch),
    Header(header::Header),
    Fuzz(Box<fuzz::Fuzz>),
    Mutants(mutants::Mutants),
    List(list::List),
    Init(init::Init),
    New(new::New),
    Profile(Box<profile::Profile>),
    Bookkeeping(bookkeeping::Bookkeeping),
    Schema(schema::Schema),
}

impl Command {
    pub fn run(self) -> Result<Status, Error> {
        match self {
            Self::Check(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Show(command) => command.run(),
            Self::Diff(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Fetch(command) => command.run(),
            Self::Header(command) => command.run(),
            Self::Fuzz(command) => command.run(),
            Self::Mutants(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Init(command) => command.run(),
            Self::New(command) => command.run(),
            Self::Profile(command) => command.run(),
            Self::Bookkeeping(command) => command.run(),
            Self::Schema(command) => command.run(),
        }
    }
}

impl Status {
    fn of(report: &Report) -> Self {
        match (report.has_errors(), report.as_expected()) {
            (true, _) => Self::BadInput,
            (false, false) => Self::NotAsExpected,
            (false, true) => Self::AsExpected,
        }
    }
}
