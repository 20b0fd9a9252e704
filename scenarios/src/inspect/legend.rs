//! Names the words of a running scenario's stack, from its engine.

use stepwind_emu::{program::Function, render::Legend};
use unwind_core::{KindId, ScriptId};

use crate::{
    engine::{Engine, Role, Shape, Slot},
    suite::Compiled,
};

/// Gives the word at an offset from a frame's CFA.
type Read<'a> = &'a dyn Fn(i64) -> Option<u64>;

impl Compiled {
    /// The kind whose slots a function's frame has. Assembly lays out its own.
    pub(super) fn kind_of(&self, function: &Function) -> Option<KindId> {
        let written = self.chain.as_ref()?.functions.get(&function.name);
        if written.is_some_and(|written| written.asm.is_some()) {
            return None;
        }
        self.engine.kind(&function.kind.clone()?.into()).ok()
    }

    /// What the call says it passed. A script also has room for the parameters that were left out.
    fn argument_count(&self, shape: &Shape, role: Role, read: Read<'_>) -> Option<u64> {
        let slot = |slot| read(shape.offset_of(&slot)?.into());
        let in_descriptor =
            || Some(self.engine.descriptor.argument_count?.extract(slot(Slot::Descriptor)?));
        let parameters = || {
            let script = self.program.scripts.get(&ScriptId(slot(Slot::CalleeToken)?))?;
            Some(self.chain.as_ref()?.functions.get(script)?.params.into())
        };
        let passed = slot(Slot::ArgumentCount).or_else(in_descriptor);
        passed.max(parameters().filter(|_| role == Role::Script))
    }
}

impl Legend for Compiled {
    fn slot(&self, function: &Function, offset: i64, read: Read<'_>) -> Option<String> {
        let kind = self.kind_of(function)?;
        let shape = self.engine.shape(kind, self.program.process.arch).ok()?;
        let role = self.engine.frame(kind).role;
        let word = (i64::from(shape.offset(0)) - offset) / 8;
        let Ok(word) = usize::try_from(word) else {
            let argument = word.unsigned_abs() - 1;
            let count =
                self.argument_count(&shape, role, read).filter(|_| shape.takes_arguments)?;
            return (argument < count).then(|| format!("argument {argument}"));
        };
        match shape.words.get(word) {
            Some(Slot::Descriptor) => {
                Some(format!("descriptor: {}", descriptor(&self.engine, read(offset)?)))
            }
            Some(_) => Some(self.engine.word_name(&shape, word)),
            None => role.runs_functions().then(|| "local".into()),
        }
    }

    fn runtime_fields(&self) -> &[String] {
        &self.engine.state.runtime
    }
}

/// `from baseline-stub, size 48`.
fn descriptor(engine: &Engine, value: u64) -> String {
    let fields = &engine.descriptor;
    let caller = fields.r#type.map(|bits| {
        let code = bits.extract(value);
        let kinds =
            engine.kinds().filter(|&kind| engine.frame(kind).r#type.map(u64::from) == Some(code));
        let names: Vec<_> = kinds.map(|kind| engine.name(kind)).collect();
        if names.is_empty() {
            format!("type {code}")
        } else {
            format!("from {}", names.join(" or "))
        }
    });
    let numbers = [("size", fields.size), ("argc", fields.argument_count)].into_iter();
    let numbers =
        numbers.filter_map(|(name, bits)| Some(format!("{name} {}", bits?.extract(value))));
    caller.into_iter().chain(numbers).collect::<Vec<_>>().join(", ")
}
