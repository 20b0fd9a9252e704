//! Builds a tree from a file's bytes.

use std::{collections::HashMap, ops::Range, path::Path, sync::Arc};

use granit_parser::{Event, Marker, Parser, ScalarStyle, Span};

use super::{
    Node, Origin, Source, Value,
    look_alikes::look_alikes,
    node::{Entry, Map},
};
use crate::{Error, limits};

/// Parses a file that holds one document, which must be a map.
pub(crate) fn parse(path: &Path, built_in: bool, bytes: &[u8]) -> Result<Node, Error> {
    let source = decode(path, built_in, bytes)?;
    build(&source).map_err(|error| {
        let cause = blame_control(&source, &error).or_else(|| blame_look_alike(&source, &error));
        cause.unwrap_or(error)
    })
}

/// The parser reports a control character in a block of text at the start of that block.
fn blame_control(source: &Arc<Source>, error: &Error) -> Option<Error> {
    let start = error.origin().bytes().start;
    let is_named =
        |c: char| c.is_control() && error.message().contains(&c.escape_default().to_string());
    let (at, character) = source
        .text
        .char_indices()
        .find(|&(at, c)| at >= start && !c.is_whitespace() && is_named(c))?;
    let message = format!(
        "invalid YAML: this is a control character (U+{:04X}): delete it. Clang writes them in \
         comments, unless it has `-fno-verbose-asm`",
        u32::from(character)
    );
    Some(Error::at(&Origin::new(source, at..at), message))
}

/// A parser stumbles some way after a character that only looks like a space or a colon. Such a
/// character is the cause if, with it mended, the parser gets further.
fn blame_look_alike(source: &Arc<Source>, error: &Error) -> Option<Error> {
    /// Each try parses the file again.
    const MOST_TRIES: usize = 8;
    let (line, _) = error.origin().position()?;
    let end = source.text.split_inclusive('\n').take(line).map(str::len).sum();
    look_alikes(&source.text[..end]).rev().take(MOST_TRIES).find_map(|found| {
        let bytes = found.at..found.at + found.character.len_utf8();
        let mut text = source.text.clone();
        text.replace_range(bytes.clone(), found.meant);
        let mended = Source { path: source.path.clone(), built_in: source.built_in, text };
        let next = build(&Arc::new(mended)).err().and_then(|error| error.origin().position());
        let message = format!("invalid YAML: this is {}", found.advice());
        next.is_none_or(|next| next.0 > line)
            .then(|| Error::at(&Origin::new(source, bytes), message))
    })
}

fn build(source: &Arc<Source>) -> Result<Node, Error> {
    let mut builder = Builder::new(source);
    let options = granit_parser::options! { emit_comments: false };
    for event in Parser::new_from_str_with_options(&source.text, options) {
        let (event, span) = event.map_err(|error| {
            let at = offset(source, error.marker());
            Error::at(&Origin::new(source, at..at), format!("invalid YAML: {}", error.info()))
        })?;
        builder.take(event, span)?;
    }
    match builder.root {
        Some(root @ Node { value: Value::Map(_), .. }) => Ok(root),
        Some(root) => Err(Error::at(&root.origin, "expected a map of keys and values")),
        None => Err(Error::new(format!("`{source}` is empty"))),
    }
}

/// UTF-8, or whatever a byte-order mark says.
fn decode(path: &Path, built_in: bool, bytes: &[u8]) -> Result<Arc<Source>, Error> {
    if bytes.len() > limits::FILE_BYTES {
        let (path, limit) = (path.display(), limits::FILE_BYTES >> 20);
        return Err(Error::new(format!("`{path}` is larger than the limit of {limit} MiB")));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let source = Arc::new(Source { path: path.into(), built_in, text: text.into_owned() });
    let is_fault = |c| c == '\0' || malformed && c == char::REPLACEMENT_CHARACTER;
    match source.text.find(is_fault) {
        Some(at) => Err(Error::at(
            &Origin::new(&source, at..at),
            "this is not text in UTF-8, or in UTF-16 with a byte-order mark",
        )),
        None => Ok(source),
    }
}

fn offset(source: &Source, marker: &Marker) -> usize {
    let by_counting = || source.text.chars().take(marker.index()).map(char::len_utf8).sum();
    marker.byte_offset().unwrap_or_else(by_counting).min(source.text.len())
}

/// A finished node, with what an alias of it costs.
#[derive(Clone)]
struct Measured {
    node: Node,
    values: usize,
    depth: usize,
}

/// A list or a map whose end has not been reached.
struct Open {
    so_far: Measured,
    anchor: usize,
    /// The key that waits for its value.
    key: Option<Node>,
    /// The entries that `<<` brings in. The map's own come first.
    merged: Map,
}

struct Builder<'a> {
    source: &'a Arc<Source>,
    open: Vec<Open>,
    anchors: HashMap<usize, Measured>,
    values: usize,
    root: Option<Node>,
}

