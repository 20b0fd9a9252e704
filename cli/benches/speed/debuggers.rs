//! The baselines that single-step a real process: gdb, and ptrace with libunwind.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use crate::{Result, usage::measure};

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
