//! Compiles a chain, under an engine, to machine code that really keeps the engine's frames.
//!
//! ```text
//! plan   steps to ops, and the size of each frame
//! emit   ops, glue and hooks to instructions, through masm
//! link   addresses, and what the oracle and unwinders are told
//! ```

mod emit;
mod link;
mod masm;
mod names;
mod plan;

use stepwind_emu::Program;

pub(crate) use self::names::{BOOKKEEPING, EXIT_STUB, NAMES, can_name};
use self::{link::Editor, plan::Plan};
use crate::{
    Error,
    engine::{Engine, Shape},
    schema::Chain,
    yaml::Target,
};

/// Rejects the steps that make no sense where they stand, without generating any code. With the
/// `shapes` that the engine has on the chain's target, the engine is not checked again.
pub(crate) fn check(chain: &Chain, engine: &Engine, shapes: Option<&[Shape]>) -> Result<(), Error> {
    Plan::with_shapes(chain, engine, shapes).map(drop)
}

impl Engine {
    /// Says why it cannot work on a target, as far as that is known without a scenario.
    pub fn validate(&self, target: Target) -> Result<(), Error> {
        check(&Chain::of_one_function(target, "main"), self, None)
    }
}

/// Compiles `chain`. The program has no prediction: that must not come from here.
pub fn compile(chain: &Chain, engine: &Engine) -> Result<Program, Error> {
    compile_edited(chain, engine, &mut |_, _| {})
}

/// [`compile`], with a last word for `edit`.
pub(crate) fn compile_edited(
    chain: &Chain,
    engine: &Engine,
    edit: Editor<'_>,
) -> Result<Program, Error> {
    emit::emit(&Plan::new(chain, engine)?)?.into_program(edit)
}
