//! Which functions a run enters, and which of its steps do something.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use unwind_core::KindId;

use super::{interpreter::Interpreter, tiers::Tiers};
use crate::{
    Error,
    engine::Engine,
    schema::{Chain, Step},
    yaml::find_word,
};

/// Functions go by their index in the chain, and steps by their address in it.
#[derive(Default)]
pub(crate) struct Trace {
    pub(super) entered: BTreeSet<usize>,
    pub(super) steps: FxHashMap<*const Step, Taken>,
    /// The functions that may run where the evaluation cannot follow: under assembly or a signal.
    unseen: BTreeSet<usize>,
    runs_scripts: bool,
}

/// All the times that one step was taken.
#[derive(Default)]
pub(crate) struct Taken {
    /// The tiers in which its function was running.
    pub tiers: BTreeSet<KindId>,
    /// Whether it ever moved a frame to another tier.
    pub has_moved: bool,
}

impl Trace {
    pub fn of<'a>(
        chain: &'a Chain,
        engine: &Engine,
        handlers: impl Iterator<Item = &'a str>,
        max_steps: u64,
    ) -> Result<Self, Error> {
        let mut trace = Self::default();
        let prediction =
            Interpreter::new(chain, &Tiers::of(engine)?, max_steps).traced(&mut trace).run()?;
        let events = prediction.script_events;
        trace.runs_scripts = events.as_ref().is_none_or(|events| !events.is_empty());

        let index = |name: &str| chain.functions.get_index_of(name);
        let entry = events.is_none().then_some(chain.entry.as_str());
        let mut pending: Vec<_> = handlers.chain(entry).filter_map(index).collect();
        pending.extend(trace.entered.iter().filter(|&&f| chain.functions[f].asm.is_some()));
        while let Some(next) = pending.pop() {
            if !trace.unseen.insert(next) {
                continue;
            }
            let function = &chain.functions[next];
            pending.extend(function.all_steps().filter_map(|step| index(step.function()?)));
            if let Some(text) = &function.asm {
                let names = chain.functions.keys().filter(|name| find_word(text, name).is_some());
                pending.extend(names.filter_map(|name| index(name)));
            }
        }
        Ok(trace)
    }

    /// Whether a function runs, or may.
    pub fn runs(&self, function: usize) -> bool {
        self.entered.contains(&function) || self.is_unseen(function)
    }

    /// Whether a function may take steps that are not on record.
    pub fn is_unseen(&self, function: usize) -> bool {
        self.unseen.contains(&function)
    }

    /// Whether a script runs, or may.
    pub fn runs_scripts(&self) -> bool {
        self.runs_scripts
    }

    pub fn taken(&self, step: &Step) -> Option<&Taken> {
        self.steps.get(&std::ptr::from_ref(step))
    }
}
