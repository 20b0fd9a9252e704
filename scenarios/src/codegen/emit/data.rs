//! The program's heap: the runtime's state, the scripts' records and their bytecode.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use unwind_core::KindId;

use crate::codegen::{
    masm::Target,
    plan::{FunctionId, Plan},
};

pub const BASE: u64 = 0x2000_0000;

/// The record that the engine's `state.runtime` describes.
pub const RUNTIME: &str = "runtime";
/// Whether an exception is on its way, and its value.
pub const PENDING: &str = "exception_pending";
pub const EXCEPTION: &str = "exception";
/// The address of the first free handler record.
pub const HANDLERS_TOP: &str = "handlers_top";
pub const HANDLER_SIZE: i32 = 48;
/// The arguments that do not fit in registers.
pub const OVERFLOW: &str = "overflow_arguments";
/// The locals of the frames that are changing tier.
pub const TRANSFER: &str = "transfer_buffer";
/// The value of a function whose bailout calls the runtime.
pub const BAILING_VALUE: &str = "bailing_value";
/// The address of the first free word of the stack on which an interpreter keeps its callers.
pub const INTERPRETED_TOP: &str = "interpreted_top";
/// What a `stub-pointer` slot points at.
pub const STUB: &str = "stub_record";
/// What assembly calls the top of a stack that it may switch to.
pub const SECOND_STACK: &str = "second_stack";

/// The offset in a script's record of the code that a call goes to.
pub const CODE: i32 = 0;

/// The offset in a script's record of its bytecode for `kind`.
pub fn bytecode(kind: KindId) -> i32 {
    8 + 8 * i32::from(kind.0)
}

/// The offset there of the code that shared glue calls. Only an engine that has such glue has this.
pub fn entry(plan: &Plan<'_>) -> i32 {
    8 + 8 * plan.engine.frames.len() as i32
}

/// The same for the number of the script's parameters.
pub fn parameters(plan: &Plan<'_>) -> i32 {
    entry(plan) + 8
}

pub fn record(function: FunctionId) -> String {
    format!("script{}", function.0)
}

pub fn invalidated(function: FunctionId) -> String {
    format!("script{}_invalidated", function.0)
}

/// Whether a function's code is at its address, which it may share with others.
pub fn present(function: FunctionId) -> String {
    format!("script{}_present", function.0)
}

pub fn suspended(function: FunctionId) -> String {
    format!("script{}_suspended", function.0)
}

/// Three words: where a function's code goes, and the start and end of the copy that waits.
pub fn image(function: FunctionId) -> String {
    format!("script{}_image", function.0)
}

pub fn label_text(index: usize) -> String {
    format!("label{index}")
}

/// One word, which may not be known until the code is linked.
#[derive(Clone, Debug)]
pub enum Datum {
    Number(u64),
    Label(String),
    /// The bytes of a jump from one label to another.
    Jump {
        from: String,
        to: String,
    },
}

#[derive(Default)]
pub struct Data {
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

    /// Leaves `words` unused, from an address that is a multiple of 16.
    pub fn skip_aligned(&mut self, words: usize) {
        self.words.resize(self.words.len().next_multiple_of(2) + words, Datum::Number(0));
    }

    pub fn zeros(&mut self, label: &str, words: usize) {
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
