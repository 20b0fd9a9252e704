//! Counts the stops at which the oracle has no single truth.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    code::{FunctionId, Symbols},
    model::report::{Doubt, Unjudged},
};

#[derive(Default)]
pub(super) struct Doubts {
    /// Stretches and stops, by their reason and the function in which they began.
    counts: BTreeMap<(Doubt, FunctionId), [u64; 2]>,
    /// The stretch that the stop with this number would go on with.
    open: Option<(u64, (Doubt, FunctionId))>,
}

impl Doubts {
    #[cold]
    pub(super) fn count(&mut self, stop: u64, reason: Doubt, function: FunctionId) {
        let open = self.open.filter(|(next, key)| (*next, key.0) == (stop, reason));
        let key = open.map_or((reason, function), |open| open.1);
        let [stretches, stops] = self.counts.entry(key).or_default();
        (*stretches, *stops) = (*stretches + u64::from(open.is_none()), *stops + 1);
        self.open = Some((stop + 1, key));
    }

    pub(super) fn into_report(self, symbols: &Symbols) -> Vec<Unjudged> {
        let mut by_name = BTreeMap::<_, [u64; 2]>::new();
        for ((reason, function), [stretches, stops]) in self.counts {
            let total = by_name.entry((reason, &symbols.function(function).name)).or_default();
            *total = [total[0] + stretches, total[1] + stops];
        }
        let line = |((reason, function), [stretches, stops]): ((_, &String), [u64; 2])| Unjudged {
            reason,
            function: function.clone(),
            stretches,
            stops,
        };
        let mut all: Vec<_> = by_name.into_iter().map(line).collect();
        all.sort_by_key(|line| Reverse(line.stops));
        all
    }
}
