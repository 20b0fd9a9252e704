//! The names that `.set` and `.equ` give to expressions.

use std::collections::BTreeMap;

use super::statements::{Fault, Statement};
use crate::assembler::{
    Checked,
    tokens::{is_word_character, pieces, word},
};

/// How long a statement may grow, in bytes. This also ends a definition that uses itself.
const MAX_EXPANDED: usize = 4096;
const MAX_DEPTH: usize = 16;

/// Each name's expression. A name has one, and can be used before it is defined.
pub(super) struct Definitions(BTreeMap<String, String>);

impl Definitions {
    /// Takes the definitions out of `statements`. One that uses `.` leaves a label in its place.
    pub fn take(statements: Vec<Statement>) -> Result<(Self, Vec<Statement>), Fault> {
        let (mut definitions, mut others) = (BTreeMap::new(), Vec::new());
        for statement in statements {
            let Some((name, value)) = definition(&statement).map_err(|m| statement.fault(m))?
            else {
                others.push(statement);
                continue;
            };
            let (here, quoted) = (format!("{name}@."), format!("\"{name}@.\""));
            let placed: String =
                pieces(value).map(|p| if p == "." { &quoted } else { p }).collect();
            if placed != value {
                others.push(Statement { text: here, is_label: true, ..statement.clone() });
            }
            if definitions.insert(name.to_owned(), placed).is_some() {
                return Err((statement.line, format!("`{name}` can be given only one value")));
            }
        }
        match others.iter().find(|other| other.is_label && definitions.contains_key(&other.text)) {
            Some(label) => Err((label.line, format!("`{}` is defined twice", label.text))),
            None => Ok((Self(definitions), others)),
        }
    }

    /// The text with each defined name replaced by its expression, in parentheses.
    pub fn expand(&self, text: &str) -> Checked<String> {
        let mut expanded = String::new();
        self.expand_into(&mut expanded, text, 0).map(|()| expanded)
    }

    fn expand_into(&self, expanded: &mut String, text: &str, depth: usize) -> Checked<()> {
        for piece in pieces(text) {
            match self.0.get_key_value(piece.trim_matches('"')) {
                None => *expanded += piece,
                Some((name, value))
                    if depth == MAX_DEPTH || expanded.len() + value.len() > MAX_EXPANDED =>
                {
                    return Err(format!(
                        "`{name}` is defined by itself, or by too many other names"
                    ));
                }
                Some((_, value)) => {
                    expanded.push('(');
                    self.expand_into(expanded, value, depth + 1)?;
                    expanded.push(')');
                }
            }
        }
        Ok(())
    }
}

/// The name and the expression of `.set NAME, VALUE`, or of `NAME = VALUE`.
fn definition(statement: &Statement) -> Checked<Option<(&str, &str)>> {
    let is_name = |name: &str| {
        let is_plain = || name.chars().all(|c| is_word_character(c) || c == '@');
        let is_number = name.starts_with(|c: char| c.is_ascii_digit());
        !["", "."].contains(&name) && !is_number && (name.starts_with('"') || is_plain())
    };
    let parts = match statement.text.strip_prefix(word(&statement.text)) {
        _ if statement.is_label => None,
        Some(operands) if [".set", ".equ"].contains(&word(&statement.text)) => {
            let parts = operands.trim_start().split_once(',');
            let parts = parts.filter(|(name, value)| is_name(name.trim_end()) && !value.is_empty());
            Some(parts.ok_or("expected a name, a comma and a value")?)
        }
        _ => statement.text.split_once(" = ").filter(|(name, _)| is_name(name.trim_end())),
    };
    Ok(parts.map(|(name, value)| (name.trim_end().trim_matches('"'), value)))
}
