//! Lays one tree over another.

use std::mem;

use super::{Node, Value};

/// The list item that stands for the items of the list being replaced.
const INHERIT: &str = "inherit";

impl Node {
    /// Lays `child` over this tree: maps merge, `null` deletes, and anything else replaces.
    ///
    /// A `null` with nothing to delete stays, for the type that reads it to accept or reject.
    pub(crate) fn merge(&mut self, child: Self) {
        match (mem::take(&mut self.value), child.value) {
            (Value::Map(mut map), Value::Map(changes)) => {
                for (key, change) in *changes {
                    match map.get_mut(&key) {
                        Some(_) if change.node.deletes() => {
                            map.shift_remove(&key);
                        }
                        Some(_) if change.node.is_absent() => {}
                        Some(entry) => {
                            entry.key = change.key;
                            entry.node.merge(change.node);
                        }
                        None => {
                            let mut entry = change;
                            let new = mem::take(&mut entry.node);
                            entry.node.merge(new);
                            map.insert(key, entry);
                        }
                    }
                }
                self.value = Value::Map(map);
            }
            (_, changes @ Value::Map(_)) => {
                self.value = Value::Map(Box::default());
                return self.merge(Self { value: changes, origin: child.origin });
            }
            (inherited, Value::List(items)) => {
                let inherited = Self { value: inherited, origin: self.origin.clone() };
                self.value = Value::List(splice(inherited.into_items(), items));
            }
            (_, value) => self.value = value,
        }
        self.origin = child.origin;
    }

    fn into_items(self) -> Vec<Self> {
        match self.value {
            Value::List(items) => items,
            Value::Null | Value::Absent { .. } => Vec::new(),
            _ => vec![self],
        }
    }
}

/// Only the first `inherit` is replaced. Repeating it could double a list with each file.
fn splice(inherited: Vec<Node>, mut items: Vec<Node>) -> Vec<Node> {
    let is_inherit = |item: &Node| match &item.value {
        Value::Scalar { text, plain } => *plain && &**text == INHERIT,
        _ => false,
    };
    if let Some(at) = items.iter().position(is_inherit) {
        items.splice(at..=at, inherited);
    }
    items
}
