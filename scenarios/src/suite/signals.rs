//! Finds the places at which a scenario's signals arrive.

use stepwind_emu::{
    Program,
    program::{Function, Signal},
};
use unwind_core::Os;

use crate::{Error, schema::Scenario, yaml::Located};

/// Gives `program` the signals of `scenario`.
pub(crate) fn add(scenario: &Scenario, program: &mut Program) -> Result<(), Error> {
    let mut signals = Vec::new();
    for written in &scenario.signals {
        if program.process.os != Os::Linux || program.is_launched() {
            let message =
                "`signals` is for Linux, and not for `run`: a program that is run sends its own";
            return Err(Error::at(&written.origin, message));
        }
        let handler = function(program, &written.handler, &written.handler)?.range.start;
        for at in addresses(program, &written.at)? {
            let mut signal = Signal::new(at, handler);
            signal.on_own_stack = written.own_stack;
            signals.push(signal);
        }
    }
    program.signals = signals;
    Ok(())
}

fn function<'p>(
    program: &'p Program,
    name: &str,
    written: &Located<String>,
) -> Result<&'p Function, Error> {
    let names = program.functions.iter().map(|function| function.name.as_str());
    let found = program.functions.iter().find(|function| function.name == name);
    found.ok_or_else(|| Error::unknown(&written.origin, "function", name, names))
}

/// The start of each region of this name, or else `FUNCTION` or `FUNCTION+BYTES`.
fn addresses(program: &Program, place: &Located<String>) -> Result<Vec<u64>, Error> {
    let regions = program.functions.iter().flat_map(|function| &function.regions);
    let mut starts: Vec<_> =
        regions.filter(|region| region.name == **place).map(|region| region.range.start).collect();
    starts.dedup();
    if !starts.is_empty() {
        return Ok(starts);
    }
    let parts = place
        .rsplit_once('+')
        .and_then(|(name, offset)| Some((name.trim(), offset.trim().parse().ok()?)));
    let (name, offset) = parts.unwrap_or((place, 0));
    let range = &function(program, name, place)?.range;
    match range.end - range.start {
        length if offset < length => Ok(vec![range.start + offset]),
        length => Err(Error::at(&place.origin, format!("`{name}` is only {length} bytes long"))),
    }
}
