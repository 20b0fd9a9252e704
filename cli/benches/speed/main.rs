//! Measures `stepwind` beside three other ways of unwinding at every instruction, and prints the
//! ratios with their targets. `docs/performance.md` has the method.
//!
//!     cargo bench --bench speed [-- --quick | --growth | --native | --against OTHER-STEPWIND]

mod bare_loop;
mod debuggers;
mod growth;
mod process;
mod start_up;
mod table;
mod usage;
mod workload;

use std::error::Error;

use table::{Target, heading, rate, row};
use unwind_core::Arch;
use usage::Usage;
use workload::{Check, fixture};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const STEPWIND: &str = env!("CARGO_BIN_EXE_stepwind");

const CHAINS: u32 = 1000;
/// Commit 7cc0ca5 ran 54 random chains a second where x86-64's bare loop made 7,010,000 stops.
const FIRST_CHAINS_PER_BARE_STOP: f64 = 54.0 / 7_010_000.0;

struct Sizes {
    /// Each figure is the best of this many turns.
    turns: u32,
    /// The same for those that take seconds.
    long_turns: u32,
    rounds: u64,
    guest_rounds: u64,
    ptrace_stops: u64,
    gdb_stops: u64,
}

const FULL: Sizes = Sizes {
    turns: 15,
    long_turns: 3,
    rounds: 1000,
    guest_rounds: 16,
    ptrace_stops: 20_000,
    gdb_stops: 3000,
};
const QUICK: Sizes = Sizes {
    turns: 5,
    long_turns: 1,
    rounds: 500,
    guest_rounds: 4,
    ptrace_stops: 2000,
    gdb_stops: 500,
};

fn main() -> Result<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let sizes = match arguments.as_slice() {
        [] => FULL,
        [flag] if flag == "--quick" => QUICK,
        [flag] if flag == "--growth" => return growth::rows(FULL.long_turns),
        [flag] if flag == "--native" => return native(&FULL),
        [flag, other] if flag == "--against" => return against(other),
        [flag, command @ ..] if flag == usage::WRAPPER_FLAG => return usage::wrap(command),
        _ => {
            return Err(
                "expected --quick, --growth, --native, --against OTHER-STEPWIND or nothing".into(),
            );
        }
    };
    stop_loop(&sizes)?;
    if cfg!(target_arch = "x86_64") {
        native(&sizes)?;
    }
    for arch in Arch::ALL {
        let long = |jobs| Check { jobs, ..Check::new(arch, "dwarf", 4 * sizes.rounds) }.run();
        let name = format!("one long run, two cores / one, dwarf, {arch}");
        row(&name, two_cores(2 * sizes.long_turns, long)?, Target::AtLeast(1.6));
    }
    let library = |jobs| stepwind(&["check", "--format=json", &format!("--jobs={jobs}")]);
    row("library, two cores / one", two_cores(sizes.long_turns, library)?, Target::AtLeast(1.7));
    random_chains(&sizes)?;
    for arch in Arch::ALL {
        let ratio = start_up::against_qemu(arch, sizes.long_turns)?;
        row(&format!("js102 before --from / qemu-user, {arch}"), ratio, Target::AtMost(4.0));
    }
    Arch::ALL.into_iter().try_for_each(|arch| more_stops(arch, &sizes))?;
    growth::rows(sizes.long_turns)
}

fn pairs() -> impl Iterator<Item = (Arch, &'static str)> {
    Arch::ALL.into_iter().flat_map(|arch| [(arch, "dwarf"), (arch, "framehop")])
}

fn stop_loop(sizes: &Sizes) -> Result<()> {
    heading("Stops per second of CPU time", "");
    let mut rates = Vec::new();
    for arch in Arch::ALL {
        let best = workload::best_rates(arch, sizes)?;
        rate(&format!("bare loop, {arch}"), best.bare_loop);
        rate(&format!("stepwind check --unwinder framehop, {arch}"), best.framehop);
        rate(&format!("stepwind check --unwinder dwarf, {arch}"), best.dwarf);
        rates.push((arch, best));
    }
    let host: Arch = std::env::consts::ARCH.parse()?;
    let process = process::Process::build(&fixture("src/workload.c"))?;
    let (mut threaded, mut alone) = (0.0_f64, 0.0_f64);
    for _ in 0..sizes.turns {
        threaded = threaded.max(process.rate(sizes.rounds)?);
        alone = alone.max(Check::new(host, "dwarf", sizes.rounds).rate()?);
    }
    rate(&format!("stepwind check --run, with four threads, {host}"), threaded);
    let guest = process.guest_rate(sizes.guest_rounds)?;
    rate(&format!("stepwind check --adapter libgcc, {host}"), guest);
    let tracer = debuggers::Tracer::build(&fixture("src/workload.c"))?;
    let ptrace = tracer.ptrace_rate(sizes.ptrace_stops)?;
    rate(&format!("ptrace and libunwind, {host}"), ptrace);
    rate(&format!("gdb stepi and backtrace, {host}"), tracer.gdb_rate(sizes.gdb_stops)?);

    heading("Measure", "      Result  Target");
    for (arch, best) in &rates {
        let row =
            |name, ratio, least| row(&format!("{name}, {arch}"), ratio, Target::AtLeast(least));
        row("framehop / bare loop", best.framehop / best.bare_loop, 0.8);
        row("dwarf / bare loop", best.dwarf / best.bare_loop, 1.0);
        if *arch == host {
            row("framehop / ptrace", best.framehop / ptrace, 250.0);
            row("libgcc in the guest / ptrace", guest / ptrace, 3.0);
            row("dynamic with threads / static", threaded / alone, 0.7);
        }
    }
    Ok(())
}

