//! The directives for data, alignment and regions.

use unwind_core::Arch;

use super::{
    Parser,
    operands::{Directive, Operands},
};
use crate::assembler::{
    Checked, Computed, Item, Padding,
    tokens::{Token, Tokens},
};

/// How many bytes `.space`, variables and strings may add to one function.
const MAX_SPACE: usize = 128 << 10;

const MAX_ALIGNMENT: u64 = 4096;

pub(super) const DIRECTIVES: &[Directive<Vec<Item>>] = &[
    (".byte", |o| values(o, 1)),
    (".short", |o| values(o, 2)),
    (".hword", |o| values(o, 2)),
    (".value", |o| values(o, 2)),
    (".2byte", |o| values(o, 2)),
    (".word", |o| values(o, if o.parser.arch == Arch::X86_64 { 2 } else { 4 })),
    (".long", |o| values(o, 4)),
    (".int", |o| values(o, 4)),
    (".4byte", |o| values(o, 4)),
    (".inst", |o| values(o, 4)),
    (".quad", |o| values(o, 8)),
    (".xword", |o| values(o, 8)),
    (".8byte", |o| values(o, 8)),
    (".space", space),
    (".skip", space),
    (".zero", space),
    (".comm", variable),
    (".lcomm", variable),
    (".zerofill", |o| o.name().and_then(|_| o.name()).and_then(|_| variable(o))),
    (".balign", |o| align(o, Some)),
    (".p2align", |o| align(o, power_of_two)),
    (".align", |o| align(o, if o.parser.arch == Arch::X86_64 { Some } else { power_of_two })),
    (".ltorg", |o| Ok(o.parser.take_literals())),
    (".region", |o| Ok(vec![Item::Begin(o.parser.sections.regions().begin(o.tokens.name()?))])),
    (".endregion", |o| {
        let name = o.optional(Operands::name)?;
        Ok(vec![Item::End(o.parser.sections.regions().end(name)?)])
    }),
];

/// The name of the variable that a directive makes, if it makes one.
pub(super) fn variable_of<'a>((name, operands): (&str, &'a str)) -> Option<&'a str> {
    let position = match name {
        ".comm" | ".lcomm" => 0,
        _ => (name == ".zerofill").then_some(2)?,
    };
    operands.split(',').nth(position).map(|name| name.trim().trim_matches('"'))
}

impl Parser<'_> {
    /// A number of `size` bytes, which may be computed from labels.
    pub(super) fn value(&mut self, tokens: &mut Tokens<'_>, size: usize) -> Checked<Item> {
        let (sum, divisor) = tokens.quotient()?;
        let label = |term| match term {
            (Token::Word(name) | Token::Quoted(name), sign @ (1 | -1)) => {
                Ok((self.resolve(name)?, sign < 0))
            }
            _ => Err("as data, a label can only be added or subtracted".into()),
        };
        let labels = sum.terms.into_iter().map(label).collect::<Checked<Vec<_>>>()?;
        let value = Computed { size, labels, constant: sum.constant, divisor };
        Ok(match (&value.labels[..], size, sum.constant, divisor) {
            ([], ..) => Item::Bytes(value.bytes(|_| Ok(0))?),
            ([(label, false)], 8, 0, 1) => Item::Address(label.clone()),
            _ => Item::Computed(value),
        })
    }

    pub(super) fn reserve(&mut self, bytes: usize) -> Checked<()> {
        self.space = self.space.saturating_add(bytes);
        if self.space > MAX_SPACE {
            let most = MAX_SPACE >> 10;
            return Err(format!("a function may have at most {most} KiB of filler and strings"));
        }
        Ok(())
    }
}

/// Each value is pushed as it is read, so that `.` is its own address.
fn values(operands: &mut Operands<'_, '_>, size: usize) -> Checked<Vec<Item>> {
    operands.rest(|operands| {
        operands.advance()?;
        let value = operands.parser.value(&mut operands.tokens, size)?;
        operands.parser.push(value);
        Ok(())
    })?;
    Ok(Vec::new())
}

fn space(operands: &mut Operands<'_, '_>) -> Checked<Vec<Item>> {
    let size = operands.integer()?;
    let fill = operands.optional(Operands::integer)?.unwrap_or(0);
    operands.parser.reserve(size).map(|()| vec![Item::Bytes(vec![fill; size])])
}

/// `NAME, SIZE[, ALIGNMENT]`.
fn variable(operands: &mut Operands<'_, '_>) -> Checked<Vec<Item>> {
    let (name, size) = (operands.name()?, operands.integer()?);
    // ELF states bytes, and the others a power of two. The larger reading serves both.
    let stated = operands.optional(Operands::integer)?.unwrap_or(4);
    let bytes = power_of_two(stated).filter(|&bytes| bytes <= MAX_ALIGNMENT).unwrap_or(stated);
    let padding = Padding { fill: Some(0), ..padding_to(Some(bytes))? };
    operands.parser.reserve(size)?;
    let label = operands.parser.labels.define(&name)?;
    Ok(vec![Item::Pad(padding), Item::Label(label), Item::Bytes(vec![0; size])])
}

fn power_of_two(exponent: u64) -> Option<u64> {
    1u64.checked_shl(exponent.try_into().ok()?)
}

/// `ALIGNMENT[, [FILL][, MOST]]`
fn align(operands: &mut Operands<'_, '_>, bytes: fn(u64) -> Option<u64>) -> Checked<Vec<Item>> {
    let padding = padding_to(bytes(operands.integer()?))?;
    let fill = operands.optional(|operands| {
        let tokens = operands.advance()?;
        (tokens.peek() != Some(Token::Punctuation(','))).then(|| tokens.integer()).transpose()
    })?;
    let fill = fill.flatten().or((!operands.parser.sections.is_code()).then_some(0));
    let most = operands.optional(Operands::integer)?.filter(|&most| most > 0);
    Ok(vec![Item::Pad(Padding { fill, most: most.unwrap_or(padding.most), ..padding })])
}

fn padding_to(bytes: Option<u64>) -> Checked<Padding> {
    match bytes {
        Some(bytes @ ..=MAX_ALIGNMENT) if bytes.is_power_of_two() => Ok(Padding::to(bytes as u16)),
        _ => Err(format!("an alignment must be a power of two, up to {MAX_ALIGNMENT} bytes")),
    }
}
