//! The top-level keys that tell a scenario from an engine.

use std::sync::LazyLock;

use schemars::schema_for;
use serde_json::{Map, Value};

use super::Scenario;
use crate::{engine::Engine, files::Shelf, registry::fields_of};

static KEYS: LazyLock<[Map<String, Value>; 2]> =
    LazyLock::new(|| [schema_for!(Scenario), schema_for!(Engine)].map(|it| fields_of(&it)));

/// The kind of file that can have this key, unless both can or neither.
pub(crate) fn owner_of(key: &str) -> Option<Shelf> {
    match KEYS.each_ref().map(|keys| keys.contains_key(key)) {
        [true, false] if key != "extends" => Some(Shelf::Library),
        [false, true] => Some(Shelf::Engines),
        _ => None,
    }
}
