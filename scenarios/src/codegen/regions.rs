//! Finds the code that can run while the last call site points into code with a dummy entry.

use super::{
    Generator, exit_stub,
    program::{Code, Entry},
    transfer::BAILOUT,
};
use crate::{assembler::Item, engine::TableEntry};

/// That is the dummy code's inline caches, the bailouts from it, the tier that they lead to, any
/// script that catches exceptions, and the exit stub.
const REGION: &str = "after-unrecorded";

impl Generator<'_> {
    pub fn mark_heirs_of_unrecorded_code(&mut self) {
        let dummies = self.code.values().filter(|code| code.listed == TableEntry::Dummy);
        let dummies: Vec<_> = dummies.map(|code| (code.asm.symbol.clone(), code.kind)).collect();
        let is_heir = |code: &Code| {
            dummies.iter().any(|(symbol, kind)| match &code.entry {
                Entry::InlineCache { owner, .. } => owner == symbol,
                Entry::Glue if code.kind_name == exit_stub::NAME => true,
                Entry::Glue => code.kind == *kind && code.kind_name == BAILOUT,
                Entry::Script { function, .. } if self.plan[*function].catches() => true,
                _ => self.plan.bails_out_to(*kind) == Some(code.kind),
            })
        };
        for code in self.code.values_mut().filter(|code| is_heir(code)) {
            code.asm.items.insert(0, Item::Begin(REGION.into()));
        }
    }
}
