//! Runs a program, and judges every unwinder under every sampler along the way.

mod boot;
mod carried;
mod doubts;
mod ending;
mod error;
mod generated;
mod guest;
mod guest_unwinders;
mod helpers;
mod launch;
mod limits;
mod marked;
mod modules;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod native;
mod panel;
mod passes;
mod preload;
mod process;
mod relay;
mod repeats;
mod revisions;
mod stop;
mod stop_loop;
mod stopwatch;
mod threads;
mod window;

use std::ops::ControlFlow;

use error::Error;
use helpers::Helpers;
use panel::{Observer, Panel, Role};
use passes::Knowledge;
pub use stop::{Judgement, Stop};

use crate::{
    judge::Judge,
    model::{Options, Program, Run, Subject},
    oracle::Pass,
    output,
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
/// A binary that builds frames by hand is first run with no unwinder, and one that has been asked
/// up to that point is attached and asked afresh.
///
/// There is one run for each subject and, within that, for each sampler. If the program faults or
/// fails the oracle's audit, each of them has that [`error`](Run::error).
pub fn check(program: &Program, subjects: &mut [Subject<'_>], options: &Options) -> Vec<Run> {
    judge(program, subjects, options, None, None).runs
}

/// Like [`check`], and shares a long run among as many as `threads`. The runs are the same.
///
/// Each further thread runs the program again, with unwinders of its own from `copies`. Those must
/// answer at any stop as `subjects` would, whichever stops they were asked at before. A run with
/// a subject that [remembers](Subject::remembers), or with a guest, takes one thread, as does a native one.
pub fn check_in_parallel<'s>(
    program: &Program,
    subjects: &mut [Subject<'_>],
    options: &Options,
    threads: usize,
    copies: impl Fn() -> Vec<Subject<'s>> + Sync,
) -> Vec<Run> {
    let is_shared = threads > 1
        && !program.is_native()
        && subjects.iter().all(|it| it.guest.is_none() && !it.remembers);
    let helpers = is_shared.then(|| Helpers { count: threads - 1, subjects: &copies });
    judge(program, subjects, options, None, helpers).runs
}

/// Like [`check`], and shows each stop to `observer`, which can end the run there by breaking.
/// That is no error, and no fault then counts as absent. `subjects` may be empty.
pub fn observe(
    program: &Program,
    subjects: &mut [Subject<'_>],
    options: &Options,
    mut observer: impl FnMut(&Stop<'_>) -> ControlFlow<()>,
) -> Observed {
    judge(program, subjects, options, Some(&mut observer), None)
}

/// For each subject, one for each sampler.
fn judges_of(subjects: &[Subject<'_>], program: &Program, options: &Options) -> Vec<Vec<Judge>> {
    let judges = |subject| {
        let judge = |sampler| Judge::new(subject, sampler, &program.process, options);
        guest_unwinders::samplers(subject, options).into_iter().map(judge).collect()
    };
    subjects.iter().map(judges).collect()
}

/// Runs the program once.
fn pass(
    program: &Program,
    options: &Options,
    panel: Panel<'_, '_>,
    pass: Pass,
    known: &Knowledge,
) -> stop_loop::Summary {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    if let Some(launch) = program.launch.as_ref().filter(|launch| launch.native) {
        return native::run((program, launch), options, panel, (pass, known));
    }
    stop_loop::run(program, options, panel, pass, known)
}

fn judge(
    program: &Program,
    subjects: &mut [Subject<'_>],
    options: &Options,
    mut observer: Option<Observer<'_>>,
    helpers: Option<Helpers<'_, '_>>,
) -> Observed {
    let process = &program.process;
    let guests = subjects.iter().filter_map(|subject| subject.guest.as_ref());
    let options =
        &Options { guests: guests.map(|it| it.function.clone()).collect(), ..options.clone() };
    let mut judges = Vec::new();
    let all_registers = options.registers || subjects.iter().any(|subject| subject.all_registers);
    let mut summary =
        passes::run(program, options, (observer.is_some(), all_registers), |pass, known| {
            judges = judges_of(subjects, program, options);
            if let Err(error) = guest_unwinders::check(program, subjects, options) {
                return stop_loop::Summary { error: Some(error), ..Default::default() };
            }
            let observer = observer.as_mut().map(|observer| &mut **observer as Observer<'_>);
            let panel = Panel { subjects, judges: &mut judges, observer, role: Role::Alone };
            match helpers {
                Some(helpers) => helpers.run((program, options), panel, (pass, known)),
                None => self::pass(program, options, panel, pass, known),
            }
        });
    if let Some((path, bytes)) = summary.output.take()
        && let Err(cause) = output::replace(&path, &bytes)
    {
        summary.error.get_or_insert(Error::Output(path, cause));
    }

    let error = summary.error.map(|error| error.to_string());
    let mut runs = Vec::new();
    for (subject, judges) in subjects.iter().zip(judges) {
        for judge in judges {
            let (target, view) = ((process.arch, process.os), judge.outcome.view);
            let mut run = Run::new(&program.name, target, judge.sampler, &subject.name, view);
            (run.cycle_model, run.repeats) = (options.cycles, summary.repeats);
            run.native = program.is_native();
            // A fault may lie in the very stops that `--distinct` leaves out.
            judge.report(&mut run, summary.is_whole && summary.repeats == 0);
            run.functions.clone_from(&summary.functions);
            run.error.clone_from(&error);
            (run.exit_status, run.threads) = (summary.exit_status, summary.threads.unwrap_or(1));
            run.modules.clone_from(&summary.modules);
            run.unknown_calls.clone_from(&summary.unknown_calls);
            run.opened_files.clone_from(&summary.opened_files);
            run.unjudged.clone_from(&summary.unjudged);
            if summary.is_whole && run.verdicts.judged() == 0 {
                let is_narrowed = !options.only.is_empty() || !options.skip.is_empty();
                let error = if is_narrowed || run.unjudged.is_empty() {
                    Error::NothingJudged
                } else {
                    Error::AllInDoubt
                };
                run.error = Some(error.to_string());
            }
            run.as_expected &= run.error.is_none();
            runs.push(run);
        }
    }
    Observed { runs, error }
}