impl<'a> Builder<'a> {
    fn new(source: &'a Arc<Source>) -> Self {
        Self { source, open: Vec::new(), anchors: HashMap::new(), values: 0, root: None }
    }

    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), Error> {
        let bytes = offset(self.source, &span.start)..offset(self.source, &span.end);
        let origin = Origin::new(self.source, bytes.clone());
        if let Some(tag) = event.tag() {
            return Err(Error::at(&origin, format!("the tag `{}` has no meaning", tag.original())));
        }
        match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let node = self.scalar(&value, style, bytes);
                let values = 1 + value.len() / 64;
                self.spend(values, 0, &origin)?;
                self.finish(Measured { node, values, depth: 0 }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => {
                self.start(Node { value: Value::List(Vec::new()), origin }, anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => {
                self.start(Node::empty_map(&origin), anchor_id)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            Event::Alias { anchor_id, .. } => {
                let Some(named) = self.anchors.get(&anchor_id).cloned() else {
                    return Err(Error::at(&origin, "this alias is inside the value that it names"));
                };
                self.spend(named.values, named.depth, &origin)?;
                self.finish(named, 0)
            }
            _ => Ok(()),
        }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, mut bytes: Range<usize>) -> Node {
        let plain = matches!(style, ScalarStyle::Plain { .. });
        let value = match text {
            "" | "~" | "null" | "Null" | "NULL" if plain => Value::Null,
            _ => Value::Scalar { text: text.into(), plain },
        };
        if !matches!(style, ScalarStyle::Literal { .. }) {
            return Node { value, origin: Origin::new(self.source, bytes) };
        }
        // The parser's span leaves out the blank lines that a block starts with.
        let blank_lines = text.len() - text.trim_start_matches('\n').len();
        if blank_lines > 0 {
            let mut line_ends = self.source.text[..bytes.start].rmatch_indices('\n');
            bytes.start = line_ends.nth(blank_lines).map_or(bytes.start, |(at, _)| at + 1);
        }
        Node { value, origin: Origin::new(self.source, bytes).literal() }
    }

    fn spend(&mut self, values: usize, depth: usize, origin: &Origin) -> Result<(), Error> {
        self.values += values;
        let message = if self.values > limits::VALUES {
            format!("with its aliases expanded, the file has over {} values", limits::VALUES)
        } else if self.open.len() + depth > limits::NESTING {
            format!("lists and maps are nested more than {} deep", limits::NESTING)
        } else {
            return Ok(());
        };
        Err(Error::at(origin, message))
    }

    fn start(&mut self, node: Node, anchor: usize) -> Result<(), Error> {
        self.spend(1, 1, &node.origin)?;
        let so_far = Measured { node, values: 1, depth: 1 };
        self.open.push(Open { so_far, anchor, key: None, merged: Map::new() });
        Ok(())
    }

    fn end(&mut self) -> Result<(), Error> {
        let Some(Open { mut so_far, anchor, merged, .. }) = self.open.pop() else { return Ok(()) };
        if let Value::Map(map) = &mut so_far.node.value {
            for (key, entry) in merged {
                map.entry(key).or_insert(entry);
            }
        }
        self.finish(so_far, anchor)
    }

    /// Hands a finished node to whatever holds it.
    fn finish(&mut self, done: Measured, anchor: usize) -> Result<(), Error> {
        if anchor != 0 {
            self.spend(done.values, 0, &done.node.origin)?;
            self.anchors.insert(anchor, done.clone());
        }
        if let Some(parent) = self.open.last_mut() {
            parent.so_far.values += done.values;
            parent.so_far.depth = parent.so_far.depth.max(done.depth + 1);
            return parent.add(done.node);
        }
        if done.node.is_given() {
            if self.root.is_some() {
                return Err(Error::at(&done.node.origin, "a file can hold only one document"));
            }
            self.root = Some(done.node);
        }
        Ok(())
    }
}

impl Open {
    fn add(&mut self, mut node: Node) -> Result<(), Error> {
        match (&mut self.so_far.node.value, self.key.take()) {
            (Value::List(items), _) => items.push(node),
            (Value::Map(map), Some(Node { value, origin: key })) => {
                let Value::Scalar { text: name, plain } = value else {
                    return Err(Error::at(&key, "a key must be a name"));
                };
                if plain && &*name == "<<" {
                    return self.merge_in(node);
                }
                if let Some(first) = map.get(&name) {
                    let line = first.key.position().unwrap_or_default().0;
                    let message = format!("the key `{name}` was already given on line {line}");
                    return Err(Error::at(&key, message));
                }
                if node.text().is_none() {
                    node.origin = key.clone();
                }
                map.insert(name, Entry { key, node });
            }
            _ => self.key = Some(node),
        }
        Ok(())
    }

    fn merge_in(&mut self, node: Node) -> Result<(), Error> {
        match node.value {
            Value::List(items) => items.into_iter().try_for_each(|item| self.merge_in(item)),
            Value::Map(map) => {
                for (key, entry) in *map {
                    self.merged.entry(key).or_insert(entry);
                }
                Ok(())
            }
            _ => Err(Error::at(&node.origin, "`<<` takes a map, or a list of maps")),
        }
    }
}
