//! What the names in one function's assembly stand for.
//!
//! A function's own labels become `SYMBOL.LABEL`, which no generated label looks like. Another
//! function reaches one as `FUNCTION.LABEL`.

use std::collections::BTreeMap;

use super::{Names, data::variable_of, relocations::IMPORT, statements::Statement, unknown};
use crate::{
    assembler::{Checked, tokens::is_word_character},
    yaml::find_word,
};

pub(super) struct Labels<'a> {
    symbol: &'a str,
    pub names: &'a dyn Names,
    /// How often each label has been defined so far, and how often it is in all.
    counts: BTreeMap<&'a str, (usize, usize)>,
    unnamed: usize,
}

fn is_numeric(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether this is a label as compilers make them up: `.L4`, or Apple's `LBB0_2` and `Ltmp1`.
pub(super) fn is_private(name: &str) -> bool {
    name.starts_with(".L") || name.starts_with('L') && name.ends_with(|c: char| c.is_ascii_digit())
}

/// Whether assembly might refer to the function with this name.
pub fn may_name(text: &str, function: &str) -> bool {
    ["", "_", IMPORT].iter().any(|prefix| find_word(text, &format!("{prefix}{function}")).is_some())
}

impl<'a> Labels<'a> {
    pub fn new(symbol: &'a str, names: &'a dyn Names, statements: &'a [Statement]) -> Self {
        let mut counts = BTreeMap::<_, (usize, usize)>::new();
        let defined = |statement: &'a Statement| match statement.directive() {
            Some(directive) => variable_of(directive),
            None => statement.is_label.then_some(statement.text.as_str()),
        };
        for name in statements.iter().filter_map(defined) {
            counts.entry(name).or_default().1 += 1;
        }
        Self { symbol, names, counts, unnamed: 0 }
    }

    /// The label for the next definition of `name`.
    pub fn define(&mut self, name: &str) -> Checked<String> {
        let invalid = || format!("`{name}` cannot be the name of a label");
        let (seen, _) = self.counts.get_mut(name).ok_or_else(invalid)?;
        *seen += 1;
        if is_numeric(name) {
            Ok(format!("{}.{name}~{seen}", self.symbol))
        } else if name.starts_with(|c: char| c.is_ascii_digit()) || [".", "$"].contains(&name) {
            Err(invalid())
        } else if *seen > 1 {
            Err(format!("the label `{name}` is defined twice"))
        } else {
            Ok(format!("{}.{name}", self.symbol))
        }
    }

    /// A label that the author did not write.
    pub fn unnamed(&mut self) -> String {
        self.unnamed += 1;
        format!("{}.~{}", self.symbol, self.unnamed)
    }

    pub fn resolve(&self, name: &str) -> Checked<String> {
        if let Some(number) = name.strip_suffix(['f', 'b']).filter(|number| is_numeric(number)) {
            let (seen, all) = self.counts.get(number).copied().unwrap_or_default();
            let (which, side) =
                if name.ends_with('f') { (seen + 1, "after") } else { (seen, "before") };
            if !(1..=all).contains(&which) {
                return Err(format!("there is no label `{number}:` {side} this"));
            }
            return Ok(format!("{}.{number}~{which}", self.symbol));
        }
        if self.counts.contains_key(name) && !is_numeric(name) {
            return Ok(format!("{}.{name}", self.symbol));
        }
        // Apple's compilers put `_` before every name.
        let found = self.outside(name).or_else(|| self.names.function(name.strip_prefix('_')?));
        found.ok_or_else(|| {
            let functions = self.names.functions();
            // Nobody mistypes a compiler's label for the name of a function.
            let is_like =
                |label: &&str| !is_numeric(label) && is_private(label) == is_private(name);
            let labels = self.counts.keys().copied().filter(is_like);
            let known = labels.chain(functions.iter().map(String::as_str));
            let message = unknown("label or function", name, known);
            format!(
                "{message}\nAssembly can name only what it defines, and the scenario's `functions`."
            )
        })
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.counts.contains_key(name)
    }

    /// Whether the scenario gives this name to the function that is being read.
    pub fn is_own(&self, name: &str) -> bool {
        let is_it = |name| self.names.function(name).is_some_and(|symbol| symbol == self.symbol);
        is_it(name) || name.strip_prefix('_').is_some_and(is_it)
    }

    /// A function, or a label in one.
    fn outside(&self, name: &str) -> Option<String> {
        let cuts = [name.len()].into_iter().chain(name.rmatch_indices('.').map(|dot| dot.0));
        let mut parts = cuts.map(|cut| name.split_at(cut));
        parts.find_map(|(function, label)| Some(self.names.function(function)? + label))
    }

    /// Puts quotes around each function's name that would read as arithmetic, such as `on-click`.
    pub fn quote_functions(&self, text: &str) -> String {
        let is_part = |c| is_word_character(c) || "-:".contains(c);
        let mut is_quoted = false;
        let quote = |piece: &str| {
            let name = piece.trim_end_matches(|c| !is_part(c));
            let needs_quotes = !is_quoted
                && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && name.rsplit_once('.').map_or(name, |parts| parts.0).contains(['-', ':'])
                && self.outside(name).is_some();
            is_quoted ^= piece.ends_with('"');
            if needs_quotes { format!("\"{name}\"{}", &piece[name.len()..]) } else { piece.into() }
        };
        text.split_inclusive(|c| !is_part(c)).map(quote).collect()
    }
}
