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
mod places;
mod reading;
mod registers;
mod sampler;
mod streak;
mod tiers;
mod walk;

pub(crate) use blame::Tables;
use causes::Causes;
use faults::{Account, Faults};
use findings::Findings;
pub(crate) use places::is_marked;
use sampler::SampledMemory;
use unwind_core::{
    Answer, CodeTable, Ending, Frame, Location, Process, Sample, StackWords, UnwindError, Unwinder,
    View,
};
pub(crate) use walk::Walk;

use crate::{
    code::{Code, SiteId, cycles::Cycles},
    model::{
        Finding, Options, Run, Sampler, Subject, Verdict,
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
pub(crate) struct Outcome {
    pub(crate) view: View,
    sampler: Sampler,
    pub(crate) answer: Answer,
    pub(crate) error: Option<UnwindError>,
    pub(crate) verdict: Verdict,
    account: Account,
    mismatch: Option<registers::Mismatch>,
}

/// Judges one unwinder under one sampler.
pub(crate) struct Judge {
    pub(crate) sampler: Sampler,
    pub(crate) outcome: Outcome,
    /// Why the unwinder could not attach, which makes every stop `crashed`.
    pub(crate) unattached: Option<UnwindError>,
    /// Only a guest unwinder has one.
    pub(crate) walk: Option<Box<Walk>>,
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
    let error = guard::guarded(|| unwinder.attach(process)).err()?;
    Some(UnwindError::Crashed(format!("cannot attach: {error}")))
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
            answer: if registers { Answer::with_registers() } else { Answer::default() },
            error: None,
            verdict: Verdict::Unjudged,
            account: Account::Unexpected,
            mismatch: None,
        };
        let run = Run::new("", (process.arch, process.os), sampler, &subject.name, outcome.view);
        let listed = options.baseline.as_ref().and_then(|baseline| baseline.causes(&run));
        let causes = Causes::new(listed.cloned().unwrap_or_default());
        Self {
            sampler,
            outcome,
            unattached: None,
            walk: subject.guest.as_ref().map(|_| Box::default()),
            all_registers: subject.all_registers,
            findings: Findings::new(Faults::new(&subject.expectation, process, sampler), causes),
            verdicts: Default::default(),
            rootless: Total::default(),
            stops_in_window: 0,
            scratch: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn judge(&mut self, unwinder: &mut dyn Unwinder, moment: &Moment<'_>) {
        self.outcome.answer.clear();
        (self.outcome.error, self.outcome.mismatch) = (None, None);
        let verdict = if moment.is_judged { self.ask(unwinder, moment) } else { Verdict::Unjudged };
        self.outcome.verdict = verdict;
        self.verdicts[verdict as usize].add(moment.cycles);
        self.stops_in_window +=
            u64::from(moment.is_judged && moment.context.in_window(self.outcome.view));
        if verdict.is_inexact() {
            let mut explain = |frame| {
                let ask =
                    |sample: &Sample<'_>| guard::guarded(|| Ok(unwinder.explain(sample, frame)));
                moment.with_sample(self.sampler, ask).ok()?
            };
            self.outcome.account = self.findings.record(&self.outcome, moment, &mut explain);
            if !self.outcome.reaches_root(moment) {
                self.rootless.add(moment.cycles);
            }
        }
    }

    #[inline]
    fn ask(&mut self, unwinder: &mut dyn Unwinder, moment: &Moment<'_>) -> Verdict {
        let Outcome { view, answer, error, mismatch, .. } = &mut self.outcome;
        if self.unattached.is_some() {
            error.clone_from(&self.unattached);
            return Verdict::Crashed;
        }
        let ending = match &mut self.walk {
            Some(walk) => {
                self.findings.faults.note_region(moment.context.region());
                walk.answer(answer, moment)
            }
            None => Some(moment.with_sample(self.sampler, |sample| {
                guard::guarded(|| unwinder.unwind(sample, answer))
            })),
        };
        match ending {
            None => return Verdict::Unjudged,
            Some(Ok(Ending::Declined)) => return Verdict::Declined,
            Some(Ok(_)) => {}
            Some(Err(reason)) => {
                if let UnwindError::Crashed(_) | UnwindError::TooManyFrames = error.insert(reason) {
                    return Verdict::Crashed;
                }
            }
        }
        let truth = moment.context.stack(*view);
        let mut verdict = compare::compare(answer.frames(), truth, &mut self.scratch);
        if verdict == Verdict::Truncated
            && compare::ends_at(answer.frames(), truth, moment.context.optional_tail())
        {
            verdict = Verdict::Exact;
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
        (run.rootless, run.stops_in_window) = (self.rootless.into(), self.stops_in_window);
        if is_whole {
            run.absent_faults = self.findings.faults.absent().map(ToString::to_string).collect();
        }
        self.findings.report(run);
        self.walk.into_iter().for_each(|walk| walk.report(run));
    }
}

impl Outcome {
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
        root.zip(self.frames().last()).is_some_and(|(root, last)| root.is(&last.location))
    }
}

impl Moment<'_> {
    #[inline]
    pub(crate) fn with_sample<T>(&self, sampler: Sampler, ask: impl FnOnce(&Sample<'_>) -> T) -> T {
        let memory = SampledMemory::new(sampler, self);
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
