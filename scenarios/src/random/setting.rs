//! What generated scenarios have in common.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use unwind_core::{Arch, Os};

use crate::{
    Error,
    engine::{Engine, Shape},
    files::{Document, Shelf},
    registry::{self, Instance},
    schema::Scenario,
    suite::{Selection, admits},
    yaml::{Origin, Target},
};

/// The unwinders that JIT code needs no unwind tables for, on any system.
const NEED_NO_TABLES: [&str; 3] = ["jit", "gecko", "frame-pointer"];

/// Everything that generated scenarios say apart from their functions, and how they are run.
#[derive(Debug)]
pub(super) struct Setting {
    /// It selects no target, since each scenario has its own.
    pub selection: Selection,
    /// The engine, for each target that scenarios are made for. There is at least one.
    pub engines: Vec<(Target, Engine)>,
    /// Its shapes on each of those, unless it fails its check there.
    shapes: Vec<(Target, Vec<Shape>)>,
    /// The names under which scenarios expect `known`.
    pub unwinders: Vec<String>,
    /// Those of them that are not `jit` under some name.
    pub with_native_frames: Vec<String>,
    /// Whether JIT code gets unwind tables.
    pub tables: bool,
    file: Document,
}

impl Setting {
    pub fn new(mut selection: Selection) -> Result<Self, Error> {
        let default = || Document::find(Shelf::Engines, Scenario::DEFAULT_ENGINE);
        let file = selection.engine.take().map_or_else(default, Ok)?;
        if !selection.names_unwinders() {
            selection.unwinders = default_unwinders(&file)?;
        }
        let models = selection.plugins.iter().filter_map(|plugin| plugin.like.as_ref());
        let named: Vec<_> = selection.unwinders.iter().chain(models).cloned().collect();
        let others = selection.plugins.iter().filter(|plugin| plugin.like.is_none());
        let others: Vec<_> = others.map(|plugin| plugin.name.clone()).collect();

        let is_real = selection.real_engine().is_some();
        let (mut engines, mut tables) = (Vec::new(), !others.is_empty() && !is_real);
        let mut with_native_frames = [&named[..], &others].concat();
        let possible = selection.guest_targets()?.into_iter();
        for target in possible.filter(|target| admits(&selection.archs, target.arch)) {
            let tree = file.tree(target)?;
            let instances = tree.get("unwinders").cloned().unwrap_or_default();
            let mut suits = others.is_empty() || target.os == Os::default();
            for name in &named {
                let instance = Instance::named(&instances, name, &Origin::default())?;
                suits &= works_on(instance.built_in(), target);
                with_native_frames.retain(|other| other != name || instance.built_in() != "jit");
                tables |= !NEED_NO_TABLES.contains(&instance.built_in());
            }
            if selection.systems.contains(&target.os) || selection.systems.is_empty() && suits {
                engines.push((target, tree.read()?));
            }
        }
        let unwinders = [named, others].concat();
        if engines.is_empty() {
            let names = unwinders.join("`, `");
            if selection.plugins.iter().any(|plugin| plugin.as_guest().is_some()) {
                return Err(Error::new(format!("no selected target can run all of `{names}`")));
            }
            return Err(Error::new(format!("no one system has the tables of all of `{names}`")));
        }
        let (archs, systems, engine) = (Vec::new(), Vec::new(), Some(file.clone()));
        let selection = Selection { archs, systems, engine, ..selection };
        let shapes = |(target, engine): &(Target, Engine)| {
            Some((*target, engine.check(target.arch, target.os).ok()?))
        };
        let shapes = engines.iter().filter_map(shapes).collect();
        Ok(Self { selection, engines, shapes, unwinders, with_native_frames, tables, file })
    }

    pub fn engine(&self, target: Target) -> Result<&Engine, Error> {
        let found = self.engines.iter().find(|(other, _)| *other == target);
        found
            .map(|(_, engine)| engine)
            .ok_or_else(|| Error::new(format!("{target} is not selected")))
    }

    pub fn shapes(&self, target: Target) -> Option<&[Shape]> {
        self.shapes.iter().find(|(other, _)| *other == target).map(|(_, shapes)| &shapes[..])
    }

    /// What a scenario calls the engine: its built-in name, its path from `folder`, or else its
    /// absolute path.
    pub fn engine_reference(&self, folder: Option<&Path>) -> String {
        let Some(source) = self.file.source().filter(|source| !source.built_in) else {
            return self.file.name().into();
        };
        let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let path = real(&source.path);
        folder.map_or(path.clone(), |folder| relative(&path, &real(folder))).display().to_string()
    }
}

/// An engine that keeps no state for a profiler can only be walked by its tables. `gecko` places
/// frames by their activations.
fn default_unwinders(file: &Document) -> Result<Vec<String>, Error> {
    let engine: Engine = file.tree(Target { arch: Arch::X86_64, os: Os::default() })?.read()?;
    let has_activations = engine.fields().profiling_activation.is_some();
    let names: &[&str] = match (has_activations, engine.can_be_walked()) {
        (true, _) => &["jit", "gecko"],
        (false, true) => &["jit"],
        (false, false) => &["dwarf"],
    };
    Ok(names.iter().map(|&name| name.into()).collect())
}

/// The way from the folder `from` to `path`. Both are absolute.
fn relative(path: &Path, from: &Path) -> PathBuf {
    let shared = path.components().zip(from.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

fn works_on(built_in: &str, Target { arch, os }: Target) -> bool {
    match built_in {
        "framehop" => (arch, os) != (Arch::Aarch64, Os::Windows),
        "sframe" => os == Os::Linux,
        _ => NEED_NO_TABLES.contains(&built_in) || built_in == registry::system_unwinder(os),
    }
}
