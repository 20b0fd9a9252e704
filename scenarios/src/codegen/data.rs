//! The program's heap: the runtime's state, the scripts' records and their bytecode.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use unwind_core::{KindId, jit::LabelEntry};

use super::{
    Generator, Job,
    exceptions::HANDLER_SIZE,
    masm::Target,
    ops::{FunctionId, Op},
};

pub(super) const BASE: u64 = 0x2000_0000;

/// The record that the engine's `state.runtime` describes.
pub(super) const RUNTIME: &str = "runtime";
/// Whether an exception is on its way, and its value.
pub(super) const PENDING: &str = "exception_pending";
pub(super) const EXCEPTION: &str = "exception";
/// The address of the first free handler record.
pub(super) const HANDLERS_TOP: &str = "handlers_top";
/// The arguments that do not fit in registers.
pub(super) const OVERFLOW: &str = "overflow_arguments";
/// The locals of the frames that are changing tier.
pub(super) const TRANSFER: &str = "transfer_buffer";
/// What a `stub-pointer` slot points at.
pub(super) const STUB: &str = "stub_record";
/// What assembly calls the top of a stack that it may switch to.
pub(super) const SECOND_STACK: &str = "second_stack";
const HANDLERS: &str = "handlers";
const LABEL_STACK: &str = "label_stack";

/// The offset in a script's record of the code that a call goes to.
pub(super) const CODE: i32 = 0;

/// The offset in a script's record of its bytecode for `kind`.
pub(super) fn bytecode(kind: KindId) -> i32 {
    8 + 8 * i32::from(kind.0)
}

pub(super) fn record(function: FunctionId) -> String {
    format!("script{}", function.0)
}

pub(super) fn invalidated(function: FunctionId) -> String {
    format!("script{}_invalidated", function.0)
}

/// Whether a function's code is at its address, which it may share with others.
pub(super) fn present(function: FunctionId) -> String {
    format!("script{}_present", function.0)
}

pub(super) fn suspended(function: FunctionId) -> String {
    format!("script{}_suspended", function.0)
}

/// Three words: where a function's code goes, and the start and end of the copy that waits.
pub(super) fn image(function: FunctionId) -> String {
    format!("script{}_image", function.0)
}

pub(super) fn label_text(index: usize) -> String {
    format!("label{index}")
}

/// One word, which may not be known until the code is linked.
#[derive(Clone, Debug)]
pub(super) enum Datum {
    Number(u64),
    Label(String),
    /// The bytes of a jump from one label to another.
    Jump {
        from: String,
        to: String,
    },
}

#[derive(Default)]
pub(super) struct Data {
    /// The address of each label.
    pub addresses: BTreeMap<String, u64>,
    /// The texts of label frames.
    pub labels: IndexSet<String>,
    pub transfer_words: usize,
    pub has_second_stack: bool,
    words: Vec<Datum>,
}

impl Data {
    pub fn define(&mut self, label: &str, words: impl IntoIterator<Item = Datum>) {
        self.addresses.insert(label.into(), BASE + 8 * self.words.len() as u64);
        self.words.extend(words);
    }

    fn zeros(&mut self, label: &str, words: usize) {
        self.define(label, vec![Datum::Number(0); words]);
    }

    /// Overwrites the words at `label`.
    pub fn set(&mut self, label: &str, numbers: &[u64]) {
        let start = (self.addresses[label] - BASE) as usize / 8;
        self.words[start..]
            .iter_mut()
            .zip(numbers)
            .for_each(|(word, &number)| *word = Datum::Number(number));
    }

    pub fn bytes(&self, target: Target, labels: &BTreeMap<String, u64>) -> Vec<u8> {
        let value = |datum: &Datum| match datum {
            Datum::Number(number) => *number,
            Datum::Label(label) => labels[label],
            Datum::Jump { from, to } => target.patched_jump(labels[from], labels[to]),
        };
        self.words.iter().map(value).flat_map(u64::to_le_bytes).collect()
    }
}

impl Generator<'_> {
    /// Lays out all that the code refers to by a fixed label.
    pub fn define_data(&mut self) {
        let (plan, (_, overflow)) = (self.plan, self.entry_arguments());
        let field = |name: &String| match name.as_str() {
            "label-stack" => Datum::Label(LABEL_STACK.into()),
            "profiling" => Datum::Number((!plan.starts_off()).into()),
            _ => Datum::Number(0),
        };
        self.data.define(RUNTIME, plan.engine.state.runtime.iter().map(field));
        [PENDING, EXCEPTION, STUB].into_iter().for_each(|label| self.data.zeros(label, 1));
        self.data.define(HANDLERS_TOP, [Datum::Label(HANDLERS.into())]);
        self.data.zeros(
            OVERFLOW,
            plan.routines().map(|(_, routine)| routine.params.into()).max().unwrap_or(0),
        );
        self.data.set(OVERFLOW, &overflow);
        self.data.zeros(TRANSFER, self.data.transfer_words);
        plan.routines().for_each(|(function, _)| self.define_script(function));
        for (index, text) in self.data.labels.clone().iter().enumerate() {
            let bytes = [text.as_bytes(), &[0; 8]].concat();
            let words =
                bytes.as_chunks().0.iter().map(|&word| Datum::Number(u64::from_le_bytes(word)));
            self.data.define(&label_text(index), words);
        }

        // Without conditions a function recurses only through a generator that has moved on, so
        // it is on the stack at most once for each yield, and once more.
        let ops = || plan.routines().flat_map(|(_, routine)| &routine.lines).map(|line| &line.op);
        let scopes =
            ops().filter(|op| matches!(op, Op::Enter | Op::OpenTry(_) | Op::EnterLabel(_))).count();
        let yields = ops().filter(|op| matches!(op, Op::Yield(_))).count();
        let entries = (2 * (scopes + 1) * (yields + 1)).min(1 << 16);
        self.data.zeros(LABEL_STACK, entries * usize::from(LabelEntry::SIZE) / 8);
        self.data.zeros(HANDLERS, entries * HANDLER_SIZE as usize / 8);
        if self.data.has_second_stack {
            // 32 KiB below a top that is aligned to 16, and 256 bytes above.
            self.data
                .words
                .resize(self.data.words.len().next_multiple_of(2) + 4096, Datum::Number(0));
            self.data.zeros(SECOND_STACK, 32);
        }
    }

    fn define_script(&mut self, function: FunctionId) {
        let (plan, routine) = (self.plan, &self.plan[function]);
        let body = |kind| self.labels.get(&Job::Body(function, kind)).cloned();
        let bytecode =
            plan.engine.kinds().map(|kind| body(kind).filter(|_| plan.frame(kind).is_shared()));
        let words = [body(routine.kind)].into_iter().chain(bytecode);
        let words: Vec<_> =
            words.map(|label| label.map_or(Datum::Number(0), Datum::Label)).collect();
        self.data.define(&record(function), words);
        self.data.zeros(&invalidated(function), 1);
        if routine.is_invalidated && (routine.is_discarded || routine.reuses.is_some()) {
            self.data.define(&present(function), [Datum::Number(routine.reuses.is_none().into())]);
        }
        if routine.is_generator {
            self.data.zeros(&suspended(function), 1 + plan.own_locals(function));
        }
        if routine.reuses.is_some() {
            self.data.zeros(&image(function), 3);
        }
    }
}
