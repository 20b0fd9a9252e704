//! How the `jit` unwinder starts, names a frame, and ends.

use schemars::JsonSchema;
use serde::Deserialize;
use unwind_core::jit::{Field, Start};

use super::{Action, Engine, Role, Shape, Slot, TableEntry};
use crate::{Error, yaml::Located};

/// How the `jit` unwinder walks this engine's frames.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Walk {
    /// The ways to find the youngest frame, of which the first that applies is taken. The default
    /// is `registers`, `last-frame`, `anchor`.
    pub start: Option<Vec<Located<Start>>>,
    /// The fields in which JIT code says where it called C++.
    pub anchor: Located<Anchor>,
    /// A field with an address on the stack. Frames from there up are taken for the entry's.
    pub ends_at: Option<Located<String>>,
    /// A slot whose code address names its frame, in place of the return address.
    pub named_by: Option<Located<String>>,
}

/// Either `frame`, or `pc` with `fp` or `sp`. The first of `frame`, `sp` and `fp` is zero when there
/// is no anchor.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Anchor {
    /// The address of the glue's frame that made the call. The default is `exit-frame`.
    pub frame: Option<Located<String>>,
    /// The stack pointer of the frame to start from.
    pub sp: Option<Located<String>>,
    /// Its frame pointer.
    pub fp: Option<Located<String>>,
    /// An address in its code.
    pub pc: Option<Located<String>>,
}

impl Walk {
    /// The fields that it reads.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &Located<String>> {
        let Anchor { frame, sp, fp, pc } = &*self.anchor;
        [frame, sp, fp, pc, &self.ends_at].into_iter().flatten()
    }
}

impl Engine {
    /// Whether `jit` has anything to go by.
    pub(crate) fn can_be_walked(&self) -> bool {
        self.walk.is_some() || self.fields().profiling_activation.is_some()
    }

    pub(crate) fn starts_from(&self, way: Start) -> bool {
        self.walk.iter().flat_map(|walk| walk.start.iter().flatten()).any(|start| **start == way)
    }

    pub(super) fn check_walk(&self, shapes: &[Shape]) -> Result<(), Error> {
        let Some(walk) = &self.walk else { return Ok(()) };
        walk.fields().try_for_each(|name| self.check_stored(name))?;
        let Anchor { frame, sp, fp, pc } = &*walk.anchor;
        if pc.is_some() != (sp.is_some() || fp.is_some()) || pc.is_some() && frame.is_some() {
            return Err(Error::at(
                &walk.anchor.origin,
                "an anchor is either a `frame`, or a `pc` with an `fp` or an `sp`",
            ));
        }
        if let Some(name) = frame
            .as_ref()
            .filter(|_| self.frames.values().all(|frame| self.exit_tag(frame).is_none()))
        {
            let message =
                format!("no kind does `set: {{ {name}: frame }}` in `enter` or `before-call`");
            return Err(Error::at(&name.origin, message));
        }
        if walk.start.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::at(&walk.origin, "`start` is empty, so no walk could find a frame"));
        }
        for start in walk.start.iter().flatten() {
            let has_table = |frame: &Located<super::Frame>| {
                matches!(frame.table_entry(), TableEntry::FixedShape | TableEntry::FrameSize)
            };
            let fields = self.fields();
            let need = match **start {
                Start::Registers if !self.frames.values().any(has_table) => {
                    "a kind whose `code-table` is `fixed-shape` or `frame-size`"
                }
                Start::LastFrame if fields.last_profiling_frame.is_none() => {
                    "the field `last-profiling-frame`"
                }
                Start::Anchor if fields.exit_frame.or(fields.anchor_pc).is_none() => {
                    "`walk.anchor`, or the field `exit-frame`"
                }
                _ => continue,
            };
            return Err(Error::at(&start.origin, format!("this way to start needs {need}")));
        }
        if let Some(name) = &walk.named_by {
            let is_named = |shape: &Shape| {
                shape.named(name).is_some_and(|word| matches!(shape.words[word], Slot::Holds(..)))
            };
            if !shapes.iter().any(is_named) {
                return Err(Error::at(&name.origin, format!("no kind has a slot `{name}: code`")));
            }
        }
        self.check_steps(shapes)
    }

    fn check_stored(&self, name: &Located<String>) -> Result<(), Error> {
        let known = self.state.names().map(String::as_str);
        let field = self
            .state
            .field(name)
            .ok_or_else(|| Error::unknown(&name.origin, "field of the state", name, known))?;
        let stores = |action: &Located<Action>| matches!(&action.value, Action::Set(stores) if stores.keys().any(|key| self.state.field(key) == Some(field)));
        if matches!(field, Field::Activation(_)) && self.fields().profiling_activation.is_none() {
            Err(Error::at(
                &name.origin,
                format!(
                    "`{name}` is an activation's, so `state.runtime` needs `profiling-activation`"
                ),
            ))
        } else if self.hooks().flatten().any(stores) {
            Ok(())
        } else {
            Err(Error::at(&name.origin, format!("the walk reads `{name}`, and no hook stores it")))
        }
    }

    /// A walk must be able to step from each JIT frame to each that can call it.
    fn check_steps(&self, shapes: &[Shape]) -> Result<(), Error> {
        for (caller, callee) in self.direct_calls()? {
            let (outer, inner) = (self.frame(caller), self.frame(callee));
            if inner.role.is_called_as_cpp() || outer.role.is_cpp() {
                continue;
            }
            let shape = &shapes[usize::from(callee.0)];
            let is_typed =
                self.descriptor.r#type.is_some() && shape.words.contains(&Slot::Descriptor);
            let is_anchored = inner.role != Role::Script
                && self.fields().anchor_pc.is_some()
                && inner.table_entry() == TableEntry::None;
            let has_link = shape.words.contains(&Slot::SavedFp) || inner.is_sized();
            let need = if !is_typed && outer.table_entry() == TableEntry::None {
                "a `code-table` entry, since no descriptor gives its kind"
            } else if is_anchored
                || outer.is_sized()
                || shape.link == unwind_core::jit::Link::Descriptor
            {
                continue;
            } else if outer.frame_pointer.is_none() {
                "a `frame-pointer`, or `code-table: frame-size`"
            } else if !has_link {
                "its callee to have a `saved-fp` slot"
            } else {
                continue;
            };
            let (outer_name, inner_name) = (self.name(caller), self.name(callee));
            return Err(Error::at(
                &outer.origin,
                format!(
                    "no walk can step from `{inner_name}` to `{outer_name}`, which needs {need}"
                ),
            ));
        }
        Ok(())
    }
}
