//! The workload as an ordinary program: dynamically linked, and with threads.

use std::path::Path;

use tempfile::TempDir;

use crate::{Result, stepwind, usage::measure};

pub struct Process(TempDir);

impl Process {
    pub fn build(workload: &Path) -> Result<Self> {
        let process = Self(TempDir::new()?);
        let main = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/threads.c");
        measure(
            "cc",
            &["-O2", "-pthread", main, &workload.to_string_lossy(), "-o", &process.path()],
        )?;
        Ok(process)
    }

    fn path(&self) -> String {
        self.0.path().join("threads").display().to_string()
    }

    /// Stops per second of CPU time under `dwarf`. The C library's own faults are left out.
    pub fn rate(&self, rounds: u64) -> Result<f64> {
        let (stops, seconds) = self.check("--unwinder=dwarf", rounds)?;
        Ok(stops / seconds)
    }

    /// The same for libgcc inside the guest. As for ptrace, the time that it takes to start is left out.
    pub fn guest_rate(&self, rounds: u64) -> Result<f64> {
        let check = |rounds| self.check("--adapter=libgcc", rounds);
        // The first use builds the adapter.
        check(0)?;
        let (short, long) = (check(0)?, check(rounds)?);
        Ok((long.0 - short.0) / (long.1 - short.1))
    }

    /// The stops that are judged, and the CPU time.
    fn check(&self, unwinder: &str, rounds: u64) -> Result<(f64, f64)> {
        let flags =
            ["check", "--jobs=1", unwinder, "--format", "json", "--only", "threads", "--run"];
        let usage = stepwind(&[&flags[..], &[&self.path(), &rounds.to_string()]].concat())?;
        Ok((usage.report()?.runs[0].verdicts.judged() as f64, usage.cpu))
    }
}
