//! `stepwind check` on the static workload.

use std::path::PathBuf;

use stepwind_emu::load::Binary;
use unwind_core::Arch;

use crate::{
    Result, STEPWIND, Sizes, bare_loop,
    usage::{self, Usage},
};

/// Stops per second of CPU time.
#[derive(Default)]
pub struct Rates {
    pub bare_loop: f64,
    pub framehop: f64,
    pub dwarf: f64,
}

#[derive(Clone, Copy)]
pub struct Check<'a> {
    pub command: &'a str,
    pub arch: Arch,
    pub unwinder: &'a str,
    pub rounds: u64,
    pub jobs: u32,
}

impl<'a> Check<'a> {
    /// By this build, on one thread.
    pub fn new(arch: Arch, unwinder: &'a str, rounds: u64) -> Self {
        Self { command: STEPWIND, arch, unwinder, rounds, jobs: 1 }
    }

    pub fn run(self) -> Result<Usage> {
        let Self { command, arch, unwinder, rounds, jobs } = self;
        let flags = format!("--unwinder {unwinder} --arg {rounds} --jobs {jobs} --entry run");
        let (path, limit) = (binary(arch).display().to_string(), u64::MAX.to_string());
        let words = ["check", &path, "--format", "json", "--max-stops", &limit].into_iter();
        usage::measure(command, &words.chain(flags.split(' ')).collect::<Vec<_>>())
    }

    pub fn rate(self) -> Result<f64> {
        let usage = self.run()?;
        Ok(usage.report()?.runs[0].stops as f64 / usage.cpu)
    }
}

/// The three take turns, so that a change in the machine's load or clock touches them alike.
pub fn best_rates(arch: Arch, sizes: &Sizes) -> Result<Rates> {
    let mut best = Rates::default();
    for _ in 0..sizes.turns {
        best.bare_loop = best.bare_loop.max(bare_rate(arch, sizes.rounds)?);
        best.framehop = best.framehop.max(Check::new(arch, "framehop", sizes.rounds).rate()?);
        best.dwarf = best.dwarf.max(Check::new(arch, "dwarf", sizes.rounds).rate()?);
    }
    Ok(best)
}

pub fn bare_rate(arch: Arch, rounds: u64) -> Result<f64> {
    let program = Binary::open(binary(arch))?.load(arch, Some("run"), &[rounds])?;
    let start = usage::own_cpu()?;
    Ok(bare_loop::run(&program)? as f64 / (usage::own_cpu()? - start))
}

pub fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../emu/fixtures", name].iter().collect()
}

fn binary(arch: Arch) -> PathBuf {
    fixture(&format!("bin/workload.{arch}.elf"))
}
