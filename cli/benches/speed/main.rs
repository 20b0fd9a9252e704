//! Measures `stepwind` beside three other ways of unwinding at every instruction, and prints the
//! ratios with their targets. `docs/performance.md` has the method.
//!
//!     cargo bench --bench speed [-- --quick | --against OTHER-STEPWIND]

mod bare_loop;
mod debuggers;
mod process;
mod usage;

use std::{error::Error, path::PathBuf};

use stepwind_emu::{Report, load::Binary};
use unwind_core::Arch;
use usage::Usage;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const STEPWIND: &str = env!("CARGO_BIN_EXE_stepwind");

struct Sizes {
    /// Each figure is the best of this many turns.
    turns: u32,
    rounds: u64,
    guest_rounds: u64,
    ptrace_stops: u64,
    gdb_stops: u64,
    chains: u64,
}

const FULL: Sizes = Sizes {
    turns: 15,
    rounds: 1000,
    guest_rounds: 16,
    ptrace_stops: 20_000,
    gdb_stops: 3000,
    chains: 1000,
};
const QUICK: Sizes = Sizes {
    turns: 5,
    rounds: 500,
    guest_rounds: 4,
    ptrace_stops: 2000,
    gdb_stops: 500,
    chains: 100,
};

/// Stops per second of CPU time.
#[derive(Default)]
struct Rates {
    bare_loop: f64,
    framehop: f64,
    dwarf: f64,
}

enum Target {
    AtLeast(f64),
    AtMost(f64),
}

fn main() -> Result<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let sizes = match arguments.as_slice() {
        [] => FULL,
        [flag] if flag == "--quick" => QUICK,
        [flag, other] if flag == "--against" => return against(other),
        [flag, command @ ..] if flag == usage::WRAPPER_FLAG => return usage::wrap(command),
        _ => {
            return Err(
                "usage: cargo bench --bench speed [-- --quick | --against OTHER-STEPWIND]".into()
            );
        }
    };

    println!("{:<52}{:>12}", "Stops per second of CPU time", "");
    let mut rates = Vec::new();
    for arch in Arch::ALL {
        let best = best_rates(arch, &sizes)?;
        rate(&format!("bare loop, {arch}"), best.bare_loop);
        rate(&format!("stepwind check --unwinder framehop, {arch}"), best.framehop);
        rate(&format!("stepwind check --unwinder dwarf, {arch}"), best.dwarf);
        rates.push((arch, best));
    }
    let host: Arch = std::env::consts::ARCH.parse()?;
    let process = process::Process::build(&fixture("src/workload.c"))?;
    let (threaded, alone) = process_rates(&process, host, &sizes)?;
    rate(&format!("stepwind check --run, with four threads, {host}"), threaded);
    let guest = process.guest_rate(sizes.guest_rounds)?;
    rate(&format!("stepwind check --adapter libgcc, {host}"), guest);
    let tracer = debuggers::Tracer::build(&fixture("src/workload.c"))?;
    let ptrace = tracer.ptrace_rate(sizes.ptrace_stops)?;
    rate(&format!("ptrace and libunwind, {host}"), ptrace);
    rate(&format!("gdb stepi and backtrace, {host}"), tracer.gdb_rate(sizes.gdb_stops)?);

    println!("\n{:<52}{:>12}  Target", "Measure", "Result");
    for (arch, best) in &rates {
        row(
            &format!("framehop / bare loop, {arch}"),
            best.framehop / best.bare_loop,
            Target::AtLeast(0.7),
        );
        row(
            &format!("dwarf / bare loop, {arch}"),
            best.dwarf / best.bare_loop,
            Target::AtLeast(0.4),
        );
        if *arch == host {
            row(
                &format!("framehop / ptrace, {arch}"),
                best.framehop / ptrace,
                Target::AtLeast(250.0),
            );
            row(
                &format!("libgcc in the guest / ptrace, {arch}"),
                guest / ptrace,
                Target::AtLeast(3.0),
            );
            row(
                &format!("dynamic with threads / static, {arch}"),
                threaded / alone,
                Target::AtLeast(0.7),
            );
        }
        scaling(*arch, &sizes)?;
    }
    row("library, two cores / one", parallel_speedup(&sizes)?, Target::AtLeast(1.7));
    let fuzz = stepwind(&["fuzz", "--seed", "1", "--cases", &sizes.chains.to_string()])?;
    row(
        "random chains per second per core",
        sizes.chains as f64 / fuzz.cpu,
        Target::AtLeast(300.0),
    );
    Ok(())
}

