//! Which parts of which files are used, over all readings of a suite.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use stepwind_emu::report::Warning;

use crate::{
    Error,
    files::{Document, Location},
    yaml::{Origin, Source},
};

/// What a note is about. Several things can start at one place: a list's item and its first key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Branch,
    Definition,
    Item,
    Name,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// By canonical path, in the order in which they were first read.
    files: IndexMap<PathBuf, File>,
    /// The index in `files` of each path as it was written.
    spellings: HashMap<PathBuf, usize>,
}

#[derive(Default)]
struct File {
    is_read: bool,
    is_answered_for: bool,
    /// By offset. `None` is a part that is used.
    parts: BTreeMap<(usize, Topic), Option<Error>>,
}

impl Ledger {
    /// Records whether one reading uses what is written at `origin`, and if not then why.
    pub fn note(
        &mut self,
        topic: Topic,
        origin: &Origin,
        is_used: bool,
        why: impl FnOnce() -> String,
    ) {
        let Some(file) = self.file_of(origin.source()) else { return };
        let part = file.parts.entry((origin.bytes().start, topic));
        if is_used {
            *part.or_default() = None;
        } else {
            part.or_insert_with(|| Some(Error::at(origin, why())));
        }
    }

    /// Records that a file, and each that it extends, is put to some use.
    pub fn has_read(&mut self, document: &Document) {
        for root in document.files() {
            self.file_of(root.origin.source()).into_iter().for_each(|file| file.is_read = true);
        }
    }

    pub fn is_read(&mut self, path: &Path) -> bool {
        self.file(path).is_read
    }

    /// Lets a file have warnings, and says whether that is new. The files that it extends may serve
    /// others that are not in the suite, and the built-in ones are not the user's.
    pub fn answer_for(&mut self, document: &Document) -> bool {
        let file = self.file_of(document.source());
        file.is_some_and(|file| !std::mem::replace(&mut file.is_answered_for, true))
    }

    pub fn into_warnings(self) -> Vec<Warning> {
        let files = self.files.into_values().filter(|file| file.is_answered_for);
        files.flat_map(|file| file.parts.into_values().flatten()).map(Error::into_warning).collect()
    }

    fn file_of(&mut self, source: Option<&Source>) -> Option<&mut File> {
        source.filter(|source| !source.built_in).map(|source| self.file(&source.path))
    }

    fn file(&mut self, path: &Path) -> &mut File {
        let index = *self.spellings.entry(path.into()).or_insert_with(|| {
            let entry = self.files.entry(Location::on_disk(path).canonical().path);
            let index = entry.index();
            entry.or_default();
            index
        });
        &mut self.files[index]
    }
}
