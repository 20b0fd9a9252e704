//! Runs a program, and shows what the oracle saw or what the judge made of a planted answer.

use std::ops::ControlFlow;

use stepwind_emu::{Options, Program, Run, Stop, Subject, check, observe, report::FrameName};
use unwind_core::{Answer, Ending, Frame, Method, Process, Sample, UnwindError, Unwinder, View};

pub fn each_stop(program: &Program, mut look: impl FnMut(&Stop<'_>)) -> Option<String> {
    let observer = |stop: &Stop<'_>| {
        look(stop);
        ControlFlow::Continue(())
    };
    observe(program, &mut [], &Options::default(), observer).error
}

/// The true stacks in the order they occur, without offsets, repeats or the root. An optional frame
/// ends in `?`, and a stretch of unjudged stops is `-`.
#[track_caller]
pub fn stacks(program: &Program, view: View) -> Vec<String> {
    let mut stacks = Vec::new();
    let error = each_stop(program, |stop| {
        let frames = stop.named_truth(view);
        let names = frames.iter().filter(|frame| frame.name.base() != Program::ROOT).map(|frame| {
            let name = match &frame.name {
                FrameName::Script { script, tier, inline_depth } => {
                    format!("{script}:{tier}{}", "^".repeat(usize::from(*inline_depth)))
                }
                other => other.base().to_owned(),
            };
            if frame.optional { name + "?" } else { name }
        });
        stacks.push(if stop.is_judged() {
            names.collect::<Vec<_>>().join(" ")
        } else {
            "-".into()
        });
    });
    assert_eq!(error, None, "on {}, after {stacks:?}", program.process.arch);
    stacks.dedup();
    stacks
}

/// Asserts that the run ends in an error that has each of `parts`.
#[track_caller]
pub fn assert_fails(program: &Program, parts: &[&str]) {
    let error = each_stop(program, |_| {}).unwrap_or("no error".into());
    assert!(parts.iter().all(|part| error.contains(part)), "{}: {error}", program.process.arch);
}

struct Planted<F>(View, F);

impl<F: FnMut(&Sample<'_>, &mut Answer) -> Result<Ending, UnwindError>> Unwinder for Planted<F> {
    fn view(&self) -> View {
        self.0
    }

    fn attach(&mut self, _: &Process) -> Result<(), UnwindError> {
        Ok(())
    }

    fn unwind(&mut self, sample: &Sample<'_>, answer: &mut Answer) -> Result<Ending, UnwindError> {
        self.1(sample, answer)
    }
}

pub fn planted<'a>(
    view: View,
    unwind: impl FnMut(&Sample<'_>, &mut Answer) -> Result<Ending, UnwindError> + 'a,
) -> Subject<'a> {
    Subject::new("planted", Box::new(Planted(view, unwind)))
}

/// Answers with the true stacks of an earlier run, after `edit` has been at them. It is told the
/// name of the innermost region at the stop, or else of the function.
pub fn edited<'a>(
    program: &Program,
    view: View,
    mut edit: impl FnMut(&str, &mut Vec<Frame>) + 'a,
) -> Subject<'a> {
    let mut recorded = Vec::new();
    each_stop(program, |stop| {
        let frames = stop.truth(view).frames().map(|truth| {
            let mut frame = Frame::new(truth.location, Method::Unspecified);
            frame.sp = truth.sp;
            frame
        });
        let place = stop.function().regions_at(stop.pc()).next().unwrap_or(&stop.function().name);
        if stop.is_judged() {
            recorded.push((place.to_owned(), frames.collect::<Vec<_>>()));
        }
    });
    let mut recorded = recorded.into_iter();
    planted(view, move |_, answer| {
        let (place, mut frames) = recorded.next().unwrap();
        edit(&place, &mut frames);
        frames.into_iter().try_for_each(|frame| answer.push(frame)).map(|()| Ending::Root)
    })
}

pub fn run(program: &Program, subject: Subject<'_>) -> Run {
    run_with(program, subject, |_| {})
}

pub fn run_with(program: &Program, subject: Subject<'_>, set: impl FnOnce(&mut Options)) -> Run {
    let mut options = Options::default();
    set(&mut options);
    check(program, &mut [subject], &options).remove(0)
}
