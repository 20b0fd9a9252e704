//! Finds the scenarios and binaries that a path stands for.

use std::path::{Path, PathBuf};

use stepwind_emu::load::{Binary, LoadError};

use super::folder::{Folder, Skipped, is_binary, is_engine};
use crate::{
    Error,
    files::{BuiltIn, Document, Location, Shelf, is_yaml},
    yaml::Origin,
};

/// What some paths stand for.
#[derive(Default)]
pub(super) struct Found {
    pub inputs: Vec<Input>,
    pub skipped: Vec<Skipped>,
    /// The other things that a path could have meant.
    pub notes: Vec<String>,
}

/// One scenario or binary.
#[derive(Debug)]
pub(super) struct Input {
    pub name: String,
    /// What to type to get this input alone.
    pub reference: String,
    /// Its file, if it is on disk.
    pub path: Option<PathBuf>,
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
    /// JavaScript that marks itself.
    Script(PathBuf),
}

impl Input {
    pub fn of(document: Document) -> Self {
        let name = document.name().to_owned();
        let content = Ok(Content::Scenario(document));
        Self { reference: name.clone(), name, path: None, found: false, content }
    }

    pub fn command(words: Vec<String>) -> Self {
        let reference = words.first().cloned().unwrap_or_default();
        let name = reference.rsplit('/').find(|name| !name.is_empty()).unwrap_or(&reference).into();
        Self { name, reference, path: None, found: false, content: Ok(Content::Command(words)) }
    }

    /// The built-in scenarios under `folder`.
    pub fn library(folder: &Path) -> Vec<Self> {
        let files = Shelf::Library.files().into_iter();
        let inside =
            files.filter(|file| file.path().parent().is_some_and(|p| p.starts_with(folder)));
        inside.map(|file| Self::built_in(file, true)).collect()
    }

    fn built_in(file: BuiltIn, found: bool) -> Self {
        let content = Document::built_in(Shelf::Library, file).map(Content::Scenario);
        Self { name: file.name().into(), reference: file.name().into(), path: None, found, content }
    }

    fn file(path: &Path, found: bool) -> Self {
        let (name, content) = if is_binary(path) {
            (path.file_name(), Ok(Content::Binary(path.into())))
        } else if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("js")) {
            (path.file_name(), Ok(Content::Script(path.into())))
        } else {
            let document = Document::open(Shelf::Library, path);
            let document = document.map_err(|error| foreign_file(path, &error).unwrap_or(error));
            (path.file_stem(), document.map(Content::Scenario))
        };
        let name = name.unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        Self {
            name,
            reference: path.display().to_string(),
            path: Some(path.into()),
            found,
            content,
        }
    }

    fn failed(path: &Path, error: Error) -> Self {
        let name = path.display().to_string();
        Self { reference: name.clone(), name, path: None, found: false, content: Err(error) }
    }
}

impl From<Vec<Input>> for Found {
    fn from(inputs: Vec<Input>) -> Self {
        Self { inputs, ..Self::default() }
    }
}

impl Found {
    pub fn add(&mut self, path: &Path) {
        if path.is_dir() {
            self.add_folder(path);
        } else if is_yaml(path) && path.is_file() && is_engine(path) {
            let message =
                format!("`{}` is an engine, not a scenario: give it to `--engine`", path.display());
            self.inputs.push(Input::failed(path, Error::new(message)));
        } else if path.exists() || is_yaml(path) || path.as_os_str().is_empty() {
            self.inputs.push(Input::file(path, false));
        } else {
            self.add_built_in(path);
        }
    }

    fn add_folder(&mut self, path: &Path) {
        let (Folder { wanted, skipped, unreadable }, before) =
            (Folder::at(path), self.inputs.len());
        for (folder, cause) in unreadable {
            self.inputs.push(Input::failed(&folder, Error::unreadable(&folder, &cause)));
        }
        self.inputs.extend(wanted.iter().map(|file| Input::file(file, true)));
        if self.inputs.len() == before {
            let message = format!("`{}` holds no scenario or binary", path.display());
            self.inputs.push(Input::failed(path, Error::new(message)));
        }
        self.skipped.extend(skipped);
    }

    fn add_built_in(&mut self, path: &Path) {
        let (name, folder) = (path.to_string_lossy(), Input::library(path));
        let mut own_file = ["yaml", "yml"].iter().map(|ending| format!("{name}.{ending}"));
        let own_file = own_file.find(|file| Path::new(file).is_file());
        match Shelf::Library.find(&name) {
            Ok(file) => {
                if !folder.is_empty() {
                    self.notes.push(format!(
                        "`{name}` is the built-in scenario `{}`: for the built-in folder of {} \
                         scenarios, type `{name}/`",
                        file.path().with_extension("").display(),
                        folder.len()
                    ));
                }
                self.inputs.push(Input::built_in(file, false));
            }
            Err(_) if folder.is_empty() => {
                let files = Shelf::Library.files();
                let folders = files.iter().filter_map(|file| file.path().parent()?.to_str());
                let what = "file or built-in scenario";
                let error = match own_file {
                    Some(file) => {
                        Error::new(format!("unknown {what} `{name}`: did you mean `{file}`?"))
                    }
                    None => Error::unknown(
                        &Origin::default(),
                        what,
                        &name,
                        files.iter().map(BuiltIn::name).chain(folders),
                    ),
                };
                return self.inputs.push(Input::failed(path, error));
            }
            Err(_) => self.inputs.extend(folder),
        }
        let note = |file| format!("`{name}` is built in: for your own file, type `{file}`");
        self.notes.extend(own_file.map(note));
    }
}

/// What a file is, if its name does not call it YAML and it does not parse.
fn foreign_file(path: &Path, error: &Error) -> Option<Error> {
    let is_own_fault = error.origin().source().is_none_or(|source| *source.path == *path);
    if is_yaml(path) || !path.is_file() || !is_own_fault {
        return None;
    }
    let name = path.display();
    match Binary::open(path).err()? {
        LoadError::NotABinary if is_text(path) => {
            let message = format!(
                "`{name}` is not an ELF, PE or Mach-O file, so it is read as a scenario: {}",
                error.message()
            );
            Some(Error::at(error.origin(), message))
        }
        LoadError::NotABinary => Some(Error::new(format!(
            "`{name}` is neither a scenario nor an ELF, PE or Mach-O file"
        ))),
        LoadError::Io(_) => None,
        other => Some(Error::new(format!("{name}: {other}"))),
    }
}

fn is_text(path: &Path) -> bool {
    Location::on_disk(path).read(4096).is_ok_and(|start| !start.contains(&0))
}
