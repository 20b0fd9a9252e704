//! The `stepwind` command: arguments and progress. The work is the libraries'.

mod baselines;
mod choices;
mod commands;
mod console;
mod error;
mod inputs;
mod outputs;
mod page;
mod progress;
mod stored;

use std::process::ExitCode;

use clap::Parser;
use commands::{Command, Status};
use nix::sys::signal::{SigSet, Signal};

/// With the C library's, a random chain spends a fifth of its time allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checks stack unwinders at every instruction.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 all as expected, 1 an unwinder is not, \
                                 2 the input or the run is at fault."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    // A write past `ulimit -f` then fails like any other, and its draft is cleared away.
    let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
    let status = Arguments::parse().command.run().unwrap_or_else(|error| {
        console::error(&error);
        Status::BadInput
    });
    ExitCode::from(status as u8)
}
