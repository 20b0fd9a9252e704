//! Exported scenarios, run outside Unicorn and opened in other tools.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod hardware;
mod qemu;
mod sframe;

use std::{fs, ops::ControlFlow, path::Path, process::Command};

use proptest::strategy::ValueTree;
use stepwind_emu::{Program, observe};
use stepwind_scenarios::{export, random::Chains, suite::Suite};
use tempfile::TempDir;
use unwind_core::Arch;

/// The pc and the stack pointer before an instruction.
type Step = (u64, u64);

const RANDOM_CHAINS: u64 = 60;

/// Every scenario of the library, and some random chains, that has a target on `arch` and no signals.
fn programs(arch: Arch) -> Vec<Program> {
    let chains = Chains::new(Default::default()).unwrap();
    let random = (0..RANDOM_CHAINS).map(|seed| chains.seeded(seed).current().suite().unwrap());
    let suites: Vec<_> = random.chain([Suite::library(Default::default()).unwrap()]).collect();
    let cases = suites.iter().flat_map(Suite::cases).filter(|case| case.target().arch == arch);
    let compiled = cases.map(|case| case.compile().unwrap());
    let programs =
        compiled.filter(|compiled| compiled.chain.is_some()).map(|compiled| compiled.program);
    programs.filter(|program| program.signals.is_empty()).collect()
}

fn with_executable<T>(program: &Program, run: impl FnOnce(&Path) -> T) -> T {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("exported");
    let bytes = folder.path().join("bytes");
    fs::write(&bytes, export::executable(program).unwrap()).unwrap();
    // A file that this process has written may be open in another test's child, and so cannot be run.
    assert!(Command::new("install").arg(bytes).arg(&path).status().unwrap().success());
    run(&path)
}

/// `trace` runs an executable, which must exit with 0, and returns its steps.
fn assert_steps_as_in_unicorn(arch: Arch, trace: impl Fn(&Path) -> Vec<Step>) {
    let (programs, mut stops) = (programs(arch), 0);
    for program in &programs {
        let mut emulated = Vec::new();
        let observed = observe(program, &mut [], &Default::default(), |stop| {
            emulated.push((stop.pc(), stop.sp()));
            ControlFlow::Continue(())
        });
        assert_eq!(observed.error, None, "{}", program.name);

        let mut real = with_executable(program, &trace);
        let start = real[0].0;
        real.retain(|&(pc, _)| pc < start);
        let shift = real[0].1.wrapping_sub(emulated[0].1);
        for (number, (&(pc, sp), expected)) in real.iter().zip(&emulated).enumerate() {
            // A second stack lies in the program's data, which does not move.
            let sp = if sp < start { sp } else { sp.wrapping_sub(shift) };
            assert_eq!((pc, sp), *expected, "{}, stop {number}", program.name);
        }
        assert_eq!(real.len(), emulated.len(), "{}", program.name);
        stops += real.len();
    }
    assert!(stops > 1000);
    println!("{arch}: {} programs, {stops} stops", programs.len());
}
