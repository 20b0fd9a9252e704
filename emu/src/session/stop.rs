//! What an observer sees at each stop.

use std::ops::Range;

use unwind_core::{
    Answer, CodeTable, Location, Memory, Module, Process, Register, Registers, Sample, UnwindError,
    View,
};

use crate::{
    code::{Flow, FunctionId, SiteId, cycles::Cycles},
    judge::{self, Judge, Moment},
    model::{
        Finding, Sampler, Subject, Verdict,
        program::Function,
        report::{FrameName, NamedFrame, TableDiagnosis},
    },
    oracle::{TrueFrame, TrueStack},
};

/// The state before one instruction runs, once every unwinder has been judged there.
pub struct Stop<'a> {
    pub(super) moment: &'a Moment<'a>,
    pub(super) subjects: &'a [Subject<'a>],
    /// For each subject, one for each sampler.
    pub(super) judges: &'a [Vec<Judge>],
}

/// What one unwinder said at a stop under one sampler.
#[derive(Clone, Copy)]
pub struct Judgement<'a> {
    moment: &'a Moment<'a>,
    name: &'a str,
    judge: &'a Judge,
}

impl<'a> Stop<'a> {
    /// Whether `--distinct` alone has left it out.
    pub(crate) fn is_repeat(&self) -> bool {
        let Moment { is_judged, code, site, context, .. } = self.moment;
        !is_judged && code.sites[*site].selected && context.can_judge()
    }

    /// Whether the oracle is sure of the stack, be the stop judged or not.
    pub(crate) fn has_single_truth(&self) -> bool {
        self.moment.context.can_judge()
    }

    pub(crate) fn is_call(&self) -> bool {
        self.moment.code.sites[self.moment.site].instruction.flow == Flow::Call
    }

    /// How many stops came before it.
    pub fn number(&self) -> u64 {
        self.moment.number
    }

    /// Which thread it is on. They count from 1, in the order in which they were started.
    pub fn thread(&self) -> u32 {
        self.moment.thread
    }

    /// The address of the instruction.
    pub fn pc(&self) -> u64 {
        self.moment.pc
    }

    /// The stack pointer.
    pub fn sp(&self) -> u64 {
        self.moment.sp
    }

    /// The time spent here.
    pub fn cycles(&self) -> Cycles {
        self.moment.cycles
    }

    /// Whether unwinders were asked. If not, the true stacks may hold abandoned frames.
    pub fn is_judged(&self) -> bool {
        self.moment.is_judged
    }

