//! The true stack over time, as a walk through a call tree.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Serialize, Serializer};
use unwind_core::{CodeAddress, Location, View};

use super::stretches::Stretches;
use crate::{model::program::Function, page::escape::printable, session::Stop};

#[derive(Serialize)]
pub(super) struct Flame {
    view: View,
    /// Its name in the chart, its class, and its line in a stack. The pc's frame has no line, so
    /// that all the instructions of a function share one node.
    frames: IndexSet<(String, &'static str, Option<String>)>,
    /// Parent and frame. Node 0 is the empty stack, and is not listed.
    #[serde(serialize_with = "flat")]
    nodes: IndexSet<[usize; 2], FxBuildHasher>,
    stacks: Stretches<0>,
    /// The last stop's stack from the root, with the node of each frame.
    #[serde(skip)]
    path: Vec<(Step, usize)>,
    /// That of the modules, which give the frames of `path` their names.
    #[serde(skip)]
    generation: u64,
    #[serde(skip)]
    frame_of: FxHashMap<(Step, Option<Identity>), usize>,
}

/// A frame of the true stack, less what the page does not show.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    location: Location,
    is_optional: bool,
    is_pc: bool,
}

/// Tells apart the functions that have one address at different times.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity(usize);

impl Identity {
    fn of(function: &Function) -> Self {
        Self(function.name.as_ptr().addr())
    }
}

impl Flame {
    pub(super) fn new(view: View) -> Self {
        let (frames, nodes, stacks, path, generation, frame_of) = Default::default();
        Self { view, frames, nodes, stacks, path, generation, frame_of }
    }

    pub(super) fn record(&mut self, stop: &Stop<'_>) {
        let node = self.node(stop);
        self.stacks.push(node);
    }

    /// The node of the true stack at `stop`.
    pub(super) fn node(&mut self, stop: &Stop<'_>) -> usize {
        if std::mem::replace(&mut self.generation, stop.generation()) != stop.generation() {
            self.path.clear();
        }
        let pc = Location::Code(CodeAddress::Interrupted(stop.pc()));
        let steps = stop.truth(self.view).frames().rev().map(|frame| Step {
            location: frame.location,
            is_optional: frame.optional,
            is_pc: frame.location == pc,
        });
        let kept = steps.clone().zip(&self.path).take_while(|(new, old)| *new == old.0).count();
        self.path.truncate(kept);
        for step in steps.skip(kept) {
            let node = [self.top(), self.frame(stop, step)];
            self.path.push((step, self.nodes.insert_full(node).0 + 1));
        }
        self.top()
    }

    fn top(&self) -> usize {
        self.path.last().map_or(0, |frame| frame.1)
    }

    fn frame(&mut self, stop: &Stop<'_>, step: Step) -> usize {
        let function = match step.location {
            Location::Code(at) => stop.function_at(at.for_lookup()),
            _ => None,
        };
        *self.frame_of.entry((step, function.map(Identity::of))).or_insert_with(|| {
            let class = match step.location {
                Location::Script(_) => "script",
                Location::Label(_) => "label",
                _ if function.is_some_and(|function| function.native) => "native",
                _ => "glue",
            };
            let own = printable(&stop.name(step.location).to_string());
            let name = function.map_or_else(|| own.clone(), |function| printable(&function.name));
            let line = own + if step.is_optional { " (optional)" } else { "" };
            self.frames.insert_full((name, class, (!step.is_pc).then_some(line))).0
        })
    }
}

fn flat<'a, S: Serializer>(
    pairs: impl IntoIterator<Item = &'a [usize; 2]>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(pairs.into_iter().flatten())
}
