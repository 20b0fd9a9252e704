//! A file together with the files that it extends.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{BuiltIn, Location, Shelf};
use crate::{
    Error, limits,
    yaml::{self, Node, Origin, Source, Target},
};

/// A parsed scenario or engine, before a target is chosen. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Document {
    name: String,
    /// The file itself comes last.
    layers: Arc<[Node]>,
}

impl Document {
    /// Reads the file at `path`. What it extends may be a built-in file on `shelf`.
    pub fn open(shelf: Shelf, path: &Path) -> Result<Self, Error> {
        Self::at(shelf, Location::on_disk(path))
    }

    /// Reads the built-in file of this name on `shelf`, or else the file at this path.
    pub fn find(shelf: Shelf, reference: &str) -> Result<Self, Error> {
        Self::find_from(shelf, reference, &Origin::default())
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn from_text(shelf: Shelf, path: &Path, text: &str) -> Result<Self, Error> {
        let root = yaml::parse(path, false, text.as_bytes())?;
        Self::with_ancestors(shelf, Location::on_disk(path), root)
    }

    /// Its file's stem.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it describes an engine, and not a scenario.
    pub fn is_engine(&self) -> bool {
        self.has("frames") && !self.has("functions") && !self.has("binary")
    }

    /// Whether it says what to run.
    pub fn is_scenario(&self) -> bool {
        ["functions", "binary", "run"].into_iter().any(|key| self.has(key))
    }

    /// The tree that `target` sees.
    pub fn tree(&self, target: Target) -> Result<Node, Error> {
        let mut tree = Node::default();
        for layer in self.layers(target) {
            tree.merge(layer?);
        }
        Ok(tree)
    }

    /// As [`find`](Self::find), for a reference that was written at `origin`.
    pub(crate) fn find_from(shelf: Shelf, reference: &str, origin: &Origin) -> Result<Self, Error> {
        let location = Location::find(shelf, reference, origin)?;
        Self::at(shelf, location).map_err(|error| error.or_at(origin))
    }

    pub(crate) fn built_in(shelf: Shelf, file: BuiltIn) -> Result<Self, Error> {
        Self::at(shelf, file.location())
    }

    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.layers, &other.layers)
    }

    /// The file itself, and not those that it extends.
    pub(crate) fn source(&self) -> Option<&Source> {
        self.layers.last()?.origin.source()
    }

    /// The paths of those of its files that are on disk.
    pub(crate) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let sources = self.layers.iter().filter_map(|layer| layer.origin.source());
        sources.filter(|source| !source.built_in).map(|source| source.path.to_path_buf())
    }

    /// Whether it is a file of the user's.
    pub(crate) fn is_on_disk(&self) -> bool {
        self.source().is_some_and(|source| !source.built_in)
    }

    /// Each file as it is written, from the furthest ancestor on.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Node> {
        self.layers.iter()
    }

    /// The same files with only these top-level keys.
    pub(crate) fn only(&self, keys: &[&str]) -> Self {
        let layers = self.layers.iter().map(|layer| layer.only(keys)).collect();
        Self { name: self.name.clone(), layers }
    }

    /// Whether the last file to mention this top-level key gives it a value, for any target.
    pub(crate) fn has(&self, key: &str) -> bool {
        self.layers.iter().rev().find_map(|layer| layer.get(key)).is_some_and(Node::is_given)
    }

    /// Each file as `target` sees it, from the furthest ancestor on.
    pub(crate) fn layers(&self, target: Target) -> impl Iterator<Item = Result<Node, Error>> {
        self.layers.iter().map(move |layer| layer.specialise(target))
    }

    fn at(shelf: Shelf, location: Location) -> Result<Self, Error> {
        let root = location.parse()?;
        Self::with_ancestors(shelf, location, root)
    }

    fn with_ancestors(shelf: Shelf, location: Location, root: Node) -> Result<Self, Error> {
        Self::extending(location, root, |name, origin| Location::find(shelf, name, origin))
    }

    /// `find` gives the file that an `extends` means.
    pub(crate) fn extending(
        location: Location,
        mut root: Node,
        find: impl Fn(&str, &Origin) -> Result<Location, Error>,
    ) -> Result<Self, Error> {
        let name = location.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (mut visited, mut layers) = (vec![location], Vec::new());
        while let Some(extends) = root.remove("extends").filter(Node::is_given) {
            let parent = find(&extends.read::<String>()?, &extends.origin)?;
            check_ancestry(&visited, &parent).map_err(|error| error.or_at(&extends.origin))?;
            layers.push(root);
            root = parent.parse().map_err(|error| error.or_at(&extends.origin))?;
            visited.push(parent);
        }
        layers.push(root);
        Ok(Self { name, layers: layers.into_iter().rev().collect() })
    }
}

fn check_ancestry(visited: &[Location], parent: &Location) -> Result<(), Error> {
    let canonical = parent.canonical();
    if let Some(first) = visited.iter().position(|seen| seen.canonical() == canonical) {
        let circle = visited[first..].iter().chain([parent]);
        let names: Vec<_> = circle.map(|file| file.path.display().to_string()).collect();
        return Err(Error::new(format!("`extends` goes in a circle: {}", names.join(" -> "))));
    }
    if visited.len() == limits::EXTENDS {
        return Err(Error::new(format!("over {} files extend one another", limits::EXTENDS)));
    }
    Ok(())
}
