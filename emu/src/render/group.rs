//! Sorts findings and runs into groups that read as one.

use std::hash::Hash;

use indexmap::IndexMap;

use crate::model::Finding;

/// Groups items by a key, in the order in which the keys first appear.
pub(super) fn grouped_by<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    mut key: impl FnMut(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups = IndexMap::<K, Vec<T>>::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_values().collect()
}

/// Splits findings, which are in address order, wherever an instruction lies between two.
pub(super) fn neighbours<'a, 'f>(
    findings: &'a [&'f Finding],
) -> impl Iterator<Item = &'a [&'f Finding]> {
    findings.chunk_by(|a, b| {
        (&a.module, &a.function) == (&b.module, &b.function)
            && b.offset <= a.offset + u64::from(a.size)
    })
}
