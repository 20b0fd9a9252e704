//! Reads a tree as whatever type asks for it, and gives each error the place that caused it.

use std::{slice, sync::Arc};

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error as _, Expected, MapAccess, SeqAccess,
    Unexpected, VariantAccess, Visitor, value::UnitDeserializer,
};

use super::{
    Node, Origin, Value,
    located::{ASKS_FOR_ORIGIN, ORIGIN},
    node::{ASKS_FOR_NODE, Entry, NODE},
};
use crate::Error;

impl Node {
    fn mismatch(&self, expected: &dyn Expected) -> Error {
        let found = match &self.value {
            Value::Null | Value::Absent { .. } => "nothing".into(),
            Value::Scalar { text, plain: true } => format!("`{text}`"),
            Value::Scalar { .. } => "text in quotes or in a block".into(),
            Value::List(_) => "a list".into(),
            Value::Map(_) => "a map".into(),
        };
        let error = || Error::at(&self.origin, format!("expected {expected}, found {found}"));
        self.stray_target().unwrap_or_else(error)
    }

    fn placed<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(|error| error.or_at(&self.origin))
    }

    fn plain_text(&self) -> Option<&str> {
        self.text().filter(|_| matches!(self.value, Value::Scalar { plain: true, .. }))
    }

    fn boolean(&self) -> Option<bool> {
        match self.plain_text()? {
            "true" | "True" | "TRUE" => Some(true),
            "false" | "False" | "FALSE" => Some(false),
            _ => None,
        }
    }

    fn integer(&self) -> Option<i128> {
        let text = self.plain_text()?;
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (radix, digits) = match unsigned.split_at_checked(2) {
            Some(("0x", digits)) => (16, digits),
            Some(("0o", digits)) => (8, digits),
            _ => (10, unsigned),
        };
        digits.chars().next().filter(|first| first.is_digit(radix))?;
        let magnitude = i128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
        Some(if text.starts_with('-') { -magnitude } else { magnitude })
    }

    fn visit_entries<'de, V: Visitor<'de>>(
        &'de self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        // A field that is `null` or absent takes its default, but a misspelt one is still an error.
        let wanted = |(key, entry): &(&Arc<str>, &Entry)| match entry.node.value {
            Value::Null => !fields.contains(&&***key),
            Value::Absent { .. } => !fields.is_empty() && !fields.contains(&&***key),
            _ => true,
        };
        let entries = self.as_map().into_iter().flatten().filter(wanted);
        let result = visitor.visit_map(Entries { entries, value: None });
        self.placed(result.map_err(|error| self.blame_absent_field(error)))
    }

    /// Says so if a missing field was written, but for other targets.
    fn blame_absent_field(&self, error: Error) -> Error {
        let absent = self.entries().find_map(|(key, entry)| match entry.node.value {
            Value::Absent { target, .. } if error == Error::missing_key(key) => {
                Some(Error::at(&entry.key, format!("`{key}` has no value for {target}")))
            }
            _ => None,
        });
        absent.unwrap_or(error)
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.integer().map(<$type>::try_from) {
                Some(Ok(number)) => self.placed(visitor.$visit(number)),
                Some(Err(_)) => {
                    let range = format!("a number from {} to {}", <$type>::MIN, <$type>::MAX);
                    Err(self.mismatch(&range.as_str()))
                }
                None => Err(self.mismatch(&"a whole number")),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.value {
            Value::Null | Value::Absent { .. } => self.placed(visitor.visit_unit()),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
            Value::Scalar { .. } => match (self.boolean(), self.integer()) {
                (Some(_), _) => self.deserialize_bool(visitor),
                (_, Some(0..)) => self.deserialize_u64(visitor),
                (_, Some(_)) => self.deserialize_i64(visitor),
                _ => self.deserialize_str(visitor),
            },
        }
    }

    integers! {
        deserialize_u8 visit_u8 u8,
        deserialize_u16 visit_u16 u16,
        deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64,
        deserialize_i8 visit_i8 i8,
        deserialize_i16 visit_i16 i16,
        deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64,
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let value = self.boolean().ok_or_else(|| self.mismatch(&"`true` or `false`"))?;
        self.placed(visitor.visit_bool(value))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let text = self.text().ok_or_else(|| self.mismatch(&"a name or text"))?;
        self.placed(visitor.visit_borrowed_str(text))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.placed(if self.is_given() { visitor.visit_some(self) } else { visitor.visit_none() })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match name {
            ASKS_FOR_ORIGIN => ORIGIN.set(Some(self.origin.clone())),
            ASKS_FOR_NODE => {
                NODE.set(Some(self.clone()));
                return visitor.visit_newtype_struct(UnitDeserializer::new());
            }
            _ => {}
        }
        self.placed(visitor.visit_newtype_struct(self))
    }

    /// A list of one item may be written as that item.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut items = Items(match &self.value {
            Value::List(items) => items.iter(),
            Value::Null | Value::Absent { .. } => return Err(self.mismatch(&"a list")),
            _ => slice::from_ref(self).iter(),
        });
        let value = self.placed(visitor.visit_seq(&mut items))?;
        match items.0.next() {
            Some(extra) => Err(Error::at(&extra.origin, "this list has too many items")),
            None => Ok(value),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Map(_) => self.visit_entries(&[], visitor),
            _ => Err(self.mismatch(&"a map")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mismatch = || {
            self.mismatch(
                &format!(
                    "a map with keys such as `{}`",
                    fields[..fields.len().min(4)].join("`, `")
                )
                .as_str(),
            )
        };
        match &self.value {
            Value::Map(_) => self.visit_entries(fields, visitor),
            // Some structs have a short form.
            Value::Scalar { text, .. } => {
                let refusal = Error::invalid_type(Unexpected::Str(text), &visitor);
                let result = visitor.visit_str(text);
                self.placed(
                    result.map_err(|error| if error == refusal { mismatch() } else { error }),
                )
            }
            _ => Err(mismatch()),
        }
    }

    /// A variant is written `name` or `name: value`.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        type_name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let what = in_words(type_name);
        let mut entries = self.entries().filter(|(_, entry)| !entry.node.is_absent());
        let (name, origin, value) = match (self.text(), entries.next(), entries.next()) {
            (Some(name), ..) => (name, &self.origin, None),
            (_, Some((name, entry)), None) => (name, &entry.key, Some(&entry.node)),
            (_, Some((first, _)), Some((second, entry))) => {
                let message = format!(
                    "`{second}` cannot share a map with `{first}`: each {what} has one key, with \
                     any details nested under it"
                );
                return Err(self.stray_target().unwrap_or_else(|| Error::at(&entry.key, message)));
            }
            _ => return Err(self.mismatch(&format!("one of `{}`", variants.join("`, `")).as_str())),
        };
        if !variants.contains(&name) {
            return Err(Error::unknown(origin, &what, name, variants.iter().copied()));
        }
        self.placed(visitor.visit_enum(Variant { name, origin, value }))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct
    }
}

