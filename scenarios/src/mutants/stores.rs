//! Deletes each store that a hook makes.

use unwind_core::Arch;

use super::change::{Change, Class, Found};
use crate::assembler::{Item, Listing, no_op_for};

/// A no-op takes the store's place. An action that several kinds share is a mutant in each.
pub(super) fn find(engine: &str, arch: Arch, kind: &str, listing: &Listing, found: &mut Found) {
    let mut latest = None;
    for (index, item) in listing.items.iter().enumerate() {
        match (item, latest) {
            (Item::Instruction(text), _) => latest = Some((index, text)),
            (Item::Bookkeeping(origin, field), Some((store, text))) => {
                // An instruction that does not assemble fails the unmutated program too.
                let Ok(no_op) = no_op_for(arch, text) else { continue };
                found.add(
                    Class::Store,
                    format!("{engine} {kind}: delete the store to {field} ({origin:?})"),
                    Change::splice(listing, store..store + 1, vec![Item::Bytes(no_op)]),
                );
            }
            _ => {}
        }
    }
}
