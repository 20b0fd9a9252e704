//! Rewrites the ways in which compilers ask a linker for an address.
//!
//! A scenario is linked statically, so `f@PLT` is `f`. An entry of the global offset table becomes
//! a label of its own, `"f@GOT"`.

use super::labels::Labels;
use crate::assembler::{
    Checked,
    tokens::{is_word_character, pieces},
};

/// What Windows puts before a name, for the word that holds its address.
pub(super) const IMPORT: &str = "__imp_";
const SLOT: &str = "@GOT";

pub(super) const THREAD_LOCAL: &str =
    "a scenario has no thread-local storage, so make the variable an ordinary one";

/// The name whose address lies in the word called `name`, if there is such a word.
pub(super) fn slot_of(name: &str) -> Option<&str> {
    name.strip_suffix(SLOT).or(name.strip_prefix(IMPORT))
}

pub(super) fn rewrite(text: &str, labels: &Labels<'_>) -> Checked<String> {
    let pieces: Vec<_> = pieces(text).collect();
    let is_name = |piece: &str| piece.starts_with(|c| c == '"' || is_word_character(c));
    let (mut rewritten, mut rest) = (String::new(), &pieces[..]);
    loop {
        let (written, name, kind, after) = match rest {
            [] => return Ok(rewritten),
            [name, "@", kind, after @ ..] if is_name(name) => {
                (format!("@{kind}"), name, kind, after)
            }
            [":", kind, ":", name, after @ ..] if is_name(name) && is_aarch64_kind(kind) => {
                (format!(":{kind}:"), name, kind, after)
            }
            [piece, after @ ..] => {
                rewritten += piece;
                rest = after;
                continue;
            }
        };
        let name = name.trim_matches('"');
        rewritten += &match kind.to_ascii_lowercase().as_str() {
            // Windows has constants with names such as `__real@3ff00000`.
            _ if labels.is_defined(&format!("{name}{written}")) => format!("\"{name}{written}\""),
            "plt" | "page" => format!("\"{name}\""),
            "pageoff" => format!(":lo12:\"{name}\""),
            "gotpcrel" | "gotpcrel_norelax" | "gotpage" => format!("\"{name}{SLOT}\""),
            "got" if written.starts_with(':') => format!("\"{name}{SLOT}\""),
            "gotpageoff" | "got_lo12" => format!(":lo12:\"{name}{SLOT}\""),
            kind if is_thread_local(kind) => {
                return Err(format!("`{written}` is not supported: {THREAD_LOCAL}"));
            }
            _ if name.starts_with("__") && kind.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                return Err(format!("the constant `{name}{written}` is not defined here"));
            }
            _ => {
                return Err(format!(
                    "the relocation `{written}` is not supported: compile for the default code \
                     model, with `-fPIC` or `-fno-pic`"
                ));
            }
        };
        rest = after;
    }
}

/// `:lo12:` is left to the instruction's grammar.
fn is_aarch64_kind(kind: &str) -> bool {
    kind.starts_with("got") || is_thread_local(kind)
}

fn is_thread_local(kind: &str) -> bool {
    ["tls", "tlv", "tpoff", "tprel", "secrel"].iter().any(|part| kind.contains(part))
}
