//! Finds the places at which a scenario's signals arrive.

use stepwind_emu::{Program, program::Signal};
use unwind_core::Os;

use crate::{Error, schema::Scenario, yaml::Located};

/// Gives `program` the signals of `scenario`.
pub(crate) fn add(scenario: &Scenario, program: &mut Program) -> Result<(), Error> {
    let mut signals = Vec::new();
    for written in &scenario.signals {
        if program.is_launched() {
            return Err(Error::at(
                &written.origin,
                "`signals` is not for `run`: such a program sends its own",
            ));
        } else if program.process.os != Os::Linux {
            return Err(Error::at(
                &written.origin,
                format!("`signals` is for Linux, and this is {}", program.process.os),
            ));
        }
        let names = program.functions.iter().map(|function| function.name.as_str());
        let handler = program.functions.iter().find(|function| function.name == *written.handler);
        let handler = handler.ok_or_else(|| {
            Error::unknown(&written.handler.origin, "function", &written.handler, names)
        })?;
        let mut signal = Signal::new(address(program, &written.at)?, handler.range.start);
        signal.on_own_stack = written.own_stack;
        signals.push(signal);
    }
    program.signals = signals;
    Ok(())
}

/// A label or a region, which may be `FUNCTION.NAME`, or else `FUNCTION` or `FUNCTION+BYTES`.
fn address(program: &Program, place: &Located<String>) -> Result<u64, Error> {
    let mut places = Vec::new();
    for function in &program.functions {
        places.push((function.name.clone(), function.name.as_str(), function.range.clone()));
        for region in &function.regions {
            places.push((
                format!("{}.{}", function.name, region.name),
                &region.name,
                region.range.clone(),
            ));
        }
    }
    let bytes = |text: &str| match text.trim().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.trim().parse().ok(),
    };
    let parts =
        place.rsplit_once('+').and_then(|(name, offset)| Some((name.trim(), bytes(offset)?)));
    let (name, offset) = parts.unwrap_or((place, 0));
    let whole = places.iter().find(|known| known.0 == name);
    let short: Vec<_> = places.iter().filter(|known| known.1 == name).collect();
    match (whole.or(short.first().copied()), short.get(1).filter(|_| whole.is_none())) {
        (None, _) => Err(Error::unknown(
            &place.origin,
            "function, label or region",
            name,
            places.iter().map(|known| known.1),
        )),
        (Some(first), Some(_)) => Err(Error::at(
            &place.origin,
            format!("there is more than one `{name}`: say which, as in `{}`", first.0),
        )),
        (Some((.., range)), _) if offset < range.end - range.start => Ok(range.start + offset),
        (Some((.., range)), _) => Err(Error::at(
            &place.origin,
            format!("`{name}` is only {} bytes long", range.end - range.start),
        )),
    }
}
