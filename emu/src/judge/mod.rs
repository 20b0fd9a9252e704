//! Asks an unwinder for the stack at each stop, and keeps its score.

mod blame;
mod breaks;
mod causes;
mod compare;
mod difference;
pub mod external;
mod faults;
mod findings;
mod guard;
mod naming;
mod open_end;
mod places;
mod reading;
mod registers;
mod sampler;
mod streak;
mod testimony;
mod tiers;
mod walk;

pub(crate) use blame::{Tables, row};
use causes::Causes;
use faults::{Account, Faults};
use findings::Findings;
pub(crate) use places::is_marked;
use sampler::SampledMemory;
pub(crate) use testimony::Testimony;
use unwind_core::{
    Answer, CodeTable, Ending, Frame, Location, Process, Sample, StackWords, UnwindError, Unwinder,
    View,
};
pub(crate) use walk::Walk;

use crate::{
    code::{Code, SiteId, cycles::Cycles},
    model::{
        CycleModel, Finding, Options, Run, Sampler, Subject, Verdict,
        report::{FrameName, NamedFrame, Share},
    },
    oracle::Context,
    tracee::Tracee,
};

/// Everything about one stop that is the same for every unwinder.
pub(crate) struct Moment<'a> {
    pub(crate) number: u64,
    /// The thread's place among those that there have been, from 1.
    pub(crate) thread: u32,
    pub(crate) site: SiteId,
    pub(crate) pc: u64,
    pub(crate) sp: u64,
    pub(crate) cycles: Cycles,
    pub(crate) is_judged: bool,
    pub(crate) tracee: &'a dyn Tracee,
    /// As much of the stack as the tracee can lend.
    pub(crate) stack_words: StackWords<'a>,
    pub(crate) code: &'a Code,
    pub(crate) context: &'a Context<'a>,
    pub(crate) process: &'a Process,
    pub(crate) code_table: &'a CodeTable,
    pub(crate) tables: &'a Tables,
}

/// What an unwinder said at the latest stop, and how that was judged.
#[derive(Clone)]
pub(crate) struct Outcome {
    pub(crate) view: View,
    sampler: Sampler,
    reads_sframe: bool,
    pub(crate) answer: Answer,
    pub(crate) error: Option<UnwindError>,
    pub(crate) verdict: Verdict,
    account: Account,
    mismatch: Option<registers::Mismatch>,
    /// Whether the answer skips the last frame of an open-ended stack, and goes on beyond it.
    passes_end: bool,
}

/// Judges one unwinder under one sampler.
pub(crate) struct Judge {
    pub(crate) sampler: Sampler,
    /// That sampler's [reach](Sampler::reach).
    reach: u64,
    pub(crate) outcome: Outcome,
    /// Why the unwinder could not attach, which makes every stop `crashed`.
    pub(crate) unattached: Option<UnwindError>,
    /// Only a guest unwinder has one.
    pub(crate) walk: Option<Box<Walk>>,
    /// If another thread has asked for these stops already, what it heard.
    pub(crate) testimony: Option<Testimony>,
    all_registers: bool,
    findings: Findings,
    /// Indexed by verdict.
    verdicts: [Total; Verdict::ALL.len()],
    rootless: Total,
    stops_in_window: u64,
    scratch: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Total {
    stops: u64,
    cycles: Cycles,
}

/// Attaches an unwinder. The error is what each of its stops should say.
pub(crate) fn attach(unwinder: &mut dyn Unwinder, process: &Process) -> Option<UnwindError> {
    guard::silence_caught_panics();
    let mut error = None;
    guard::guarded(&mut error, || unwinder.attach(process));
    Some(UnwindError::Crashed(format!("cannot attach: {}", error?)))
}

impl Judge {
    pub(crate) fn new(
        subject: &Subject<'_>,
        sampler: Sampler,
        process: &Process,
        options: &Options,
    ) -> Self {
        let registers = options.registers || subject.all_registers;
        let outcome = Outcome {
            view: subject.unwinder.view(),
            sampler,
            reads_sframe: subject.reads_sframe,
            answer: if registers { Answer::with_registers() } else { Answer::default() },
            error: None,
            verdict: Verdict::Unjudged,
            account: Account::Unexpected,
            mismatch: None,
            passes_end: false,
        };
        let run = Run::new("", (process.arch, process.os), sampler, &subject.name, outcome.view);
        let listed = options.baseline.as_ref().and_then(|baseline| baseline.causes(&run));
        let causes = Causes::new(listed.cloned().unwrap_or_default());
        let faults = Faults::new(&subject.expectation, process, sampler);
        Self {
            sampler,
            reach: sampler.reach(process),
            outcome,
            unattached: None,
            walk: subject.guest.as_ref().map(|_| Box::default()),
            testimony: None,
            all_registers: subject.all_registers,
            findings: Findings::new(faults, causes, options.keep),
            verdicts: Default::default(),
            rootless: Total::default(),
            stops_in_window: 0,
            scratch: Vec::new(),
        }
    }

