//! Compares what unwinders say with and without a mutant, whatever the scenario itself asks for.
//!
//! The judge hears each witness under every sampler, and at some [`Rigour`]. An answer that fails
//! one rigour already can still be spoilt at a milder one.

use std::{
    hash::{Hash, Hasher},
    ops::ControlFlow,
};

use rustc_hash::FxHasher;
use stepwind_emu::{Judgement, Options, Program, Sampler, Stop, Subject, Verdict, observe};

use super::score::Fate;

/// How much of an answer is judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rigour {
    Frames,
    StatedRegisters,
    AllRegisters,
}

/// The digest and the verdict of each answer of one run, in order.
pub(super) struct Verdicts(Vec<(u64, Verdict)>);

/// A run in which every witness is judged.
pub(super) struct Hearing<'a> {
    pub program: &'a Program,
    pub witnesses: Vec<Subject<'a>>,
    pub options: &'a Options,
    pub rigour: Rigour,
}

impl Rigour {
    pub const ALL: [Self; 3] = [Self::Frames, Self::StatedRegisters, Self::AllRegisters];
}

impl Hearing<'_> {
    pub fn verdicts(self) -> Verdicts {
        let mut verdicts = Vec::new();
        self.hold(|answer, _| {
            verdicts.push(answer);
            ControlFlow::Continue(())
        });
        Verdicts(verdicts)
    }

    /// Where this run first departs from `original`.
    pub fn first_difference(self, original: &Verdicts) -> Option<String> {
        let (mut before, mut place) = (original.0.iter(), None);
        let error = self.hold(|answer, describe| {
            if before.next() == Some(&answer) {
                return ControlFlow::Continue(());
            }
            place = Some(describe());
            ControlFlow::Break(())
        });
        place.or(error).or_else(|| before.next().map(|_| "the run ends early".into()))
    }

    /// The worst change from `original`, and its first place. `None` if no judged answer changes.
    pub fn worst_change(self, original: &Verdicts) -> Option<(Fate, String)> {
        let (mut before, mut worst) = (original.0.iter(), None::<(Fate, String)>);
        // Answers hold no registers at the mildest rigour, and at the strictest few witnesses are exact.
        let sorts_the_rest = self.rigour == Rigour::StatedRegisters;
        self.hold(|(digest, verdict), describe| {
            let Some(&(old_digest, old_verdict)) = before.next() else {
                return ControlFlow::Break(());
            };
            let fate = match (old_verdict, verdict) {
                (Verdict::Exact, now) if now.is_inexact() => Fate::Missed,
                _ if digest == old_digest || !sorts_the_rest => return ControlFlow::Continue(()),
                (_, Verdict::Exact) => Fate::Harmless,
                _ => Fate::Masked,
            };
            if worst.as_ref().is_none_or(|worst| fate < worst.0) {
                worst = Some((fate, format!("{}: {old_verdict}, now {verdict}", describe())));
            }
            if fate == Fate::Missed { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        worst
    }

    /// Gives the error that ended the run, if one did.
    fn hold(
        mut self,
        mut heard: impl FnMut((u64, Verdict), &dyn Fn() -> String) -> ControlFlow<()>,
    ) -> Option<String> {
        let mut options = self.options.clone();
        (options.only, options.skip) = Default::default();
        options.samplers = Sampler::ALL.into();
        options.registers = self.rigour != Rigour::Frames;
        for witness in &mut self.witnesses {
            witness.all_registers = self.rigour == Rigour::AllRegisters;
        }
        let observed = observe(self.program, &mut self.witnesses, &options, |stop| {
            stop.judgements()
                .try_for_each(|said| heard((digest(&said), said.verdict()), &|| place(&said, stop)))
        });
        observed.error
    }
}

/// All that the judge looks at: each frame's place, stack pointer and registers.
fn digest(said: &Judgement<'_>) -> u64 {
    let (answer, mut hasher) = (said.answer(), FxHasher::default());
    answer.registers().hash(&mut hasher);
    answer.frames().iter().for_each(|frame| (frame.location, frame.sp).hash(&mut hasher));
    hasher.finish()
}

fn place(said: &Judgement<'_>, stop: &Stop<'_>) -> String {
    let function = stop.function();
    let offset = stop.pc() - function.range.start;
    format!("{} under {}, at {}+{offset}", said.unwinder(), said.sampler(), function.name)
}
