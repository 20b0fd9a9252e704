//! Profiler bookkeeping: the stores that generated code makes so that it can be unwound.

use std::{borrow::Cow, fmt};

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::yaml::Located;

/// Actions, in order.
pub type Hook = Vec<Located<Action>>;

/// One piece of bookkeeping.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Action {
    /// Stores values in fields of the state or in named slots, in order. An activation's field is that of the frame's
    /// own activation if it has one, and else that of `profiling-activation`.
    Set(IndexMap<String, Value>),
    /// Adds numbers to fields.
    Add(IndexMap<String, i8>),
    /// Pushes the `label` step's label on the label stack.
    PushLabel,
    /// Pushes an entry that gives the frame's address to the scripts after it.
    PushMarker,
    /// Pushes the running script.
    PushScript,
    /// Pops the label stack.
    PopEntry,
    /// Flags the top entry as having moved to JIT code.
    FlagOsr,
    /// Clears that flag.
    UnflagOsr,
    /// One instruction that does nothing: the jump over a hook, which a running profiler patches out.
    Toggle,
    /// In a bailout, calls the runtime's C++ through this glue.
    CallRuntime(Vec<String>),
}

/// What `set` stores, or a named slot holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// A number.
    Number(u32),
    /// `frame`: the frame's address.
    Frame,
    /// `tagged-frame`: the same with its lowest bit set.
    TaggedFrame,
    /// `activation`: the address of the frame's `activation` slot.
    Activation,
    /// `here`: an address within this bookkeeping.
    Here,
    /// `return-address`: the frame's own, or in the exit stub the one into the frame that it found.
    ReturnAddress,
    /// Any other name: a field, or else a word such as `sp`, or else one of the frame's slots.
    Field(String),
}

impl Value {
    /// The words that are not names of fields.
    pub(crate) const WORDS: [(&str, Self); 5] = [
        ("frame", Self::Frame),
        ("tagged-frame", Self::TaggedFrame),
        ("activation", Self::Activation),
        ("here", Self::Here),
        ("return-address", Self::ReturnAddress),
    ];
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Field(name) => f.pad(name),
            _ => Self::WORDS
                .iter()
                .filter(|(_, value)| value == self)
                .try_for_each(|(word, _)| f.pad(word)),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl Visitor<'_> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a 32-bit number, a field, or a word such as `frame`")
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        let too_large = |_| E::invalid_value(de::Unexpected::Unsigned(number), &self);
        u32::try_from(number).map(Value::Number).map_err(too_large)
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Value, E> {
        let word = Value::WORDS.into_iter().find(|(word, _)| *word == name);
        Ok(word.map_or_else(|| Value::Field(name.into()), |(_, value)| value))
    }
}

impl JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "StoredValue".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A number, an address that the code knows, a field or a slot.",
            "anyOf": [{ "enum": super::operand::words().collect::<Vec<_>>() }, { "type": ["string", "integer"] }],
        })
    }
}
