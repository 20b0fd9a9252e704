//! What single-steps a real process: gdb, ptrace with and without libunwind, and `--native`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use crate::{Result, stepwind, usage::measure};

/// The workload, built for this machine together with `tracer.c`.
pub struct Tracer {
    folder: TempDir,
    program: PathBuf,
}

impl Tracer {
    pub fn build(workload: &Path) -> Result<Self> {
        let folder = TempDir::new()?;
        let program = folder.path().join("tracer");
        let tracer = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/tracer.c");
        let (workload, output) = (workload.to_string_lossy(), program.to_string_lossy());
        let libraries = ["-lunwind-ptrace", "-lunwind-generic"];
        measure("cc", &[&["-O2", tracer, &workload, "-o", &output][..], &libraries].concat())?;
        Ok(Self { folder, program })
    }

    pub fn ptrace_rate(&self, stops: u64) -> Result<f64> {
        rate(stops, |stops| Ok(measure(&self.program, &[&stops.to_string()])?.cpu))
    }

    /// Steps per second by the clock, since most of a step is spent waiting for the other process.
    pub fn raw_rate(&self, steps: u64) -> Result<f64> {
        rate(steps, |steps| Ok(measure(&self.program, &[&steps.to_string(), "raw"])?.wall))
    }

    /// The same for `--native` under `dwarf`.
    pub fn native_rate(&self, rounds: u64) -> Result<f64> {
        let check = |rounds: u64| {
            let flags = ["check", "--native", "--unwinder=dwarf", "--from=run", "--format=json"];
            let command = ["--run", &self.program.to_string_lossy(), &rounds.to_string(), "rounds"];
            let usage = stepwind(&[&flags[..], &command].concat())?;
            Result::Ok((usage.report()?.runs[0].verdicts.judged() as f64, usage.wall))
        };
        let (short, long) = (check(0)?, check(rounds)?);
        Ok((long.0 - short.0) / (long.1 - short.1))
    }

    pub fn gdb_rate(&self, stops: u64) -> Result<f64> {
        let script = self.folder.path().join("steps.gdb");
        rate(stops, |stops| {
            let steps = "stepi\nbacktrace\n".repeat(stops as usize);
            fs::write(&script, format!("break run\nrun\n{steps}kill\n"))?;
            let (script, program) = (script.to_string_lossy(), self.program.to_string_lossy());
            let offline = "set debuginfod enabled off";
            Ok(measure("gdb", &["-batch", "-nx", "-iex", offline, "-x", &script, &program])?.cpu)
        })
    }
}

/// Stops per second, without the time that it takes to start.
fn rate(stops: u64, seconds: impl Fn(u64) -> Result<f64>) -> Result<f64> {
    Ok(stops as f64 / (seconds(stops)? - seconds(0)?))
}
