//! Shows Unicorn the guest's address space, a page at a time.

use std::{cell::Cell, rc::Rc};

use unicorn_engine::{MemType, Prot, TlbEntry, Unicorn};

use super::{
    MachineError, Memory,
    edge::{self, Owned},
    pool::{Pool, arena_address},
};
use crate::model::PAGE;

/// Unicorn drops translations by virtual address. To drop those of a frame, the host shows it all
/// physical memory from here on.
const WINDOW: u64 = 1 << 46;

/// What the machine shares with its TLB hook.
pub(super) struct Shared {
    pub(super) memory: Memory,
    /// Why the hook last refused an access.
    pub(super) refused: Cell<Option<MachineError>>,
    shows_window: Cell<bool>,
    /// Its number among those that use the pool. Any but the first is a twin.
    processor: usize,
}

type Engine<'a> = Unicorn<'a, Owned<Shared>>;

impl Shared {
    pub(super) fn new(pool: Rc<Pool>) -> Self {
        let (processor, (refused, shows_window)) = (pool.add_processor(), Default::default());
        Self { memory: Memory::new(pool), refused, shows_window, processor }
    }
}

/// The TLB hook.
pub(super) fn fill(unicorn: &mut Engine<'_>, page: u64, wanted: MemType) -> Option<TlbEntry> {
    if unicorn.get_data().data.shows_window.get() {
        return Some(TlbEntry { paddr: page - WINDOW, perms: Prot::ALL });
    }
    let entry = entry(&unicorn.get_data().data, page, wanted);
    let entry = entry.and_then(|entry| map_new_arenas(unicorn).and(Ok(entry)));
    entry.map_err(|error| unicorn.get_data().data.refused.set(Some(error))).ok()
}

/// Stores to a page that the TLB knows is not executable skip Unicorn's check for self-modifying
/// code, which makes them several times faster. A shared page may be run at another address.
fn entry(shared: &Shared, page: u64, wanted: MemType) -> Result<TlbEntry, MachineError> {
    let (memory, is_twin) = (&shared.memory, shared.processor > 0);
    let area = memory.area(page).map(|(_, area)| area).filter(|area| area.access.read);
    let area = match (area, wanted) {
        (Some(area), MemType::FETCH) if area.access.execute => area,
        (_, MemType::FETCH) => return Err(MachineError::Fetch(page)),
        (Some(area), MemType::WRITE) if !area.access.write => {
            return Err(MachineError::ReadOnly(page));
        }
        (Some(area), _) => area,
        (None, MemType::WRITE) => return Err(MachineError::Write(page)),
        (None, _) => return Err(MachineError::Read(page)),
    };
    let may_be_code = area.access.execute || area.is_shared && area.access.write;
    let paddr = memory.translate(page, area)?;
    let may_write = if is_twin { wanted == MemType::WRITE } else { area.access.write };
    if is_twin && may_write {
        memory.pool().arm(paddr / PAGE * PAGE);
    }
    let write = if may_write { Prot::WRITE } else { Prot::NONE };
    let execute = if may_be_code { Prot::EXEC } else { Prot::NONE };
    Ok(TlbEntry { paddr, perms: Prot::READ | write | execute })
}

fn map_new_arenas(unicorn: &mut Engine<'_>) -> Result<(), MachineError> {
    loop {
        let (owned, index) = (unicorn.get_data(), unicorn.get_data().mappings());
        let Some(arena) = owned.data.memory.pool().arena(index) else { return Ok(()) };
        edge::map(unicorn, arena_address(index), arena)?;
    }
}

/// Drops whatever Unicorn has cached of memory that the host has changed.
pub(super) fn catch_up(unicorn: &mut Engine<'_>) -> Result<(), MachineError> {
    let Shared { memory, processor, .. } = &unicorn.get_data().data;
    let changes = memory.pool().take_changes(*processor);
    if !changes.stale.is_empty() {
        unicorn.ctl_flush_tlb()?;
        unicorn.get_data().data.shows_window.set(true);
        let mut windows = changes.stale.iter().map(|frame| WINDOW + frame);
        let removed = windows.try_for_each(|at| unicorn.ctl_remove_cache(at, at + PAGE));
        unicorn.get_data().data.shows_window.set(false);
        removed?;
    }
    if changes.needs_flush {
        unicorn.ctl_flush_tlb()?;
    }
    Ok(())
}
