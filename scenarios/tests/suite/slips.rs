//! Ways to damage a YAML file. Most leave it well formed, so that they reach what lies past the parser.

use std::ops::Range;

use proptest::{
    prelude::*,
    sample::{Index, select},
};

pub const PIECES: &[&str] = &[
    "",
    "\n",
    "\r",
    "\t",
    " ",
    "- ",
    ": ",
    ",",
    "[",
    "]",
    "{",
    "}",
    "|",
    ">",
    "'",
    "\"",
    "#",
    "&a ",
    "*a",
    "<<: ",
    "? ",
    "!",
    "%",
    "---",
    "~",
    "null",
    "inherit",
    "default",
    "x86_64",
    "windows",
    "0",
    "-1",
    "255",
    "4294967295",
    "99999999999999999999",
    "é",
    "\u{feff}",
    "\u{2028}",
    "\0",
    "main",
    "ion",
    "yield",
    "throw",
    "[]",
    "{}",
];

const NUMBERS: [&str; 14] =
    ["0", "1", "2", "3", "4", "7", "8", "16", "24", "32", "255", "256", "4096", "4294967295"];

#[derive(Clone, Copy, Debug)]
pub enum Slip {
    /// A piece of syntax, or else a word of the file, takes the place of this many words.
    Garble(usize, Option<&'static str>),
    /// A number becomes another.
    Renumber,
    /// A key takes a value that it has elsewhere in the file.
    Confuse,
    Drop,
    Repeat,
    /// An entry changes places with another of its list, or with the next line.
    Swap,
}

/// A slip, with what chooses its place and what chooses its new text.
pub fn slip() -> impl Strategy<Value = (Slip, Index, Index)> {
    let garble = (0..3usize, prop::option::of(select(PIECES))).prop_map(|g| Slip::Garble(g.0, g.1));
    let others = select(&[Slip::Renumber, Slip::Confuse, Slip::Drop, Slip::Repeat, Slip::Swap][..]);
    (prop_oneof![1 => garble, 6 => others], any::<Index>(), any::<Index>())
}

/// The file without comments and prose, where damage would mean nothing.
pub fn essence(text: &str) -> String {
    let mut prose = None;
    let is_kept = |line: &&str| {
        prose = prose.filter(|&depth| indentation(line) > depth);
        let starts = |start| line.trim_start().starts_with(start);
        if starts("description:") || starts("reason:") {
            prose = Some(indentation(line));
        }
        !line.trim().is_empty() && !starts("#") && (prose.is_none() || starts("reason:"))
    };
    let shorten = |line: &str| match line.split_once("reason:") {
        Some((before, _)) if before.trim().is_empty() => format!("{before}reason: x\n"),
        _ => format!("{line}\n"),
    };
    text.lines().filter(is_kept).map(shorten).collect()
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The text after the slip, if the file has a place for it and it changes something.
pub fn apply(text: &str, (slip, place, choice): (Slip, Index, Index)) -> Option<String> {
    let pick = |spans: Vec<Range<usize>>| (!spans.is_empty()).then(|| place.get(&spans).clone());
    let (span, new) = match slip {
        Slip::Garble(count, piece) => {
            let mut words: Vec<_> = text.split_inclusive([' ', '\n', ',', '[', ']']).collect();
            let (at, piece) = (place.index(words.len()), piece.unwrap_or(*choice.get(&words)));
            words.splice(at..words.len().min(at + count), [piece]);
            (0..text.len(), words.concat())
        }
        Slip::Renumber => {
            let numbers = words(text).filter(|word| text[word.clone()].parse::<i64>().is_ok());
            (pick(numbers.collect())?, (*choice.get(&NUMBERS)).into())
        }
        Slip::Confuse => {
            let words: Vec<_> = words(text).collect();
            let pairs = words.windows(2).filter(|pair| &text[pair[0].end..pair[1].start] == ": ");
            let pairs = pairs.filter(|pair| !text[pair[1].end..].starts_with(':'));
            let pairs: Vec<_> = pairs.map(|p| (&text[p[0].clone()], p[1].clone())).collect();
            let swaps = pairs.iter().flat_map(|(key, value)| {
                let others = pairs.iter().filter(move |other| other.0 == *key);
                others.map(move |other| (value.clone(), text[other.1.clone()].to_owned()))
            });
            let swaps: Vec<_> = swaps.filter(|(span, new)| text[span.clone()] != *new).collect();
            (!swaps.is_empty()).then(|| place.get(&swaps).clone())?
        }
        Slip::Drop => (pick(entries(text))?, String::new()),
        Slip::Repeat => {
            // A key that is there twice stops at the parser.
            let mut entries = entries(text);
            entries.retain(|entry| !is_key(text, entry));
            let entry = pick(entries)?;
            (entry.clone(), text[entry].repeat(2))
        }
        Slip::Swap => {
            // The order of keys means nothing.
            let all = entries(text);
            let next = |first: &Range<usize>| all.iter().find(|next| next.start == first.end);
            let firsts = all.iter().filter(|entry| !is_key(text, entry) && next(entry).is_some());
            let first = pick(firsts.cloned().collect())?;
            let second = next(&first)?.clone();
            (first.start..second.end, format!("{}{}", &text[second], &text[first]))
        }
    };
    let damaged = format!("{}{new}{}", &text[..span.start], &text[span.end..]);
    (damaged != text).then_some(damaged)
}

fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
    words.filter(|word| !word.is_empty()).map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        start..start + word.len()
    })
}

/// Each line that has nothing under it, and each entry in brackets with the comma after it.
fn entries(text: &str) -> Vec<Range<usize>> {
    let (mut entries, mut start) = (Vec::new(), 0);
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    for (number, line) in lines.iter().enumerate() {
        if lines.get(number + 1).is_none_or(|next| indentation(next) <= indentation(line)) {
            entries.push(start..start + line.len());
        }
        let mut open = Vec::new();
        for (at, byte) in (start..).zip(line.bytes()).filter(|_| line.contains([':', '{'])) {
            match (byte, open.last_mut()) {
                (b'[' | b'{', _) => open.push(at + 1),
                (b']' | b'}', _) => drop(open.pop()),
                (b',', Some(entry)) => entries.push(std::mem::replace(entry, at + 2)..at + 2),
                _ => {}
            }
        }
        start += line.len();
    }
    // An alias of an anchor that is gone stops at the parser too.
    entries.retain(|entry| text.get(entry.clone()).is_some_and(|entry| !entry.contains('&')));
    entries
}

/// Whether the entry is one of a map, and not one of a list or a line of assembly.
fn is_key(text: &str, entry: &Range<usize>) -> bool {
    let written = &text[entry.clone()];
    if written.ends_with('\n') {
        return written.contains(':') && !written.trim_start().starts_with("- ");
    }
    let mut depth = 0;
    let around = text[..entry.start].chars().rfind(|&c| {
        depth += i32::from("]}".contains(c)) - i32::from("[{".contains(c));
        depth < 0
    });
    around == Some('{')
}
