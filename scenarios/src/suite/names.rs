//! Gives each input of a suite a name of its own.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use indexmap::{IndexMap, IndexSet};

use super::input::Input;
use crate::files::Location;

/// Drops the repeats of an input, and lengthens the names that are shared: `a/x` and `b/x`, or else
/// `x.yaml` and `x.yml`.
pub(super) fn tell_apart(inputs: Vec<Input>) -> Vec<Input> {
    let mut distinct = IndexMap::<_, Input>::new();
    for input in inputs {
        let found = input.found;
        distinct.entry(identity(&input)).or_insert(input).found &= found;
    }
    let mut inputs: Vec<_> = distinct.into_values().collect();
    let mut namesakes = HashMap::<String, Vec<usize>>::new();
    for (index, input) in inputs.iter().enumerate() {
        namesakes.entry(input.name.clone()).or_default().push(index);
    }
    for group in namesakes.into_values().filter(|group| group.len() > 1) {
        let paths: Vec<_> = group.iter().map(|&it| PathBuf::from(&inputs[it].reference)).collect();
        let stems =
            group.iter().zip(&paths).map(|(&it, path)| path.with_file_name(&inputs[it].name));
        let names = shortest_ends(&stems.collect::<Vec<_>>()).or_else(|| shortest_ends(&paths));
        for (index, name) in group.into_iter().zip(names.unwrap_or(paths)) {
            inputs[index].name = name.display().to_string();
        }
    }
    inputs
}

/// A link to a file is an input of its own, since the paths in it start from the link's folder.
fn identity(input: &Input) -> (bool, PathBuf) {
    let real = |path: &PathBuf| {
        let folder = Location::on_disk(&Path::new(".").join(path.parent()?)).canonical();
        Some(folder.path.join(path.file_name()?))
    };
    let file = input.path.as_ref().and_then(real);
    (file.is_some(), file.unwrap_or_else(|| input.reference.clone().into()))
}

/// The last few parts of each path, if that makes all of them differ.
fn shortest_ends(paths: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let end = |path: &PathBuf, parts: usize| -> PathBuf {
        path.iter().skip(path.iter().count().saturating_sub(parts)).collect()
    };
    let longest = paths.iter().map(|path| path.iter().count()).max()?;
    let mut ends = (1..=longest).map(|parts| paths.iter().map(|path| end(path, parts)).collect());
    ends.find(|ends: &Vec<_>| IndexSet::<_>::from_iter(ends).len() == ends.len())
}
