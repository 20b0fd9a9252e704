//! JSON Schemas of scenario and engine files, for completion and checking in editors.
//!
//! The types say what a file means once it is specialised and merged. What may be written in its
//! place (a map of targets, `null`, `inherit`, one item for a list) is added here.

#[cfg(test)]
mod tests;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};
use unwind_core::{Arch, Os};

use crate::{engine::Engine, files::Shelf, schema::Scenario};

/// Below this depth a value takes one line, so that a diff shows one line for each key.
const INDENTED_LEVELS: usize = 4;

/// The schema of the files of `shelf`, as text.
pub fn json_schema(shelf: Shelf) -> String {
    let mut schema = match shelf {
        Shelf::Library => generate::<Scenario>(),
        Shelf::Engines => generate::<Engine>(),
    };
    loosen(&mut schema, "#");
    schema["properties"]["extends"] = json!({
        "description": "The file to start from: a built-in one's name, or a path relative to this file.",
        "type": "string",
    });
    let archs = Arch::ALL.map(Arch::name).into_iter().chain(["x86-64", "amd64", "x64", "arm64"]);
    let systems = Os::ALL.iter().map(|os| os.name());
    let keys = |names: Vec<&str>| json!({ "propertyNames": { "enum": ([names, vec!["default"]].concat()) } });
    let definitions = &mut schema["definitions"];
    definitions["Arch"] = json!({ "enum": archs.clone().collect::<Vec<_>>() });
    definitions["Os"] = json!({ "enum": systems.clone().collect::<Vec<_>>() });
    definitions["PerTarget"] = json!({
        "description": "One value for each architecture, or for each system.",
        "type": "object",
        "minProperties": 1,
        "anyOf": [keys(archs.collect()), keys(systems.collect())],
    });
    lay_out(&schema, 0) + "\n"
}

fn generate<T: JsonSchema>() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value()
}

/// Allows the other ways to write each value inside `schema`, which is at `pointer`.
fn loosen(schema: &mut Value, pointer: &str) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.shift_remove("default");
    for (keyword, value) in keywords {
        let pointer = format!("{pointer}/{keyword}");
        match (keyword.as_str(), value) {
            ("definitions", Value::Object(all)) => {
                all.iter_mut().for_each(|(name, one)| loosen(one, &format!("{pointer}/{name}")));
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(all)) => {
                (0..).zip(all).for_each(|(index, one)| loosen(one, &format!("{pointer}/{index}")));
            }
            ("properties", Value::Object(all)) => {
                for (name, one) in all {
                    widen(one, &format!("{pointer}/{name}"), json!({ "type": "null" }));
                }
            }
            ("additionalProperties", one @ Value::Object(_)) => {
                widen(one, &pointer, json!({ "type": "null" }));
            }
            ("items", one @ Value::Object(_)) => {
                widen(one, &pointer, json!({ "const": "inherit" }))
            }
            _ => {}
        }
    }
}

/// Makes `schema` the first of several alternatives.
fn widen(schema: &mut Value, pointer: &str, also: Value) {
    let mut plain = schema.take();
    let description = plain.as_object_mut().and_then(|plain| plain.shift_remove("description"));
    let is_list = plain.get("items").is_some_and(Value::is_object);
    loosen(&mut plain, &format!("{pointer}/anyOf/0"));
    // A map of targets in a list may pick a list of items.
    let picked = match pointer.strip_suffix("/items") {
        Some(list) => json!({ "anyOf": [{ "$ref": pointer }, { "$ref": list }] }),
        None => json!({ "$ref": pointer }),
    };
    let per_target =
        json!({ "allOf": [{ "$ref": "#/definitions/PerTarget" }], "additionalProperties": picked });
    let mut choices = vec![plain, also, per_target];
    if is_list {
        choices.push(json!({ "$ref": format!("{pointer}/anyOf/0/items") }));
    }
    *schema = match description {
        Some(description) => json!({ "description": description, "anyOf": choices }),
        None => json!({ "anyOf": choices }),
    };
}

fn lay_out(value: &Value, level: usize) -> String {
    let (open, close, lines): (_, _, Vec<_>) = match value {
        Value::Object(map) if level < INDENTED_LEVELS && !map.is_empty() => {
            let line = |(key, value)| format!("{}: {}", json!(key), lay_out(value, level + 1));
            ('{', '}', map.iter().map(line).collect())
        }
        Value::Array(items) if level < INDENTED_LEVELS && items.iter().any(Value::is_object) => {
            ('[', ']', items.iter().map(Value::to_string).collect())
        }
        _ => return value.to_string(),
    };
    let indent = "  ".repeat(level);
    format!("{open}\n{indent}  {}\n{indent}{close}", lines.join(&format!(",\n{indent}  ")))
}
