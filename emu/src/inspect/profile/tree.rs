//! The call tree that the true and the unwound profile share.

use std::{collections::BTreeMap, fmt, iter};

use super::Side;

/// What a profile tells apart: a function and its tier, but no offset.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub(super) name: String,
    /// Set for a script function alone.
    pub(super) tier: Option<String>,
}

/// A stack, as the index of its innermost node. A parent's is below its children's.
pub(super) type NodeId = usize;

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) entry: Entry,
    pub(super) parent: NodeId,
    pub(super) children: BTreeMap<Entry, NodeId>,
    /// The samples with exactly this stack, by [`Side`].
    own: [u64; 2],
    /// The samples with this stack or one on top of it.
    total: [u64; 2],
}

#[derive(Clone, Debug)]
pub(super) struct Tree {
    pub(super) nodes: Vec<Node>,
}

impl Entry {
    pub(super) fn plain(name: impl Into<String>) -> Self {
        Self { name: name.into(), tier: None }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.tier.iter().try_for_each(|tier| write!(f, " ({tier})"))
    }
}

impl Node {
    fn new(entry: Entry, parent: NodeId) -> Self {
        Self { entry, parent, children: BTreeMap::new(), own: [0; 2], total: [0; 2] }
    }

    pub(super) fn own(&self, side: Side) -> u64 {
        self.own[side as usize]
    }

    pub(super) fn total(&self, side: Side) -> u64 {
        self.total[side as usize]
    }
}

impl Tree {
    /// The empty stack.
    pub(super) const ROOT: NodeId = 0;

    pub(super) fn new() -> Self {
        Self { nodes: vec![Node::new(Entry::plain("all"), Self::ROOT)] }
    }

    /// Counts samples of `stack`, which is outermost first.
    pub(super) fn add(
        &mut self,
        side: Side,
        stack: impl Iterator<Item = Entry>,
        count: u64,
    ) -> NodeId {
        let mut id = Self::ROOT;
        self.nodes[id].total[side as usize] += count;
        for entry in stack {
            id = self.nodes[id].children.get(&entry).copied().unwrap_or_else(|| {
                let child = self.nodes.len();
                self.nodes[id].children.insert(entry.clone(), child);
                self.nodes.push(Node::new(entry, id));
                child
            });
            self.nodes[id].total[side as usize] += count;
        }
        self.nodes[id].own[side as usize] += count;
        id
    }

    /// The entries of a stack, outermost first.
    pub(super) fn stack(&self, id: NodeId) -> impl Iterator<Item = &Entry> {
        let ids = iter::successors(Some(id), |&id| Some(self.nodes[id].parent));
        let ids: Vec<_> = ids.take_while(|&id| id != Self::ROOT).collect();
        ids.into_iter().rev().map(|id| &self.nodes[id].entry)
    }
}
