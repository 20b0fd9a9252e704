//! Names the words of a running scenario's stack, from its engine.

use stepwind_emu::{program::Function, render::Legend};
use unwind_core::KindId;

use crate::{
    engine::{Engine, Shape, Slot},
    suite::Compiled,
};

impl Compiled {
    /// The kind whose slots a function's frame has. Assembly lays out its own.
    pub(super) fn kind_of(&self, function: &Function) -> Option<KindId> {
        let written = self.chain.as_ref()?.functions.get(&function.name);
        if written.is_some_and(|written| written.asm.is_some()) {
            return None;
        }
        self.engine.kind(&function.kind.clone()?.into()).ok()
    }
}

impl Legend for Compiled {
    fn slot(&self, function: &Function, offset: i64, value: u64) -> Option<String> {
        let shape = self.engine.shape(self.kind_of(function)?, self.program.process.arch).ok()?;
        let word = (0..shape.words.len()).find(|&word| i64::from(shape.offset(word)) == offset)?;
        let name = word_name(&self.engine, &shape, word);
        Some(match shape.words[word] {
            Slot::Descriptor => format!("{name}: {}", descriptor(&self.engine, value)),
            _ => name,
        })
    }

    fn runtime_fields(&self) -> &[String] {
        &self.engine.state.runtime
    }
}

pub(super) fn word_name(engine: &Engine, shape: &Shape, word: usize) -> String {
    match &shape.words[word] {
        Slot::Activation => {
            let lower = shape.words[word + 1..].iter().filter(|slot| **slot == Slot::Activation);
            let field = engine.state.activation.get(lower.count());
            field.map_or("activation".into(), |field| format!("activation.{field}"))
        }
        Slot::Register(register) => format!("saved {register}"),
        Slot::Constant(name, value) => format!("{name} = {value}"),
        other => other.to_string(),
    }
}

/// `from baseline-stub, size 48`.
fn descriptor(engine: &Engine, value: u64) -> String {
    let fields = &engine.descriptor;
    let caller = fields.r#type.map(|bits| {
        let code = bits.extract(value);
        let mut frames = engine.frames.iter();
        let kind = frames.find(|(_, frame)| frame.r#type.map(u64::from) == Some(code));
        kind.map_or(format!("type {code}"), |(name, _)| format!("from {name}"))
    });
    let numbers = [("size", fields.size), ("argc", fields.argument_count)].into_iter();
    let numbers =
        numbers.filter_map(|(name, bits)| Some(format!("{name} {}", bits?.extract(value))));
    caller.into_iter().chain(numbers).collect::<Vec<_>>().join(", ")
}
