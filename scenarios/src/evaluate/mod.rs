//! Works out what a chain's run must do, from the meaning of its steps alone.
//!
//! One engine file yields the code, the marks and the unwinders' layouts, so a mistake that they
//! share would go unseen. This module knows nothing of frames, slots or glue and shares no code with
//! the generator. Of the engine it reads only how kinds of frame relate as tiers. Every run is
//! held to its prediction: the result, and each change to the stack of script frames.

mod assembly;
mod frame;
mod interpreter;
#[cfg(test)]
mod tests;
mod tiers;
mod trace;

use stepwind_emu::program::Prediction;

pub(crate) use self::trace::{Taken, Trace};
use self::{interpreter::Interpreter, tiers::Tiers};
use crate::{Error, engine::Engine, schema::Chain, yaml::Located};

/// Predicts the run of `chain`. It is an error if that takes more than `max_steps`, recurses
/// without end, or does what a step's meaning rules out.
pub fn predict(chain: &Chain, engine: &Engine, max_steps: u64) -> Result<Prediction, Error> {
    Interpreter::new(chain, &Tiers::of(engine)?, max_steps).run()
}

/// A signal's handler runs at a time that no step says, so it must leave the prediction as it is.
pub(crate) fn check_handler(
    chain: &Chain,
    engine: &Engine,
    name: &Located<String>,
) -> Result<(), Error> {
    let tiers = Tiers::of(engine)?;
    match chain.functions.get_index_of(name.as_str()) {
        Some(index) if assembly::has_effects(chain, &tiers, index) => {
            let message = "a handler and all that it calls must be native code, with no mark, throw or change to a JIT's code";
            Err(Error::at(&name.origin, message))
        }
        _ => Ok(()),
    }
}
