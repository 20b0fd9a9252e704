//! Words and bytes as hexadecimal strings. Many JSON parsers round a number above 2^53.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A 64-bit value: `"0x7fff0010"`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word(pub(super) u64);

/// Bytes in address order: `"554889e5"`.
pub(super) struct Bytes<'a>(pub(super) &'a [u8]);

impl Serialize for Word {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(WordVisitor)
    }
}

struct WordVisitor;

impl de::Visitor<'_> for WordVisitor {
    type Value = Word;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a 64-bit value as a string, such as \"0x1f00\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Word, E> {
        let digits = text.strip_prefix("0x").filter(|digits| !digits.starts_with('+'));
        let value = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        value.map(Word).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble & 15)]);
        let text: String = self.0.iter().flat_map(|&byte| [byte >> 4, byte]).map(digit).collect();
        serializer.serialize_str(&text)
    }
}
