//! What the `jit` and `gecko` unwinders are told about an engine.

use unwind_core::{
    Arch, KindId,
    jit::{Fields, FrameLayout, FrameRole, Layouts},
};

use super::{Action, Engine, Frame, Role, Slot, TableEntry, Value};
use crate::{
    Error,
    yaml::{Located, Origin},
};

/// The fields of the state that have a meaning.
pub(crate) const FIELDS: [&str; 9] = [
    "profiling-activation",
    "profiling",
    "suppressed",
    "label-stack",
    "label-count",
    "previous",
    "exit-frame",
    "last-profiling-frame",
    "last-profiling-call-site",
];

impl Engine {
    /// An unwinder's own copy of this engine's layouts.
    pub fn layouts(&self, arch: Arch) -> Result<Layouts, Error> {
        let mut layouts = Layouts::new(self.jit_registers(arch)?.0);
        layouts.frames =
            self.kinds().map(|kind| self.layout(kind, arch)).collect::<Result<_, _>>()?;
        layouts.descriptor = *self.descriptor;
        layouts.fields = self.fields();
        if let Some(walk) = &self.walk {
            layouts.starts = walk
                .start
                .as_ref()
                .map_or(layouts.starts, |starts| starts.iter().map(|start| **start).collect());
            layouts.follows_entries = layouts.fields.profiling_activation.is_none();
        }
        Ok(layouts)
    }

    /// Where the state has each of [`FIELDS`].
    pub(crate) fn fields(&self) -> Fields {
        let (state, mut fields) = (&self.state, Fields::default());
        fields.profiling_activation = state.runtime_field("profiling-activation");
        fields.profiling = state.runtime_field("profiling");
        fields.suppressed = state.runtime_field("suppressed");
        fields.label_stack = state.runtime_field("label-stack");
        fields.label_count = state.runtime_field("label-count");
        fields.previous = state.field("previous");
        fields.exit_frame = state.field("exit-frame");
        fields.last_profiling_frame = state.field("last-profiling-frame");
        fields.last_profiling_call_site = state.field("last-profiling-call-site");
        if let Some(walk) = &self.walk {
            let field = |name: &Option<Located<String>>| state.field(name.as_ref()?);
            fields.exit_frame = field(&walk.anchor.frame).or(fields.exit_frame);
            (fields.anchor_sp, fields.anchor_fp) = (field(&walk.anchor.sp), field(&walk.anchor.fp));
            (fields.anchor_pc, fields.end) = (field(&walk.anchor.pc), field(&walk.ends_at));
        }
        fields
    }

    /// The tag with which a frame stores itself as the exit frame, if it does.
    pub(crate) fn exit_tag(&self, frame: &Frame) -> Option<u64> {
        self.exit_store(frame).map(|(tag, _)| tag)
    }

    /// That tag, and where the store was written.
    pub(crate) fn exit_store<'a>(&self, frame: &'a Frame) -> Option<(u64, &'a Origin)> {
        let exit_frame = self.fields().exit_frame?;
        frame.enter.iter().chain(&frame.before_call).find_map(|action| {
            let Action::Set(stores) = &action.value else { return None };
            stores.iter().find_map(|(field, value)| match value {
                _ if self.state.field(field) != Some(exit_frame) => None,
                Value::Frame => Some((0, &action.origin)),
                Value::TaggedFrame => Some((1, &action.origin)),
                _ => None,
            })
        })
    }

    fn layout(&self, kind: KindId, arch: Arch) -> Result<FrameLayout, Error> {
        let (frame, shape) = (self.frame(kind), self.shape(kind, arch)?);
        let offset = |slot| shape.relative_to_address(&slot).map(i64::from);
        let mut layout = FrameLayout::default();
        layout.name = self.name(kind).into();
        layout.role = match frame.role {
            Role::Interpreter => FrameRole::Interpreter,
            Role::Script => FrameRole::Script,
            Role::Entry => FrameRole::Entry,
            Role::Native | Role::NativeGlue | Role::Glue | Role::Rectifier | Role::Adapter => {
                FrameRole::Glue
            }
        };
        layout.type_code = frame.r#type.map(u64::from);
        layout.return_address = offset(Slot::ReturnAddress).unwrap_or(0);
        layout.descriptor = offset(Slot::Descriptor);
        layout.callee_token = offset(Slot::CalleeToken);
        layout.saved_fp = offset(Slot::SavedFp);
        layout.frame_pointer = shape
            .frame_pointer
            .map(|word| i64::from(shape.offset(word) - shape.offset(shape.address)));
        layout.link = shape.link;
        layout.header_size = shape.header_size().unsigned_abs().into();
        layout.tracked = frame.tracked;
        layout.shared = frame.shared;
        layout.inlines = frame.inlines;
        layout.fixed_shape = frame.table_entry() == TableEntry::FixedShape;
        layout.exit_tag = self.exit_tag(frame);
        let place = |word| i64::from(shape.offset(word) - shape.offset(shape.address));
        layout.sized = frame.is_sized();
        layout.top = -i64::from(shape.offset(shape.address));
        layout.caller_sp = shape.keeps_sp.map(|(_, word)| place(word));
        layout.named_by =
            self.walk.as_ref().and_then(|walk| shape.named(walk.named_by.as_ref()?)).map(place);
        for (word, slot) in shape.words.iter().enumerate().filter(|_| frame.role == Role::Entry) {
            if let Slot::Holds(_, Value::Field(name)) = slot {
                layout
                    .saved_fields
                    .extend(self.state.field(name).map(|field| (field, place(word))));
            }
        }
        Ok(layout)
    }
}
