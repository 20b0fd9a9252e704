//! Cuts assembly into labels and statements, without its comments.

use unwind_core::Arch;

use super::strings;
use crate::assembler::{
    encode::is_prefix,
    tokens::{Tokens, is_word_character, word},
};

/// How many statements `.rept` may add to one function.
const MAX_REPEATED: usize = 4096;

/// How many statements and labels one function may have, as written.
const MAX_STATEMENTS: usize = 20_000;

/// The length of one statement, in bytes.
const MAX_LENGTH: usize = 1024;

/// How clang's comments start on Apple's arm64. No statement starts so.
const APPLE_COMMENTS: [&str; 8] =
    ["%bb.", "@", "-- ", "=", "4-byte ", "8-byte ", "16-byte ", "DEBUG_VALUE: "];

#[derive(Clone, Debug, Default)]
pub(super) struct Statement {
    /// Counted from 0.
    pub line: usize,
    pub text: String,
    /// Whether `text` is the name of a label that is defined here.
    pub is_label: bool,
    /// Whether a `;` comes before it on its line.
    pub follows_semicolon: bool,
    /// Which of the function's sections it is in.
    pub section: usize,
}

/// A line, and what is wrong on it.
pub(super) type Fault = (usize, String);

pub(super) fn split(arch: Arch, source: &str) -> Result<Vec<Statement>, Fault> {
    let mut splitter =
        Splitter { arch, is_apple: false, done: Vec::new(), open: Statement::default() };
    if !splitter.read(source)? {
        splitter = Splitter { arch, is_apple: true, done: Vec::new(), open: Statement::default() };
        splitter.read(source)?;
    }
    Ok(splitter.done)
}

struct Splitter {
    arch: Arch,
    /// Whether a `;` that does not touch the statement before it starts a comment.
    is_apple: bool,
    done: Vec<Statement>,
    open: Statement,
}

impl Splitter {
    /// Returns false as soon as the text turns out to be for Apple's arm64, if that was not known.
    fn read(&mut self, mut rest: &str) -> Result<bool, Fault> {
        while let Some(first) = rest.chars().next() {
            let text = &self.open.text;
            let is_comment = match first {
                // On aarch64, `#` anywhere else starts an immediate.
                '#' => self.arch == Arch::X86_64 || text.is_empty(),
                ';' => self.is_apple && text.chars().next_back().is_none_or(char::is_whitespace),
                _ => rest.starts_with("//"),
            };
            let length = if is_comment {
                rest.find('\n').unwrap_or(rest.len())
            } else if let Some(comment) = rest.strip_prefix("/*") {
                let not_closed = || self.open.fault("a comment is not closed".into());
                let length = comment.find("*/").ok_or_else(not_closed)?;
                self.open.line += comment[..length].matches('\n').count();
                self.open.text.extend((!self.open.text.is_empty()).then_some(' '));
                length + 4
            } else if first == '"' {
                // In a name, and in the text of a mark, a backslash is itself.
                let has_escapes = text.starts_with('.') && !text.starts_with(".mark_");
                let not_closed = || self.open.fault("a quote is not closed".into());
                let length = strings::length(rest, has_escapes).ok_or_else(not_closed)?;
                self.open.text.push_str(&rest[..length]);
                length
            } else {
                if self.arch == Arch::Aarch64 && !self.is_apple && self.shows_apple(rest) {
                    return Ok(false);
                }
                self.character(first);
                first.len_utf8()
            };
            rest = &rest[length..];
        }
        self.finish();
        Ok(true)
    }

    fn shows_apple(&self, rest: &str) -> bool {
        let is_comment = |text: &str| APPLE_COMMENTS.iter().any(|start| text.starts_with(start));
        rest.strip_prefix(';').is_some_and(|text| is_comment(text.trim_start_matches(' ')))
            || rest.starts_with("__TEXT,") && word(&self.open.text) == ".section"
    }

    fn character(&mut self, character: char) {
        match character {
            ':' if self.open.name().is_some() => {
                self.open.text = self.open.name().unwrap_or_default().into();
                self.open.is_label = true;
                self.finish();
            }
            // Compilers write `rep;movsb`, and `lock` on a line of its own.
            ';' | '\n' if self.arch == Arch::X86_64 && is_prefix(self.open.text.trim_end()) => {
                self.open.text.push(' ');
                self.open.line += usize::from(character == '\n');
            }
            ';' | '\n' => {
                self.finish();
                self.open.follows_semicolon = character == ';';
                self.open.line += usize::from(character == '\n');
            }
            _ if self.open.text.is_empty() && character.is_whitespace() => {}
            _ => self.open.text.push(character),
        }
    }

    fn finish(&mut self) {
        let text: String = std::mem::take(&mut self.open.text).trim_end().into();
        if !text.is_empty() {
            self.done.push(Statement { text, ..self.open.clone() });
        }
        self.open.is_label = false;
    }
}

fn check_size(statements: &[Statement]) -> Result<(), Fault> {
    if let Some(extra) = statements.get(MAX_STATEMENTS) {
        return Err((
            extra.line,
            format!("a function may have at most {MAX_STATEMENTS} statements"),
        ));
    }
    let is_string =
        |s: &Statement| s.directive().is_some_and(|(name, _)| strings::is_directive(name));
    match statements.iter().find(|s| s.text.len() > MAX_LENGTH && !is_string(s)) {
        Some(long) => Err((long.line, format!("a statement may have at most {MAX_LENGTH} bytes"))),
        None => Ok(()),
    }
}

/// Expands `.rept COUNT` ... `.endr`, within the limits on a function's size.
pub(super) fn repeat(statements: Vec<Statement>) -> Result<Vec<Statement>, Fault> {
    check_size(&statements)?;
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
                // A long string counts for as many statements as it would fill.
                let weight: usize = body.iter().map(|s| s.text.len().div_ceil(MAX_LENGTH)).sum();
                added = added.saturating_add(weight.saturating_mul(count));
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
        let length = word(&self.text).len();
        (!self.is_label && self.text.starts_with('.')).then(|| self.text.split_at(length))
    }

    pub fn is_instruction(&self) -> bool {
        !self.is_label && !self.text.starts_with('.')
    }

    /// A fault in this statement, which its author may have meant for a comment.
    pub fn fault(&self, mut message: String) -> Fault {
        if self.follows_semicolon && self.directive().is_none() {
            message += "\n`;` separates statements, and does not start a comment: `//` does.";
        }
        (self.line, message)
    }

    /// The text without its quotes, if it is one name. On Windows a name may hold `@`.
    fn name(&self) -> Option<&str> {
        let text = self.text.as_str();
        let quoted = text.strip_suffix('"').and_then(|text| text.strip_prefix('"'));
        let is_plain = || text.chars().rev().all(|c| is_word_character(c) || c == '@');
        let name = quoted.filter(|name| !name.contains('"')).or_else(|| is_plain().then_some(text));
        name.filter(|name| !name.is_empty())
    }
}
