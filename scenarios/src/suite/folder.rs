//! Sorts the files under a folder into those to check and the rest.

use std::{
    collections::{BTreeSet, VecDeque},
    fs, io,
    path::{Path, PathBuf},
};

use stepwind_emu::load::Format;

use crate::{
    files::{Document, Shelf, is_yaml},
    schema::owner_of,
    yaml::Node,
};

/// What is under a folder, apart from hidden files.
#[derive(Default)]
pub(super) struct Folder {
    /// Its scenarios or, if it has none, its binaries. Binaries beside scenarios are theirs.
    pub wanted: Vec<PathBuf>,
    pub skipped: Vec<Skipped>,
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// Something under a folder that is not checked.
#[derive(Clone, Debug)]
pub(super) struct Skipped {
    pub path: PathBuf,
    /// What is wrong with it. An ordinary file has nothing here.
    pub why: Option<&'static str>,
}

impl Folder {
    pub fn at(root: &Path) -> Self {
        let (mut folder, mut files) = (Self::default(), Vec::new());
        let (mut pending, mut seen) = (VecDeque::from([root.to_owned()]), BTreeSet::new());
        while let Some(path) = pending.pop_front() {
            let listed = fs::canonicalize(&path).and_then(|real| {
                if seen.contains(&real) {
                    return Ok(());
                } else if path != root && fs::canonicalize(root)?.starts_with(&real) {
                    let why = Some("it is a link to a folder that holds the one being checked");
                    folder.skipped.push(Skipped { path: path.clone(), why });
                    return Ok(());
                }
                seen.insert(real);
                folder.list(&path, &mut files, &mut pending)
            });
            folder.unreadable.extend(listed.err().map(|cause| (path, cause)));
        }
        files.sort_by_cached_key(|path| (path.with_extension(""), path.clone()));
        let mut rest;
        (folder.wanted, rest) = files.into_iter().partition(|it| is_yaml(it) && !is_engine(it));
        if folder.wanted.is_empty() {
            (folder.wanted, rest) = rest.into_iter().partition(|path| is_binary(path));
        }
        folder.skipped.extend(rest.into_iter().map(|path| Skipped { path, why: None }));
        folder
    }

    /// Linked folders wait until last, so that one with two paths goes by its own.
    fn list(
        &mut self,
        folder: &Path,
        files: &mut Vec<PathBuf>,
        pending: &mut VecDeque<PathBuf>,
    ) -> io::Result<()> {
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            match (path.is_dir(), path.exists(), is_yaml(&path)) {
                (true, ..) if entry.file_type()?.is_symlink() => pending.push_back(path),
                (true, ..) => pending.push_front(path),
                // A scenario that is not there is an error when it is read.
                (_, false, true) => files.push(path),
                (_, false, false) => {
                    self.skipped.push(Skipped { path, why: Some("it is a link to nothing") });
                }
                _ if path.is_file() => files.push(path),
                (.., true) => {
                    self.skipped.push(Skipped { path, why: Some("it is not a regular file") });
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Only a regular file can be read twice.
pub(super) fn is_binary(path: &Path) -> bool {
    !is_yaml(path) && path.is_file() && matches!(Format::of_file(path), Ok(Some(_)))
}

/// Whether a file is an engine, which the scenarios beside it may use.
pub(super) fn is_engine(path: &Path) -> bool {
    // A name can be both an engine's and a scenario's, and then only the file's own keys tell.
    let has_key_of = |file: &Document, shelf| {
        file.files().flat_map(Node::entries).any(|(key, _)| owner_of(key) == Some(shelf))
    };
    let is_scenario = |file: Document| file.has("functions") && !has_key_of(&file, Shelf::Engines);
    Document::open(Shelf::Engines, path)
        .is_ok_and(|file| file.is_engine() && !has_key_of(&file, Shelf::Library))
        && !Document::open(Shelf::Library, path).is_ok_and(is_scenario)
}
