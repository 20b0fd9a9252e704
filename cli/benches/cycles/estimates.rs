//! Each function's weight according to Stepwind.

use stepwind_emu::{CycleModel, Keep, Launch, Options, Subject, check, report::FunctionCoverage};
use unwind_core::native::Dwarf;

use crate::{Result, Weights};

/// By counting, by the simple model, and by the detailed one.
pub fn of(launch: &Launch) -> Result<[Weights; 3]> {
    let program = launch.load()?;
    let functions = |cycles| {
        let mut options = Options::default();
        (options.cycles, options.distinct, options.keep) = (cycles, true, Keep::Renderable);
        let dwarf = Subject::new("dwarf", Box::new(Dwarf::default()));
        let run = check(&program, &mut [dwarf], &options).remove(0);
        run.error.map_or(Ok(run.functions), Err)
    };
    let (simple, detailed) = (functions(CycleModel::Simple)?, functions(CycleModel::Detailed)?);
    Ok([
        weights(&simple, |function| function.stops),
        weights(&simple, |function| function.cycles),
        weights(&detailed, |function| function.cycles),
    ])
}

fn weights(functions: &[FunctionCoverage], weight: fn(&FunctionCoverage) -> u64) -> Weights {
    let mut weights = Weights::new();
    for function in functions {
        let key = (function.module.clone().unwrap_or_default(), function.name.clone());
        *weights.entry(key).or_default() += weight(function) as f64;
    }
    weights
}
