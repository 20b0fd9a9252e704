//! An unwinder that is not built in.

use std::{fmt, sync::Arc};

use stepwind_emu::{GuestUnwinder, Subject, external::UnwinderCommand};
use unwind_core::Unwinder;

use crate::{Error, recipe::Recipe};

type Factory = dyn Fn() -> Result<Box<dyn Unwinder>, Error> + Send + Sync;

#[derive(Clone)]
enum Source {
    Factory(Arc<Factory>),
    /// With the recipe for the library or the host that has the function.
    Guest(GuestUnwinder, Option<Recipe>),
}

/// Makes a fresh unwinder for each case. It must do what a scenario expects under its name, or
/// else be exact.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) name: String,
    pub(crate) like: Option<String>,
    source: Source,
    allows_known: bool,
}

impl Plugin {
    /// A Rust type.
    pub fn new<U: Unwinder + 'static>(
        name: impl Into<String>,
        make: impl Fn() -> U + Send + Sync + 'static,
    ) -> Self {
        Self::of(name, Source::Factory(Arc::new(move || Ok(Box::new(make())))))
    }

    /// Another process.
    pub fn command(command: UnwinderCommand) -> Self {
        let name = command.name();
        let make = move || match command.start() {
            Ok(unwinder) => Ok(Box::new(unwinder) as Box<dyn Unwinder>),
            Err(error) => Err(Error::new(error.to_string())),
        };
        Self::of(name, Source::Factory(Arc::new(make)))
    }

    /// A function of the program, or of a library in [`Selection::preload`](super::Selection::preload).
    pub fn guest(unwinder: GuestUnwinder) -> Self {
        Self::of(unwinder.function().to_owned(), Source::Guest(unwinder, None))
    }

    /// The unwinder that a recipe builds. If that is a real engine's, each scenario runs on that
    /// engine, and it must be the only one.
    pub fn recipe(recipe: Recipe) -> Self {
        let function = recipe.any_keys().unwinder.clone();
        let form = if recipe.is_engine() { GuestUnwinder::of_scripts } else { GuestUnwinder::new };
        Self::of(recipe.name().to_owned(), Source::Guest(form(function), Some(recipe)))
    }

    fn of(name: impl Into<String>, source: Source) -> Self {
        Self { name: name.into(), like: None, source, allows_known: false }
    }

    /// Allows it the `known` faults of its recipe, in a scenario that expects nothing under its name.
    #[must_use]
    pub fn allowing_known(self) -> Self {
        Self { allows_known: true, ..self }
    }

    pub(crate) fn allows_known(&self) -> bool {
        self.allows_known
    }

    pub(crate) fn as_guest(&self) -> Option<&GuestUnwinder> {
        if let Source::Guest(unwinder, _) = &self.source { Some(unwinder) } else { None }
    }

    pub(crate) fn as_recipe(&self) -> Option<&Recipe> {
        if let Source::Guest(_, recipe) = &self.source { recipe.as_ref() } else { None }
    }

    pub(super) fn subject(&self) -> Result<Subject<'static>, Error> {
        Ok(match &self.source {
            Source::Factory(make) => Subject::new(&self.name, make()?),
            Source::Guest(unwinder, _) => Subject::guest(&self.name, unwinder.clone()),
        })
    }

    /// Holds it to being no worse than `unwinder`: it runs on the scenarios that check that one, and
    /// may have the faults that they expect of it, but need not.
    #[must_use]
    pub fn like(self, unwinder: impl Into<String>) -> Self {
        Self { like: Some(unwinder.into()), ..self }
    }

    /// The name that reports and expectations give it.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plugin").field("name", &self.name).field("like", &self.like).finish()
    }
}
