//! The directives for data, alignment and regions.

use unwind_core::Arch;

use super::operands::{Directive, Operands};
use crate::assembler::{
    Checked, Item,
    tokens::{Token, Tokens, fits},
};

/// How many bytes `.space` may add to one function.
const MAX_SPACE: usize = 128 << 10;

pub(super) const DIRECTIVES: &[Directive<Vec<Item>>] = &[
    (".byte", |o| values(o, 1)),
    (".short", |o| values(o, 2)),
    (".hword", |o| values(o, 2)),
    (".word", |o| values(o, if o.parser.arch == Arch::X86_64 { 2 } else { 4 })),
    (".long", |o| values(o, 4)),
    (".inst", |o| values(o, 4)),
    (".quad", |o| values(o, 8)),
    (".xword", |o| values(o, 8)),
    (".space", space),
    (".skip", space),
    (".zero", space),
    (".balign", |o| align(Some(o.integer()?))),
    (".p2align", |o| align(1u64.checked_shl(o.integer()?))),
    (".ltorg", |o| Ok(o.parser.take_literals())),
    (".region", |o| Ok(vec![Item::Begin(o.parser.regions.begin(o.tokens.name()?))])),
    (".endregion", |o| {
        let name = o.optional(Operands::name)?;
        Ok(vec![Item::End(o.parser.regions.end(name)?)])
    }),
];

fn values(operands: &mut Operands<'_, '_>, size: usize) -> Checked<Vec<Item>> {
    operands.rest(|operands| {
        operands.advance()?;
        match value(&mut operands.tokens, size)? {
            Item::Address(name) => operands.parser.labels.resolve(&name).map(Item::Address),
            bytes => Ok(bytes),
        }
    })
}

/// A number of `size` bytes, or the address of a name that is yet to be resolved.
pub(super) fn value(tokens: &mut Tokens<'_>, size: usize) -> Checked<Item> {
    let sum = tokens.sum()?;
    match sum.terms[..] {
        [] if fits(sum.constant, 8 * size as u32) => {
            Ok(Item::Bytes(sum.constant.to_le_bytes()[..size].into()))
        }
        [] => Err(format!("{} does not fit in {} bits", sum.constant, 8 * size)),
        [(Token::Word(name) | Token::Quoted(name), 1)] if size == 8 && sum.constant == 0 => {
            Ok(Item::Address(name.into()))
        }
        _ => Err("as data, a label stands alone and takes eight bytes".into()),
    }
}

fn space(operands: &mut Operands<'_, '_>) -> Checked<Vec<Item>> {
    let size: usize = operands.integer()?;
    let fill = operands.optional(Operands::integer)?.unwrap_or(0);
    operands.parser.space = operands.parser.space.saturating_add(size);
    if operands.parser.space > MAX_SPACE {
        return Err(format!("a function may have at most {} KiB of filler", MAX_SPACE >> 10));
    }
    Ok(vec![Item::Bytes(vec![fill; size])])
}

fn align(bytes: Option<u64>) -> Checked<Vec<Item>> {
    match bytes {
        Some(bytes @ (1 | 2 | 4 | 8 | 16)) => Ok(vec![Item::Align(bytes as u8)]),
        _ => Err("an alignment must be a power of two up to 16, which is a function's own".into()),
    }
}
