//! The time and memory that a command takes.
//!
//! The system reports one peak for all of a process's children, so each command runs under a fresh
//! copy of this program, which has no other.

use std::{
    ffi::OsStr,
    process::{Command, Stdio},
    time::Instant,
};

use nix::sys::{
    resource::{self, UsageWho, getrusage},
    time::TimeValLike,
};
use stepwind_emu::Report;

use crate::Result;

pub const WRAPPER_FLAG: &str = "--measure";

pub struct Usage {
    /// Seconds of user and system time, the command's own children included.
    pub cpu: f64,
    pub wall: f64,
    pub peak_mib: f64,
    pub output: String,
}

impl Usage {
    /// The output of `--format json`.
    pub fn report(&self) -> Result<Report> {
        Ok(serde_json::from_str(&self.output)?)
    }
}

pub fn measure(program: impl AsRef<OsStr>, arguments: &[&str]) -> Result<Usage> {
    let mut wrapper = Command::new(std::env::current_exe()?);
    let result = wrapper.arg(WRAPPER_FLAG).arg(&program).args(arguments).output()?;
    if !result.status.success() {
        eprint!("{}", String::from_utf8_lossy(&result.stderr));
        return Err(format!("{} {} failed", program.as_ref().display(), arguments.join(" ")).into());
    }
    let text = String::from_utf8(result.stdout)?;
    let (output, figures) = text.rsplit_once('\n').ok_or("the wrapper printed no figures")?;
    let [cpu, wall, peak_mib] = serde_json::from_str(figures)?;
    Ok(Usage { cpu, wall, peak_mib, output: output.into() })
}

/// Runs `command`, and prints its figures after its output.
pub fn wrap(command: &[String]) -> Result<()> {
    let (program, arguments) = command.split_first().ok_or("no command to measure")?;
    let start = Instant::now();
    let status = Command::new(program).args(arguments).stdin(Stdio::null()).status()?;
    let wall = start.elapsed().as_secs_f64();
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    print!("\n{:?}", [seconds(&usage), wall, usage.max_rss() as f64 / 1024.0]);
    if status.success() { Ok(()) } else { Err(status.to_string().into()) }
}

/// The CPU time of this process so far.
pub fn own_cpu() -> Result<f64> {
    Ok(seconds(&getrusage(UsageWho::RUSAGE_SELF)?))
}

fn seconds(usage: &resource::Usage) -> f64 {
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
}
