//! Finds the snapshots of scenarios and engines that were renamed or removed.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use libtest_mimic::Failed;

/// Fails unless each snapshot under `root` is one of `wanted`, and no two of those are the same.
pub fn check(root: &Path, mut wanted: Vec<PathBuf>) -> Result<(), Failed> {
    wanted.sort();
    if let Some(pair) = wanted.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(format!("two tests have one snapshot: {}", pair[0].display()).into());
    }
    let mut stale = if root.exists() { snapshots_in(root)? } else { Vec::new() };
    stale.retain(|file| wanted.binary_search(file).is_err());
    if stale.is_empty() {
        return Ok(());
    }
    let stale: Vec<_> = stale.iter().map(|file| file.display().to_string()).collect();
    Err(format!("no scenario or engine has these snapshots, so delete them:\n{}", stale.join("\n"))
        .into())
}

fn snapshots_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(snapshots_in(&path)?);
        } else if path.extension().is_some_and(|ending| ending == "snap") {
            files.push(path);
        }
    }
    Ok(files)
}