    #[inline(always)]
    pub(crate) fn judge(&mut self, unwinder: &mut dyn Unwinder, moment: &Moment<'_>) {
        let verdict = match &mut self.testimony {
            _ if !moment.is_judged => self.outcome.clear(),
            Some(testimony) => testimony.verdict(moment.number, &mut self.outcome),
            None => self.ask(unwinder, moment),
        };
        self.outcome.verdict = verdict;
        self.verdicts[verdict as usize].add(moment.cycles);
        self.stops_in_window +=
            u64::from(moment.is_judged && moment.context.in_window(self.outcome.view));
        if verdict.is_inexact() {
            self.record(unwinder, moment);
        }
    }

    /// Asks at a stop for which another thread's judge keeps the score.
    #[inline(always)]
    pub(crate) fn testify(&mut self, unwinder: &mut dyn Unwinder, moment: &Moment<'_>) {
        self.outcome.verdict = self.ask(unwinder, moment);
        if self.outcome.verdict.is_inexact() {
            self.testimony.get_or_insert_default().add(moment.number, &self.outcome);
        }
    }

    #[inline(never)]
    fn record(&mut self, unwinder: &mut dyn Unwinder, moment: &Moment<'_>) {
        let mut explain = |frame| {
            let ask = |sample: &Sample<'_>| {
                guard::guarded(&mut None, || Ok(unwinder.explain(sample, frame)))
            };
            moment.with_sample(self.sampler, ask)?
        };
        self.outcome.account = self.findings.record(&self.outcome, moment, &mut explain);
        if !self.outcome.reaches_root(moment) {
            self.rootless.add(moment.cycles);
        }
    }

    #[inline(always)]
    fn ask(&mut self, unwinder: &mut dyn Unwinder, moment: &Moment<'_>) -> Verdict {
        self.outcome.clear();
        if self.unattached.is_some() || self.walk.is_some() {
            return self.ask_no_unwinder(moment);
        }
        let Outcome { view, answer, error, .. } = &mut self.outcome;
        let ending = moment
            .with_memory(SampledMemory::new(self.sampler, self.reach, moment), |sample| {
                guard::guarded(error, || unwinder.unwind(sample, answer))
            });
        let is_plain = ending == Some(Ending::Root) && !answer.wants_registers();
        if is_plain && moment.context.stack(*view).is_just_the_code(answer.frames()) {
            return Verdict::Exact;
        }
        self.assess(ending, moment)
    }

    /// For one that could not attach, and for one in the guest, which the session has asked.
    #[cold]
    fn ask_no_unwinder(&mut self, moment: &Moment<'_>) -> Verdict {
        let Some(walk) = self.walk.as_mut().filter(|_| self.unattached.is_none()) else {
            self.outcome.error.clone_from(&self.unattached);
            return Verdict::Crashed;
        };
        self.findings.faults.note_region(moment.context.region());
        let Some(ending) = walk.answer(&mut self.outcome.answer, moment) else {
            return Verdict::Unjudged;
        };
        let ending = ending.map_err(|error| self.outcome.error = Some(error));
        self.assess(ending.ok(), moment)
    }

    /// With no `ending`, the outcome has the error.
    #[inline(never)]
    fn assess(&mut self, ending: Option<Ending>, moment: &Moment<'_>) -> Verdict {
        self.outcome.passes_end =
            moment.context.is_open_ended() && open_end::cut(&mut self.outcome, moment);
        let Outcome { view, answer, error, mismatch, passes_end, .. } = &mut self.outcome;
        if ending == Some(Ending::Declined) {
            return Verdict::Declined;
        } else if let Some(UnwindError::Crashed(_) | UnwindError::TooManyFrames) = error {
            return Verdict::Crashed;
        }
        let truth = moment.context.stack(*view);
        let mut verdict = compare::compare(answer.frames(), truth, &mut self.scratch);
        if verdict == Verdict::Truncated
            && compare::ends_at(answer.frames(), truth, moment.context.optional_tail())
        {
            verdict = Verdict::Exact;
        }
        if *passes_end {
            verdict = Verdict::Skipped;
        }
        if answer.wants_registers() && matches!(verdict, Verdict::Exact | Verdict::Truncated) {
            *mismatch = registers::first_mismatch(answer, *view, moment);
            if self.all_registers && mismatch.is_none() {
                *mismatch = registers::first_omission(answer, *view, moment);
            }
        }
        if mismatch.is_some() { Verdict::Wrong } else { verdict }
    }