/// `FramePointer` as `frame pointer`.
fn in_words(type_name: &str) -> String {
    let mut words = String::new();
    for character in type_name.chars() {
        if character.is_uppercase() && !words.is_empty() {
            words.push(' ');
        }
        words.push(character.to_ascii_lowercase());
    }
    words
}

struct Items<'de>(slice::Iter<'de, Node>);

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Error;

    fn next_element_seed<S>(&mut self, seed: S) -> Result<Option<S::Value>, Error>
    where
        S: DeserializeSeed<'de>,
    {
        self.0.next().map(|item| item.placed(seed.deserialize(item))).transpose()
    }
}

struct Entries<'de, I> {
    entries: I,
    value: Option<&'de Node>,
}

impl<'de, I: Iterator<Item = (&'de Arc<str>, &'de Entry)>> MapAccess<'de> for Entries<'de, I> {
    type Error = Error;

    fn next_key_seed<S>(&mut self, seed: S) -> Result<Option<S::Value>, Error>
    where
        S: DeserializeSeed<'de>,
    {
        let Some((name, entry)) = self.entries.next() else { return Ok(None) };
        self.value = Some(&entry.node);
        let key = seed.deserialize(Key { name, origin: &entry.key });
        key.map(Some).map_err(|error| error.or_at(&entry.key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let value =
            self.value.take().ok_or_else(|| Error::new("a value was read before its key"))?;
        value.placed(seed.deserialize(value))
    }
}

/// A key of a map, or the name of a variant.
struct Key<'de> {
    name: &'de str,
    origin: &'de Origin,
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_str(self.name)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == ASKS_FOR_ORIGIN {
            ORIGIN.set(Some(self.origin.clone()));
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(Variant { name: self.name, origin: self.origin, value: None })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

struct Variant<'de> {
    name: &'de str,
    origin: &'de Origin,
    value: Option<&'de Node>,
}

impl<'de> Variant<'de> {
    fn value(self) -> Result<&'de Node, Error> {
        let message = || format!("`{0}` needs a value, as in `{0}: ...`", self.name);
        self.value.filter(|node| node.is_given()).ok_or_else(|| Error::at(self.origin, message()))
    }
}

impl<'de> EnumAccess<'de> for Variant<'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(Key { name: self.name, origin: self.origin })?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        match self.value.filter(|node| node.is_given()) {
            Some(node) => Err(Error::at(&node.origin, format!("`{}` takes no value", self.name))),
            None => Ok(()),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        let value = self.value()?;
        value.placed(seed.deserialize(value))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.value()?.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.value()?.deserialize_struct("", fields, visitor)
    }
}
