//! Judging an instruction once for each call site.

use std::{collections::BTreeSet, ops::ControlFlow};

use stepwind_emu::{Options, Verdict, observe};
use unwind_core::{View, native::FramePointer};

use crate::{fixture::load, judge};

fn distinct() -> Options {
    let mut options = Options::default();
    options.distinct = true;
    options
}

#[test]
fn a_stop_is_judged_just_when_its_instruction_and_call_site_are_new() {
    for file in ["workload.x86_64.elf", "workload.aarch64.elf"] {
        let (program, mut seen) =
            (load(file, Some("run"), &[2]).unwrap().remove(0), BTreeSet::new());
        let observed = observe(&program, &mut [], &distinct(), |stop| {
            let caller = stop.name(stop.truth(View::Physical).get(1).unwrap().location);
            assert_eq!(
                stop.is_judged(),
                seen.insert((stop.pc(), caller)),
                "stop {}",
                stop.number()
            );
            ControlFlow::Continue(())
        });
        assert_eq!(observed.error, None);

        let run = |options| judge::with(FramePointer::default(), &program, &options);
        let (some, all) = (run(distinct()), run(Options::default()));
        assert_eq!(some.verdicts.judged(), seen.len() as u64);
        assert_eq!(
            [some.repeats, some.verdicts[Verdict::Unjudged]],
            [all.stops - seen.len() as u64; 2]
        );
        assert_eq!(
            (some.stops, some.cycles, &some.functions),
            (all.stops, all.cycles, &all.functions)
        );
        assert_eq!(all.repeats, 0);
    }
}

#[test]
fn stops_that_are_left_out_by_name_are_no_repeats() {
    let (program, mut options) =
        (load("workload.x86_64.elf", Some("run"), &[1]).unwrap(), distinct());
    options.only = vec!["mix".into()];
    let run = judge::with(FramePointer::default(), &program[0], &options);
    let mix = run.functions.iter().find(|function| function.name == "mix").unwrap();
    assert_eq!(run.verdicts.judged() + run.repeats, mix.stops);
}
