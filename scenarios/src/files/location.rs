//! Where a file is.

use std::{
    fs,
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use super::Shelf;
use crate::{
    Error, limits,
    yaml::{self, Node, Origin},
};

/// A path on disk, or among the built-in files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub path: PathBuf,
    pub built_in: bool,
}

/// Whether `path` ends in `.yaml` or `.yml`.
pub(crate) fn is_yaml(path: &Path) -> bool {
    let is = |ending| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending));
    is("yaml") || is("yml")
}

impl Location {
    pub fn on_disk(path: &Path) -> Self {
        Self { path: path.into(), built_in: false }
    }

    /// The file that `path` means when it is written at `origin`.
    pub fn beside(origin: &Origin, path: &Path) -> Self {
        let Some(source) = origin.source() else { return Self::on_disk(path) };
        let path = source.path.parent().unwrap_or(Path::new("")).join(path);
        let location = Self { path, built_in: source.built_in };
        if location.built_in { location.canonical() } else { location }
    }

    /// The file that `reference` means when it is written at `origin`: a path, or else a name on
    /// `shelf`.
    pub fn find(shelf: Shelf, reference: &str, origin: &Origin) -> Result<Self, Error> {
        let file = Self::beside(origin, Path::new(reference));
        // A name without an ending stays a built-in's when a folder or a program nearby has it too.
        match shelf.find(reference) {
            Ok(built_in) => Ok(built_in.location()),
            Err(_) if is_yaml(&file.path) || !file.built_in && file.path.is_file() => Ok(file),
            Err(unknown) => Err(unknown.or_at(origin)),
        }
    }

    /// The one spelling of this location, where it exists.
    pub fn canonical(&self) -> Self {
        if !self.built_in {
            return Self::on_disk(fs::canonicalize(&self.path).as_ref().unwrap_or(&self.path));
        }
        let mut path = PathBuf::new();
        for component in self.path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir if path.pop() => {}
                other => path.push(other),
            }
        }
        Self { path, built_in: true }
    }

    /// Its first `limit` bytes.
    pub fn read(&self, limit: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let mut take = |file: &mut dyn Read| file.take(limit as u64).read_to_end(&mut bytes);
        let result = match self.built_in.then(|| Shelf::contents(&self.path)) {
            Some(Some(mut contents)) => take(&mut contents),
            Some(None) => Err(io::ErrorKind::NotFound.into()),
            None => fs::File::open(&self.path).and_then(|mut file| take(&mut file)),
        };
        result.map(|_| bytes).map_err(|cause| Error::unreadable(&self.path, &cause))
    }

    pub fn parse(&self) -> Result<Node, Error> {
        yaml::parse(&self.path, self.built_in, &self.read(limits::FILE_BYTES + 1)?)
    }
}
