//! The scenarios and engines that are embedded in this crate.

use std::{path::Path, sync::LazyLock};

use include_dir::{Dir, File, include_dir};

use super::{Location, is_yaml};
use crate::{
    Error,
    yaml::{Node, Origin},
};

static LIBRARY: Dir = include_dir!("$CARGO_MANIFEST_DIR/library");
static ENGINES: Dir = include_dir!("$CARGO_MANIFEST_DIR/engines");
/// No shelf holds these, since nothing that takes a scenario or an engine takes one.
pub(crate) static RECIPES: Dir = include_dir!("$CARGO_MANIFEST_DIR/recipes");
pub(crate) const RECIPES_FOLDER: &str = "recipes";

/// A set of built-in files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shelf {
    /// The scenarios.
    Library,
    /// The engines.
    Engines,
}

/// A built-in scenario or engine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BuiltIn {
    shelf: Shelf,
    file: &'static File<'static>,
}

impl Shelf {
    /// Its files, in the order of their paths.
    pub fn files(self) -> Vec<BuiltIn> {
        static SORTED_LIBRARY: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| Shelf::Library.list());
        static SORTED_ENGINES: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| Shelf::Engines.list());
        match self {
            Self::Library => SORTED_LIBRARY.clone(),
            Self::Engines => SORTED_ENGINES.clone(),
        }
    }

    fn list(self) -> Vec<BuiltIn> {
        let (mut folders, mut files) = (vec![self.root()], Vec::new());
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            files.extend(folder.files().filter(|file| is_yaml(file.path())));
        }
        files.sort_by_cached_key(|file| (file.path().parent(), file.path().file_stem()));
        files.into_iter().map(|file| BuiltIn { shelf: self, file }).collect()
    }

    /// The file of this name. The name may start with its folder.
    pub fn find(self, name: &str) -> Result<BuiltIn, Error> {
        let files = self.files();
        let is_named = |file: &&BuiltIn| {
            file.name() == name || file.path().with_extension("") == Path::new(name)
        };
        files.iter().find(is_named).copied().ok_or_else(|| {
            let what = format!("file or built-in {}", self.noun());
            Error::unknown(&Origin::default(), &what, name, files.iter().map(BuiltIn::name))
        })
    }

    /// The file at `path`, which starts with its shelf's folder.
    pub(super) fn contents(path: &Path) -> Option<&'static [u8]> {
        let on = |shelf: Self| shelf.root().get_file(path.strip_prefix(shelf.folder()).ok()?);
        let recipe = || RECIPES.get_file(path.strip_prefix(RECIPES_FOLDER).ok()?);
        [Self::Library, Self::Engines].into_iter().find_map(on).or_else(recipe).map(File::contents)
    }

    fn root(self) -> &'static Dir<'static> {
        match self {
            Self::Library => &LIBRARY,
            Self::Engines => &ENGINES,
        }
    }

    fn folder(self) -> &'static str {
        match self {
            Self::Library => "library",
            Self::Engines => "engines",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Library => "scenario",
            Self::Engines => "engine",
        }
    }
}

impl BuiltIn {
    /// The scenario or, failing that, the engine of this name.
    pub fn named(name: &str) -> Result<Self, Error> {
        Shelf::Library.find(name).or_else(|_| Shelf::Engines.find(name)).map_err(|_| {
            let files = [Shelf::Library.files(), Shelf::Engines.files()].concat();
            let what = "built-in scenario or engine";
            Error::unknown(&Origin::default(), what, name, files.iter().map(Self::name))
        })
    }

    /// Whether it is a scenario or an engine.
    pub fn shelf(&self) -> Shelf {
        self.shelf
    }

    /// What its own `description` says.
    pub fn description(&self) -> Result<String, Error> {
        self.location().parse()?.get("description").map_or(Ok(String::new()), Node::read)
    }

    /// Its file's stem.
    pub fn name(&self) -> &'static str {
        self.path().file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
    }

    /// Its path on its shelf.
    pub fn path(&self) -> &'static Path {
        self.file.path()
    }

    /// Its text, to be saved anywhere: the files that it refers to go by their built-in names.
    pub fn text(&self) -> Result<String, Error> {
        let root = self.location().parse()?;
        let mut text = String::from_utf8_lossy(self.file.contents()).into_owned();
        let references = root.only(&["extends", "engine"]);
        for (_, entry) in references.entries().collect::<Vec<_>>().into_iter().rev() {
            let path = entry.node.text().map(Path::new).filter(|path| is_yaml(path));
            if let Some(name) = path.and_then(Path::file_stem) {
                text.replace_range(entry.node.origin.bytes(), &name.to_string_lossy());
            }
        }
        Ok(text)
    }

    pub(crate) fn location(&self) -> Location {
        Location { path: Path::new(self.shelf.folder()).join(self.path()), built_in: true }
    }
}
