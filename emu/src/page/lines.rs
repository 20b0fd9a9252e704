//! Lines of styled text. Everything meant for a terminal passes through here, so that no name from
//! a user's file can move the cursor or start a line of its own.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::escape;
use crate::model::Verdict;

/// What a piece of text is, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tone {
    /// Ordinary text.
    Plain,
    /// Context that the eye may pass over.
    Dim,
    /// A heading.
    Strong,
    /// Success.
    Good,
    /// A failure, or the place where two stacks part.
    Bad,
    /// Something to type.
    Command,
    /// A verdict, or a figure for one.
    Verdict(Verdict),
}

/// One line of a [`Page`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    spans: Vec<(Tone, String)>,
}

/// Text for people. It displays plain; [`coloured`](Self::coloured) adds a terminal's escapes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    lines: Vec<Line>,
}

impl Tone {
    /// A line that starts with `text` in this tone.
    pub fn of(self, text: impl fmt::Display) -> Line {
        Line::default().then(self, text)
    }

    /// Its class in `page.css`.
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Dim => "dim",
            Self::Strong => "strong",
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Command => "command",
            Self::Verdict(verdict) => verdict.name(),
        }
    }

    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Dim | Self::Verdict(Verdict::Unjudged) => Style::new().dimmed(),
            Self::Strong => Style::new().bold(),
            Self::Good => AnsiColor::Green.on_default().bold(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
            Self::Command => AnsiColor::Cyan.on_default(),
            Self::Verdict(Verdict::Exact) => AnsiColor::Green.on_default(),
            Self::Verdict(Verdict::Truncated | Verdict::Skipped) => AnsiColor::Yellow.on_default(),
            Self::Verdict(Verdict::Wrong) => AnsiColor::Red.on_default(),
            Self::Verdict(Verdict::Declined) => AnsiColor::Blue.on_default(),
            Self::Verdict(Verdict::Crashed) => AnsiColor::Magenta.on_default(),
        }
    }
}

impl Line {
    /// The line with more text at its end.
    #[must_use]
    pub fn then(mut self, tone: Tone, text: impl fmt::Display) -> Self {
        self.spans.push((tone, escape::printable(&text.to_string())));
        self
    }

    pub(crate) fn dimmed(mut self) -> Self {
        self.spans.iter_mut().for_each(|span| span.0 = Tone::Dim);
        self
    }

    pub(crate) fn append(&mut self, other: Line) {
        self.spans.extend(other.spans);
    }

    /// How many columns of a terminal it takes.
    pub(crate) fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| text.width()).sum()
    }

    fn trim_end(&mut self) {
        while let Some((_, text)) = self.spans.last_mut() {
            text.truncate(text.trim_end().len());
            if !text.is_empty() {
                return;
            }
            self.spans.pop();
        }
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Tone::Plain.of(text.as_ref())
    }
}

impl Page {
    /// Prose is wrapped at this column.
    const WIDTH: usize = 100;

    /// An empty page.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a line.
    pub fn line(&mut self, line: impl Into<Line>) {
        let mut line = line.into();
        line.trim_end();
        self.lines.push(line);
    }

    /// Adds text whose line breaks are meant, such as an error that quotes a file.
    pub fn verbatim(&mut self, text: &str) {
        text.lines().for_each(|line| self.line(line));
    }

    /// Adds prose after a dim `label`, wrapped with a hanging indent.
    pub fn paragraph(&mut self, label: &str, text: &str) {
        let mut line = Tone::Dim.of(label);
        let mut separator = "";
        for word in text.split_whitespace() {
            if !separator.is_empty() && line.width() + word.width() >= Self::WIDTH - 4 {
                self.line(std::mem::replace(&mut line, " ".repeat(label.width()).into()));
                separator = "";
            }
            line = line.then(Tone::Plain, format_args!("{separator}{word}"));
            separator = " ";
        }
        self.line(line);
    }

    /// Ends a paragraph: adds an empty line, unless there is one already or nothing yet.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| !line.spans.is_empty()) {
            self.lines.push(Line::default());
        }
    }

    /// Adds the lines of `other`, if it has any, after a gap.
    pub fn section(&mut self, other: Page) {
        if !other.is_empty() {
            self.gap();
            self.lines.extend(other.lines);
        }
    }

    /// Adds the lines of `other`, indented by this many columns.
    pub fn nest(&mut self, indent: usize, other: Page) {
        for line in other.lines {
            let mut indented = Line::from(" ".repeat(indent));
            indented.append(line);
            self.line(indented);
        }
    }

    /// Whether it has no lines.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The text with ANSI colours.
    pub fn coloured(&self) -> String {
        let mut text = String::new();
        self.write(&mut text, Tone::style).expect("a string takes any text");
        text
    }

    /// Each line as a CSS class, its text, another class, its text, and so on.
    pub(crate) fn tagged_lines(&self) -> impl Iterator<Item = Vec<String>> {
        self.lines.iter().map(|line| {
            // A blank has no colour, so it joins the span before it.
            let (mut parts, mut last) = (Vec::<String>::new(), None);
            for (tone, text) in &line.spans {
                match parts.last_mut() {
                    Some(open) if last == Some(tone) || text.trim().is_empty() => *open += text,
                    _ => {
                        parts.extend([tone.class().into(), text.clone()]);
                        last = Some(tone);
                    }
                }
            }
            parts
        })
    }

    fn write(&self, out: &mut impl Write, style: impl Fn(Tone) -> Style) -> fmt::Result {
        for line in &self.lines {
            for (tone, text) in &line.spans {
                let style = style(*tone);
                write!(out, "{style}{text}{style:#}")?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, |_| Style::new())
    }
}
