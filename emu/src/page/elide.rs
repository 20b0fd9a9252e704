//! Shortens a long list to its two ends.

/// An item of a list, or the place where some were left out.
pub(crate) enum Shown<T> {
    Item(T),
    Omitted(usize),
}

/// The first `head` and last `tail` items. One item is never left out, as that saves nothing.
pub(crate) fn ends<T>(items: &[T], head: usize, tail: usize) -> Vec<Shown<&T>> {
    let omitted = items.len().saturating_sub(head.saturating_add(tail));
    if omitted < 2 {
        return items.iter().map(Shown::Item).collect();
    }
    let (first, last) = (items[..head].iter(), items[head + omitted..].iter());
    first.map(Shown::Item).chain([Shown::Omitted(omitted)]).chain(last.map(Shown::Item)).collect()
}

/// `a, b, c, 4 more`.
pub(crate) fn listed(items: &[String], most: usize) -> String {
    let words = ends(items, most, 0).into_iter().map(|shown| match shown {
        Shown::Item(item) => item.clone(),
        Shown::Omitted(count) => format!("{count} more"),
    });
    words.collect::<Vec<_>>().join(", ")
}
