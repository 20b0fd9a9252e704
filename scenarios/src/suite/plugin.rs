//! An unwinder that is not built in.

use std::{fmt, sync::Arc};

use stepwind_emu::external::UnwinderCommand;
use unwind_core::Unwinder;

use crate::Error;

type Factory = dyn Fn() -> Result<Box<dyn Unwinder>, Error> + Send + Sync;

/// Makes a fresh unwinder for each case. It must do what a scenario expects under its name, or
/// else be exact.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) name: String,
    pub(crate) like: Option<String>,
    pub(super) make: Arc<Factory>,
}

impl Plugin {
    /// A Rust type.
    pub fn new<U: Unwinder + 'static>(
        name: impl Into<String>,
        make: impl Fn() -> U + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), like: None, make: Arc::new(move || Ok(Box::new(make()))) }
    }

    /// Another process.
    pub fn command(command: UnwinderCommand) -> Self {
        let name = command.name();
        let make = move || match command.start() {
            Ok(unwinder) => Ok(Box::new(unwinder) as Box<dyn Unwinder>),
            Err(error) => Err(Error::new(error.to_string())),
        };
        Self { name, like: None, make: Arc::new(make) }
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
