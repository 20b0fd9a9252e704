//! What `stepwind init` writes, apart from the manifest.

use std::{
    fs,
    path::{Path, PathBuf},
};

use stepwind_scenarios::{files::Shelf, json_schema};
use tempfile::TempDir;

use super::real_path;
use crate::error::Error;

const SCENARIOS: &str = "stepwind/scenarios";
const SNAPSHOTS: &str = "tests/snapshots/stepwind";
const TEST: &str = "tests/stepwind.rs";

/// Whatever is in these would become a part of the new tests.
pub const OWN_FOLDERS: [&str; 3] = [SCENARIOS, SNAPSHOTS, "tests/stepwind/main.rs"];

/// Each with its path from the crate's root. The snapshots come from a run of the scenario.
pub fn of_crate() -> Result<Vec<(PathBuf, String)>, Error> {
    let mut files = vec![
        (TEST.into(), include_str!("template/test.rs.in").into()),
        (Path::new(SCENARIOS).join("first.yaml"), include_str!("template/first.yaml").into()),
        ("stepwind/engines/my-jit.yaml".into(), include_str!("template/my-jit.yaml").into()),
        ("stepwind/schemas/scenario.json".into(), json_schema(Shelf::Library)),
        ("stepwind/schemas/engine.json".into(), json_schema(Shelf::Engines)),
    ];
    let trial = TempDir::new()?;
    for (path, text) in &files {
        let path = trial.path().join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, text)?;
    }
    for (path, text) in stepwind_snapshots::snapshots_of(&trial.path().join(SCENARIOS))? {
        let snapshot = format!("---\nsource: {TEST}\n---\n{}\n", text.trim_end());
        files.push((Path::new(SNAPSHOTS).join(path), snapshot));
    }
    Ok(files)
}

pub fn ignored() -> String {
    "/target\n*.snap.new\n".into()
}

/// GitHub looks for it at the top of the repository, and the crate may be further down.
pub fn workflow(folder: &Path) -> Result<(PathBuf, String), Error> {
    let real = real_path(folder)?;
    let top = real.ancestors().find(|it| it.join(".git").exists()).filter(|top| **top != real);
    let inside = top.and_then(|top| real.strip_prefix(top).ok()).unwrap_or(Path::new("."));
    let inside = inside.components().collect::<PathBuf>().to_string_lossy().into_owned();
    if inside.contains("${{") {
        return Err(format!("a workflow would take the name `{inside}` for an expression").into());
    }
    let text = include_str!("../../../../docs/github-workflow.yml")
        .replace("CRATE: \".\"", &format!("CRATE: {}", serde_json::Value::from(inside)));
    Ok((top.unwrap_or(folder).join(".github/workflows/stepwind.yml"), text))
}
