//! One scenario on one target, with its engine.

use crate::{
    Error,
    engine::Engine,
    files::Document,
    schema::Scenario,
    suite::{Selection, compiled::engine_file},
    yaml::{Entry, Node, Origin, Target},
};

pub(super) struct Reading<'a> {
    pub target: Target,
    pub selection: &'a Selection,
    pub scenario: Scenario,
    /// The scenario's file and each that it extends, apart.
    pub layers: Vec<Node>,
    pub engine_file: Document,
    /// The engine without the scenario's `override`.
    pub original: Node,
    /// The engine with it.
    pub tree: Node,
    pub engine: Engine,
    /// The engine's `unwinders`, with the scenario's laid over them.
    pub instances: Node,
}

impl<'a> Reading<'a> {
    /// With `as_selected`, the selection's engine and entry take the place of the file's.
    pub fn new(
        document: &Document,
        target: Target,
        selection: &'a Selection,
        as_selected: bool,
    ) -> Result<Self, Error> {
        let mut scenario = Scenario::read(document, target)?;
        if let Some(entry) = selection.entry.clone().filter(|_| as_selected) {
            scenario.entry = Some(entry.into());
        }
        let engine = engine_file(&scenario, selection.engine.as_ref().filter(|_| as_selected))?;
        let layers = document.layers(target).collect::<Result<_, _>>()?;
        Ok(Self { layers, ..Self::of(scenario, engine, target, selection)? })
    }

    /// An engine as it is for a scenario that says nothing.
    pub fn of_engine(
        file: &Document,
        target: Target,
        selection: &'a Selection,
    ) -> Result<Self, Error> {
        Self::of(Scenario::default(), file.clone(), target, selection)
    }

    fn of(
        scenario: Scenario,
        engine_file: Document,
        target: Target,
        selection: &'a Selection,
    ) -> Result<Self, Error> {
        let original = engine_file.tree(target)?;
        let (tree, instances) = scenario.change(&original);
        let (engine, layers) = (tree.read()?, Vec::new());
        Ok(Self {
            target,
            selection,
            scenario,
            layers,
            engine_file,
            original,
            tree,
            engine,
            instances,
        })
    }

    /// What each of the scenario's files has under a top-level key.
    pub fn entries(&self, key: &str) -> impl Iterator<Item = (&str, &Entry)> {
        let maps = self.layers.iter().filter_map(move |layer| layer.get(key));
        maps.flat_map(Node::entries).filter(|(_, entry)| !entry.node.is_absent())
    }

    /// Whether a place is in the scenario's files. An engine's file serves other scenarios too.
    pub fn is_local(&self, origin: &Origin) -> bool {
        self.layers.iter().any(|layer| layer.origin.is_in_file_of(origin))
    }
}
