//! Recipes say how to get and build code that runs inside the guest: an adapter for an unwinder that
//! people ship, or a host for a real engine. `docs/recipes.md` has their keys.
//!
//! A recipe runs shell commands, so no scenario can name one.

mod build;
mod dialect;
mod fetch;

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex},
};

use indexmap::IndexMap;
use serde::Deserialize;
use stepwind_emu::Fault;
use unwind_core::{Arch, Os};

pub(crate) use self::dialect::{Dialect, Tier};
use crate::{
    Error,
    files::{Document, Location, RECIPES, RECIPES_FOLDER, is_yaml},
    yaml::{Located, Origin, Target},
};

/// The C header of guest unwinders.
pub const HEADER: &str = include_str!("../../recipes/stepwind.h");

/// A recipe's file. It is cheap to clone, and its clones build each thing once.
#[derive(Clone, Debug)]
pub struct Recipe {
    document: Document,
    keys: Arc<BTreeMap<Arch, Keys>>,
    built: Arc<Mutex<Builds>>,
}

/// By architecture and root.
type Builds = BTreeMap<(Arch, Option<PathBuf>), Result<PathBuf, Error>>;

/// What a recipe says for one architecture.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Keys {
    #[serde(default)]
    pub description: String,
    debian: Option<Debian>,
    /// The files that are copied to where it is built.
    sources: Vec<Located<String>>,
    #[serde(default)]
    variables: IndexMap<String, String>,
    /// Variables that name files. It is built again when one of those changes.
    #[serde(default)]
    paths: IndexMap<String, Located<String>>,
    build: String,
    /// The guest unwinder's function.
    pub unwinder: String,
    /// Only a real engine has this.
    pub script: Option<Dialect>,
    #[serde(default)]
    pub known: Vec<Fault>,
}

#[derive(Debug, Deserialize, Hash)]
#[serde(deny_unknown_fields)]
struct Debian {
    suite: String,
    packages: Vec<String>,
}

impl Recipe {
    /// The built-in recipe of this name, or else the file at this path.
    pub fn find(reference: &str) -> Result<Self, Error> {
        let location = locate(reference, &Origin::default())?;
        let document = Document::extending(location.clone(), location.parse()?, locate)?;
        let read = |arch| Ok((arch, document.tree(Target { arch, os: Os::Linux })?.read()?));
        let keys = Arch::ALL.into_iter().map(read).collect::<Result<_, Error>>()?;
        Ok(Self { document, keys: Arc::new(keys), built: Arc::default() })
    }

    /// The built-in ones, by name.
    pub fn built_in() -> Result<Vec<Self>, Error> {
        built_in_names().into_iter().map(Self::find).collect()
    }

    /// Its file's stem.
    pub fn name(&self) -> &str {
        self.document.name()
    }

    /// What its `description` says.
    pub fn description(&self) -> &str {
        &self.any_keys().description
    }

    /// Whether it builds a host for a real engine, and not an adapter.
    pub fn is_engine(&self) -> bool {
        self.document.has("script")
    }

    /// Those of its files that are on disk.
    pub fn paths(&self) -> Vec<PathBuf> {
        let sources = self.any_keys().sources.iter().map(beside);
        self.document.paths().chain(sources.filter(|it| !it.built_in).map(|it| it.path)).collect()
    }

    pub(crate) fn keys(&self, arch: Arch) -> &Keys {
        &self.keys[&arch]
    }

    /// For what does not depend on the architecture.
    pub(crate) fn any_keys(&self) -> &Keys {
        self.keys(Arch::X86_64)
    }

    /// Its packages' root for `arch`, if they have been fetched to the usual place.
    pub(crate) fn fetched(&self, arch: Arch) -> Option<PathBuf> {
        self.keys(arch).debian.as_ref()?.usual_root(arch).ok().filter(|root| root.is_dir())
    }
}

impl Debian {
    /// Recipes that list the same packages share it.
    fn usual_root(&self, arch: Arch) -> Result<PathBuf, Error> {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        Ok(cache()?.join(format!("roots/{arch}-{:016x}", hasher.finish())))
    }
}

/// The architecture that Stepwind itself runs on, if it is one that it emulates.
pub fn own_architecture() -> Option<Arch> {
    std::env::consts::ARCH.parse().ok()
}

pub(crate) fn built_in_names() -> Vec<&'static str> {
    let files = RECIPES.files().map(|file| file.path()).filter(|path| is_yaml(path));
    let mut names: Vec<_> = files.filter_map(|path| path.file_stem()?.to_str()).collect();
    names.sort_unstable();
    names
}

fn locate(reference: &str, origin: &Origin) -> Result<Location, Error> {
    let (file, names) = (Location::beside(origin, Path::new(reference)), built_in_names());
    if names.contains(&reference) {
        Ok(Location { path: format!("{RECIPES_FOLDER}/{reference}.yaml").into(), built_in: true })
    } else if is_yaml(&file.path) {
        Ok(file)
    } else {
        Err(Error::unknown(origin, "file or built-in recipe", reference, names))
    }
}

pub(crate) fn beside(path: &Located<String>) -> Location {
    Location::beside(&path.origin, Path::new(path.as_str()))
}

fn cache() -> Result<PathBuf, Error> {
    let home = xdg::BaseDirectories::with_prefix("stepwind").get_cache_home();
    home.ok_or_else(|| Error::new("there is no folder for a cache: set HOME or XDG_CACHE_HOME"))
}

/// A folder beside `path`, to be renamed to it once it is whole.
fn draft(path: &Path) -> Result<tempfile::TempDir, Error> {
    let parent = path.parent().unwrap_or(path);
    std::fs::create_dir_all(parent)
        .and_then(|()| tempfile::Builder::new().prefix(".draft").tempdir_in(parent))
        .map_err(|cause| cannot_write(path, &cause))
}

fn cannot_write(path: &Path, cause: &std::io::Error) -> Error {
    Error::new(format!("cannot write `{}`: {cause}", path.display()))
}

/// Gives what a command prints. The error is the end of what it has said on failing.
fn run(command: &mut Command) -> Result<String, String> {
    const MOST_LINES: usize = 20;
    let name = command.get_program().display().to_string();
    let output = command.output().map_err(|cause| format!("cannot run `{name}`: {cause}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = [output.stdout, output.stderr].concat();
    let said = String::from_utf8_lossy(&said);
    let lines: Vec<_> = said.trim_end().lines().collect();
    let last = lines[lines.len().saturating_sub(MOST_LINES)..].join("\n");
    Err(if last.is_empty() { format!("`{name}` ends with {}", output.status) } else { last })
}
