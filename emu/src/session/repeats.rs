//! For `--distinct`: the stops at an instruction that has been judged under the same call site.

use rustc_hash::FxHashSet;

use crate::code::SiteId;

#[derive(Default)]
pub(super) struct Repeats {
    seen: FxHashSet<(SiteId, u64)>,
    /// For each site, the call site that it last had, which saves most look-ups.
    latest: Vec<Option<u64>>,
    pub(super) count: u64,
}

impl Repeats {
    /// Whether a stop that could be judged is one. If not, the next like it will be.
    #[inline(never)]
    pub(super) fn includes(&mut self, site: SiteId, call_site: u64) -> bool {
        if self.latest.len() <= site {
            self.latest.resize(site + 1, None);
        }
        let is_repeat = self.latest[site].replace(call_site) == Some(call_site)
            || !self.seen.insert((site, call_site));
        self.count += u64::from(is_repeat);
        is_repeat
    }
}
