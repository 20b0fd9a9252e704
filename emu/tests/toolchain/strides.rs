//! Before `--from` the oracle follows several instructions at a time. That must change nothing.

use std::{ops::ControlFlow, path::Path};

use stepwind_emu::{Expectation, Launch, Options, Run, Subject, observe};
use tempfile::TempDir;
use unwind_core::{Arch, Register, View, native::Dwarf};

use crate::command::run_in;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");

/// All that a run shows: the registers and the true stack at each stop, and its report.
fn seen(launch: &Launch, by_strides: bool) -> (Vec<String>, Run) {
    // A fault that waits for a place has the oracle look at every instruction.
    let waits = if by_strides { "" } else { ", \"after\": \"main\"" };
    let fault = serde_json::from_str(&format!("{{\"verdict\": \"crashed\"{waits}}}")).unwrap();
    let mut expectation = Expectation::exact();
    expectation.known.push(fault);
    let dwarf = Subject::new("dwarf", Box::new(Dwarf::default())).expecting(expectation);
    let (mut options, mut stops) = (Options::default(), Vec::new());
    options.registers = true;
    let mut observed = observe(&launch.load().unwrap(), &mut [dwarf], &options, |stop| {
        let registers: Vec<_> = (0..32).map(|it| stop.registers().get(Register(it))).collect();
        stops.push(format!("{} {registers:x?} {:x?}", stop.thread(), stop.truth(View::Physical)));
        ControlFlow::Continue(())
    });
    (stops, observed.runs.remove(0))
}

fn compare(arguments: &str, from: &str) {
    for arch in Arch::ALL {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("a.out");
        let line = format!("{arch}-linux-gnu-gcc -O2 -pthread {arguments} -o {}", path.display());
        run_in(Path::new(FIXTURES), &line);
        let mut launch = Launch::new(&path, [""; 0]);
        launch.from = Some(from.into());
        let (quick, slow) = (seen(&launch, true), seen(&launch, false));
        assert!(slow.1.error.is_none() && slow.1.stops > 0, "{line}: {:?}", slow.1.error);
        let differs = quick.0.iter().zip(&slow.0).find(|(quick, slow)| quick != slow);
        assert_eq!((differs, &quick.1), (None, &slow.1), "{line}");
    }
}

#[test]
fn each_odd_thing_that_happens_in_a_stride_leaves_the_same_stack_and_clock() {
    for job in ["jumps", "faults", "timers", "threads", "stacks", "strings", "local_calls"] {
        compare(&format!("-DJOB={job} flow/strides.c"), "probe");
    }
}

/// glibc 2.36 reads that variable as far as the first empty string after it.
#[test]
fn the_first_stack_ends_in_zeros_whatever_the_length_of_its_strings() {
    for length in 0..16 {
        let mut launch = Launch::new("true", ["x".repeat(length)]);
        launch.environment.push("GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX".into());
        let observed = observe(&launch.load().unwrap(), &mut [], &Options::default(), |_| {
            ControlFlow::Break(())
        });
        assert_eq!(observed.error, None, "{length}");
    }
}
