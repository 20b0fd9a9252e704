//! Compares answers with those of the unmutated run, to tell a mutant that scenarios miss from one
//! that there is nothing to miss about.
//!
//! Each unwinder is asked at every stop under every sampler, whatever the scenario asks for. What
//! is compared is all that a judge could look at: each frame's place, stack pointer and registers,
//! and whether the unwinder declined or crashed.

use std::{
    hash::{Hash, Hasher},
    ops::ControlFlow,
};

use rustc_hash::FxHasher;
use stepwind_emu::{Options, Program, Sampler, Stop, Subject, observe};
use unwind_core::{Answer, Ending, UnwindError};

/// A digest of each answer of one run, in order.
pub(super) struct Testimony(Vec<u64>);

impl Testimony {
    pub fn take(program: &Program, witnesses: Vec<Subject<'_>>, options: &Options) -> Self {
        let mut digests = Vec::new();
        question(program, witnesses, options, |digest| {
            digests.push(digest);
            true
        });
        Self(digests)
    }

    /// Where a mutated run first departs from this one.
    pub fn first_difference(
        &self,
        program: &Program,
        witnesses: Vec<Subject<'_>>,
        options: &Options,
    ) -> Option<String> {
        let mut digests = self.0.iter();
        question(program, witnesses, options, |digest| digests.next() == Some(&digest))
            .or_else(|| digests.next().map(|_| "the run ends early".into()))
    }
}

/// Runs until `accept` refuses an answer's digest or the program fails, and says where that was.
fn question(
    program: &Program,
    mut witnesses: Vec<Subject<'_>>,
    options: &Options,
    mut accept: impl FnMut(u64) -> bool,
) -> Option<String> {
    let (mut answer, mut refused) = (Answer::with_registers(), None);
    let mut attached = vec![Ok(()); witnesses.len()];
    let mut last_pc = None;
    let observed = observe(program, &mut [], options, |stop| {
        let is_revised = program.revisions.iter().any(|revision| revision.at == stop.pc());
        let attaches = last_pc.replace(stop.pc()).is_none() || is_revised;
        for (witness, attached) in witnesses.iter_mut().zip(&mut attached) {
            if attaches {
                *attached = witness.unwinder.attach(stop.process());
            }
            for sampler in Sampler::ALL {
                answer.clear();
                let ending = match attached {
                    Ok(()) => {
                        stop.with_sample(sampler, |s| witness.unwinder.unwind(s, &mut answer))
                    }
                    Err(_) => Err(UnwindError::Crashed(String::new())),
                };
                let crashed =
                    matches!(ending, Err(UnwindError::Crashed(_) | UnwindError::TooManyFrames));
                if !accept(digest(&answer, (crashed, ending == Ok(Ending::Declined)))) {
                    refused = Some(place(&witness.name, sampler, stop));
                    return ControlFlow::Break(());
                }
            }
        }
        ControlFlow::Continue(())
    });
    refused.or(observed.error)
}

pub(super) fn digest(answer: &Answer, ending: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    (ending, answer.registers()).hash(&mut hasher);
    answer.frames().iter().for_each(|frame| (frame.location, frame.sp).hash(&mut hasher));
    hasher.finish()
}

pub(super) fn place(unwinder: &str, sampler: Sampler, stop: &Stop<'_>) -> String {
    let function = stop.function();
    let note = if stop.is_judged() { "" } else { ", unjudged" };
    let offset = stop.pc() - function.range.start;
    format!("{unwinder} under {sampler}, at {}+{offset}{note}", function.name)
}
