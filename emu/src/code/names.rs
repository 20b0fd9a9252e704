//! What a report calls a frame or an address.

use unwind_core::{CodeAddress, KindId, Location};

use super::Symbols;
use crate::{model::report::FrameName, tracee::Tracee};

const GARBAGE: &str = "<garbage>";
/// That of a script that marks itself. The engine may run it in whichever it likes.
pub(crate) const ANY_TIER: KindId = KindId(u16::MAX - 1);

impl Symbols {
    pub(crate) fn kind(&self, kind: KindId) -> &str {
        let other = if kind == ANY_TIER { "script" } else { GARBAGE };
        self.process().kinds.get(usize::from(kind.0)).map_or(other, String::as_str)
    }

    /// The name of a script or a label, if the program has it.
    pub(crate) fn logical_name(&self, location: Location) -> Option<&str> {
        match location {
            Location::Script(frame) => self.scripts.get(&frame.script),
            Location::Label(label) => self.labels.get(&label),
            _ => None,
        }
        .map(String::as_str)
    }

    pub(crate) fn name(&self, location: Location, tracee: &dyn Tracee) -> FrameName {
        let logical = || self.logical_name(location).unwrap_or(GARBAGE).to_owned();
        match location {
            Location::Script(frame) => FrameName::Script {
                script: logical(),
                tier: self.kind(frame.tier).into(),
                inline_depth: frame.inline_depth,
            },
            Location::Code(at) => match (self.function_at(at), at.address()) {
                (Some(function), address) => FrameName::Code {
                    function: function.name.clone(),
                    offset: address - function.range.start,
                },
                (None, address) => {
                    FrameName::Stray { points_to: self.stray(address, tracee).into() }
                }
            },
            _ => FrameName::Label { label: logical() },
        }
    }

    /// The name of the module that holds a frame's code.
    pub(crate) fn module_name(&self, location: Location) -> Option<String> {
        let Location::Code(at) = location else { return None };
        self.module_label(self.find_frame(at)?).map(String::from)
    }

    /// `main+12`, for any address.
    pub(crate) fn describe(&self, address: u64, tracee: &dyn Tracee) -> String {
        self.name(Location::Code(CodeAddress::Interrupted(address)), tracee).to_string()
    }

    fn stray(&self, address: u64, tracee: &dyn Tracee) -> &'static str {
        match tracee.mapping(address) {
            Some(mapping) if mapping.is_stack => "<stack>",
            Some(_) if self.module_at(address).is_some() => "<data>",
            Some(_) => "<heap>",
            None => GARBAGE,
        }
    }
}
