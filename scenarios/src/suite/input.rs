//! Finds the scenarios and binaries that a path stands for.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use stepwind_emu::load::Format;

use crate::{
    Error,
    files::{BuiltIn, Document, Shelf, is_yaml},
};

/// One scenario or binary.
#[derive(Debug)]
pub(super) struct Input {
    pub name: String,
    /// What to type to get this input alone.
    pub reference: String,
    /// Whether it was found in a folder or the library, and not asked for by name.
    pub found: bool,
    pub content: Result<Content, Error>,
}

#[derive(Debug)]
pub(super) enum Content {
    Scenario(Document),
    Binary(PathBuf),
    /// A program and its arguments.
    Command(Vec<String>),
}

impl Input {
    pub fn of(document: Document) -> Self {
        let name = document.name().to_owned();
        let content = Ok(Content::Scenario(document));
        Self { reference: name.clone(), name, found: false, content }
    }

    pub fn command(words: Vec<String>) -> Self {
        let reference = words.first().cloned().unwrap_or_default();
        let name = reference.rsplit('/').find(|name| !name.is_empty()).unwrap_or(&reference).into();
        Self { name, reference, found: false, content: Ok(Content::Command(words)) }
    }

    /// The built-in scenarios under `folder`.
    pub fn library(folder: &Path) -> Vec<Self> {
        let files = Shelf::Library.files().into_iter();
        let inside =
            files.filter(|file| file.path().parent().is_some_and(|p| p.starts_with(folder)));
        inside.map(|file| Self::built_in(file, true)).collect()
    }

    pub fn at(path: &Path) -> Vec<Self> {
        if path.is_dir() {
            return Self::in_folder(path).unwrap_or_else(|error| vec![Self::failed(path, error)]);
        }
        if is_yaml(path) && path.is_file() && is_engine(path) {
            let message =
                format!("`{}` is an engine, not a scenario: give it to `--engine`", path.display());
            return vec![Self::failed(path, Error::new(message))];
        }
        if path.exists() || is_yaml(path) || path.as_os_str().is_empty() {
            return vec![Self::file(path, false)];
        }
        match (Shelf::Library.find(&path.to_string_lossy()), Self::library(path)) {
            (Ok(file), _) => vec![Self::built_in(file, false)],
            (Err(unknown), folder) if folder.is_empty() => vec![Self::failed(path, unknown)],
            (_, folder) => folder,
        }
    }

    fn built_in(file: BuiltIn, found: bool) -> Self {
        let content = Document::built_in(Shelf::Library, file).map(Content::Scenario);
        Self { name: file.name().into(), reference: file.name().into(), found, content }
    }

    fn file(path: &Path, found: bool) -> Self {
        let (name, content) = if is_binary(path) {
            (path.file_name(), Ok(Content::Binary(path.into())))
        } else {
            (path.file_stem(), Document::open(Shelf::Library, path).map(Content::Scenario))
        };
        let name = name.unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        Self { name, reference: path.display().to_string(), found, content }
    }

    fn failed(path: &Path, error: Error) -> Self {
        let name = path.display().to_string();
        Self { reference: name.clone(), name, found: false, content: Err(error) }
    }

    /// A folder's scenarios or, if it has none, its binaries. Binaries beside scenarios are theirs.
    fn in_folder(folder: &Path) -> Result<Vec<Self>, Error> {
        let (mut files, mut inputs) = (Vec::new(), Vec::new());
        let mut folders = vec![folder.to_owned()];
        while let Some(folder) = folders.pop() {
            if let Err(cause) = list(&folder, &mut files, &mut folders) {
                inputs.push(Self::failed(&folder, Error::unreadable(&folder, &cause)));
            }
        }
        files.sort_by_key(|path| path.with_extension(""));
        let is_scenario = |path: &&PathBuf| is_yaml(path) && !is_engine(path);
        let mut wanted: Vec<_> = files.iter().filter(is_scenario).collect();
        if wanted.is_empty() {
            wanted.extend(files.iter().filter(|path| is_binary(path)));
        }
        inputs.extend(wanted.into_iter().map(|path| Self::file(path, true)));
        if inputs.is_empty() {
            return Err(Error::new(format!("`{}` holds no scenario or binary", folder.display())));
        }
        Ok(inputs)
    }
}

/// Sorts out what is in `folder`. Links to folders are not followed, since they can form a circle.
fn list(folder: &Path, files: &mut Vec<PathBuf>, folders: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if entry.file_type()?.is_dir() {
            folders.push(path);
        } else if path.is_file() || !path.exists() {
            files.push(path);
        }
    }
    Ok(())
}

/// Only a regular file can be read twice.
fn is_binary(path: &Path) -> bool {
    !is_yaml(path) && path.is_file() && matches!(Format::of_file(path), Ok(Some(_)))
}

/// Whether a file is an engine, which the scenarios beside it may use.
fn is_engine(path: &Path) -> bool {
    // A name can be both an engine's and a scenario's, and then only the file's own keys tell.
    let is_scenario = |file: Document| file.has("functions") && !file.has("frames");
    Document::open(Shelf::Engines, path).is_ok_and(|file| file.is_engine())
        && !Document::open(Shelf::Library, path).is_ok_and(is_scenario)
}
