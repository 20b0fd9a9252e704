//! YAML as a tree.

use std::{borrow::Cow, cell::Cell, sync::Arc};

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, IgnoredAny},
};

use super::{Origin, Target, find_word};
use crate::Error;

/// The name by which a [`Node`] asks a deserializer for the tree itself.
pub(super) const ASKS_FOR_NODE: &str = "$stepwind::Node";

thread_local! {
    /// The answer, handed over on the side as an origin is.
    pub(super) static NODE: Cell<Option<Node>> = const { Cell::new(None) };
}

/// Any YAML value. A field of this type keeps its part of the file until its type is known.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub(crate) value: Value,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Value {
    #[default]
    Null,
    /// What a per-target map leaves when it has nothing for the target, or has `null`.
    Absent {
        target: Target,
        deletes: bool,
    },
    /// The type that reads it decides what it is. Only one without quotes can be a number.
    Scalar {
        text: Arc<str>,
        plain: bool,
    },
    List(Vec<Node>),
    Map(Box<Map>),
}

pub(crate) type Map = IndexMap<Arc<str>, Entry>;

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: Origin,
    pub node: Node,
}

impl Node {
    /// Reads this tree as a `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(self).map_err(|error| error.or_at(&self.origin))
    }

    pub(crate) fn empty_map(origin: &Origin) -> Self {
        Self { value: Value::Map(Box::default()), origin: origin.clone() }
    }

    pub(crate) fn map(entries: impl IntoIterator<Item = (String, Self)>) -> Self {
        let entry =
            |(key, node): (String, Self)| (key.into(), Entry { key: node.origin.clone(), node });
        let value = Value::Map(Box::new(entries.into_iter().map(entry).collect()));
        Self { value, origin: Origin::default() }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub(crate) fn is_absent(&self) -> bool {
        matches!(self.value, Value::Absent { .. })
    }

    /// Whether it is neither `null` nor absent.
    pub(crate) fn is_given(&self) -> bool {
        !matches!(self.value, Value::Null | Value::Absent { .. })
    }

    /// Whether it removes what it is laid over.
    pub(crate) fn deletes(&self) -> bool {
        matches!(self.value, Value::Null | Value::Absent { deletes: true, .. })
    }

    pub(crate) fn as_map(&self) -> Option<&Map> {
        match &self.value {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    fn as_map_mut(&mut self) -> Option<&mut Map> {
        match &mut self.value {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    /// The entries, if this is a map.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.as_map().into_iter().flatten().map(|(key, entry)| (&**key, entry))
    }

    /// The items, if this is read as a list. One item can stand alone.
    pub(crate) fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            Value::Null | Value::Absent { .. } => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The place of the shortest value of this map that holds `word`, or else the map's own.
    pub(crate) fn place_of(&self, word: &str) -> &Origin {
        let values = self.entries().flat_map(|(_, entry)| entry.node.items());
        let holders = values.filter(|it| it.text().is_some_and(|it| find_word(it, word).is_some()));
        &holders.min_by_key(|value| value.text().map(str::len)).unwrap_or(self).origin
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = (&str, &mut Self)> {
        self.as_map_mut().into_iter().flatten().map(|(key, entry)| (&**key, &mut entry.node))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        Some(&self.as_map()?.get(key)?.node)
    }

    /// The value of `key`, unless that is `null` or absent.
    pub(crate) fn given(&self, key: &str) -> Option<&Self> {
        self.get(key).filter(|node| node.is_given())
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        Some(&mut self.as_map_mut()?.get_mut(key)?.node)
    }

    pub(crate) fn remove(&mut self, key: &str) -> Option<Self> {
        Some(self.as_map_mut()?.shift_remove(key)?.node)
    }

    /// A map of the entries with these keys alone.
    pub(crate) fn only(&self, keys: &[&str]) -> Self {
        let entries =
            self.as_map().into_iter().flatten().filter(|(key, _)| keys.contains(&&***key));
        let map = entries.map(|(key, entry)| (key.clone(), entry.clone())).collect();
        Self { value: Value::Map(Box::new(map)), origin: self.origin.clone() }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(ASKS_FOR_NODE, IgnoredAny)?;
        NODE.take().ok_or_else(|| de::Error::custom("a YAML tree can only be read from YAML"))
    }
}

impl JsonSchema for Node {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Node".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({})
    }
}
