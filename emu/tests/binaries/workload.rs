//! Compiler output whose tables are not meant to hold everywhere.

use std::ops::ControlFlow;

use stepwind_emu::{Options, Subject, Verdict, observe};
use unwind_core::{View, native::CompactUnwind};

use crate::fixture::load;

/// Compact unwind describes only a function's body, where the frame pointer is 16 below the
/// caller's sp.
#[test]
fn compact_unwind_is_exact_outside_prologues_and_epilogues() {
    for program in load("workload.dylib", Some("run"), &[1]).unwrap() {
        let subjects = &mut [Subject::new("compact", Box::new(CompactUnwind::default()))];
        let mut in_body = 0;
        let observed = observe(&program, subjects, &Options::default(), |stop| {
            let fp = stop.registers().get(program.process.arch.frame_pointer());
            let caller = stop.truth(View::Physical).get(1).unwrap();
            if fp.map(|fp| fp + 16) == caller.sp {
                in_body += 1;
                let judgement = stop.judgements().next().unwrap();
                assert_eq!(judgement.verdict(), Verdict::Exact, "{:?}", judgement.finding());
            }
            ControlFlow::Continue(())
        });
        assert_eq!(observed.error, None);
        assert!(in_body > 1000, "{in_body} stops");
    }
}
