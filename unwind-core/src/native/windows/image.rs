//! A module as Windows tables address it: by offset from its base, or RVA.

use alloc::sync::Arc;

use crate::Module;
use crate::native::table::{Fault, read_u32};

/// A module that has a function table.
pub(super) struct Image {
    module: Module,
    pdata: Arc<[u8]>,
}

impl Image {
    pub fn new(module: &Module) -> Option<Self> {
        Some(Self { pdata: module.section("pdata")?.data.clone(), module: module.clone() })
    }

    /// The RVA of an address that is in this module.
    pub fn rva(&self, address: u64) -> Option<u32> {
        let offset = address.checked_sub(self.module.base)?;
        offset.try_into().ok().filter(|_| self.module.range.contains(&address))
    }

    /// The bytes from `rva` to the end of its section.
    pub fn bytes_from(&self, rva: u32) -> Result<&[u8], Fault> {
        let address = self.module.base.wrapping_add(rva.into());
        self.module.bytes_from(address).ok_or(Fault::Malformed("an RVA is in no section"))
    }

    /// The last `.pdata` entry that begins at or before `rva`. Entries are `N` bytes long.
    pub fn entry_before<const N: usize>(&self, rva: u32) -> Option<&[u8; N]> {
        let mut entries = self.pdata.as_chunks::<N>().0;
        // A section may be padded with zeros, which would break the order.
        while let Some((_, rest)) = entries.split_last().filter(|(last, _)| **last == [0; N]) {
            entries = rest;
        }
        let after = entries.partition_point(|entry| read_u32(entry, 0).is_ok_and(|at| at <= rva));
        entries[..after].last()
    }
}
