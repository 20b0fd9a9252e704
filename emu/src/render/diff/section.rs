//! A titled list or table, of which the first screen shows the start.

use std::fmt;

use crate::page::{elide::listed, escape::markdown_code};

/// How many rows of a section the first screen has.
const FIRST_ROWS: usize = 6;
/// GitHub refuses a comment of more than 65,536 characters. There are at most four folded sections.
const FOLDED_BYTES: usize = 9_000;
/// No name is shown longer than this, which bounds the first screen.
const LONGEST_NAME: usize = 160;

pub(super) struct Section {
    pub(super) title: &'static str,
    /// The lines above a table's rows. A list has none.
    pub(super) head: &'static str,
    pub(super) rows: Vec<String>,
}

impl Section {
    pub(super) fn write_start(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        write!(f, "\n**{}**\n\n", self.title)?;
        self.write_rows(f, 0, FIRST_ROWS, " below")
    }

    /// The rows after the first screen's.
    pub(super) fn write_rest(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_folded(f, FIRST_ROWS, ", continued")
    }

    pub(super) fn write_whole(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_folded(f, 0, "")
    }

    fn write_folded(&self, f: &mut fmt::Formatter<'_>, start: usize, more: &str) -> fmt::Result {
        let rest = self.rows.get(start..).unwrap_or_default();
        if rest.is_empty() {
            return Ok(());
        }
        let mut bytes = 0;
        let fitting = rest.iter().take_while(|row| {
            bytes += row.len() + 1;
            bytes <= FOLDED_BYTES
        });
        write!(f, "\n<details><summary>{}{more} ({})</summary>\n\n", self.title, rest.len())?;
        self.write_rows(f, start, fitting.count(), ", which do not fit here")?;
        writeln!(f, "\n</details>")
    }

    fn write_rows(
        &self,
        f: &mut fmt::Formatter<'_>,
        start: usize,
        most: usize,
        rest: &str,
    ) -> fmt::Result {
        f.write_str(self.head)?;
        self.rows.iter().skip(start).take(most).try_for_each(|row| writeln!(f, "{row}"))?;
        match self.rows.len().saturating_sub(start + most) {
            0 => Ok(()),
            more => writeln!(f, "\nand {more} more{rest}"),
        }
    }
}

/// A user's text as a code span.
pub(super) fn code(text: &str) -> String {
    match text.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => markdown_code(&format!("{}..", &text[..end])),
        None => markdown_code(text),
    }
}

/// The first few of the distinct texts, as code spans.
pub(super) fn names<T: AsRef<str>>(texts: impl IntoIterator<Item = T>, most: usize) -> String {
    let spans = texts.into_iter().map(|text| code(text.as_ref()));
    listed(&spans.collect::<indexmap::IndexSet<_>>().into_iter().collect::<Vec<_>>(), most)
}
