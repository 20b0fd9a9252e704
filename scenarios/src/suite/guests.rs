//! What unwinders inside the guest ask of a case: a library to preload, or a real engine to run on.

use std::path::{Path, PathBuf};

use stepwind_emu::{Launch, Program, load::Binary};
use unwind_core::{Arch, Os, View};

use super::{Case, Plugin, Selection, launch};
use crate::{
    Error,
    recipe::{Recipe, own_architecture},
    yaml::{Origin, Target},
};

fn library_error(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot preload `{}`: {error}", path.display()))
}

impl Selection {
    /// The engine on which scenarios run in place of their models.
    pub(crate) fn real_engine(&self) -> Option<&Recipe> {
        self.recipes().find(|recipe| recipe.is_engine())
    }

    pub(super) fn recipes(&self) -> impl Iterator<Item = &Recipe> {
        self.plugins.iter().filter_map(Plugin::as_recipe)
    }

    /// Whether a scenario runs in a process, which has a root and an environment.
    pub(super) fn needs_process(&self) -> bool {
        !self.preload.is_empty() || self.recipes().next().is_some()
    }

    /// The targets on which its guest unwinders can run.
    pub(crate) fn guest_targets(&self) -> Result<Vec<Target>, Error> {
        if self.preload.is_empty() && self.plugins.iter().all(|plugin| plugin.as_guest().is_none())
        {
            return Ok(Target::all().collect());
        }
        let mut archs: Vec<_> = self.libraries()?.into_iter().map(|library| library.0).collect();
        if let Some(engine) = self.real_engine() {
            if self.plugins.len() + self.unwinders.len() > 1 {
                let name = engine.name();
                return Err(Error::new(format!(
                    "`{name}` is a real engine, and has no unwinder but its own"
                )));
            }
            archs = if self.archs.is_empty() {
                self.architectures_of(engine)
            } else {
                self.archs.clone()
            };
        }
        Ok(Target::all()
            .filter(|it| it.os == Os::Linux && super::admits(&archs, it.arch))
            .collect())
    }

    fn libraries(&self) -> Result<Vec<(Arch, &PathBuf)>, Error> {
        let arch =
            |path| Binary::library_architecture(path).map_err(|error| library_error(path, error));
        self.preload.iter().map(|path| Ok((arch(path)?, path))).collect()
    }

    /// Those that it has a root for, or else this machine's.
    fn architectures_of(&self, engine: &Recipe) -> Vec<Arch> {
        let has_root = |arch: &Arch| match &self.root {
            Some(root) => root.join(format!("usr/lib/{arch}-linux-gnu")).is_dir(),
            None => engine.fetched(*arch).is_some(),
        };
        let archs: Vec<_> = Arch::ALL.into_iter().filter(has_root).collect();
        if archs.is_empty() { Vec::from_iter(own_architecture()) } else { archs }
    }

    pub(super) fn has_script_guest(&self) -> bool {
        self.plugins.iter().filter_map(Plugin::as_guest).any(|guest| guest.view() == View::Script)
    }
}

/// Loads the selection's libraries into a case's program, and those of its adapters.
pub(super) fn preload(program: &mut Program, case: &Case) -> Result<(), Error> {
    let (selection, arch) = (&case.selection, case.target().arch);
    let own = selection.libraries()?.into_iter().filter(|library| library.0 == arch);
    let mut libraries: Vec<_> = own.map(|library| library.1.clone()).collect();
    for adapter in selection.recipes().filter(|recipe| !recipe.is_engine()) {
        libraries.push(adapter.build(arch, adapter.fetched(arch).as_deref())?);
    }
    for path in libraries {
        program.preload(&path).map_err(|error| library_error(&path, error))?;
    }
    let surroundings = program.set_surroundings(selection.root.as_deref(), &selection.env);
    surroundings.map_err(|error| Error::new(error.to_string()))
}

/// The engine's host, with `script` as its input.
pub(super) fn host(engine: &Recipe, script: &[u8], case: &Case) -> Result<Program, Error> {
    let (selection, arch) = (&case.selection, case.target().arch);
    if let Some(flag) =
        launch::flags(selection).find(|flag| !["root", "env", "stdout"].contains(flag))
    {
        return Err(Error::new(format!(
            "`--{flag}` is for a program that is run, and not for a real engine"
        )));
    }
    let root = selection.root.clone().or_else(|| engine.fetched(arch));
    let mut launch = Launch::new(engine.build(arch, root.as_deref())?, [""; 0]);
    (launch.root, launch.input, launch.marks_scripts) = (root, script.into(), true);
    launch.environment = selection.env.iter().map(Into::into).collect();
    launch.stdout.clone_from(&selection.stdout);
    let mut program = launch::load(&launch, &Origin::default())?;
    program.name = case.name().into();
    Ok(program)
}