/// The three take turns, so that a change in the machine's load or clock touches them alike.
fn best_rates(arch: Arch, sizes: &Sizes) -> Result<Rates> {
    let program = Binary::open(workload(arch))?.load(arch, Some("run"), &[sizes.rounds])?;
    let check_rate = |unwinder| {
        check(arch, unwinder, sizes.rounds).map(|(stops, usage)| stops as f64 / usage.cpu)
    };
    let mut best = Rates::default();
    for _ in 0..sizes.turns {
        let start = usage::own_cpu()?;
        let stops = bare_loop::run(&program)?;
        best.bare_loop = best.bare_loop.max(stops as f64 / (usage::own_cpu()? - start));
        best.framehop = best.framehop.max(check_rate("framehop")?);
        best.dwarf = best.dwarf.max(check_rate("dwarf")?);
    }
    Ok(best)
}

/// The rates of `dwarf` on a dynamic program with threads, and on the static one.
fn process_rates(process: &process::Process, arch: Arch, sizes: &Sizes) -> Result<(f64, f64)> {
    let (mut threaded, mut alone) = (0.0_f64, 0.0_f64);
    for _ in 0..sizes.turns {
        threaded = threaded.max(process.rate(sizes.rounds)?);
        let (stops, usage) = check(arch, "dwarf", sizes.rounds)?;
        alone = alone.max(stops as f64 / usage.cpu);
    }
    Ok((threaded, alone))
}

/// This build's rate on the static workload, against that of another `stepwind`.
fn against(other: &str) -> Result<()> {
    for (arch, unwinder) in
        Arch::ALL.into_iter().flat_map(|arch| [(arch, "dwarf"), (arch, "framehop")])
    {
        let mut best = [f64::INFINITY; 2];
        for _ in 0..FULL.turns {
            for (best, command) in best.iter_mut().zip([STEPWIND, other]) {
                *best = best.min(check_with(command, arch, unwinder, FULL.rounds)?.1.cpu);
            }
        }
        row(
            &format!("{unwinder}, this build / the other, {arch}"),
            best[1] / best[0],
            Target::AtLeast(0.95),
        );
    }
    Ok(())
}

fn scaling(arch: Arch, sizes: &Sizes) -> Result<()> {
    let (_, short) = check(arch, "framehop", sizes.rounds)?;
    let (_, long) = check(arch, "framehop", 10 * sizes.rounds)?;
    let name = |what| format!("ten times the stops, {arch}: {what}");
    row(&name("time ratio"), long.cpu / short.cpu, Target::AtMost(12.0));
    row(&name("memory ratio"), long.peak_mib / short.peak_mib, Target::AtMost(1.2));
    row(&name("MiB"), long.peak_mib, Target::AtMost(100.0));
    Ok(())
}

fn parallel_speedup(sizes: &Sizes) -> Result<f64> {
    let library = |jobs| stepwind(&["check", "--format", "json", "--jobs", jobs]);
    let (mut one_core, mut two_cores) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..sizes.turns {
        let (one, two) = (library("1")?, library("2")?);
        if one.output != two.output {
            return Err("the library's report depends on --jobs".into());
        }
        (one_core, two_cores) = (one_core.min(one.wall), two_cores.min(two.wall));
    }
    Ok(one_core / two_cores)
}

/// The stops that `stepwind check` judged in the workload, and what that took.
fn check(arch: Arch, unwinder: &str, rounds: u64) -> Result<(u64, Usage)> {
    check_with(STEPWIND, arch, unwinder, rounds)
}

fn check_with(command: &str, arch: Arch, unwinder: &str, rounds: u64) -> Result<(u64, Usage)> {
    let (rounds, limit) = (rounds.to_string(), u64::MAX.to_string());
    let options =
        ["--entry", "run", "--arg", &rounds, "--unwinder", unwinder, "--max-stops", &limit];
    let path = workload(arch).display().to_string();
    let usage =
        usage::measure(command, &[&["check", &path, "--format", "json"][..], &options].concat())?;
    let report: Report = serde_json::from_str(&usage.output)?;
    Ok((report.runs.iter().map(|run| run.stops).sum(), usage))
}

fn stepwind(arguments: &[&str]) -> Result<Usage> {
    usage::measure(STEPWIND, arguments)
}

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../emu/fixtures", name].iter().collect()
}

fn workload(arch: Arch) -> PathBuf {
    fixture(&format!("bin/workload.{arch}.elf"))
}

fn rate(name: &str, stops_per_second: f64) {
    println!("{name:<52}{stops_per_second:>12.0}");
}

fn row(name: &str, value: f64, target: Target) {
    let (bound, limit, met) = match target {
        Target::AtLeast(limit) => ("at least", limit, value >= limit),
        Target::AtMost(limit) => ("at most", limit, value <= limit),
    };
    println!("{name:<52}{value:>12.2}  {bound} {limit}{}", if met { "" } else { "  MISSED" });
}
