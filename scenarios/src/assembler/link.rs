//! Lays listings out, resolves their labels and builds their modules.

use std::{collections::BTreeMap, ops::Range};

use stepwind_emu::program::{Mark, Region};
use unwind_core::{Arch, Module, Os};

use super::{Checked, Item, Listing, layout::Layout, tables};
use crate::Error;

/// How much room a unit's code and tables have.
const UNIT_SIZE: u64 = 16 << 20;

/// One module's code. Units may overlap, for code that is later overwritten.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// The module's name.
    pub name: String,
    /// Where its code starts.
    pub address: u64,
    /// Its functions, in address order. Each starts at a multiple of 16.
    pub listings: Vec<Listing>,
}

/// A whole program's code.
#[derive(Clone, Debug)]
pub struct Linked {
    /// The address of every symbol, label and constant.
    pub labels: BTreeMap<String, u64>,
    /// The units, in the order given.
    pub units: Vec<LinkedUnit>,
}

/// One unit's code.
#[derive(Clone, Debug)]
pub struct LinkedUnit {
    /// Its bytes, from the unit's address. The gaps between functions trap.
    pub code: Vec<u8>,
    /// Its functions, in the order of their listings.
    pub functions: Vec<LinkedFunction>,
    /// Its text and unwind tables, if any listing has tables.
    pub module: Option<Module>,
}

/// Where a listing's parts ended up.
#[derive(Clone, Debug)]
pub struct LinkedFunction {
    /// The addresses that it covers.
    pub range: Range<u64>,
    /// Its regions, in the order in which they begin.
    pub regions: Vec<Region>,
    /// Its marks, in order.
    pub marks: Vec<(u64, Mark)>,
}

/// Assembles `units`. Each sees the labels of all the others, and `constants`.
pub fn link(
    arch: Arch,
    os: Os,
    units: &[Unit],
    constants: &BTreeMap<String, u64>,
) -> Result<Linked, Error> {
    let layouts = units.iter().map(|unit| lay_out(arch, unit)).collect::<Result<Vec<_>, _>>()?;
    let mut labels = constants.clone();
    for layout in layouts.iter().flatten() {
        let symbol = (0, layout.range().start, &layout.listing.symbol);
        let inner = layout.items().filter_map(|(index, address, item)| match item {
            Item::Label(label) => Some((index, address, label)),
            _ => None,
        });
        for (index, address, label) in [symbol].into_iter().chain(inner) {
            if labels.insert(label.clone(), address).is_some() {
                return Err(layout.error(index, format!("the label `{label}` is defined twice")));
            }
        }
    }
    let resolve =
        |label: &str| labels.get(label).copied().ok_or_else(|| format!("unknown label `{label}`"));
    let trap = match arch {
        Arch::X86_64 => 0xcc,
        Arch::Aarch64 => 0,
    };
    let mut linked = Vec::new();
    for (unit, layouts) in units.iter().zip(&layouts) {
        let (mut code, mut functions) = (Vec::new(), Vec::new());
        for layout in layouts {
            code.resize((layout.range().start - unit.address) as usize, trap);
            layout.emit(&mut code, resolve)?;
            functions.push(describe(layout, resolve)?);
        }
        let module = tables::module(arch, os, unit, layouts, &code)?;
        if let Some(module) = &module {
            check_size(unit, module.range.end)?;
        }
        linked.push(LinkedUnit { code, functions, module });
    }
    Ok(Linked { labels, units: linked })
}

fn lay_out(arch: Arch, unit: &Unit) -> Result<Vec<Layout<'_>>, Error> {
    let mut end = unit.address;
    let place = |listing| {
        let layout = Layout::new(arch, listing, end.next_multiple_of(Listing::alignment(listing)))?;
        end = layout.range().end;
        check_size(unit, end).map(|()| layout)
    };
    unit.listings.iter().map(place).collect()
}

fn check_size(unit: &Unit, end: u64) -> Result<(), Error> {
    if end - unit.address <= UNIT_SIZE {
        return Ok(());
    }
    let message = format!("the code of `{}` is larger than {} MiB", unit.name, UNIT_SIZE >> 20);
    Err(Error::new(message))
}

fn describe(
    layout: &Layout<'_>,
    resolve: impl Fn(&str) -> Checked<u64>,
) -> Result<LinkedFunction, Error> {
    let range = layout.range();
    let (mut regions, mut marks) = (Vec::<Region>::new(), Vec::new());
    let mut open = Vec::new();
    for (index, address, item) in layout.items() {
        match item {
            Item::Begin(name) => {
                open.push(regions.len());
                regions.push(Region { name: name.clone(), range: address..range.end });
            }
            Item::End(name) => {
                let found = open.iter().rposition(|&region| regions[region].name == *name);
                let not_open = || layout.error(index, format!("no region `{name}` is open"));
                regions[open.remove(found.ok_or_else(not_open)?)].range.end = address;
            }
            Item::Mark(mark) => {
                let mark = mark.clone().try_map(|label| resolve(&label));
                marks.push((address, mark.map_err(|message| layout.error(index, message))?));
            }
            _ => {}
        }
    }
    Ok(LinkedFunction { range, regions, marks })
}
