//! Where in a function, and in the functions inlined into it, code is being generated.

use stepwind_emu::program::{Mark, Operand};
use unwind_core::KindId;

use super::data;
use crate::codegen::{masm::Masm, plan::FunctionId};

/// One running function in a frame.
#[derive(Clone)]
pub(super) struct Level {
    pub function: FunctionId,
    /// The op that it is at.
    pub index: usize,
    /// Its first local.
    pub base: usize,
    /// What the labels of its ops start with.
    pub prefix: String,
}

/// Where code is being generated: a frame, and the functions inlined at this point.
pub(super) struct Body {
    pub kind: KindId,
    /// The functions that the running one is inlined into, outermost first.
    pub outer: Vec<Level>,
    pub level: Level,
    /// The inlined functions from each label on.
    pub inlined: Vec<(String, Vec<FunctionId>)>,
}

impl Level {
    pub fn label(&self, index: usize) -> String {
        format!("{}_op{index}", self.prefix)
    }

    /// Where an exception lands for the `catch` at `index`.
    pub fn landing(&self, index: usize) -> String {
        format!("{}_catch{index}", self.prefix)
    }
}

impl Body {
    /// Outermost first.
    pub fn levels(&self) -> impl Iterator<Item = &Level> {
        self.outer.iter().chain([&self.level])
    }

    /// The function that owns the frame.
    pub fn owner(&self) -> FunctionId {
        self.outer.first().unwrap_or(&self.level).function
    }

    pub fn note_inlined(&mut self, asm: &mut Masm) {
        self.inlined
            .push((asm.here(), self.levels().skip(1).map(|level| level.function).collect()));
    }
}

pub(super) fn push_script(function: FunctionId, tier: KindId, inlined: bool) -> Mark<String> {
    Mark::PushScript { script: Operand::Constant(data::record(function)), tier, inlined }
}
