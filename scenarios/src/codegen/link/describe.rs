//! What the oracle and the code table are told of a linked function.

use stepwind_emu::program::{Function, Region};
use unwind_core::{CodeEntry, CodeKind, FrameSize, InlineRegion, ScriptId};

use super::Addresses;
use crate::{
    assembler::LinkedFunction,
    codegen::{
        emit::{Code, Entry, data},
        plan::{FunctionId, Plan},
    },
    engine::{Role, TableEntry},
};

/// The region that covers code which the code table says nothing true about.
const UNRECORDED: &str = "unrecorded";
/// The region that covers whatever C++ calls, in a run that begins with the profiler off.
const STARTS_OFF: &str = "starts-off";

impl Code {
    pub(super) fn function(
        &self,
        plan: &Plan<'_>,
        name: String,
        linked: &LinkedFunction,
    ) -> Function {
        let role = plan.frame(self.kind).role;
        let mut function = Function::new(name, linked.range.clone());
        function.kind = Some(self.kind_name.clone());
        function.is_generated = self.is_generated;
        function.native = matches!(role, Role::Native | Role::Interpreter);
        (function.regions, function.marks) = (linked.regions.clone(), linked.marks.clone());
        let is_script = role == Role::Script && !matches!(self.entry, Entry::Glue);
        if is_script && matches!(self.listed, TableEntry::None | TableEntry::Dummy) {
            function.regions.push(Region { name: UNRECORDED.into(), range: linked.range.clone() });
        }
        if plan.starts_off() && role.is_called_as_cpp() {
            function.regions.push(Region { name: STARTS_OFF.into(), range: linked.range.clone() });
        }
        function
    }

    pub(super) fn code_entry(
        &self,
        linked: &LinkedFunction,
        labels: &Addresses,
    ) -> Option<CodeEntry> {
        let script = |&function: &FunctionId| ScriptId(labels[&data::record(function)]);
        let code = match (self.listed, &self.entry) {
            (TableEntry::None, _) => return None,
            (TableEntry::Dummy, _) => CodeKind::Dummy,
            (_, Entry::Glue) => CodeKind::Glue,
            (_, Entry::Interpreter) => CodeKind::Interpreter,
            (_, Entry::InlineCache { rejoin, .. }) => {
                CodeKind::InlineCache { rejoin: labels[rejoin] }
            }
            (_, Entry::Script { function, inlined }) => {
                let regions =
                    stretches(inlined, linked, labels).filter(|(_, scripts)| !scripts.is_empty());
                let regions = regions.map(|(range, scripts)| InlineRegion {
                    range,
                    scripts: scripts.iter().map(script).collect(),
                });
                CodeKind::Script { script: script(function), inlined: regions.collect() }
            }
        };
        let mut entry = CodeEntry::new(linked.range.clone(), self.kind, code);
        if self.listed == TableEntry::FixedShape {
            let states = stretches(&self.asm.frame_states, linked, labels);
            entry.states = states.filter_map(|(range, state)| Some((range, (*state)?))).collect();
        }
        entry.size = self.asm.whole.as_ref().map(|(label, depth)| FrameSize {
            whole_from: labels[label],
            bytes: depth.unsigned_abs(),
        });
        Some(entry)
    }
}

/// Each value with the addresses from its label to the next one's.
fn stretches<'a, T>(
    changes: &'a [(String, T)],
    linked: &LinkedFunction,
    labels: &'a Addresses,
) -> impl Iterator<Item = (std::ops::Range<u64>, &'a T)> + use<'a, T> {
    let ends = changes.iter().skip(1).map(|(label, _)| labels[label]).chain([linked.range.end]);
    changes.iter().zip(ends).map(|((label, value), end)| (labels[label]..end, value))
}
