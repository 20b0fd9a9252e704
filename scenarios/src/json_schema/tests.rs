use std::path::Path;

use serde_json::Value;

use super::json_schema;
use crate::{files::Shelf, yaml::parse};

/// Validates by the keywords that decide a file's shape.
fn conforms(value: &Value, schema: &Value, root: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return schema == true };
    let fits = |value: &Value, schema: &Value| conforms(value, schema, root);
    let entries = || value.as_object().into_iter().flatten();
    keywords.iter().all(|(keyword, rule)| {
        let mut listed = rule.as_array().map_or(std::slice::from_ref(rule), |list| list).iter();
        match keyword.as_str() {
            "$ref" => fits(value, root.pointer(&rule.as_str().unwrap()[1..]).unwrap()),
            "anyOf" | "oneOf" => listed.any(|choice| fits(value, choice)),
            "allOf" => listed.all(|part| fits(value, part)),
            "enum" | "const" => listed.any(|choice| choice == value),
            "type" => listed.any(|name| name == type_of(value)),
            "required" => listed.all(|key| entries().any(|entry| key == entry.0)),
            "items" => {
                value.as_array().into_iter().flatten().zip(listed.cycle()).all(|(v, s)| fits(v, s))
            }
            "propertyNames" => entries().all(|(key, _)| fits(&key.as_str().into(), rule)),
            "properties" => entries().all(|(key, v)| rule.get(key).is_none_or(|s| fits(v, s))),
            "additionalProperties" => {
                entries().all(|(key, v)| schema["properties"].get(key).is_some() || fits(v, rule))
            }
            _ => true,
        }
    })
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn validator(shelf: Shelf) -> impl Fn(&str) -> bool {
    let schema: Value = serde_json::from_str(&json_schema(shelf)).unwrap();
    move |text| {
        let file = parse(Path::new("a.yaml"), false, text.as_bytes()).unwrap().read().unwrap();
        conforms(&file, &schema, &schema)
    }
}

#[test]
fn every_built_in_file_conforms() {
    for shelf in [Shelf::Engines, Shelf::Library] {
        let accepts = validator(shelf);
        for file in shelf.files() {
            assert!(accepts(&file.text().unwrap()), "{}", file.name());
        }
    }
}

#[test]
fn the_other_ways_to_write_a_value_conform_and_mistakes_do_not() {
    let accepts = validator(Shelf::Library);
    assert!(accepts("os: { arm64: [inherit, macos], default: linux }\nfunctions: { f: null }"));
    assert!(accepts("functions: { f: { body: [x86_64: [throw, work: { linux: 1 }]] } }"));
    assert!(accepts("expect: { jit: [known, verdict: wrong] }"));
    for mistake in [
        "arch: mips",
        "functions: { f: { body: [wrok: 1] } }",
        "functions: { f: { params: { x86_64: many } } }",
        "unwinders: { a: { usee: jit } }",
        "override: { frames: { ion: { slot: [] } } }",
        "expect: { jit: [in: prologue] }",
    ] {
        assert!(!accepts(mistake), "{mistake}");
    }
}
