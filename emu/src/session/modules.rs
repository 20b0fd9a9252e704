//! Turns the files that a process maps into modules of the code map.

use std::{fs, ops::Range, path::Path};

use super::error::Error;
use crate::{
    code::{Code, Event},
    linux::{Awaited, Kernel},
    load::{LoadError, MAX_FILE_SIZE, Mapped, Mapping},
    model::Launch,
    tracee::unicorn::MappedFile,
};

#[derive(Default)]
pub(super) struct Modules {
    /// Those that are there now.
    mapped: Vec<Mapped>,
    /// Of all that there have been, in the order in which they came.
    names: Vec<String>,
    /// Whether the second of them is the program's interpreter.
    pub(super) has_interpreter: bool,
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

fn contents(file: &MappedFile) -> Result<Vec<u8>, LoadError> {
    if file.length > MAX_FILE_SIZE {
        return Err(LoadError::TooLarge {
            what: "the file",
            size: file.length,
            limit: MAX_FILE_SIZE,
        });
    }
    let mut bytes = vec![0; file.length as usize];
    file.contents.read(0, &mut bytes).map_err(|error| LoadError::Emulator(error.to_string()))?;
    Ok(bytes)
}

/// A regular file of the host's that is within the limit on size.
pub(super) fn read_host(path: &Path) -> Option<Vec<u8>> {
    let size = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len();
    (size <= MAX_FILE_SIZE).then(|| fs::read(path).ok())?
}

impl Modules {
    /// For a process whose executable is no file to read.
    pub(super) fn of_libraries() -> Self {
        Self { names: vec![String::new()], ..Self::default() }
    }

    /// Takes note that the part of `file` from `offset` on can be run at `address`. Gives the
    /// module if it is a new one, and whether that is the program.
    pub(super) fn map(
        &mut self,
        (file, offset, address): (&MappedFile, u64, u64),
        (kernel, launch): (&Kernel, &Launch),
        code: &mut Code,
    ) -> Result<Option<(&Mapped, bool)>, Error> {
        if Self::has(&file.name, address, code) {
            return Ok(None);
        }
        let is_program = self.names.is_empty();
        let read = |path: &Path| match kernel.file(path) {
            Some(file) => contents(&file).ok(),
            // The debug file of a program that is outside the root lies outside it too.
            None if is_program && launch.inside_root(&launch.file).is_none() => read_host(path),
            None => None,
        };
        let unreadable = |error| Error::Module(file.path.clone(), error);
        let (name, path, bytes) = (&file.name, &file.path, &contents(file).map_err(unreadable)?);
        let mapping = Mapping { name, path, bytes, offset, address, is_program, read: &read };
        Ok(self.add(&mapping, code)?.map(|mapped| (mapped, is_program)))
    }

    /// Whether `address` is in a module of this name already.
    pub(super) fn has(name: &str, address: u64, code: &Code) -> bool {
        code.symbols.module_at(address).is_some_and(|module| module.name == name)
    }

    /// Gives the module that a mapping starts, if it starts one.
    pub(super) fn add(
        &mut self,
        mapping: &Mapping<'_>,
        code: &mut Code,
    ) -> Result<Option<&Mapped>, Error> {
        let mapped = Mapped::read(mapping, code.symbols.process().arch);
        let unreadable = |error| Error::Module(mapping.path.into(), error);
        let Some(mapped) = mapped.map_err(unreadable)? else { return Ok(None) };
        code.apply(Event::Mapped(mapped.module.clone()));
        code.apply(Event::Added(mapped.functions.clone()));
        if !self.names.iter().any(|name| name == mapping.name) {
            self.names.push(mapping.name.into());
        }
        self.mapped.push(mapped);
        Ok(self.mapped.last())
    }

    /// A module goes with any of its code, but not with what was first mapped to keep its
    /// place. Returns the ranges in which code has gone.
    pub(super) fn unmap(
        &mut self,
        range: Range<u64>,
        had_code: bool,
        code: &mut Code,
    ) -> Vec<Range<u64>> {
        let is_all = |own: &Range<u64>| range.start <= own.start && own.end <= range.end;
        let gone = self.mapped.extract_if(.., |mapped| {
            had_code && mapped.code.iter().any(|c| overlap(c, &range))
                || is_all(&mapped.module.range)
        });
        let mut gone: Vec<_> = gone.map(|mapped| mapped.module.range).collect();
        if !self.mapped.iter().any(|mapped| overlap(&mapped.module.range, &range)) {
            gone.push(range);
        }
        gone.iter().for_each(|range| code.apply(Event::Unmapped(range.clone())));
        gone
    }

    /// Where a function starts. Of several, it is the one that was mapped first.
    pub(super) fn start_of(&self, name: &str) -> Option<u64> {
        let mut starts = self.mapped.iter().flat_map(|mapped| mapped.starts_of(name));
        starts.find_map(|(start, is_resolver)| (!is_resolver).then_some(start))
    }

    /// Whether more than one has a function of this name.
    pub(super) fn is_ambiguous(&self, name: &str) -> bool {
        self.mapped.iter().filter(|mapped| !mapped.starts_of(name).is_empty()).count() > 1
    }

    pub(super) fn name_variable(&self, address: u64) -> String {
        let name = self.mapped.iter().find_map(|mapped| mapped.variable_at(address));
        name.map_or(format!("{address:#x}"), |name| format!("`{name}`"))
    }

    /// The words that follow "waits".
    pub(super) fn describe(&self, awaited: &Awaited) -> String {
        let name = |at| self.name_variable(at);
        match awaited {
            Awaited::Lock(at, Some(holder)) => {
                format!("for the lock {}, which {holder} holds", name(*at))
            }
            Awaited::Lock(at, None) | Awaited::Futex { address: at, .. } => {
                format!("on the futex {}, and no thread is left to wake it", name(*at))
            }
            Awaited::End(thread) => format!("for {thread} to end"),
            Awaited::Descriptors(what) => what.clone(),
            Awaited::Time => "for a time that never comes".into(),
            Awaited::Signal => "for a signal".into(),
        }
    }

    /// The program, its libraries, and then its interpreter.
    pub(super) fn names(&self) -> Vec<String> {
        let mut names = self.names.clone();
        if self.has_interpreter && names.len() > 1 {
            names[1..].rotate_left(1);
        }
        names
    }
}
