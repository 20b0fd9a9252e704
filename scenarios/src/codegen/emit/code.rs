//! A generated function, with all that linking needs to know of it.

use unwind_core::{KindId, jit::Start};

use crate::{
    codegen::{
        masm::Masm,
        plan::{FunctionId, Plan},
    },
    engine::TableEntry,
};

/// One generated function.
pub struct Code {
    pub asm: Masm,
    pub name: String,
    /// What expectations call its kind.
    pub kind_name: String,
    /// The kind of frame that it runs in.
    pub kind: KindId,
    pub home: Home,
    pub tables: bool,
    pub listed: TableEntry,
    pub entry: Entry,
    /// Whether its instructions follow from its kind, as those of assembly or the runtime do not.
    pub is_generated: bool,
}

/// Which unit a function goes in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    Native,
    Jit,
    /// With the other tiers of a function that is discarded, or that replaces one.
    Slot(FunctionId),
}

/// What the code table would say of a function.
pub enum Entry {
    Glue,
    Interpreter,
    InlineCache {
        /// The symbol of the code that jumps to it.
        owner: String,
        rejoin: String,
    },
    /// With the inlined functions from each label on.
    Script {
        function: FunctionId,
        inlined: Vec<(String, Vec<FunctionId>)>,
    },
}

/// The label before which a function's code is gone.
pub struct Discard {
    pub function: FunctionId,
    pub at: String,
}

impl Code {
    /// Code of `kind`, as the engine describes that.
    pub fn new(plan: &Plan<'_>, name: String, kind: KindId, asm: Masm) -> Self {
        let frame = plan.frame(kind);
        let is_cpp = frame.role.is_cpp();
        Self {
            asm,
            name,
            kind_name: plan.engine.name(kind).into(),
            kind,
            home: if is_cpp { Home::Native } else { Home::Jit },
            tables: frame.tables.unwrap_or(is_cpp || plan.engine.tables),
            listed: if is_cpp { TableEntry::None } else { frame.table_entry() },
            entry: Entry::Glue,
            is_generated: true,
        }
    }

    /// Glue that runs in frames of `kind`. It is listed only for a walk that can start from the
    /// registers there.
    pub fn shared_glue(plan: &Plan<'_>, name: &str, kind: KindId, asm: Masm) -> Self {
        let code = Self::new(plan, name.into(), kind, asm);
        let trusts_fp = plan.engine.starts_from(Start::FramePointer);
        let listed = if code.listed == TableEntry::FixedShape || trusts_fp {
            code.listed
        } else {
            TableEntry::None
        };
        Self { kind_name: name.into(), listed, ..code }
    }

    /// The same, for one function.
    pub fn transition(
        plan: &Plan<'_>,
        why: &str,
        function: FunctionId,
        kind: KindId,
        asm: Masm,
    ) -> Self {
        Self {
            name: format!("{why}:{}", plan[function].name),
            ..Self::shared_glue(plan, why, kind, asm)
        }
    }

    /// Applies what the scenario says of `function`.
    pub fn of(mut self, plan: &Plan<'_>, function: FunctionId) -> Self {
        let routine = &plan[function];
        self.tables = routine.written.and_then(|written| written.tables).unwrap_or(self.tables);
        if routine.is_discarded || routine.reuses.is_some() {
            self.home = Home::Slot(function);
        }
        if routine.starts_profiler && self.home != Home::Native {
            self.listed = plan.frame(self.kind).code_table_when_off.unwrap_or(self.listed);
        }
        self
    }
}