fn native(sizes: &Sizes) -> Result<()> {
    let tracer = debuggers::Tracer::build(&fixture("src/workload.c"))?;
    let (mut raw, mut native) = (0.0_f64, 0.0_f64);
    for _ in 0..sizes.long_turns {
        raw = raw.max(tracer.raw_rate(2 * sizes.ptrace_stops)?);
        native = native.max(tracer.native_rate(sizes.guest_rounds)?);
    }
    rate("raw steps per second, by the clock", raw);
    rate("stepwind check --native, by the clock", native);
    row("--native / raw stepping", native / raw, Target::AtLeast(0.5));
    Ok(())
}

/// This build's rates, against those of another `stepwind`.
fn against(other: &str) -> Result<()> {
    let ratio = |turns, run: &dyn Fn(&str) -> Result<Usage>| {
        let mut best = [f64::INFINITY; 2];
        for _ in 0..turns {
            for (best, command) in best.iter_mut().zip([STEPWIND, other]) {
                *best = best.min(run(command)?.cpu);
            }
        }
        Result::Ok(best[1] / best[0])
    };
    let row = |name: &str, ratio| {
        row(&format!("this build / the other, {name}"), ratio, Target::AtLeast(0.95))
    };
    for (arch, unwinder) in pairs() {
        let run =
            |command: &str| Check { command, ..Check::new(arch, unwinder, FULL.rounds) }.run();
        row(&format!("{unwinder}, {arch}"), ratio(FULL.turns, &run)?);
    }
    row("random chains", ratio(FULL.long_turns, &fuzz)?);
    Ok(())
}

fn more_stops(arch: Arch, sizes: &Sizes) -> Result<()> {
    let short = Check::new(arch, "framehop", sizes.rounds).run()?;
    let long = Check::new(arch, "framehop", 10 * sizes.rounds).run()?;
    let name = |what| format!("ten times the stops, {arch}: {what}");
    row(&name("time ratio"), long.cpu / short.cpu, Target::AtMost(12.0));
    row(&name("memory ratio"), long.peak_mib / short.peak_mib, Target::AtMost(1.2));
    row(&name("MiB"), long.peak_mib, Target::AtMost(100.0));
    Ok(())
}

/// How much sooner `run` ends with two jobs than with one.
fn two_cores(turns: u32, run: impl Fn(u32) -> Result<Usage>) -> Result<f64> {
    let (mut one_core, mut two_cores) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..turns {
        let (one, two) = (run(1)?, run(2)?);
        if one.output != two.output {
            return Err("a report depends on --jobs".into());
        }
        (one_core, two_cores) = (one_core.min(one.wall), two_cores.min(two.wall));
    }
    Ok(one_core / two_cores)
}

/// The bare loop stands for the speed of the machine.
fn random_chains(sizes: &Sizes) -> Result<()> {
    let (mut chains, mut bare) = (0.0_f64, 0.0_f64);
    for _ in 0..sizes.long_turns {
        chains = chains.max(f64::from(CHAINS) / fuzz(STEPWIND)?.cpu);
        for _ in 0..sizes.turns / sizes.long_turns {
            bare = bare.max(workload::bare_rate(Arch::X86_64, sizes.rounds)?);
        }
    }
    rate("random chains per second per core", chains);
    let ratio = chains / bare / FIRST_CHAINS_PER_BARE_STOP;
    row("random chains / those of 7cc0ca5, by the bare loop", ratio, Target::AtLeast(3.0));
    Ok(())
}

fn fuzz(command: &str) -> Result<Usage> {
    usage::measure(command, &["fuzz", "--jobs=1", "--seed=1", &format!("--cases={CHAINS}")])
}

fn stepwind(arguments: &[&str]) -> Result<Usage> {
    usage::measure(STEPWIND, arguments)
}
