//! Where each physical frame of one stop is, in the words that faults use.

use unwind_core::{CodeAddress, Location, View};

use super::Moment;
use crate::{
    code::Symbols,
    model::{Fault, expectation::split_offset, program::Function},
    oracle::TrueStack,
};

pub(super) struct Places<'a> {
    /// The true physical stack, outermost first, so that a frame's index is its depth.
    frames: Vec<Option<(&'a Function, CodeAddress)>>,
    scripts: &'a TrueStack,
    /// Where a script that marks itself says that it is.
    region: Option<&'a str>,
}

impl<'a> Places<'a> {
    pub(super) fn of(moment: &Moment<'a>) -> Self {
        let frames = moment.context.stack(View::Physical).frames().rev();
        let frames = frames.map(|frame| locate(frame.location, &moment.code.symbols)).collect();
        let region = moment.context.region().map(|region| &**region);
        Self { frames, scripts: moment.context.stack(View::Script), region }
    }

    /// Whether the frame at `depth` is in `place`.
    pub(super) fn is_at(&self, depth: usize, place: &str) -> bool {
        self.frames.get(depth).is_some_and(|frame| holds(place, *frame))
    }

    /// The lowest depth that `fault` concerns, unless the stack does not fit it.
    pub(super) fn floor(&self, fault: &Fault) -> Option<usize> {
        let youngest_in = |places: &[String]| {
            let is_in = |frame| {
                places.iter().any(|it| {
                    holds(it, frame) || self.region.is_some_and(|region| is_marked(it, region))
                })
            };
            self.frames.iter().rposition(|frame| is_in(*frame))
        };
        let floor = if fault.above.is_empty() { 0 } else { youngest_in(&fault.above)? + 1 };
        let fits = (fault.under.is_empty() || youngest_in(&fault.under)? >= floor)
            && (fault.called_by.is_empty()
                || fault
                    .called_by
                    .iter()
                    .any(|place| self.is_at(self.frames.len().wrapping_sub(2), place)))
            && (fault.jit_frame.is_empty() || self.has_jit_frame_in(&fault.jit_frame));
        fits.then_some(floor)
    }

    fn has_jit_frame_in(&self, places: &[String]) -> bool {
        for script in self.scripts.frames() {
            let Some(&host) = self.frames.get(script.depth) else { continue };
            if host.is_some_and(|(function, _)| !function.native) {
                if places.iter().any(|place| holds(place, host)) {
                    return true;
                } else if !script.optional {
                    break;
                }
            }
        }
        false
    }
}

/// Whether `location` is code in `place`.
pub(super) fn is_at(place: &str, location: Location, symbols: &Symbols) -> bool {
    holds(place, locate(location, symbols))
}

/// Whether `place` holds the instruction at `pc`, which is in `function`.
pub(super) fn is_in(place: &str, function: &Function, pc: u64) -> bool {
    holds(place, Some((function, CodeAddress::Interrupted(pc))))
}

fn locate(location: Location, symbols: &Symbols) -> Option<(&Function, CodeAddress)> {
    let Location::Code(at) = location else { return None };
    Some((symbols.function_at(at)?, at))
}

/// A return address is in the regions of its call, but has the offset at which reports show it.
fn holds(place: &str, frame: Option<(&Function, CodeAddress)>) -> bool {
    frame.is_some_and(|(function, at)| {
        let offset = Some(at.address() - function.range.start);
        function.is_called(place)
            || function.regions_at(at.for_lookup()).any(|region| region == place)
            || place.starts_with(&function.name) && split_offset(place) == (&function.name, offset)
    })
}

/// Whether `place` names a region that a script has marked. `calling` stands for `calling-ion` too.
pub(crate) fn is_marked(place: &str, region: &str) -> bool {
    region.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}
