//! Characters that a web page or a word processor puts in place of YAML's own.

/// Each with its name, and what was meant.
const LOOK_ALIKES: [(&[char], &str, &str); 9] = [
    (&['\u{a0}', '\u{2007}', '\u{202f}'], "a no-break space", " "),
    (&['\u{2002}', '\u{2003}', '\u{2009}', '\u{200a}', '\u{3000}'], "a special space", " "),
    (&['\u{ad}', '\u{200b}', '\u{200e}', '\u{2060}', '\u{feff}'], "an invisible character", ""),
    (&['\u{2010}', '\u{2011}', '\u{2013}', '\u{2014}', '\u{2212}'], "a typographic dash", "-"),
    (&['\u{2018}', '\u{2019}'], "a curly quote", "'"),
    (&['\u{201c}', '\u{201d}'], "a curly quote", "\""),
    (&['\u{ff1a}'], "a full-width colon", ":"),
    (&['\u{ff0c}'], "a full-width comma", ","),
    (&['\u{2022}'], "a bullet", "-"),
];

/// One of them in a text.
pub(crate) struct LookAlike {
    pub at: usize,
    pub character: char,
    name: &'static str,
    pub meant: &'static str,
}

pub(crate) fn look_alikes(text: &str) -> impl DoubleEndedIterator<Item = LookAlike> {
    text.char_indices().filter(|(_, character)| !character.is_ascii()).filter_map(
        |(at, character)| {
            let &(_, name, meant) =
                LOOK_ALIKES.iter().find(|known| known.0.contains(&character))?;
            Some(LookAlike { at, character, name, meant })
        },
    )
}

impl LookAlike {
    /// `a no-break space (U+00A0): type a plain space`.
    pub fn advice(&self) -> String {
        let remedy = match self.meant {
            "" => "delete it".into(),
            " " => "type a plain space".into(),
            meant => format!("type `{meant}`"),
        };
        format!("{} (U+{:04X}): {remedy}", self.name, u32::from(self.character))
    }
}
