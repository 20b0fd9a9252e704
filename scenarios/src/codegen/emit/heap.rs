//! Lays out the records that the code refers to by a fixed label.

use unwind_core::jit::LabelEntry;

use super::{
    Generator, Job,
    data::{self, Datum},
};
use crate::{
    codegen::plan::{FunctionId, Op, Service},
    limits,
};

const HANDLERS: &str = "handlers";
const INTERPRETED: &str = "interpreted";
const LABEL_STACK: &str = "label_stack";

impl Generator<'_> {
    pub fn define_data(&mut self) {
        let (plan, (_, overflow)) = (self.plan, self.plan.entry_arguments());
        let field = |name: &String| match name.as_str() {
            "label-stack" => Datum::Label(LABEL_STACK.into()),
            "profiling" => Datum::Number((!plan.starts_off()).into()),
            _ => Datum::Number(0),
        };
        self.data.define(data::RUNTIME, plan.engine.state.runtime.iter().map(field));
        [data::PENDING, data::EXCEPTION, data::STUB]
            .into_iter()
            .for_each(|label| self.data.zeros(label, 1));
        self.data.define(data::HANDLERS_TOP, [Datum::Label(HANDLERS.into())]);
        self.data.zeros(
            data::OVERFLOW,
            plan.routines().map(|(_, routine)| routine.params.into()).max().unwrap_or(0),
        );
        self.data.set(data::OVERFLOW, &overflow);
        self.data.zeros(data::TRANSFER, self.data.transfer_words);
        plan.routines().for_each(|(function, _)| self.define_script(function));
        for (index, text) in self.data.labels.clone().iter().enumerate() {
            let bytes = [text.as_bytes(), &[0; 8]].concat();
            let words =
                bytes.as_chunks().0.iter().map(|&word| Datum::Number(u64::from_le_bytes(word)));
            self.data.define(&data::label_text(index), words);
        }

        // Without conditions a function recurses only through a generator that has moved on, so
        // it is on the stack at most once for each yield, and once more.
        let ops = || plan.routines().flat_map(|(_, routine)| &routine.lines).map(|line| &line.op);
        let scopes =
            ops().filter(|op| matches!(op, Op::Enter | Op::OpenTry(_) | Op::EnterLabel(_))).count();
        let yields = ops().filter(|op| matches!(op, Op::Yield(_))).count();
        let entries = (2 * (scopes + 1) * (yields + 1)).min(1 << 16);
        self.data.zeros(LABEL_STACK, entries * usize::from(LabelEntry::SIZE) / 8);
        self.data.zeros(HANDLERS, entries * data::HANDLER_SIZE as usize / 8);
        if plan.services.contains_key(&Service::Bailout) {
            self.data.zeros(data::BAILING_VALUE, 1);
        }
        if plan.engine.frames.values().any(|frame| frame.one_frame) {
            self.data.define(data::INTERPRETED_TOP, [Datum::Label(INTERPRETED.into())]);
            self.data
                .zeros(INTERPRETED, entries.min(limits::CALL_DEPTH) * plan.interpreted_words());
        }
        if self.data.has_second_stack {
            // 32 KiB below a top that is aligned to 16, and 256 bytes above.
            self.data.skip_aligned(4096);
            self.data.zeros(data::SECOND_STACK, 32);
        }
    }

    fn define_script(&mut self, function: FunctionId) {
        let (plan, routine) = (self.plan, &self.plan[function]);
        let body = |kind| self.labels.get(&Job::Body(function, kind)).cloned();
        let bytecode =
            plan.engine.kinds().map(|kind| body(kind).filter(|_| plan.frame(kind).is_shared()));
        let words = [body(routine.kind)].into_iter().chain(bytecode);
        let mut words: Vec<_> =
            words.map(|label| label.map_or(Datum::Number(0), Datum::Label)).collect();
        if plan.has_shared_glue() {
            let is_shared = plan.frame(routine.kind).is_shared();
            let code = self.labels.get(&if is_shared {
                Job::Interpreter(routine.kind)
            } else {
                Job::Body(function, routine.kind)
            });
            words.extend([
                code.cloned().map_or(Datum::Number(0), Datum::Label),
                Datum::Number(routine.params.into()),
            ]);
        }
        self.data.define(&data::record(function), words);
        self.data.zeros(&data::invalidated(function), 1);
        if routine.is_invalidated && (routine.is_discarded || routine.reuses.is_some()) {
            self.data
                .define(&data::present(function), [Datum::Number(routine.reuses.is_none().into())]);
        }
        if routine.is_generator {
            self.data.zeros(&data::suspended(function), 1 + plan.own_locals(function));
        }
        if routine.reuses.is_some() {
            self.data.zeros(&data::image(function), 3);
        }
    }
}
