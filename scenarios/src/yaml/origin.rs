//! Places in files.

use std::{fmt, ops::Range, path::Path, sync::Arc};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::look_alikes::{LookAlike, look_alikes};

/// The text of a file.
#[derive(PartialEq, Eq)]
pub(crate) struct Source {
    /// What messages call it, and what the paths in it are relative to.
    pub path: Box<Path>,
    /// Whether `path` is among the embedded files rather than on disk.
    pub built_in: bool,
    pub text: String,
}

/// A place in a file. The default is no place, for a value that a program made.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Origin {
    source: Option<Arc<Source>>,
    bytes: Range<u32>,
    /// Whether each line of the value is a line of the file, as after `|`.
    literal: bool,
}

impl Origin {
    pub(crate) fn new(source: &Arc<Source>, bytes: Range<usize>) -> Self {
        let bytes = bytes.start as u32..bytes.end.max(bytes.start) as u32;
        Self { source: Some(source.clone()), bytes, literal: false }
    }

    pub(super) fn literal(self) -> Self {
        Self { literal: true, ..self }
    }

    pub(crate) fn source(&self) -> Option<&Source> {
        self.source.as_deref()
    }

    /// Whether it is in a file of the user's.
    pub(crate) fn is_on_disk(&self) -> bool {
        self.source().is_some_and(|source| !source.built_in)
    }

    pub(crate) fn is_in_file_of(&self, other: &Self) -> bool {
        self.source.as_ref().zip(other.source.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(a, b))
    }

    /// The first character of the quoted text that is not what it seems.
    pub(crate) fn look_alike(&self) -> Option<LookAlike> {
        look_alikes(self.text().lines().next()?).next()
    }

    /// Whether this is a place at all.
    pub fn is_known(&self) -> bool {
        self.source.is_some()
    }

    /// The place of line `index`, counted from 0, of the string that was written here. Unless that
    /// was a `|` block, it is the place of the whole string.
    #[must_use]
    pub fn line(&self, index: usize) -> Self {
        let Some(source) = self.source.as_ref().filter(|_| self.literal) else {
            return self.clone();
        };
        let mut start = self.bytes.start as usize;
        for (number, line) in self.text().split_inclusive('\n').enumerate() {
            if number == index {
                start += line.len() - line.trim_start().len();
                return Self::new(source, start..start + line.trim().len());
            }
            start += line.len();
        }
        self.clone()
    }

    /// The first place from here on where `word` stands alone, or else this place.
    pub(crate) fn word(&self, word: &str) -> Self {
        let Some(source) = &self.source else { return self.clone() };
        let start = self.bytes().start;
        let found = source.text.get(start..).and_then(|rest| find_word(rest, word));
        found.map_or(self.clone(), |at| Self::new(source, start + at..start + at + word.len()))
    }

    /// The line and the column, both counted from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        let before = self.source()?.text.get(..self.bytes.start as usize)?;
        let line = before.rsplit('\n').next().unwrap_or_default();
        Some((before.matches('\n').count() + 1, line.chars().count() + 1))
    }

    pub(crate) fn bytes(&self) -> Range<usize> {
        self.bytes.start as usize..self.bytes.end as usize
    }

    fn text(&self) -> &str {
        self.source().and_then(|source| source.text.get(self.bytes())).unwrap_or_default()
    }

    /// The file's name and the first line of this place, underlined.
    pub(crate) fn quote(&self) -> Option<String> {
        let source = self.source()?;
        let start = self.bytes.start as usize;
        let length = self.text().lines().next().unwrap_or_default().trim_end().len();
        let snippet = Snippet::source(&source.text)
            .path(source.to_string())
            .annotation(AnnotationKind::Primary.span(start..start + length));
        Some(Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]))
    }
}

/// Where `word` first stands in `text` without being part of a longer name.
pub(crate) fn find_word(text: &str, word: &str) -> Option<usize> {
    let in_name = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(word)
        .map(|(at, _)| at)
        .find(|&at| !text[..at].ends_with(in_name) && !text[at + word.len()..].starts_with(in_name))
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.built_in { "<built-in>/" } else { "" };
        write!(f, "{prefix}{}", self.path.display())
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.source().zip(self.position()) {
            Some((source, (line, column))) => write!(f, "{source}:{line}:{column}"),
            None => f.write_str("nowhere"),
        }
    }
}
