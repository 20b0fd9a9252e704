//! Cuts assembly into labels and statements, without its comments.

use unwind_core::Arch;

use crate::assembler::tokens::{Tokens, is_word_character};

/// How many statements `.rept` may add to one function.
const MAX_REPEATED: usize = 4096;

/// How many statements and labels one function may have, as written.
const MAX_STATEMENTS: usize = 20_000;

/// The length of one statement, in bytes.
const MAX_LENGTH: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct Statement {
    /// Counted from 0.
    pub line: usize,
    pub text: String,
    /// Whether `text` is the name of a label that is defined here.
    pub is_label: bool,
}

/// A line, and what is wrong on it.
pub(super) type Fault = (usize, String);

pub(super) fn split(arch: Arch, source: &str) -> Result<Vec<Statement>, Fault> {
    let mut statements = Vec::new();
    let (mut line, mut text, mut rest) = (0, String::new(), source);
    while let Some(first) = rest.chars().next() {
        let line_length = || rest.find('\n').unwrap_or(rest.len());
        // On aarch64, `#` anywhere else starts an immediate.
        let is_hash_comment = first == '#' && (arch == Arch::X86_64 || text.is_empty());
        let length = if rest.starts_with("//") || is_hash_comment {
            line_length()
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let length = comment.find("*/").ok_or((line, "a comment is not closed".into()))?;
            line += comment[..length].matches('\n').count();
            text.extend((!text.is_empty()).then_some(' '));
            length + 4
        } else if first == '"' {
            let length = rest[1..].find(['"', '\n']).filter(|&at| rest[1 + at..].starts_with('"'));
            let length = length.ok_or((line, "a quote is not closed".into()))? + 2;
            text.push_str(&rest[..length]);
            length
        } else {
            let is_label = first == ':' && !text.is_empty() && text.chars().all(is_word_character);
            if is_label || first == ';' || first == '\n' {
                finish(&mut statements, line, &mut text, is_label);
                line += usize::from(first == '\n');
            } else if !(text.is_empty() && first.is_whitespace()) {
                text.push(first);
            }
            first.len_utf8()
        };
        if text.len() > MAX_LENGTH {
            return Err((line, format!("a statement may have at most {MAX_LENGTH} bytes")));
        }
        if statements.len() > MAX_STATEMENTS {
            let message = format!("a function may have at most {MAX_STATEMENTS} statements");
            return Err((statements[MAX_STATEMENTS].line, message));
        }
        rest = &rest[length..];
    }
    finish(&mut statements, line, &mut text, false);
    repeat(statements)
}

fn finish(statements: &mut Vec<Statement>, line: usize, text: &mut String, is_label: bool) {
    if !text.is_empty() {
        statements.push(Statement { line, text: text.trim_end().into(), is_label });
        text.clear();
    }
}

/// Expands `.rept COUNT` ... `.endr`.
fn repeat(statements: Vec<Statement>) -> Result<Vec<Statement>, Fault> {
    let mut expanded = Vec::<Statement>::new();
    let (mut open, mut added) = (Vec::new(), 0usize);
    for statement in statements {
        let line = statement.line;
        match statement.directive() {
            Some((".rept", operand)) => {
                let read = |mut tokens: Tokens<'_>| {
                    tokens.integer::<usize>().and_then(|count| tokens.end().map(|()| count))
                };
                let count = Tokens::new(operand).and_then(read).map_err(|fault| (line, fault))?;
                open.push((line, expanded.len(), count));
            }
            Some((".endr", "")) => {
                let (line, start, count) = open.pop().ok_or((line, "no `.rept` is open".into()))?;
                let body = expanded.split_off(start);
                let length = body.len().saturating_mul(count);
                added = added.saturating_add(length);
                if added > MAX_REPEATED {
                    return Err((
                        line,
                        format!("`.rept` may make at most {MAX_REPEATED} statements"),
                    ));
                }
                expanded.extend(body.iter().cycle().take(length).cloned());
            }
            _ => expanded.push(statement),
        }
    }
    match open.pop() {
        Some((line, ..)) => Err((line, "this `.rept` has no `.endr`".into())),
        None => Ok(expanded),
    }
}

impl Statement {
    /// The name and the operands, if this is a directive.
    pub fn directive(&self) -> Option<(&str, &str)> {
        let length = self.text.find(|c| !is_word_character(c)).unwrap_or(self.text.len());
        (!self.is_label && self.text.starts_with('.')).then(|| self.text.split_at(length))
    }
}
