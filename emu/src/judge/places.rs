//! Where each physical frame of one stop is, in the words that faults use.

use std::cell::OnceCell;

use unwind_core::{CodeAddress, Location, View};

use super::Moment;
use crate::{
    code::{FunctionId, Site, Symbols},
    model::{Fault, expectation::split_offset},
    oracle::TrueStack,
};

type Located = Option<(FunctionId, CodeAddress)>;

pub(super) struct Places<'a> {
    physical: &'a TrueStack,
    /// Its frames, outermost first, so that a frame's index is its depth. Most faults need none.
    located: OnceCell<Vec<Located>>,
    scripts: &'a TrueStack,
    /// Where a script that marks itself says that it is.
    region: Option<&'a str>,
    symbols: &'a Symbols,
}

impl<'a> Places<'a> {
    pub(super) fn of(moment: &Moment<'a>) -> Self {
        Self {
            physical: moment.context.stack(View::Physical),
            located: OnceCell::new(),
            scripts: moment.context.stack(View::Script),
            region: moment.context.region().map(|region| &**region),
            symbols: &moment.code.symbols,
        }
    }

    fn frames(&self) -> &[Located] {
        let frames = self.physical.frames().rev();
        self.located.get_or_init(|| frames.map(|it| locate(it.location, self.symbols)).collect())
    }

    fn frame(&self, depth: usize) -> Located {
        *self.frames().get(depth)?
    }

    /// Whether the frame at `depth` is in `place`.
    pub(super) fn is_at(&self, depth: usize, place: &str) -> bool {
        holds(place, self.frame(depth), self.symbols)
    }

    /// The lowest depth that `fault` concerns, unless the stack does not fit it.
    pub(super) fn floor(&self, fault: &Fault) -> Option<usize> {
        let youngest_in = |places: &[String]| {
            let is_in = |frame| {
                places.iter().any(|it| {
                    holds(it, frame, self.symbols)
                        || self.region.is_some_and(|region| is_marked(it, region))
                })
            };
            self.frames().iter().rposition(|frame| is_in(*frame))
        };
        let floor = if fault.above.is_empty() { 0 } else { youngest_in(&fault.above)? + 1 };
        let fits = (fault.under.is_empty() || youngest_in(&fault.under)? >= floor)
            && (fault.called_by.is_empty()
                || fault
                    .called_by
                    .iter()
                    .any(|place| self.is_at(self.physical.len().wrapping_sub(2), place)))
            && (fault.jit_frame.is_empty() || self.has_jit_frame_in(&fault.jit_frame));
        fits.then_some(floor)
    }

    fn has_jit_frame_in(&self, places: &[String]) -> bool {
        for script in self.scripts.frames() {
            let host = self.frame(script.depth);
            if host.is_some_and(|(function, _)| !self.symbols.function(function).native) {
                if places.iter().any(|place| holds(place, host, self.symbols)) {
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
    holds(place, locate(location, symbols), symbols)
}

/// Whether `place` holds the instruction of `site`.
pub(super) fn is_in(place: &str, site: &Site, symbols: &Symbols) -> bool {
    holds(place, Some((site.function, CodeAddress::Interrupted(site.pc))), symbols)
}

fn locate(location: Location, symbols: &Symbols) -> Located {
    let Location::Code(at) = location else { return None };
    Some((symbols.find_frame(at)?, at))
}

/// A return address is in the regions of its call, but has the offset at which reports show it.
fn holds(place: &str, frame: Located, symbols: &Symbols) -> bool {
    frame.is_some_and(|(id, at)| {
        let function = symbols.function(id);
        let offset = Some(at.address() - function.range.start);
        function.is_called(place)
            || symbols.regions_at(id, at.for_lookup()).any(|region| region.name == place)
            || place.as_bytes().get(function.name.len()) == Some(&b'+')
                && split_offset(place) == (&function.name, offset)
    })
}

/// Whether `place` names a region that a script has marked. `calling` stands for `calling-ion` too.
pub(crate) fn is_marked(place: &str, region: &str) -> bool {
    region.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}
