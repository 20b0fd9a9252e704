//! What an unwinder must do: where it may be inexact, and where it has to be.

mod fault;
mod one_or_many;

use std::{borrow::Cow, fmt};

pub use fault::{Fault, Selector, split_offset};
#[doc(hidden)]
pub use one_or_many::{OneOrMany, one_or_many};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor,
    value::MapAccessDeserializer,
};

/// Every inexact stop must match a fault, and each of [`faults`](Self::faults) must occur.
///
/// It is written `exact`, `known`, or as a list of faults that may include `known`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Expectation {
    /// The faults that must occur.
    pub faults: Vec<Fault>,
    /// Whether it says `known`.
    pub allows_known: bool,
    /// The faults that may occur. [`with_known`](Self::with_known) fills it.
    pub known: Vec<Fault>,
}

impl Expectation {
    /// No inexact stop at all.
    pub fn exact() -> Self {
        Self::default()
    }

    /// Only the engine's known faults, once [`with_known`](Self::with_known) has supplied them.
    pub fn known() -> Self {
        Self { allows_known: true, ..Self::default() }
    }

    /// These faults, and no others.
    pub fn faults(faults: impl IntoIterator<Item = Fault>) -> Self {
        Self { faults: faults.into_iter().collect(), ..Self::default() }
    }

    /// Says what `known` stands for. It changes nothing in an expectation without that word.
    pub fn with_known(mut self, known: impl IntoIterator<Item = Fault>) -> Self {
        if self.allows_known {
            self.known = known.into_iter().collect();
        }
        self
    }
}

impl<'de> Deserialize<'de> for Expectation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Whole)
    }
}

/// Reads an expectation.
struct Whole;

impl<'de> Visitor<'de> for Whole {
    type Value = Expectation;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`exact`, `known` or a list of faults")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Expectation, E> {
        match word {
            "exact" => Ok(Expectation::exact()),
            "known" => Ok(Expectation::known()),
            _ => Err(E::unknown_variant(word, &["exact", "known"])),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Expectation, A::Error> {
        let mut expectation = Expectation::exact();
        while list.next_element_seed(Item(&mut expectation))?.is_some() {}
        Ok(expectation)
    }
}

/// Reads one item of the list into an expectation.
struct Item<'a>(&'a mut Expectation);

impl<'de> DeserializeSeed<'de> for Item<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Item<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`known` or a fault, such as `{ verdict: skipped, in: prologue }`")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<(), E> {
        if word != "known" {
            return Err(E::invalid_value(de::Unexpected::Str(word), &self));
        }
        self.0.allows_known = true;
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let fault = Fault::deserialize(MapAccessDeserializer::new(map))?;
        if !fault.unwinder.is_empty() {
            return Err(de::Error::custom(
                "`unwinder` belongs in an engine's `known` list: this list is one unwinder's",
            ));
        }
        self.0.faults.push(fault);
        Ok(())
    }
}

impl JsonSchema for Expectation {
    fn schema_name() -> Cow<'static, str> {
        "Expectation".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let fault = generator.subschema_for::<Fault>();
        json_schema!({
            "description": "Every inexact stop must match a fault, and every listed fault must occur.",
            "anyOf": [
                { "enum": ["exact", "known"] },
                { "type": "array", "items": { "anyOf": [{ "const": "known" }, fault] } },
            ],
        })
    }
}
