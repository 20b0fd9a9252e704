//! Runs a program once, and judges every unwinder under every sampler along the way.

mod boot;
mod ending;
mod error;
mod guest;
mod launch;
mod limits;
mod modules;
mod panel;
mod process;
mod revisions;
mod stop;
mod stop_loop;
mod window;

use std::ops::ControlFlow;

use error::Error;
use panel::{Observer, Panel};
pub use stop::{Judgement, Stop};

use crate::{
    judge::Judge,
    model::{Options, Program, Run, Subject},
};

/// What [`observe`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Observed {
    /// What [`check`] would give, for the stops that were reached.
    pub runs: Vec<Run>,
    /// Why the program failed. Each run has it too, but there may be no runs.
    pub error: Option<String>,
}

/// Judges `subjects` at every instruction of `program`, in one emulation.
///
/// There is one run for each subject and, within that, for each sampler. If the program faults or
/// fails the oracle's audit, each of them has that [`error`](Run::error).
pub fn check(program: &Program, subjects: &mut [Subject<'_>], options: &Options) -> Vec<Run> {
    judge(program, subjects, options, None).runs
}

/// Like [`check`], and shows each stop to `observer`, which can end the run there by breaking.
/// That is no error, and no fault then counts as absent. `subjects` may be empty.
pub fn observe(
    program: &Program,
    subjects: &mut [Subject<'_>],
    options: &Options,
    mut observer: impl FnMut(&Stop<'_>) -> ControlFlow<()>,
) -> Observed {
    judge(program, subjects, options, Some(&mut observer))
}

fn judge(
    program: &Program,
    subjects: &mut [Subject<'_>],
    options: &Options,
    observer: Option<Observer<'_>>,
) -> Observed {
    let process = &program.process;
    let judges_of = |subject| {
        let judge = |&sampler| Judge::new(subject, sampler, process, options.registers);
        options.samplers.iter().map(judge).collect::<Vec<_>>()
    };
    let mut judges: Vec<_> = subjects.iter().map(judges_of).collect();
    let observer = observer.map(|observer| observer as Observer<'_>);
    let summary =
        stop_loop::run(program, options, Panel { subjects, judges: &mut judges, observer });

    let error = summary.error.map(|error| error.to_string());
    let mut runs = Vec::new();
    for (subject, judges) in subjects.iter().zip(judges) {
        for judge in judges {
            let (target, view) = ((process.arch, process.os), judge.outcome.view);
            let mut run = Run::new(&program.name, target, judge.sampler, &subject.name, view);
            judge.report(&mut run, summary.is_whole);
            run.functions.clone_from(&summary.functions);
            run.error.clone_from(&error);
            (run.exit_status, run.threads) = (summary.exit_status, summary.threads.unwrap_or(1));
            run.modules.clone_from(&summary.modules);
            run.unknown_calls.clone_from(&summary.unknown_calls);
            if summary.is_whole && run.verdicts.judged() == 0 {
                run.error = Some(Error::NothingJudged.to_string());
            }
            run.as_expected = run.error.is_none()
                && run.absent_faults.is_empty()
                && run.unexpected().count() == 0;
            runs.push(run);
        }
    }
    Observed { runs, error }
}
