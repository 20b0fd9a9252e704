//! What the name of a value stands for. Slots and hooks have the same values.

use super::{Engine, Shape, Slot, Value};
use crate::{Error, yaml::Origin};

/// A [`Value`] whose name has been looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand<'a> {
    Number(u32),
    /// The frame's address, plus a tag.
    Frame(i32),
    Activation,
    Here,
    ReturnAddress,
    Sp,
    CallerSp,
    CallerFp,
    /// The start of the code that the frame runs.
    Code,
    /// Nothing: a slot that waits for a hook.
    Unset,
    Field(&'a str),
    /// The word of one of the frame's slots.
    Slot(usize),
}

/// A field of the same name hides one of these.
const WORDS: [(&str, Operand<'_>); 5] = [
    ("sp", Operand::Sp),
    ("caller-sp", Operand::CallerSp),
    ("caller-fp", Operand::CallerFp),
    ("code", Operand::Code),
    ("unset", Operand::Unset),
];

/// The values that every engine has.
pub(super) fn words<'a>() -> impl Iterator<Item = &'a str> {
    Value::WORDS.map(|(word, _)| word).into_iter().chain(WORDS.map(|(word, _)| word))
}

impl Engine {
    /// What `value` is in a frame of this shape, or in code that has none of its own.
    pub(crate) fn operand<'a>(
        &self,
        value: &'a Value,
        shape: Option<&Shape>,
    ) -> Result<Operand<'a>, String> {
        Ok(match value {
            Value::Number(number) => Operand::Number(*number),
            Value::Frame => Operand::Frame(0),
            Value::TaggedFrame => Operand::Frame(1),
            Value::Activation => Operand::Activation,
            Value::Here => Operand::Here,
            Value::ReturnAddress => Operand::ReturnAddress,
            Value::Field(name) if self.state.field(name).is_some() => Operand::Field(name),
            Value::Field(name) => {
                let word = WORDS.into_iter().find(|(word, _)| word == name).map(|word| word.1);
                let slot = || shape?.named(name).map(Operand::Slot);
                word.or_else(slot).ok_or_else(|| self.unknown_field(name, shape, words()))?
            }
        })
    }

    /// The word that a store to `name` goes to, or `None` if that is a field.
    pub(crate) fn stored_slot(
        &self,
        name: &str,
        shape: Option<&Shape>,
    ) -> Result<Option<usize>, String> {
        if self.state.field(name).is_some() {
            return Ok(None);
        }
        match shape.and_then(|shape| Some((shape, shape.named(name)?))) {
            Some((shape, word))
                if matches!(shape.words[word], Slot::Constant(..) | Slot::Holds(..))
                    && shape.keeps_sp.is_none_or(|kept| kept.1 != word) =>
            {
                Ok(Some(word))
            }
            Some(_) => {
                Err(format!("the frame needs its `{name}` as it is, so no hook may store there"))
            }
            None => Err(self.unknown_field(name, shape, [])),
        }
    }

    /// Why `name` is no field, nor a slot of `shape`, nor one of `more`.
    pub(crate) fn unknown_field<'a>(
        &self,
        name: &str,
        shape: Option<&Shape>,
        more: impl IntoIterator<Item = &'a str>,
    ) -> String {
        let slots = shape.iter().flat_map(|shape| &shape.words).map(Slot::to_string);
        let fields = self.state.names().cloned();
        let known: Vec<_> = fields.chain(slots).chain(more.into_iter().map(String::from)).collect();
        Error::unknown(
            &Origin::default(),
            "field of the state",
            name,
            known.iter().map(String::as_str),
        )
        .message()
        .into()
    }
}
