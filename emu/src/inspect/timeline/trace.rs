//! The instruction at each stop, which all the runs of a program share.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Serialize, Serializer};

use super::stretches::Stretches;
use crate::{code::SiteId, page::escape::printable, session::Stop};

/// Each instruction's function, offset and disassembly, in the order in which they first ran.
type Sites = IndexMap<SiteId, (usize, u64, usize), FxBuildHasher>;

#[derive(Default, Serialize)]
pub(super) struct Trace {
    #[serde(serialize_with = "values")]
    sites: Sites,
    /// The sites' functions and disassembly.
    texts: IndexSet<String>,
    stops: Stretches<1>,
}

impl Trace {
    pub(super) fn record(&mut self, stop: &Stop<'_>) {
        let site = self.site(stop);
        self.stops.push(site);
    }

    pub(super) fn site(&mut self, stop: &Stop<'_>) -> usize {
        let entry = self.sites.entry(stop.site());
        let index = entry.index();
        entry.or_insert_with(|| {
            let function = stop.function();
            let mut text = |text: &str| self.texts.insert_full(printable(text)).0;
            (text(&function.name), stop.pc() - function.range.start, text(&stop.instruction()))
        });
        index
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sites.is_empty()
    }
}

fn values<S: Serializer>(sites: &Sites, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(sites.values())
}
