//! Everything about one stop: the code, the registers, the stack, and what each unwinder made of it.

mod answer;
mod code;
mod memory;
mod place;
mod report;

use code::Neighbourhoods;
pub use place::Place;

use crate::{
    judge,
    model::{Finding, Program, Subject, program::Function},
    page::{Page, Tone},
    session::{Judgement, Stop},
};

/// What the maker of a program knows about its memory. `()` knows nothing.
pub trait Legend {
    /// What the word at `offset` in a frame of `function` is for. Offsets count from the frame's
    /// CFA, which is its caller's stack pointer at the call. `read` gives the word at any offset.
    fn slot(
        &self,
        _function: &Function,
        _offset: i64,
        _read: &dyn Fn(i64) -> Option<u64>,
    ) -> Option<String> {
        None
    }

    /// The names of the words at [`Process::runtime`](unwind_core::Process::runtime).
    fn runtime_fields(&self) -> &[String] {
        &[]
    }
}

impl Legend for () {}

/// How much is said of a stop.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// The code, the answers beside the truth, the registers and the stack's words.
    Full,
    /// The instruction, and the answers near where they part from the truth.
    Answers,
}

/// Explains the stops of one run of a program.
pub struct Explainer<'a> {
    pub(super) program: &'a Program,
    legend: &'a dyn Legend,
    twins: Vec<Subject<'a>>,
    /// The generation of the modules that the twins were last told of.
    attached: Option<u64>,
    code: Neighbourhoods,
}

impl<'a> Explainer<'a> {
    /// `twins` are second instances of the unwinders being judged. They are asked for their rules,
    /// so that explaining one stop cannot change the answer at a later one.
    pub fn new(program: &'a Program, legend: &'a dyn Legend, twins: Vec<Subject<'a>>) -> Self {
        Self { program, legend, twins, attached: None, code: Neighbourhoods::default() }
    }

    /// Forgets the last run.
    pub(super) fn restart(&mut self) {
        (self.attached, self.code) = Default::default();
    }

    /// The state at `stop`, then each of these answers beside the truth.
    pub(super) fn page(&mut self, stop: &Stop<'_>, judgements: &[Judgement<'_>]) -> Page {
        self.page_with(stop, judgements, Detail::Full, |finding| finding)
    }

    /// `settle` can amend what the judge made of each answer.
    pub(super) fn page_with(
        &mut self,
        stop: &Stop<'_>,
        judgements: &[Judgement<'_>],
        detail: Detail,
        settle: impl Fn(Finding) -> Finding,
    ) -> Page {
        let (function, process) = (stop.function(), stop.process());
        let offset = stop.pc() - function.range.start;
        let whereabouts = match stop.module() {
            _ if !self.program.is_launched() => String::new(),
            Some(module) if module != self.program.name => {
                format!("{module}, thread {} of ", stop.thread())
            }
            _ => format!("thread {} of ", stop.thread()),
        };
        let mut page = Page::new();
        page.line(
            Tone::Strong.of(format!("stop {}: {}+{offset}", stop.number(), function.name)).then(
                Tone::Dim,
                format_args!(
                    "  in {whereabouts}{} on {} {}",
                    self.program.name, process.arch, process.os
                ),
            ),
        );
        match detail {
            Detail::Full => page.nest(2, self.code.around(stop)),
            Detail::Answers => page.line(format!("  {}", stop.instruction())),
        }

        let mut blamed = Vec::new();
        for judgement in judgements {
            let finding = settle(
                judgement.finding_with_rules(&mut |frame| self.rule(stop, judgement, frame)),
            );
            let culprit =
                finding.blame.as_ref().and_then(|b| stop.truth(judgement.view()).get(b.index));
            blamed.extend(culprit.map(|frame| frame.depth));
            // Blame quotes a rule itself, but an answer that is all right or all false has none.
            let first_rule =
                finding.blame.is_none().then(|| self.rule(stop, judgement, 0)).flatten();
            page.section(answer::describe(stop, judgement, &finding, first_rule, detail));
        }
        if detail == Detail::Answers {
            return page;
        }
        let memory = memory::State { stop, program: self.program, legend: self.legend };
        page.section(memory.registers());
        page.section(memory.runtime());
        page.section(memory.stack(&blamed));
        page
    }

    /// The rule by which an unwinder left the frame of its answer that has this index.
    fn rule(&mut self, stop: &Stop<'_>, judgement: &Judgement<'_>, frame: usize) -> Option<String> {
        if self.attached.replace(stop.generation()) != Some(stop.generation()) {
            self.twins
                .retain_mut(|twin| judge::attach(&mut *twin.unwinder, stop.process()).is_none());
        }
        let twin = self.twins.iter_mut().find(|twin| twin.name == judgement.unwinder())?;
        stop.with_sample(judgement.sampler(), |sample| twin.unwinder.explain(sample, frame))
    }
}
