//! Writes YAML as a person would: each value on one line where it fits.

use serde_json::Value;

const WIDTH: usize = 100;

/// `value` as the contents of a file, or of a block at `indent`.
pub(super) fn block(value: &Value, indent: usize) -> String {
    let margin = " ".repeat(indent);
    match value {
        Value::Object(map) => {
            map.iter().map(|(key, value)| entry(&margin, key, value, indent + 2)).collect()
        }
        Value::Array(items) => {
            let item = |item| match only_entry(item) {
                Some((key, value)) => entry(&format!("{margin}- "), key, value, indent + 4),
                None => format!("{margin}- {}\n", flow(item)),
            };
            items.iter().map(item).collect()
        }
        other => format!("{margin}{}\n", flow(other)),
    }
}

fn entry(prefix: &str, key: &str, value: &Value, indent: usize) -> String {
    let head = format!("{prefix}{}:", scalar(key));
    let line = format!("{head} {}\n", flow(value));
    let can_break = value.is_object() || value.is_array();
    if can_break && (line.len() > WIDTH || key == "functions") {
        return format!("{head}\n{}", block(value, indent));
    }
    line
}

fn flow(value: &Value) -> String {
    let pair = |(key, value): (&String, &Value)| format!("{}: {}", scalar(key), flow(value));
    match value {
        Value::Object(map) if !map.is_empty() => {
            format!("{{ {} }}", map.iter().map(pair).collect::<Vec<_>>().join(", "))
        }
        Value::Array(items) => {
            let item = |item| only_entry(item).map_or_else(|| flow(item), pair);
            format!("[{}]", items.iter().map(item).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => scalar(text),
        other => other.to_string(),
    }
}

fn only_entry(value: &Value) -> Option<(&String, &Value)> {
    value.as_object().filter(|map| map.len() == 1)?.iter().next()
}

/// JSON's quoting is valid YAML.
fn scalar(text: &str) -> String {
    let is_safe = text.starts_with(|c: char| c.is_alphabetic() || c == '.' || c == '/')
        && text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
        && !["null", "true", "false", "inherit"].iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_safe { text.into() } else { Value::from(text).to_string() }
}
