//! The files that a case reads and writes, as far as that is known before it runs.

use std::path::{Path, PathBuf};

use super::{Case, compiled::engine_file, input::Content, launch};
use crate::{
    files::{Document, Location},
    recipe::Recipe,
};

/// The files on disk that a case reads.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reads {
    /// Its scenario or script, its engine and its recipes, with the files that they extend, and the
    /// libraries that it preloads.
    pub documents: Vec<PathBuf>,
    /// Its binary or program, that program's input, and each argument that could name a file.
    pub others: Vec<PathBuf>,
}

impl Case {
    /// The files that it reads. Of a case with a mistake, those that the mistake does not hide.
    pub fn reads(&self) -> Reads {
        let scenario = self.scenario().unwrap_or_default();
        let mut reads = Reads::default();
        match self.content() {
            Some(Content::Scenario(document)) => reads.documents.extend(document.paths()),
            Some(Content::Script(path)) => reads.documents.push(path.clone()),
            Some(_) => {}
            None => reads.documents.push(self.reference().into()),
        }
        let engine = engine_file(&scenario, self.selection.engine.as_ref());
        reads.documents.extend(engine.iter().flat_map(Document::paths));
        reads.documents.extend(self.selection.recipes().flat_map(Recipe::paths));
        reads.documents.extend(self.selection.preload.iter().cloned());

        let binary = scenario.binary.iter().map(|path| (&path.origin, &path.value));
        let words = scenario.run.iter().flat_map(|run| run.iter().map(|word| (&run.origin, word)));
        let beside = |(origin, word)| Location::beside(origin, Path::new(word)).path;
        reads.others.extend(binary.chain(words).map(beside));
        let input = launch::path(&self.selection.stdin, &scenario.stdin);
        reads.others.extend(input.map(|path| path.value));
        reads
    }

    /// The file in which it saves its program's standard output.
    pub fn writes(&self) -> Option<PathBuf> {
        let key = match self.content() {
            Some(Content::Scenario(file)) if file.has("stdout") => self.scenario().ok()?.stdout,
            _ => None,
        };
        launch::path(&self.selection.stdout, &key).map(|path| path.value)
    }
}
