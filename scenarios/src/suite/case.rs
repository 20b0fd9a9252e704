//! One input on one target.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use indexmap::{IndexMap, IndexSet};
use stepwind_emu::{
    Run,
    load::{Binary, Format},
};
use unwind_core::{Arch, Os};

use super::{
    Compiled, Selection,
    compiled::engine_file,
    input::{Content, Input},
    launch,
    selection::{admits, first_given},
    subjects,
};
use crate::{
    Error,
    export::Script,
    files::{Document, Location},
    recipe::Recipe,
    registry,
    schema::Scenario,
    yaml::{Located, Target},
};

/// The keys that decide which cases a scenario has.
pub(super) const HEADER: [&str; 5] = ["arch", "os", "binary", "run", "root"];

/// One scenario or binary on one target. An input that cannot be read is one case, which fails.
#[derive(Clone, Debug)]
pub struct Case {
    input: Arc<Input>,
    target: Target,
    /// The selection, less the unwinders that have nothing to do with this case.
    pub(super) selection: Arc<Selection>,
    /// The input of a program that it runs. A pipe can be read only once.
    pub(super) stdin: OnceLock<Result<Arc<[u8]>, Error>>,
}

impl Case {
    /// The name that reports give it.
    pub fn name(&self) -> &str {
        &self.input.name
    }

    /// The path or built-in name that stands for its input alone.
    pub fn reference(&self) -> &str {
        &self.input.reference
    }

    /// Its architecture and system.
    pub fn target(&self) -> Target {
        self.target
    }

    /// What its file says for its target, with the selection's entry and arguments. A binary on
    /// its own is a scenario that says nothing else.
    pub fn scenario(&self) -> Result<Scenario, Error> {
        let mut scenario = match self.input.content.as_ref().map_err(Error::clone)? {
            Content::Scenario(document) => Scenario::read(document, self.target)?,
            Content::Binary(path) => {
                Scenario { binary: Some(path.display().to_string().into()), ..Scenario::default() }
            }
            Content::Script(_) => Scenario::default(),
            Content::Command(words) => {
                Scenario { run: Some(words.clone().into()), ..Scenario::default() }
            }
        };
        if let Some(entry) = &self.selection.entry {
            scenario.entry = Some(entry.clone().into());
        }
        if !self.selection.args.is_empty() {
            scenario.args = self.selection.args.clone().into();
        }
        Ok(scenario)
    }

    pub(super) fn content(&self) -> Option<&Content> {
        self.input.content.as_ref().ok()
    }

    pub(super) fn is_of(&self, input: &Arc<Input>) -> bool {
        Arc::ptr_eq(&self.input, input)
    }

    pub(super) fn was_named(&self) -> bool {
        !self.input.found
    }

    /// Builds or loads its program.
    pub fn compile(&self) -> Result<Compiled, Error> {
        Compiled::new(self)
    }

    /// Compiles and runs it. If it does not compile, there is one run, which holds the error.
    pub fn run(&self) -> Vec<Run> {
        self.run_on(1)
    }

    pub(super) fn run_on(&self, threads: usize) -> Vec<Run> {
        self.compile().and_then(|compiled| compiled.run_on(threads)).unwrap_or_else(|error| {
            vec![self.selection.failed_run(self.name(), self.target, &error)]
        })
    }

    /// Its scenario as JavaScript, for the engine of this recipe.
    pub fn script(&self, recipe: &Recipe) -> Result<Script, Error> {
        let scenario = self.scenario()?;
        if scenario.is_binary() {
            return Err(Script::refusal(&scenario.origin, "a binary or a program"));
        }
        let file = engine_file(&scenario, self.selection.engine.as_ref())?.tree(self.target)?;
        let (chain, engine) =
            (scenario.chain(self.name(), self.target)?, scenario.change(&file).0.read()?);
        Script::of_scenario(&scenario, &chain, &engine, recipe)
    }

    /// Of the scenarios that were found, and not named, drops those that a real engine cannot be
    /// asked for. Says which those are, for each reason.
    pub(super) fn drop_inexpressible(cases: &mut Vec<Self>) -> Vec<String> {
        let mut dropped = IndexMap::<String, IndexSet<String>>::new();
        cases.retain(|case| {
            let engine = case.selection.real_engine().filter(|_| case.input.found);
            let error = engine.and_then(|engine| case.script(engine).err());
            let Some(error) = error.filter(Script::is_refusal) else { return true };
            dropped.entry(error.message().into()).or_default().insert(case.name().into());
            false
        });
        let note = |(why, names): (String, IndexSet<String>)| {
            format!("{why}, so these are left out: {}", Vec::from_iter(names).join(", "))
        };
        dropped.into_iter().map(note).collect()
    }

    /// An input, and its cases on those of the `possible` targets that it has.
    pub(super) fn all(
        mut input: Input,
        selection: &Arc<Selection>,
        possible: &[Target],
    ) -> (Arc<Input>, Vec<Self>) {
        let targets = targets(&input, selection, possible).unwrap_or_else(|error| {
            input.content = Err(error);
            let arch = selection.archs.first().copied().unwrap_or(Arch::X86_64);
            vec![Target { arch, os: selection.systems.first().copied().unwrap_or_default() }]
        });
        let input = Arc::new(input);
        let case = |target| Self {
            input: input.clone(),
            target,
            selection: selection.clone(),
            stdin: OnceLock::new(),
        };
        let cases = targets.into_iter().map(case).collect();
        (input, cases)
    }

