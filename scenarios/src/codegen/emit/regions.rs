//! The regions that cover whole functions, and depend on what other code there is.

use unwind_core::KindId;

use super::{
    Generator,
    code::{Code, Entry},
};
use crate::{
    assembler::Item,
    codegen::names::{BAILOUT, EXIT_STUB, OSR},
    engine::TableEntry,
};

impl Generator<'_> {
    /// Runs once all the code is generated.
    pub fn add_whole_regions(&mut self) {
        let targets = std::mem::take(&mut self.osr_targets).into_iter();
        let targets: Vec<_> = targets.map(|(function, to)| self.code_of(function, to)).collect();
        self.cover("osr-target", |_, code| targets.contains(&code.asm.symbol));
        let callers = std::mem::take(&mut self.call_untracked);
        self.cover("calls-untracked", |_, code| callers.contains(&code.asm.symbol));

        let dummies = self.code.values().filter(|code| code.listed == TableEntry::Dummy);
        let dummies: Vec<_> = dummies.map(|code| (code.asm.symbol.clone(), code.kind)).collect();
        self.cover("after-unrecorded", |this, code| {
            dummies.iter().any(|dummy| this.can_inherit_call_site(code, dummy, &targets))
        });
    }

    fn cover(&mut self, region: &str, fits: impl Fn(&Self, &Code) -> bool) {
        let fitting: Vec<_> = self.code.values().map(|code| fits(self, code)).collect();
        for (code, _) in self.code.values_mut().zip(fitting).filter(|(_, fits)| *fits) {
            code.asm.items.insert(0, Item::Begin(region.into()));
        }
    }

    /// Whether `code` can run while the last call site points into the code with this symbol and kind.
    /// That takes a way into it which is neither a call nor a return, since those store a new site.
    fn can_inherit_call_site(
        &self,
        code: &Code,
        (symbol, kind): &(String, KindId),
        osr_targets: &[String],
    ) -> bool {
        let is_bailed_out_to = self.plan.bails_out_to(*kind) == Some(code.kind);
        match &code.entry {
            Entry::InlineCache { owner, .. } => owner == symbol,
            Entry::Glue if code.kind_name == BAILOUT => code.kind == *kind,
            Entry::Glue => [EXIT_STUB, OSR].contains(&&*code.kind_name),
            Entry::Script { function, .. } => {
                let routine = &self.plan[*function];
                is_bailed_out_to
                    || routine.catches()
                    || routine.is_generator
                    || osr_targets.contains(&code.asm.symbol)
                        && self.plan.osr_hook(code.kind).is_empty()
            }
            _ => is_bailed_out_to,
        }
    }
}