    /// The general-purpose registers.
    pub fn registers(&self) -> &'a dyn Registers {
        self.moment.tracee
    }

    /// The memory, as the program left it.
    pub fn memory(&self) -> &'a dyn Memory {
        self.moment.tracee
    }

    /// The bounds of the thread's stack.
    pub fn stack_bounds(&self) -> Range<u64> {
        self.moment.context.bounds()
    }

    /// What unwinders have been told of the process. Under a root, it includes the root's module.
    pub fn process(&self) -> &'a Process {
        self.moment.process
    }

    /// It changes whenever a module comes or goes.
    pub(crate) fn generation(&self) -> u64 {
        self.moment.code.symbols.generation()
    }

    /// Tells apart the functions that have one address at different times.
    pub(crate) fn function_id(&self) -> FunctionId {
        self.moment.code.sites[self.moment.site].function
    }

    /// Tells apart the instructions that have one address at different times.
    pub(crate) fn site(&self) -> SiteId {
        self.moment.site
    }

    /// The JIT's code table as it stands now.
    pub fn code_table(&self) -> &'a CodeTable {
        self.moment.code_table
    }

    /// Calls `ask` with what an unwinder gets here under `sampler`.
    pub fn with_sample<T>(&self, sampler: Sampler, ask: impl FnOnce(&Sample<'_>) -> T) -> T {
        self.moment.with_sample(sampler, ask)
    }

    /// The function that holds the instruction. Code with no symbol is named after its module.
    pub fn function(&self) -> &'a Function {
        let code = self.moment.code;
        code.symbols.function(code.sites[self.moment.site].function)
    }

    /// The name of the module that holds the instruction.
    pub(crate) fn module(&self) -> Option<&'a str> {
        self.moment.code.symbols.module_label(self.function_id())
    }

    pub(crate) fn module_at(&self, address: u64) -> Option<&'a Module> {
        self.moment.code.symbols.module_at(address)
    }

    /// Whether `name` is that of the instruction's function, of its kind or of its module.
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        self.moment.code.symbols.answers_to(self.function_id(), name)
    }

    /// The named functions that exist now, by address.
    pub(crate) fn functions(&self) -> impl Iterator<Item = &'a Function> + use<'a> {
        self.moment.code.symbols.live()
    }

    /// The function that holds `address` now.
    pub fn function_at(&self, address: u64) -> Option<&'a Function> {
        let symbols = &self.moment.code.symbols;
        symbols.find(address).map(|id| symbols.function(id))
    }

    /// The disassembly of the instruction.
    pub fn instruction(&self) -> String {
        let Moment { code, site, tracee, .. } = *self.moment;
        code.text(&code.sites[site], tracee)
    }

    /// The disassembly and the length of the instruction at any address.
    pub fn instruction_at(&self, address: u64) -> Option<(String, u8)> {
        self.moment.code.disassemble(address, self.moment.tracee)
    }

    /// The true stack.
    pub fn truth(&self, view: View) -> &'a TrueStack {
        self.moment.context.stack(view)
    }

    /// Tells the call that made the innermost frame from every other of its thread.
    pub(crate) fn call(&self) -> Option<u64> {
        self.moment.context.top_call()
    }

    /// The sp of the innermost frame's caller, if that is on the same stack.
    pub(crate) fn true_cfa(&self) -> Option<u64> {
        self.moment.context.caller_sp(self.truth(View::Physical).get(0)?)
    }

    /// The value that the code of a true frame is owed in a register.
    pub(crate) fn true_register(&self, frame: &TrueFrame, register: Register) -> Option<u64> {
        self.moment.context.saved_register(frame, register, self.moment.tracee)
    }

    /// The true stack as a report shows it, innermost first.
    pub fn named_truth(&self, view: View) -> Vec<NamedFrame> {
        self.moment.named_truth(view)
    }

    /// What a report calls a frame, true or not.
    pub fn name(&self, location: Location) -> FrameName {
        self.moment.name(location)
    }

    /// Every answer, in the order of the runs.
    pub fn judgements(&self) -> impl Iterator<Item = Judgement<'a>> + use<'a> {
        let moment = self.moment;
        self.subjects.iter().zip(self.judges).flat_map(move |(subject, judges)| {
            judges.iter().map(move |judge| Judgement { moment, name: &subject.name, judge })
        })
    }
}

impl<'a> Judgement<'a> {
    /// The unwinder's name.
    pub fn unwinder(&self) -> &'a str {
        self.name
    }

    /// The sampler.
    pub fn sampler(&self) -> Sampler {
        self.judge.sampler
    }

    /// The view that the answer is in.
    pub fn view(&self) -> View {
        self.judge.outcome.view
    }

    /// The answer. It is empty at an unjudged stop.
    pub fn answer(&self) -> &'a Answer {
        &self.judge.outcome.answer
    }

    /// Why the answer ended early or never came.
    pub fn error(&self) -> Option<&'a UnwindError> {
        self.judge.outcome.error.as_ref()
    }

    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        self.judge.outcome.verdict
    }

    /// Whether the stop is exact, unjudged, or matches a fault of the expectation.
    pub fn is_expected(&self) -> bool {
        self.judge.outcome.is_expected()
    }

    /// This one stop as a finding, whatever its verdict: both stacks named, and the blame.
    pub fn finding(&self) -> Finding {
        self.finding_with_rules(&mut |_| None)
    }

    /// The table's row for a true frame, and what is right or wrong with it, whatever the answer.
    pub(crate) fn row(&self, index: usize) -> Option<(Option<String>, TableDiagnosis)> {
        judge::row(&self.judge.outcome, self.moment, index)
    }

    /// `explain` gives the unwinder's rule for the frame of its answer that has some index.
    pub(crate) fn finding_with_rules(
        &self,
        explain: &mut dyn FnMut(usize) -> Option<String>,
    ) -> Finding {
        let (cycles, unexpected) = (self.moment.cycles.whole(), u64::from(!self.is_expected()));
        Finding { count: 1, cycles, unexpected, ..self.judge.example(self.moment, explain) }
    }
}
