//! Turns what a traced process maps into modules of the code map.

use std::{
    collections::VecDeque,
    ops::Range,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use rangemap::RangeSet;

use super::Session;
use crate::{
    code::Event,
    load::Mapping,
    model::Launch,
    session::{
        error::Error,
        modules::{Modules, read_host},
    },
    tracee::{
        Tracee,
        ptrace::{Pid, Text, Traced},
    },
};

const VDSO: &str = "[vdso]";
/// Enough for the dynamic linker's search for one library.
const MOST_TRIED: usize = 256;

pub(super) struct Mappings {
    /// Each file that the process has opened to read, and the path by which it last did.
    opened: IndexMap<PathBuf, PathBuf>,
    tried: VecDeque<(PathBuf, bool)>,
    executable: RangeSet<u64>,
}

impl Mappings {
    pub(super) fn new(launch: &Launch) -> Self {
        let opened = [(launch.file.clone(), launch.program.clone())].into();
        Self { opened, tried: VecDeque::new(), executable: RangeSet::new() }
    }

    pub(super) fn note_open(&mut self, path: PathBuf, file: Option<PathBuf>) {
        self.tried.push_back((path.clone(), file.is_some()));
        self.tried.drain(..self.tried.len().saturating_sub(MOST_TRIED));
        self.opened.extend(file.map(|file| (file, path)));
    }

    pub(super) fn opened(&self) -> impl Iterator<Item = PathBuf> {
        self.opened.keys().cloned()
    }

    pub(super) fn tried(&self) -> impl Iterator<Item = (&Path, bool)> {
        self.tried.iter().map(|(path, has_opened)| (path.as_path(), *has_opened))
    }

    /// A module is known by the name that was asked for, which may be a link's.
    fn name(&self, file: &Path) -> String {
        let path = self.opened.get(file).map_or(file, PathBuf::as_path);
        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Session<'_, '_, '_> {
    pub(super) fn unmap(&mut self, range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        let had_code = self.mappings.executable.overlaps(&range);
        self.mappings.executable.remove(range.clone());
        self.code.apply(Event::Changed(range.clone()));
        self.process.unmap((range, had_code), &mut self.code, &mut self.generated);
    }

    pub(super) fn protect(
        &mut self,
        (range, is_code): (Range<u64>, bool),
        thread: Pid,
        traced: &Traced,
    ) -> Result<(), Error> {
        self.code.apply(Event::Changed(range.clone()));
        if is_code { self.map(range, thread, traced) } else { Ok(()) }
    }

    /// Adds the modules that start in `range`: the program first, and the vDSO last.
    pub(super) fn map(
        &mut self,
        range: Range<u64>,
        thread: Pid,
        traced: &Traced,
    ) -> Result<(), Error> {
        let (entry, mut texts) = (self.process.entry, traced.texts(thread, &range)?);
        texts.sort_by_key(|text| (!text.range.contains(&entry), text.file.is_none()));
        for Text { range, file } in texts {
            self.mappings.executable.insert(range.clone());
            let name = file.as_ref().map_or(VDSO.into(), |file| self.mappings.name(&file.0));
            if Modules::has(&name, range.start, &self.code) {
                continue;
            }
            let (path, offset) = file.clone().unwrap_or((VDSO.into(), 0));
            let bytes = match file {
                // A library may have been deleted. Generated code is in a file that was never opened.
                Some(_) => {
                    let is_opened = self.mappings.opened.contains_key(&path);
                    let deleted =
                        || read_host(&traced.descriptor_of(thread, &path).filter(|_| is_opened)?);
                    read_host(&path).or_else(deleted).unwrap_or_default()
                }
                None => {
                    let mut image = vec![0; (range.end - range.start) as usize];
                    traced.thread(thread).read_some(range.start, &mut image).to_vec()
                }
            };
            let (address, is_program) = (range.start, range.contains(&entry));
            let (name, path, bytes) = (&name, &path, &bytes);
            let mapping =
                Mapping { name, path, bytes, offset, address, is_program, read: &read_host };
            if let Some(module) = self.process.modules.add(&mapping, &mut self.code)? {
                self.process.window.map(module, is_program.then_some(entry), &mut self.code);
                self.generated.watch(&module.functions, &mut self.code);
            }
        }
        Ok(())
    }
}
