//! Finds the guest unwinders in the process, and has their `_init` called.

use crate::{
    code::Symbols,
    linux::ThreadId,
    model::{Launch, Options},
    session::{ending::most_similar, error::Error, modules::Modules},
};

#[derive(Clone, Default)]
pub(in crate::session) struct Functions {
    /// In the order of the subjects.
    pub walks: Vec<u64>,
    pub inits: Vec<u64>,
}

impl Functions {
    pub fn find(options: &Options, modules: &Modules, symbols: &Symbols) -> Result<Self, Error> {
        let start_of = |name: &str| {
            let own = || symbols.live().find(|function| function.name == name);
            modules.start_of(name).or_else(|| Some(own()?.range.start))
        };
        let mut functions = Self::default();
        for name in &options.guests {
            // Two builds of one unwinder would also call each other's functions.
            if modules.is_ambiguous(name) {
                return Err(Error::SeveralGuestFunctions(name.clone()));
            }
            functions.walks.push(start_of(name).ok_or_else(|| {
                // C++ without `extern "C"`.
                let is_overload = |other: &&String| {
                    other.strip_prefix(name).is_some_and(|rest| rest.starts_with('('))
                };
                let overload = symbols.live().map(|function| &function.name).find(is_overload);
                let similar = overload.cloned().or_else(|| most_similar(name, modules, symbols));
                Error::NoGuestFunction { name: name.clone(), similar }
            })?);
            let init = start_of(&format!("{name}_init"));
            functions.inits.extend(init.filter(|init| !functions.inits.contains(init)));
        }
        Ok(functions)
    }
}

/// The dynamic linker only warns of a library that it cannot preload.
pub(in crate::session) fn check_preloaded(launch: &Launch, modules: &Modules) -> Result<(), Error> {
    let names = modules.names();
    let mut preloads = launch.preloads();
    let missing = preloads.find(|(_, guest)| !names.iter().any(|name| guest.ends_with(name)));
    missing.map_or(Ok(()), |(host, _)| Err(Error::NotPreloaded(host.into())))
}

/// In a launched program each `_init` runs as a signal's handler, where judging is about to start.
#[derive(Default)]
pub(in crate::session) struct Inits {
    /// The thread and the sp that the one that is running has interrupted.
    interrupted: Option<(ThreadId, u64)>,
    called: usize,
}

impl Inits {
    pub fn is_running(&self) -> bool {
        self.interrupted.is_some()
    }

    /// A thread is at the function with which judging starts. Gives the one to call first.
    pub fn next(&mut self, functions: &Functions, here: (ThreadId, u64)) -> Option<u64> {
        self.interrupted.take_if(|interrupted| *interrupted == here);
        let next = functions.inits.get(self.called).filter(|_| !self.is_running())?;
        (self.interrupted, self.called) = (Some(here), self.called + 1);
        Some(*next)
    }
}