    /// Of the scenarios that were found, and not named, keeps those that a selected unwinder has to
    /// do with: an instance only runs where it is defined, and a plug-in where its model does.
    pub(super) fn keep_relevant(cases: Vec<Self>, selection: &Selection) -> Vec<Self> {
        if selection.unwinders.iter().all(|name| registry::is_built_in(name))
            && selection.plugins.iter().all(|plugin| plugin.like.is_none())
        {
            return cases;
        }
        let scenarios: Vec<_> = cases.iter().map(|case| case.scenario().ok()).collect();
        let mut instances = selection.unwinders.clone();
        instances.retain(|name| {
            !registry::is_built_in(name)
                && scenarios.iter().flatten().any(|scenario| scenario.unwinders.contains_key(name))
        });
        let narrow = |(case, scenario): (Self, Option<Scenario>)| {
            let Some(scenario) = scenario.filter(|_| case.input.found) else { return Some(case) };
            let checked = subjects::checked_by(&scenario, case.target);
            let mut kept = selection.clone();
            kept.unwinders
                .retain(|name| !instances.contains(name) || scenario.unwinders.contains_key(name));
            kept.plugins.retain(|plugin| {
                let is_checked = |name: &String| checked.iter().any(|checked| **checked == *name);
                is_checked(&plugin.name) || plugin.like.as_ref().is_none_or(is_checked)
            });
            let is_relevant = kept.names_unwinders() || kept.keeps_listed;
            is_relevant.then(|| Self { selection: Arc::new(kept), ..case })
        };
        cases.into_iter().zip(scenarios).filter_map(narrow).collect()
    }
}

fn targets(
    input: &Input,
    selection: &Selection,
    possible: &[Target],
) -> Result<Vec<Target>, Error> {
    let mut targets = match input.content.as_ref().map_err(Error::clone)? {
        Content::Scenario(document) => scenario_targets(document, input.found, selection)?,
        Content::Binary(path) => binary_targets(&open_binary(&path.display().to_string().into())?),
        Content::Script(_) if selection.real_engine().is_some() => possible.to_vec(),
        Content::Script(path) => {
            return Err(Error::new(format!(
                "`{}` is a script, which runs only under --real-engine",
                path.display()
            )));
        }
        Content::Command(words) => {
            vec![command_target(&words.clone().into(), &Scenario::default(), selection)?]
        }
    };
    let available: Vec<_> = targets.iter().map(Target::to_string).collect();
    targets.retain(|target| {
        admits(&selection.archs, target.arch) && admits(&selection.systems, target.os)
    });
    if targets.is_empty() && !input.found {
        let (name, available) = (&input.reference, available.join(" and "));
        return Err(Error::new(format!("`{name}` is for {available} only")));
    }
    let wanted: Vec<_> = targets.iter().map(Target::to_string).collect();
    targets.retain(|target| possible.contains(target));
    if targets.is_empty() && !input.found {
        let possible: Vec<_> = possible.iter().map(Target::to_string).collect();
        return Err(Error::new(format!(
            "`{}` is for {}, and the guest unwinder for {}",
            input.reference,
            wanted.join(" and "),
            possible.join(" and ")
        )));
    }
    Ok(targets)
}

pub(super) fn scenario_targets(
    document: &Document,
    found: bool,
    selection: &Selection,
) -> Result<Vec<Target>, Error> {
    let (header, mut targets, mut origin) = (document.only(&HEADER), Vec::new(), None);
    for target in Target::all() {
        let scenario = Scenario::read(&header, target)?;
        let (archs, systems) = (scenario.arch.as_deref(), scenario.os.as_deref());
        let is_allowed = archs.is_none_or(|archs| archs.contains(&target.arch))
            && systems.is_none_or(|systems| systems.contains(&target.os));
        let fits = if let Some(command) = &scenario.run {
            is_allowed
                && target.os == Os::Linux
                && command_target(command, &scenario, selection)? == target
        } else if let Some(path) = &scenario.binary {
            is_allowed && binary_targets(&open_binary(path)?).contains(&target)
        } else if header.has("binary") || header.has("run") {
            false
        } else {
            in_force(archs, &selection.archs, &Arch::ALL, found).contains(&target.arch)
                && in_force(systems, &selection.systems, &[Os::default()], found)
                    .contains(&target.os)
        };
        targets.extend(fits.then_some(target));
        origin =
            scenario.arch.map(|arch| arch.origin).or(scenario.os.map(|os| os.origin)).or(origin);
    }
    if targets.is_empty() {
        let message = "`arch`, `os` and `binary` leave no target to run on";
        return Err(Error::at(&origin.unwrap_or_default(), message));
    }
    Ok(targets)
}

/// The list that decides. A scenario that was merely found keeps what it states.
fn in_force<T: Copy + PartialEq>(
    stated: Option<&Vec<T>>,
    selected: &[T],
    default: &[T],
    found: bool,
) -> Vec<T> {
    match stated {
        Some(stated) if found || selected.is_empty() => stated.clone(),
        _ => first_given(selected, default),
    }
}

fn command_target(
    command: &Located<Vec<String>>,
    scenario: &Scenario,
    selection: &Selection,
) -> Result<Target, Error> {
    let program = launch::load(&launch::find(command, scenario, selection)?, &command.origin)?;
    Ok(Target { arch: program.process.arch, os: Os::Linux })
}

fn binary_targets(binary: &Binary) -> Vec<Target> {
    let os = match binary.format() {
        Format::Pe => Os::Windows,
        Format::MachO => Os::Macos,
        _ => Os::Linux,
    };
    binary.architectures().iter().map(|&arch| Target { arch, os }).collect()
}

pub(super) fn open_binary(path: &Located<String>) -> Result<Binary, Error> {
    let location = Location::beside(&path.origin, Path::new(path.as_str()));
    Binary::open(&location.path)
        .map_err(|error| Error::at(&path.origin, format!("{}: {error}", location.path.display())))
}
