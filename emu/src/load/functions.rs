//! Cuts an image's code into functions.
//!
//! Symbols decide where they can, since unwind tables are what is being judged. A table only
//! supplies the bounds of code that no sized symbol covers.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use super::{
    image::{Image, Symbol},
    names::demangle,
};
use crate::model::program::{Function, Region};

/// What is known of the code that starts at one address.
#[derive(Default)]
struct Start<'a> {
    symbol: Option<&'a Symbol>,
    /// The largest size that a symbol here states.
    size: u64,
    /// The size that an unwind table states.
    table_size: u64,
}

/// The image's functions, in address order and with no overlap.
pub(super) fn functions(image: &Image) -> Vec<Function> {
    let mut functions: Vec<Function> = Vec::new();
    // How far the last sized symbol reaches.
    let mut covered = 0;
    for (address, start) in starts(image) {
        let Some(code) = image.code.iter().find(|code| code.contains(&address)) else { continue };
        let name = start.symbol.map(|symbol| demangle(&symbol.name));
        if let Some(outer) = functions.last_mut() {
            if address < covered && start.size == 0 {
                outer.regions.extend(name.map(|name| Region { name, range: address..covered }));
                continue;
            }
            let is_label = |symbol: &Symbol| is_local_label(symbol, &outer.name);
            if start.table_size == 0
                && outer.range.contains(&address)
                && start.symbol.is_some_and(is_label)
            {
                outer.regions.extend(name.map(|name| Region { name, range: address..code.end }));
                continue;
            }
            outer.range.end = outer.range.end.min(address);
        }
        let end = match (start.size, &name, start.table_size) {
            (0, Some(_), _) | (0, None, 0) => code.end,
            (0, None, size) => address.saturating_add(size),
            (size, ..) => {
                covered = covered.max(address.saturating_add(size)).min(code.end);
                covered
            }
        };
        let name = name.unwrap_or_else(|| format!("sub_{:x}", address.wrapping_sub(image.bias)));
        functions.push(Function::new(name, address..end.min(code.end)));
    }
    for function in &mut functions {
        end_each_label_at_the_next(&mut function.regions, &function.range);
    }
    functions
}

fn starts(image: &Image) -> BTreeMap<u64, Start<'_>> {
    let mut starts = BTreeMap::<u64, Start<'_>>::new();
    for symbol in &image.symbols {
        let start = starts.entry(symbol.address).or_default();
        start.size = start.size.max(symbol.size);
        start.symbol = start.symbol.into_iter().chain([symbol]).min_by_key(|alias| rank(alias));
    }
    for extent in &image.extents {
        starts.entry(extent.start).or_default().table_size =
            extent.end.saturating_sub(extent.start);
    }
    starts
}

/// NASM writes `.loop` in `f` as `f.loop`, and a macro's label as `..@1.loop`.
fn is_local_label(symbol: &Symbol, function: &str) -> bool {
    let is_own = symbol.name.strip_prefix(function).is_some_and(|rest| rest.starts_with('.'));
    symbol.size == 0 && !symbol.global && (is_own || symbol.name.starts_with("..@"))
}

/// Of several names for one function, the lowest ranks first: `malloc` before `__libc_malloc`.
fn rank(symbol: &Symbol) -> impl Ord + '_ {
    let underscores = symbol.name.bytes().take_while(|&byte| byte == b'_').count();
    (symbol.size == 0, underscores, Reverse(symbol.global), symbol.name.len(), &symbol.name)
}

fn end_each_label_at_the_next(labels: &mut [Region], function: &Range<u64>) {
    let mut end = function.end;
    for label in labels.iter_mut().rev() {
        label.range.end = end;
        end = label.range.start;
    }
}
