//! The instructions on each side of a stop.

use std::collections::HashMap;

use crate::{
    code::FunctionId, inspect::listing::Listing, model::program::Function, page::Page,
    session::Stop,
};

const BEFORE: usize = 4;
const AFTER: usize = 3;

/// Where the instructions of each function start. x86-64 cannot be decoded backwards, so a
/// function is decoded once from its first byte.
#[derive(Default)]
pub(super) struct Neighbourhoods {
    starts: HashMap<FunctionId, Vec<u64>>,
}

impl Neighbourhoods {
    pub(super) fn around(&mut self, stop: &Stop<'_>) -> Page {
        let (function, pc) = (stop.function(), stop.pc());
        let listing = Listing { stop, function };
        let starts = self
            .starts
            .entry(stop.function_id())
            .or_insert_with(|| listing.starts(function.range.start).collect());
        excerpt(&listing, starts, pc)
    }
}

/// The same for any address of any function.
pub(super) fn around_in(stop: &Stop<'_>, function: &Function, address: u64) -> Page {
    let listing = Listing { stop, function };
    excerpt(&listing, &listing.starts(function.range.start).collect::<Vec<_>>(), address)
}

fn excerpt(listing: &Listing<'_>, starts: &[u64], pc: u64) -> Page {
    // Data in the code can put that decoding out of step, and then nothing before is known.
    let before =
        starts.binary_search(&pc).map_or(&[][..], |i| &starts[i.saturating_sub(BEFORE)..i]);
    listing.excerpt(before.iter().copied().chain(listing.starts(pc).take(1 + AFTER)), pc)
}
