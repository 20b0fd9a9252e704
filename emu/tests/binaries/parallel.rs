//! One long run, shared among threads.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
};

use stepwind_emu::{CycleModel, Options, Program, Run, Subject, check, check_in_parallel};
use unwind_core::{Answer, Ending, Process, Sample, UnwindError, Unwinder, View, native::Dwarf};

use crate::fixture::load;

const STRETCH: u64 = 1 << 16;

/// `dwarf`, which fails at some stops, in rows that cross from one stretch to the next.
#[derive(Default)]
struct Moody {
    dwarf: Dwarf,
    asked: u64,
    /// How often any copy has been asked, and whether this is one.
    copies: Arc<AtomicU64>,
    is_copy: bool,
    /// The leader waits, at a stop after the helpers' start, until one of them has been asked.
    waits: bool,
}

impl Unwinder for Moody {
    fn view(&self) -> View {
        View::Physical
    }

    fn attach(&mut self, process: &Process) -> Result<(), UnwindError> {
        self.dwarf.attach(process)
    }

    fn unwind(&mut self, sample: &Sample<'_>, answer: &mut Answer) -> Result<Ending, UnwindError> {
        self.asked += 1;
        self.copies.fetch_add(self.is_copy.into(), Relaxed);
        while self.waits && self.asked > 2 * STRETCH && self.copies.load(Relaxed) == 0 {
            thread::park_timeout(std::time::Duration::from_millis(1));
        }
        match sample.sp / 16 % 3 {
            0 => Ok(Ending::Declined),
            1 if sample.pc.is_multiple_of(5) => Err(UnwindError::Circle),
            _ => self.dwarf.unwind(sample, answer),
        }
    }
}

fn subject(moody: Moody) -> Subject<'static> {
    Subject::new("moody", Box::new(moody))
}

/// The runs, and at how many stops helpers have asked.
fn shared(program: &Program, options: &Options, threads: usize) -> (Vec<Run>, u64) {
    let copies = Arc::new(AtomicU64::new(0));
    let leader = subject(Moody { copies: copies.clone(), waits: true, ..Moody::default() });
    let copy =
        || vec![subject(Moody { copies: copies.clone(), is_copy: true, ..Moody::default() })];
    (check_in_parallel(program, &mut [leader], options, threads, copy), copies.load(Relaxed))
}

#[test]
fn the_report_is_the_same_whichever_thread_has_asked() {
    let program = load("workload.x86_64.elf", Some("run"), &[100]).unwrap().remove(0);
    let mut options = Options::default();
    options.cycles = CycleModel::Detailed;
    let alone = check(&program, &mut [subject(Moody::default())], &options);
    assert!(alone[0].causes.iter().any(|cause| cause.in_a_row > 3));
    let (runs, by_helpers) = shared(&program, &options, 3);
    assert!(by_helpers >= STRETCH);
    assert_eq!(runs, alone);
}

#[test]
fn a_run_that_fails_while_it_is_shared_fails_at_the_same_stop() {
    let program = load("workload.aarch64.elf", Some("run"), &[1000]).unwrap().remove(0);
    let mut options = Options::default();
    options.max_stops = 4 * STRETCH + 100;
    let alone = check(&program, &mut [subject(Moody::default())], &options);
    assert!(alone[0].error.is_some());
    assert_eq!(shared(&program, &options, 2).0, alone);
}

#[test]
fn an_unwinder_that_remembers_is_asked_at_every_stop() {
    let program = load("workload.x86_64.elf", Some("run"), &[100]).unwrap().remove(0);
    let (asked, options) = (Arc::new(AtomicU64::new(0)), Options::default());
    let mut only = subject(Moody { copies: asked.clone(), is_copy: true, ..Moody::default() });
    only.remembers = true;
    let copies = || unreachable!("no helper starts");
    let run = check_in_parallel(&program, &mut [only], &options, 2, copies).remove(0);
    assert!(run.stops > 4 * STRETCH && asked.load(Relaxed) >= run.stops);
}
