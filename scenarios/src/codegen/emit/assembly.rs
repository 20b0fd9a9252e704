//! Functions that a scenario gives in assembly.

use std::cell::RefCell;

use unwind_core::KindId;

use super::{
    Generator,
    code::{Code, Entry},
    data,
};
use crate::{
    Error,
    assembler::{Names, parse},
    codegen::plan::FunctionId,
    yaml::Located,
};

/// The names that one function's assembly can use.
struct Scope<'g, 'a> {
    generator: RefCell<&'g mut Generator<'a>>,
    is_native: bool,
}

impl Generator<'_> {
    pub fn assembly(
        &mut self,
        function: FunctionId,
        symbol: String,
        source: &Located<String>,
    ) -> Result<(), Error> {
        let (plan, routine) = (self.plan, &self.plan[function]);
        let scope = Scope { generator: RefCell::new(self), is_native: plan.is_native(function) };
        let listing = parse(plan.target.arch, plan.target.os, &symbol, source, &scope)?;
        let mut asm = self.start(routine.kind, symbol);
        asm.items = listing.items;
        let code = Code::new(plan, routine.name.clone(), routine.kind, asm).of(plan, function);
        let entry = Entry::Script { function, inlined: Vec::new() };
        self.add(Code { entry, is_generated: false, ..code });
        Ok(())
    }
}

impl Scope<'_, '_> {
    fn find(&self, name: &str) -> Option<FunctionId> {
        self.generator.borrow().plan.chain.functions.get_index_of(name).map(FunctionId)
    }
}

impl Names for Scope<'_, '_> {
    /// From native code a script is run through C++. JIT code gets the script's own code.
    fn function(&self, name: &str) -> Option<String> {
        let (function, mut generator) = (self.find(name), self.generator.borrow_mut());
        let Some(function) = function else {
            generator.data.has_second_stack |= name == data::SECOND_STACK;
            return (name == data::SECOND_STACK).then(|| name.into());
        };
        let plan = generator.plan;
        let function =
            plan.runners.get(&function).copied().filter(|_| self.is_native).unwrap_or(function);
        Some(generator.code_of(function, plan[function].kind))
    }

    fn script(&self, name: &str) -> Option<String> {
        self.find(name).map(data::record)
    }

    fn label(&self, text: &str) -> Option<String> {
        Some(data::label_text(self.generator.borrow_mut().data.labels.insert_full(text.into()).0))
    }

    fn tier(&self, name: &str) -> Option<KindId> {
        self.generator.borrow().plan.engine.kind(&name.to_owned().into()).ok()
    }

    fn functions(&self) -> Vec<String> {
        self.generator.borrow().plan.chain.functions.keys().cloned().collect()
    }
}
