//! Stacks that share their outer frames. In a deep chain of calls each finding has a thousand
//! frames, and all but a few are those of the finding before it.

use std::{fmt, iter, sync::Arc};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::NamedFrame;

/// The index of a stack's innermost frame. The empty stack has none.
pub(crate) type StackId = Option<usize>;

/// Each frame, with the stack beneath it.
#[derive(Default)]
pub(crate) struct StackTable(IndexSet<(StackId, NamedFrame), FxBuildHasher>);

/// A finding's true stack and its answer.
#[derive(Clone)]
pub(crate) struct SharedStacks(pub(crate) Arc<StackTable>, pub(crate) [StackId; 2]);

impl StackTable {
    /// `frames` are innermost first.
    pub(crate) fn insert(&mut self, frames: Vec<NamedFrame>) -> StackId {
        frames
            .into_iter()
            .rfold(None, |beneath, frame| Some(self.0.insert_full((beneath, frame)).0))
    }

    fn frames(&self, stack: StackId) -> Vec<NamedFrame> {
        let indices = iter::successors(stack, |&index| self.0[index].0);
        indices.map(|index| self.0[index].1.clone()).collect()
    }
}

impl SharedStacks {
    pub(super) fn both(&self) -> [Vec<NamedFrame>; 2] {
        self.1.map(|stack| self.0.frames(stack))
    }
}

impl PartialEq for SharedStacks {
    fn eq(&self, other: &Self) -> bool {
        self.both() == other.both()
    }
}

impl Eq for SharedStacks {}

impl fmt::Debug for SharedStacks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.both().fmt(f)
    }
}
