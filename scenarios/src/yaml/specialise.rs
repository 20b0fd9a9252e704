//! Picks one target's value wherever a file gives one for each architecture or system.

use std::fmt;

use unwind_core::{Arch, Os};

use super::{
    Node, Origin, Value,
    node::{Entry, Map},
};
use crate::Error;

const DEFAULT: &str = "default";

/// An architecture and a system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// The architecture.
    pub arch: Arch,
    /// The system.
    pub os: Os,
}

impl Target {
    /// Every target, by architecture and then by system.
    pub fn all() -> impl Iterator<Item = Self> {
        Arch::ALL.into_iter().flat_map(|arch| Os::ALL.iter().map(move |&os| Self { arch, os }))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.arch, self.os)
    }
}

/// What the keys of a map are. Names that the author picks can look like targets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keys {
    Fields,
    Functions,
    /// `windows` is both an unwinder and a system. Alone, it is the unwinder.
    Unwinders,
}

impl Keys {
    fn under(self, key: &str) -> Self {
        match (self, key) {
            (Self::Fields, "functions") => Self::Functions,
            (Self::Fields, "expect" | "unwinders" | "known") => Self::Unwinders,
            _ => Self::Fields,
        }
    }
}

/// One key of a per-target map.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Arch(Arch),
    Os(Os),
    Default,
}

impl Choice {
    fn parse(key: &str) -> Option<Self> {
        let default = (key == DEFAULT).then_some(Self::Default);
        key.parse().map(Self::Arch).or_else(|_| key.parse().map(Self::Os)).ok().or(default)
    }
}

/// A key of a per-target map.
pub(crate) struct Branch<'a> {
    pub key: &'a str,
    pub origin: &'a Origin,
    /// Whether one of the targets that were asked about takes its value.
    pub is_picked: bool,
}

impl Node {
    /// The branches in this value of a top-level `key`, but for those inside one that is not picked.
    pub(crate) fn branches(&self, key: &str, targets: &[Target]) -> Vec<Branch<'_>> {
        let mut branches = Vec::new();
        self.find_branches(Keys::Fields.under(key), targets, &mut branches);
        branches
    }

    fn find_branches<'a>(&'a self, keys: Keys, targets: &[Target], found: &mut Vec<Branch<'a>>) {
        match &self.value {
            _ if targets.is_empty() => {}
            Value::Map(map) if is_per_target(map, keys) => {
                for (key, Entry { key: origin, node }) in map.iter() {
                    let takes_it = |target: &Target| {
                        pick(map, *target)
                            .is_ok_and(|it| it.is_some_and(|it| std::ptr::eq(it, node)))
                    };
                    let takers: Vec<_> = targets.iter().copied().filter(takes_it).collect();
                    found.push(Branch { key, origin, is_picked: !takers.is_empty() });
                    node.find_branches(keys, &takers, found);
                }
            }
            Value::Map(map) => {
                for (name, entry) in map.iter() {
                    entry.node.find_branches(keys.under(name), targets, found);
                }
            }
            Value::List(items) => {
                items.iter().for_each(|item| item.find_branches(Keys::Fields, targets, found));
            }
            _ => {}
        }
    }

    /// This tree as `target` sees it.
    pub(crate) fn specialise(&self, target: Target) -> Result<Self, Error> {
        self.specialise_as(Keys::Fields, target)
    }

    fn specialise_as(&self, keys: Keys, target: Target) -> Result<Self, Error> {
        let absent = |deletes| Value::Absent { target, deletes };
        let value = match &self.value {
            Value::Map(map) if is_per_target(map, keys) => match pick(map, target)? {
                Some(Node { value: Value::Null, .. }) => absent(true),
                Some(node) => return node.specialise_as(keys, target),
                None => absent(false),
            },
            Value::Map(map) => {
                let entries = map.iter().map(|(name, Entry { key, node })| {
                    let node = node.specialise_as(keys.under(name), target)?;
                    Ok((name.clone(), Entry { key: key.clone(), node }))
                });
                Value::Map(Box::new(entries.collect::<Result<_, Error>>()?))
            }
            Value::List(items) => Value::List(specialise_items(items, target)?),
            other => other.clone(),
        };
        Ok(Self { value, origin: self.origin.clone() })
    }

    /// If this map was meant to be per-target, the key that stops it from being so.
    pub(super) fn stray_target(&self) -> Option<Error> {
        let mut choices = self.entries().filter_map(|(key, _)| Choice::parse(key));
        let first = choices.find(|&choice| choice != Choice::Default)?;
        let (what, mut names) = match first {
            Choice::Arch(_) => ("architecture", Arch::ALL.map(Arch::name).to_vec()),
            _ => ("system", Os::ALL.iter().map(|os| os.name()).collect()),
        };
        names.push(DEFAULT);
        let (key, entry) = self.entries().find(|(key, _)| !goes_with(first, key))?;
        Some(Error::unknown(&entry.key, what, key, names))
    }
}

fn specialise_items(items: &[Node], target: Target) -> Result<Vec<Node>, Error> {
    let mut kept = Vec::with_capacity(items.len());
    for written in items {
        let item = written.specialise(target)?;
        match item.value {
            Value::Absent { .. } => {}
            // Such as the step `call: { x86_64: f }` on aarch64.
            Value::Map(map) if map.len() == 1 && map[0].node.is_absent() => {}
            Value::List(picked) if written.as_map().is_some() => kept.extend(picked),
            _ => kept.push(item),
        }
    }
    Ok(kept)
}

fn goes_with(first: Choice, key: &str) -> bool {
    matches!(
        (first, Choice::parse(key)),
        (_, Some(Choice::Default))
            | (Choice::Arch(_), Some(Choice::Arch(_)))
            | (Choice::Os(_), Some(Choice::Os(_)))
    )
}

fn is_per_target(map: &Map, keys: Keys) -> bool {
    let names_an_unwinder = keys == Keys::Unwinders && map.keys().map(|k| &**k).eq(["windows"]);
    if keys == Keys::Functions || names_an_unwinder {
        return false;
    }
    let first = map.keys().find(|key| &***key != DEFAULT).and_then(|key| Choice::parse(key));
    first.is_some_and(|first| map.keys().all(|key| goes_with(first, key)))
}

fn pick(map: &Map, target: Target) -> Result<Option<&Node>, Error> {
    let mut choices: Vec<(Option<Choice>, &Node)> = Vec::new();
    for (key, entry) in map {
        let choice = Choice::parse(key);
        if choices.iter().any(|seen| seen.0 == choice) {
            let message = format!("`{key}` is another spelling of a key that was already given");
            return Err(Error::at(&entry.key, message));
        }
        choices.push((choice, &entry.node));
    }
    let find = |wanted| choices.iter().find(|choice| choice.0 == Some(wanted)).map(|c| c.1);
    Ok([Choice::Arch(target.arch), Choice::Os(target.os), Choice::Default]
        .into_iter()
        .find_map(find))
}
