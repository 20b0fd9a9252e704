//! Cuts a function into the stretches that get a table entry each.

use std::ops::Range;

use crate::{
    Error,
    assembler::{Cfi, Item, Seh, layout::Layout},
};

/// One of the two families of unwind directives.
pub(super) trait Family: PartialEq + Sized {
    const START: Self;
    const END: Self;
    /// The directive that `START` stands for.
    const START_NAME: &str;

    fn of(item: &Item) -> Option<&Self>;
}

impl Family for Cfi {
    const START: Self = Self::StartProc;
    const END: Self = Self::EndProc;
    const START_NAME: &str = ".cfi_startproc";

    fn of(item: &Item) -> Option<&Self> {
        if let Item::Cfi(cfi) = item { Some(cfi) } else { None }
    }
}

impl Family for Seh {
    const START: Self = Self::StartProc;
    const END: Self = Self::EndProc;
    const START_NAME: &str = ".seh_proc";

    fn of(item: &Item) -> Option<&Self> {
        if let Item::Seh(seh) = item { Some(seh) } else { None }
    }
}

/// A stretch of code and the directives that describe it.
pub(super) struct Procedure<'a, D> {
    pub layout: &'a Layout<'a>,
    pub range: Range<u64>,
    pub directives: Vec<Directive<'a, D>>,
}

pub(super) struct Directive<'a, D> {
    /// Its position in the listing.
    pub index: usize,
    pub address: u64,
    pub what: &'a D,
}

impl<'a, D: Family> Procedure<'a, D> {
    /// The procedures of a function that cover any code, in order.
    pub fn split(layout: &'a Layout<'a>) -> Result<Vec<Self>, Error> {
        let starting =
            |start| Self { layout, range: start..layout.range().end, directives: Vec::new() };
        let is_explicit = layout.items().any(|(_, _, item)| D::of(item) == Some(&D::START));
        let mut open = (!is_explicit).then(|| starting(layout.range().start));
        let mut procedures = Vec::new();
        for (index, address, item) in layout.items() {
            let Some(what) = D::of(item) else { continue };
            let fault = |problem| layout.error(index, format!("{problem} `{}`", D::START_NAME));
            match (&mut open, *what == D::START) {
                (None, true) => open = Some(starting(address)),
                (None, false) => return Err(fault("this directive is outside any")),
                (Some(_), true) => return Err(fault("nothing has ended the previous")),
                (Some(procedure), false) if *what == D::END => {
                    procedure.range.end = address;
                    procedures.extend(open.take());
                }
                (Some(procedure), false) => {
                    procedure.directives.push(Directive { index, address, what });
                }
            }
        }
        procedures.extend(open);
        procedures.retain(|procedure| !procedure.range.is_empty());
        Ok(procedures)
    }
}
