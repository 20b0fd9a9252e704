//! What is wrong with a scenario or an engine, and where.

use std::{fmt, io, path::Path};

use indexmap::IndexSet;
use serde::de::{Expected, Unexpected};
use stepwind_emu::{render::escape::printable, report::Warning};

use crate::yaml::Origin;

/// More names than this are not worth listing in a message.
const MAX_LISTED_NAMES: usize = 24;

/// A message is only longer than this if it repeats a name that is.
const MAX_PRINTED_CHARACTERS: usize = 2000;

/// A fault in the input. It prints as its message and then the line that it is about.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    message: String,
    origin: Origin,
}

impl Error {
    /// A fault that has no place in a file.
    pub fn new(message: impl Into<String>) -> Self {
        Self::at(&Origin::default(), message)
    }

    /// A fault in what was written at `origin`.
    pub fn at(origin: &Origin, message: impl Into<String>) -> Self {
        Self { message: message.into(), origin: origin.clone() }
    }

    /// `name` is not one of the `known` names for a `what`.
    pub fn unknown<'a>(
        origin: &Origin,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let known = Vec::from_iter(known.into_iter().collect::<IndexSet<_>>());
        let hint = match (nearest(name, &known), &known[..]) {
            (Some(nearest), _) => format!(": did you mean `{nearest}`?"),
            (None, [only]) => format!(": expected `{only}`"),
            (None, [_, ..]) if known.len() <= MAX_LISTED_NAMES => {
                format!(": expected one of `{}`", known.join("`, `"))
            }
            (None, _) => String::new(),
        };
        Self::at(origin, format!("unknown {what} `{name}`{hint}"))
    }

    pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Self {
        Self::new(format!("cannot read `{}`: {cause}", path.display()))
    }

    pub(crate) fn missing_key(name: &str) -> Self {
        Self::new(format!("the key `{name}` is missing"))
    }

    /// The same fault, at `origin` unless it has a place already.
    #[must_use]
    pub fn or_at(self, origin: &Origin) -> Self {
        if self.origin.is_known() { self } else { Self::at(origin, self.message) }
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Where the fault is.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The same words and place, for what does not stop a run.
    pub(crate) fn into_warning(self) -> Warning {
        let mut warning = Warning::new(printable(&self.explained()));
        warning.file = self.origin.source().map(ToString::to_string);
        (warning.line, warning.column) = self.origin.position().unzip();
        warning.quote = self.origin.quote();
        warning
    }

    /// The message, cut to a length that can be read, and what the quoted line does not show.
    fn explained(&self) -> String {
        let mut characters = self.message.chars();
        let mut text: String = characters.by_ref().take(MAX_PRINTED_CHARACTERS).collect();
        text.extend(characters.next().map(|_| "..."));
        let advice = self.origin.look_alike().map(|found| found.advice());
        let advice = advice.filter(|advice| !text.contains(advice));
        text.extend(advice.map(|advice| format!(" (the text holds {advice})")));
        text
    }
}

/// The known name that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    // Comparing takes quadratic time, and nobody mistypes a name this long.
    const LONGEST: usize = 100;
    let name = name.to_lowercase();
    let tolerance = name.chars().count().div_ceil(3);
    let candidates = known.iter().filter(|known| known.len().max(name.len()) <= LONGEST);
    let distances = candidates.map(|k| (strsim::osa_distance(&name, &k.to_lowercase()), *k));
    distances.filter(|found| found.0 <= tolerance).min_by_key(|found| found.0).map(|found| found.1)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A message repeats names from the file, which must not drive the terminal.
        for character in self.explained().chars() {
            if character.is_control() && character != '\n' {
                write!(f, "{}", character.escape_default())?;
            } else {
                write!(f, "{character}")?;
            }
        }
        self.origin.quote().map_or(Ok(()), |quote| write!(f, "\n{quote}"))
    }
}

/// As `Display`, so that a test that unwraps one shows the line.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "nothing".into(),
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a map".into(),
            Unexpected::Str(text) => format!("`{text}`"),
            other => other.to_string(),
        };
        Self::new(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown(&Origin::default(), "name", name, known.iter().copied())
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown(&Origin::default(), "key", name, known.iter().copied())
    }

    fn missing_field(name: &'static str) -> Self {
        Self::missing_key(name)
    }
}