    /// The latest stop as a finding that has counted nothing yet.
    pub(crate) fn example(&self, moment: &Moment<'_>, explain: blame::Explain<'_>) -> Finding {
        let mut finding = findings::example(&self.outcome, moment, explain);
        if self.outcome.verdict.is_inexact() {
            self.findings.faults.attribute(self.outcome.account, &mut finding);
        }
        finding
    }

    /// Takes note of where control went after the last inexact stop.
    pub(crate) fn finish(&mut self, code: &Code) {
        self.findings.faults.note_progress(code);
    }

    /// Writes the score into `run`. Faults can only be called absent from a run that `is_whole`.
    pub(crate) fn report(self, run: &mut Run, is_whole: bool) {
        for verdict in Verdict::ALL {
            let Share { stops, cycles } = self.verdicts[verdict as usize].into();
            (run.verdicts[verdict], run.verdict_cycles[verdict]) = (stops, cycles);
        }
        run.stops = self.verdicts.iter().map(|total| total.stops).sum();
        run.cycles = self.verdicts.iter().map(|total| total.cycles).sum::<Cycles>().whole();
        if run.cycle_model == CycleModel::Detailed && run.verdicts[Verdict::Exact] > 0 {
            // The rounding falls to the exact stops, so that the shares add up.
            let others = Verdict::ALL.into_iter().filter(|&verdict| verdict != Verdict::Exact);
            let others = others.map(|verdict| run.verdict_cycles[verdict]).sum();
            run.verdict_cycles[Verdict::Exact] = run.cycles.saturating_sub(others);
        }
        (run.rootless, run.stops_in_window) = (self.rootless.into(), self.stops_in_window);
        if is_whole {
            run.absent_faults = self.findings.faults.absent().map(ToString::to_string).collect();
        }
        run.as_expected = run.absent_faults.is_empty() && !self.findings.has_unexpected;
        self.findings.report(run);
        self.walk.into_iter().for_each(|walk| walk.report(run));
    }
}

impl Outcome {
    /// Forgets the last stop, and gives the verdict of one at which nobody is asked.
    #[inline(always)]
    fn clear(&mut self) -> Verdict {
        self.answer.clear();
        (self.error, self.mismatch) = (None, None);
        Verdict::Unjudged
    }

    pub(crate) fn is_expected(&self) -> bool {
        !self.verdict.is_inexact() || self.account.is_expected()
    }

    /// The frames that count. An unwinder that crashed or declined gave none.
    fn frames(&self) -> &[Frame] {
        match self.verdict {
            Verdict::Crashed | Verdict::Declined => &[],
            _ => self.answer.frames(),
        }
    }

    fn reaches_root(&self, moment: &Moment<'_>) -> bool {
        let root = moment.context.stack(self.view).frames().next_back();
        self.passes_end
            || root.zip(self.frames().last()).is_some_and(|(root, last)| root.is(&last.location))
    }
}

impl Moment<'_> {
    pub(crate) fn with_sample<T>(&self, sampler: Sampler, ask: impl FnOnce(&Sample<'_>) -> T) -> T {
        self.with_memory(SampledMemory::new(sampler, sampler.reach(self.process), self), ask)
    }

    #[inline(always)]
    fn with_memory<T>(&self, memory: SampledMemory<'_>, ask: impl FnOnce(&Sample<'_>) -> T) -> T {
        let mut sample = Sample::new(self.pc, self.sp, self.tracee, &memory, self.context.bounds());
        sample.code_table = self.code_table;
        ask(&sample)
    }

    pub(crate) fn name(&self, location: Location) -> FrameName {
        self.code.symbols.name(location, self.tracee)
    }

    fn named(&self, location: Location) -> NamedFrame {
        let module = self.code.symbols.module_name(location);
        NamedFrame { name: self.name(location), module, method: None, optional: false }
    }

    pub(crate) fn named_truth(&self, view: View) -> Vec<NamedFrame> {
        let name = |location, optional| NamedFrame { optional, ..self.named(location) };
        self.context
            .stack(view)
            .frames()
            .map(|frame| name(frame.location, frame.optional))
            .collect()
    }

    pub(crate) fn named_answer(&self, frames: &[Frame]) -> Vec<NamedFrame> {
        let name =
            |frame: &Frame| NamedFrame { method: Some(frame.method), ..self.named(frame.location) };
        frames.iter().map(name).collect()
    }
}

impl Total {
    #[inline]
    fn add(&mut self, cycles: Cycles) {
        self.stops += 1;
        self.cycles += cycles;
    }
}

impl From<Total> for Share {
    fn from(total: Total) -> Self {
        Self { stops: total.stops, cycles: total.cycles.whole() }
    }
}
