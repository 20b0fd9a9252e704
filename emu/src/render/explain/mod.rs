//! Everything about one stop: the code, the registers, the stack, and what each unwinder made of it.

mod answer;
mod code;
mod memory;
mod place;

use std::ops::Range;

use code::Neighbourhoods;
pub use place::Place;

use super::{Page, Tone};
use crate::{Judgement, Program, Stop, Subject, judge, program::Function};

/// What the maker of a program knows about its memory. `()` knows nothing.
pub trait Legend {
    /// What a word in a frame of `function` is for. `offset` counts from the frame's CFA, which is
    /// its caller's stack pointer at the call.
    fn slot(&self, _function: &Function, _offset: i64, _value: u64) -> Option<String> {
        None
    }

    /// The names of the words at [`Process::runtime`](unwind_core::Process::runtime).
    fn runtime_fields(&self) -> &[String] {
        &[]
    }
}

impl Legend for () {}

/// Explains the stops of one run of a program.
pub struct Explainer<'a> {
    pub(super) program: &'a Program,
    legend: &'a dyn Legend,
    twins: Vec<Subject<'a>>,
    /// The modules that the twins were last told of.
    attached: Vec<Range<u64>>,
    code: Neighbourhoods,
}

impl<'a> Explainer<'a> {
    /// `twins` are second instances of the unwinders being judged. They are asked for their rules,
    /// so that explaining one stop cannot change the answer at a later one.
    pub fn new(program: &'a Program, legend: &'a dyn Legend, twins: Vec<Subject<'a>>) -> Self {
        Self { program, legend, twins, attached: Vec::new(), code: Neighbourhoods::default() }
    }

    /// The state at `stop`, then each of these answers beside the truth.
    pub(super) fn page(&mut self, stop: &Stop<'_>, judgements: &[Judgement<'_>]) -> Page {
        let (function, process) = (stop.function(), stop.process());
        let offset = stop.pc() - function.range.start;
        let mut page = Page::new();
        page.line(
            Tone::Strong.of(format!("stop {}: {}+{offset}", stop.number(), function.name)).then(
                Tone::Dim,
                format_args!("  in {} on {} {}", self.program.name, process.arch, process.os),
            ),
        );
        page.nest(2, self.code.around(stop));

        let mut blamed = Vec::new();
        for judgement in judgements {
            let finding = judgement.finding();
            let index = finding.blame.as_ref().map(|blame| blame.index);
            blamed.extend(index.and_then(|i| Some(stop.truth(judgement.view()).get(i)?.depth)));
            let rule = self.rule(stop, judgement, index.unwrap_or(0));
            page.section(answer::describe(stop, judgement, &finding, rule));
        }
        let memory = memory::Snapshot { stop, program: self.program, legend: self.legend };
        page.section(memory.registers());
        page.section(memory.runtime());
        page.section(memory.stack(&blamed));
        page
    }

    /// The rule by which an unwinder left the true frame with this index.
    fn rule(&mut self, stop: &Stop<'_>, judgement: &Judgement<'_>, index: usize) -> Option<String> {
        let modules = stop.process().modules.iter().map(|module| module.range.clone());
        if !modules.clone().eq(self.attached.iter().cloned()) {
            self.attached = modules.collect();
            self.twins
                .retain_mut(|twin| judge::attach(&mut *twin.unwinder, stop.process()).is_none());
        }
        // The answer may have left out optional frames, and then numbers this one lower.
        let mut answered = judgement.answer().frames().iter().peekable();
        let inner = stop.truth(judgement.view()).frames().take(index);
        let frame =
            inner.filter(|truth| answered.next_if(|f| truth.is(&f.location)).is_some()).count();
        answered.peek().filter(|_| judgement.verdict() != crate::Verdict::Crashed)?;
        let twin = self.twins.iter_mut().find(|twin| twin.name == judgement.unwinder())?;
        stop.with_sample(judgement.sampler(), |sample| twin.unwinder.explain(sample, frame))
    }
}
