//! Keeps the rule for each code address that a walk has met.

use alloc::vec::Vec;

use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;

use crate::{CodeAddress, UnwindError};

/// The cache starts afresh at this size, which keeps it to a few megabytes.
const MAX_RULES: usize = 28_000;

struct Entry<R> {
    at: CodeAddress,
    rule: R,
    /// The entry that was wanted after this one last time. A frame's caller is mostly the same
    /// from one sample to the next, and trying it first is quicker than hashing.
    next: usize,
}

pub(super) struct Cache<R> {
    entries: Vec<Entry<R>>,
    index: HashMap<CodeAddress, usize, FxBuildHasher>,
    /// The entry that was wanted last.
    latest: usize,
}

impl<R> Default for Cache<R> {
    fn default() -> Self {
        Self { entries: Vec::new(), index: HashMap::default(), latest: 0 }
    }
}

impl<R> Cache<R> {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.index.clear();
    }

    pub fn get(&self, at: CodeAddress) -> Option<&R> {
        Some(&self.entries[*self.index.get(&at)?].rule)
    }

    /// The rule for `at`, which `read` supplies the first time.
    #[inline(always)]
    pub fn rule(
        &mut self,
        at: CodeAddress,
        read: impl FnOnce() -> Result<R, UnwindError>,
    ) -> Result<&R, UnwindError> {
        let likely = self.entries.get(self.latest).map(|latest| latest.next);
        self.latest = match likely {
            Some(likely) if self.entries[likely].at == at => likely,
            _ => {
                let found = match self.index.get(&at) {
                    Some(&found) => found,
                    None => self.insert(at, read)?,
                };
                if let Some(latest) = self.entries.get_mut(self.latest) {
                    latest.next = found;
                }
                found
            }
        };
        Ok(&self.entries[self.latest].rule)
    }

    #[cold]
    fn insert(
        &mut self,
        at: CodeAddress,
        read: impl FnOnce() -> Result<R, UnwindError>,
    ) -> Result<usize, UnwindError> {
        let rule = read()?;
        if self.entries.len() == MAX_RULES {
            self.clear();
        }
        self.index.insert(at, self.entries.len());
        self.entries.push(Entry { at, rule, next: 0 });
        Ok(self.entries.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::Rule, *};
    use crate::{Arch, Method};

    #[test]
    fn a_full_cache_starts_afresh_and_still_gives_each_address_its_own_rule() {
        let rule = |address| Rule::frameless(Arch::X86_64, address as i64, Method::Dwarf);
        let (mut cache, mut reads) = (Cache::default(), 0);
        for address in (0..MAX_RULES as u64 + 2).chain([MAX_RULES as u64, 0, 0]) {
            let read = || {
                reads += 1;
                Ok(rule(address))
            };
            assert_eq!(cache.rule(CodeAddress::Return(address), read), Ok(&rule(address)));
        }
        assert_eq!((reads, cache.entries.len()), (MAX_RULES + 3, 3));
    }
}
