//! The `Cargo.toml` of a crate that `stepwind init` makes or adds to.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use glob::{MatchOptions, Pattern};
use stepwind_emu::output;
use toml_edit::{DocumentMut, Item, Table, Value};

use super::real_path;
use crate::{console, error::Error};

const DEPENDENCY: &str = "stepwind-snapshots";
const TEST: &str = "stepwind";

/// Where Cargo is to find Stepwind.
pub enum Source {
    Checkout(String),
    Git { url: String, rev: Option<String> },
}

pub struct Manifest {
    pub path: PathBuf,
    /// What is there, which stays byte for byte.
    old: Option<String>,
    added: String,
}

impl Source {
    pub fn of(git: Option<String>, rev: Option<String>) -> Result<Self, Error> {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("snapshots");
        match git {
            Some(url) => Ok(Self::Git { url, rev }),
            None if checkout.is_dir() => Ok(Self::Checkout(checkout.display().to_string())),
            None => Err("the checkout that this command was built from is gone: say where \
                         Stepwind is, with `--git URL`"
                .into()),
        }
    }

    fn keys(&self) -> String {
        let key = |name, value: &String| format!("{name} = {}\n", Value::from(value));
        match self {
            Self::Checkout(path) => key("path", path),
            Self::Git { url, rev } => {
                key("git", url) + &rev.as_ref().map(|rev| key("rev", rev)).unwrap_or_default()
            }
        }
    }
}

impl Manifest {
    pub fn in_folder(folder: &Path, source: &Source) -> Result<Self, Error> {
        let path = folder.join("Cargo.toml");
        let old = match fs::read_to_string(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            old => Some(old.map_err(|cause| console::cannot("read", &path, cause))?),
        };
        let added = match &old {
            Some(old) => {
                addition(old, source).map_err(|it| console::cannot("add to", &path, it))?
            }
            None => {
                let mut package = include_str!("template/Cargo.toml.in").to_owned();
                if !is_member(&real_path(folder)?) {
                    package += include_str!("template/workspace.toml.in");
                }
                let added = addition(&package, source)?;
                package + &added
            }
        };
        Ok(Self { path, old, added })
    }

    pub fn is_new(&self) -> bool {
        self.old.is_none()
    }

    pub fn save(&self) -> Result<(), Error> {
        match &self.old {
            Some(old) => console::save(&self.path, old.clone() + &self.added),
            None => output::create(&self.path, self.added.as_bytes())
                .map_err(|cause| console::cannot("create", &self.path, cause)),
        }
    }
}

/// Whether a workspace around `folder` lists it. A workspace of its own would then break that one.
fn is_member(folder: &Path) -> bool {
    let lists = |root: &Path| {
        let manifest: DocumentMut =
            fs::read_to_string(root.join("Cargo.toml")).ok()?.parse().ok()?;
        let members = manifest.get("workspace")?.get("members")?.as_array()?;
        let mut patterns = members.iter().filter_map(|it| {
            Pattern::new(it.as_str()?.trim_start_matches("./").trim_end_matches('/')).ok()
        });
        let inside = folder.strip_prefix(root).ok()?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        Some(patterns.any(|pattern| pattern.matches_path_with(inside, options)))
    };
    folder.ancestors().skip(1).find_map(lists).unwrap_or(false)
}

/// The tables to put after `old`.
fn addition(old: &str, source: &Source) -> Result<String, Error> {
    let manifest: DocumentMut = old.parse()?;
    if !manifest.contains_key("package") {
        return Err("it has no `[package]`: name a crate's folder, or a new one".into());
    }
    let mut tests = manifest.get("test").and_then(Item::as_array_of_tables).into_iter().flatten();
    if tests.any(|test: &Table| test.get("name").and_then(Item::as_str) == Some(TEST)) {
        return Err(format!("it has a test called `{TEST}` already").into());
    }
    let mut added = String::from(if old.ends_with('\n') { "" } else { "\n" });
    if manifest.get("dev-dependencies").and_then(|all| all.get(DEPENDENCY)).is_none() {
        added += &format!("\n[dev-dependencies.{DEPENDENCY}]\n{}", source.keys());
    }
    added += &format!("\n[[test]]\nname = \"{TEST}\"\nharness = false\n");
    if old.contains("\r\n") {
        added = added.replace('\n', "\r\n");
    }
    match format!("{old}{added}").parse::<DocumentMut>() {
        Ok(_) => Ok(added),
        Err(_) => Err("it has `dev-dependencies` or `test` inline: make that a table".into()),
    }
}
