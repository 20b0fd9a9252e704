//! Shifts each number in an unwinder's copy of the layouts, up and down.

use unwind_core::jit::{Field, Layouts, Link};

use super::change::{Change, Class, Found};
use crate::engine::{Engine, Role};

/// Moves one number by one step.
pub(super) struct Shift {
    /// A kind of frame, `descriptor` or `state`.
    pub owner: String,
    number: &'static str,
    step: i8,
}

const SAVED_FIELDS: [&str; 4] =
    ["saved field 0", "saved field 1", "saved field 2", "saved field 3"];

enum Number<'a> {
    Slot(&'a mut i64),
    /// An offset or a size, in bytes.
    Bytes(&'a mut u64),
    Code(&'a mut u64),
    Bit(&'a mut u8),
}

/// `jit` never steps through a C++ frame or an adapter, and walks nothing in an engine that keeps no state.
pub(super) fn find(name: &str, engine: &Engine, mut layouts: Layouts, found: &mut Found) {
    if !engine.can_be_walked() {
        return;
    }
    for (owner, number, value) in numbers(&mut layouts) {
        if engine
            .frames
            .get(owner)
            .is_some_and(|frame| frame.role.is_cpp() || frame.role == Role::Adapter)
        {
            continue;
        }
        for step in value.steps() {
            let shift = Shift { owner: owner.into(), number, step };
            let name = format!("{name} {owner}: shift {number} by {step:+}");
            found.add(Class::Offset, name, Change::Shift(shift));
        }
    }
}

impl Shift {
    pub fn apply(&self, layouts: &mut Layouts) {
        for (owner, number, value) in numbers(layouts) {
            if (owner, number) == (&self.owner, self.number) {
                value.add(self.step);
            }
        }
    }
}

impl Number<'_> {
    fn steps(&self) -> Vec<i8> {
        match self {
            Self::Slot(_) | Self::Bytes(_) => vec![8, -8],
            Self::Code(0) | Self::Bit(0) => vec![1],
            Self::Code(_) | Self::Bit(_) => vec![1, -1],
        }
    }

    fn add(self, step: i8) {
        match self {
            Self::Slot(offset) => *offset += i64::from(step),
            Self::Bytes(value) | Self::Code(value) => {
                *value = value.wrapping_add_signed(step.into())
            }
            Self::Bit(bit) => *bit = bit.saturating_add_signed(step),
        }
    }
}

/// Those that a walk can read. It has no use for the argument count.
fn numbers(layouts: &mut Layouts) -> Vec<(&str, &'static str, Number<'_>)> {
    let Layouts { frames, descriptor, fields, .. } = layouts;
    let (mut all, has_sizes) = (Vec::new(), frames.iter().any(|frame| frame.sized));
    for frame in frames {
        let reads_header_size = frame.link == Link::Descriptor && descriptor.header_words.is_none();
        let numbers = [
            ("return-address", Some(Number::Slot(&mut frame.return_address))),
            ("descriptor", frame.descriptor.as_mut().map(Number::Slot)),
            ("callee-token", frame.callee_token.as_mut().map(Number::Slot)),
            ("saved-fp", frame.saved_fp.as_mut().map(Number::Slot)),
            ("frame-pointer", frame.frame_pointer.as_mut().map(Number::Slot)),
            ("header-size", reads_header_size.then_some(Number::Bytes(&mut frame.header_size))),
            ("type", frame.type_code.as_mut().map(Number::Code)),
            ("top", has_sizes.then_some(Number::Slot(&mut frame.top))),
            ("caller-sp", frame.caller_sp.as_mut().map(Number::Slot)),
            ("named-by", frame.named_by.as_mut().map(Number::Slot)),
            ("exit-tag", frame.exit_tag.as_mut().map(Number::Code)),
        ];
        all.extend(numbers.map(|(name, value)| (frame.name.as_str(), name, value)));
        let saved = SAVED_FIELDS.into_iter().zip(&mut frame.saved_fields);
        all.extend(
            saved
                .map(|(name, saved)| (frame.name.as_str(), name, Some(Number::Slot(&mut saved.1)))),
        );
    }
    for (low, high, bits) in [
        ("type.low", "type.high", &mut descriptor.r#type),
        ("header-words.low", "header-words.high", &mut descriptor.header_words),
        ("size.low", "size.high", &mut descriptor.size),
    ] {
        if let Some(bits) = bits {
            let ends = [(low, &mut bits.0), (high, &mut bits.1)];
            all.extend(ends.map(|(name, bit)| ("descriptor", name, Some(Number::Bit(bit)))));
        }
    }
    let state = [
        ("profiling-activation", fields.profiling_activation.as_mut()),
        ("profiling", fields.profiling.as_mut()),
        ("suppressed", fields.suppressed.as_mut()),
        ("label-stack", fields.label_stack.as_mut()),
        ("label-count", fields.label_count.as_mut()),
        ("previous", fields.previous.as_mut().map(offset)),
        ("exit-frame", fields.exit_frame.as_mut().map(offset)),
        ("last-profiling-frame", fields.last_profiling_frame.as_mut().map(offset)),
        ("last-profiling-call-site", fields.last_profiling_call_site.as_mut().map(offset)),
        ("anchor.sp", fields.anchor_sp.as_mut().map(offset)),
        ("anchor.fp", fields.anchor_fp.as_mut().map(offset)),
        ("anchor.pc", fields.anchor_pc.as_mut().map(offset)),
        ("ends-at", fields.end.as_mut().map(offset)),
    ];
    all.extend(state.map(|(name, value)| ("state", name, value.map(Number::Bytes))));
    all.into_iter().filter_map(|(owner, name, value)| Some((owner, name, value?))).collect()
}

fn offset(field: &mut Field) -> &mut u64 {
    let (Field::Runtime(offset) | Field::Activation(offset)) = field;
    offset
}
