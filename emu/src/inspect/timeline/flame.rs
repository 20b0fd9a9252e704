//! The true stack over time, as a walk through a call tree.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Serialize, Serializer};
use unwind_core::{Location, View};

use crate::{model::program::Function, page::escape::printable, session::Stop};

#[derive(Default, Serialize)]
pub(super) struct Flame {
    frames: IndexSet<(String, &'static str)>,
    /// Parent and frame. Node 0 is the empty stack, and is not listed.
    #[serde(serialize_with = "flat")]
    nodes: IndexSet<[usize; 2], FxBuildHasher>,
    /// A number of stops, and their node.
    #[serde(serialize_with = "flat")]
    stacks: Vec<[usize; 2]>,
    /// The last stop's stack from the root, with the node of each frame.
    #[serde(skip)]
    path: Vec<(Location, usize)>,
    #[serde(skip)]
    frame_of: FxHashMap<(Location, Option<Identity>), usize>,
}

/// Tells apart the functions that have one address at different times.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity(usize);

impl Identity {
    pub(super) fn of(function: &Function) -> Self {
        Self(function.name.as_ptr().addr())
    }
}

impl Flame {
    pub(super) fn record(&mut self, stop: &Stop<'_>, view: View) {
        let locations = stop.truth(view).frames().rev().map(|frame| frame.location);
        let kept = locations.clone().zip(&self.path).take_while(|(new, old)| *new == old.0).count();
        self.path.truncate(kept);
        for location in locations.skip(kept) {
            let node = [self.top(), self.frame(stop, location)];
            self.path.push((location, self.nodes.insert_full(node).0 + 1));
        }
        let top = self.top();
        match self.stacks.last_mut() {
            Some([stops, node]) if *node == top => *stops += 1,
            _ => self.stacks.push([1, top]),
        }
    }

    fn top(&self) -> usize {
        self.path.last().map_or(0, |frame| frame.1)
    }

    fn frame(&mut self, stop: &Stop<'_>, location: Location) -> usize {
        let function = match location {
            Location::Code(at) => stop.function_at(at.for_lookup()),
            _ => None,
        };
        *self.frame_of.entry((location, function.map(Identity::of))).or_insert_with(|| {
            let class = match location {
                Location::Script(_) => "script",
                Location::Label(_) => "label",
                _ if function.is_some_and(|function| function.native) => "native",
                _ => "glue",
            };
            let name = function.map_or_else(|| stop.name(location).to_string(), |f| f.name.clone());
            self.frames.insert_full((printable(&name), class)).0
        })
    }
}

fn flat<'a, S: Serializer>(
    pairs: impl IntoIterator<Item = &'a [usize; 2]>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(pairs.into_iter().flatten())
}
