//! What a mutant does to one program.

use std::ops::Range;

use stepwind_emu::Program;
use unwind_core::{CodeEntry, jit::Layouts};

use super::offsets::Shift;
use crate::assembler::{Item, Listing};

/// What is mutated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Store,
    Offset,
    Dwarf,
    Windows,
    CodeEntry,
    InlineRegion,
    FrameState,
}

pub(super) enum Change {
    /// Replaces items of the listing with this symbol.
    Splice { symbol: String, range: Range<usize>, items: Vec<Item> },
    /// Takes the unwind tables from the listing with this symbol.
    NoTables { symbol: String },
    /// Replaces or removes an entry of the code table, as it starts or as a revision has it.
    Entry { revision: Option<usize>, range: Range<u64>, entry: Option<CodeEntry> },
    /// Misinforms `jit` and `gecko`.
    Shift(Shift),
}

/// The changes that one program offers, each under the name of its mutant.
#[derive(Default)]
pub(super) struct Found(pub Vec<(Class, String, Change)>);

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Self::Store => "bookkeeping stores",
            Self::Offset => "layout offsets",
            Self::Dwarf => "DWARF rows",
            Self::Windows => "Windows codes",
            Self::CodeEntry => "code-table entries",
            Self::InlineRegion => "inline regions",
            Self::FrameState => "frame states",
        }
    }

    /// Whether native walkers read it, and not `jit`.
    pub fn is_unwind_table(self) -> bool {
        matches!(self, Self::Dwarf | Self::Windows)
    }
}

impl Found {
    pub fn add(&mut self, class: Class, name: String, change: Change) {
        self.0.push((class, name, change));
    }
}

impl Change {
    pub fn splice(listing: &Listing, range: Range<usize>, items: Vec<Item>) -> Self {
        Self::Splice { symbol: listing.symbol.clone(), range, items }
    }

    pub fn needs_linking(&self) -> bool {
        matches!(self, Self::Splice { .. } | Self::NoTables { .. })
    }

    /// Of several splices in one listing, the last must be applied first.
    pub fn edit_listing(&self, listing: &mut Listing) {
        match self {
            Self::Splice { symbol, range, items } if *symbol == listing.symbol => {
                listing.items.splice(range.clone(), items.iter().cloned());
            }
            Self::NoTables { symbol } if *symbol == listing.symbol => listing.tables = false,
            _ => {}
        }
    }

    pub fn edit_program(&self, program: &mut Program) {
        let Self::Entry { revision, range, entry } = self else { return };
        if let Some(index) = *revision {
            let entries = &mut program.revisions[index].entries;
            entries.retain(|other| other.range != *range);
            entries.extend(entry.clone());
        } else {
            program.code_table.remove(range);
            entry.iter().for_each(|entry| program.code_table.insert(entry.clone()));
        }
    }

    pub fn edit_layouts(&self, layouts: &mut Layouts) {
        if let Self::Shift(shift) = self {
            shift.apply(layouts);
        }
    }
}
