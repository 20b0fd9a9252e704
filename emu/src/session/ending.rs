//! Decides whether a launched program ended as it should, and if not says all that is known of why.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use unwind_core::{Location, View};

use super::{error::Error, modules::Modules, process::Process, threads::Threads};
use crate::{
    code::Symbols,
    judge::is_marked,
    linux::{self, Record, ThreadId},
    model::{Launch, Options, Subject, is_same_file},
};

const MOST_FRAMES: usize = 8;
/// The dynamic linker tries these beneath each of its folders.
const VARIANTS: [&str; 7] = ["glibc-hwcaps", "tls", "x86_64", "haswell", "aarch64", "atomics", "."];

/// A process that will run no further.
pub(super) struct Ending<'a> {
    pub(super) process: &'a Process<'a>,
    pub(super) threads: &'a Threads<'a>,
    pub(super) last_fault: Option<&'a Error>,
    pub(super) record: Record<'a>,
    pub(super) symbols: &'a Symbols,
}

impl Ending<'_> {
    /// The error of a run that has come to `end` after so many stops, and the output to save.
    /// `None` is the end of a run that an observer has cut short, which has no whole output.
    pub(super) fn conclude(
        &self,
        (end, stops): (Result<Option<u8>, Error>, u64),
        options: &Options,
        subjects: &[Subject<'_>],
    ) -> (Option<Error>, Option<(PathBuf, Vec<u8>)>) {
        let mut output = None;
        let saved =
            if matches!(end, Ok(None)) { Ok(()) } else { self.output().map(|it| output = it) };
        let check = |status| self.check((status, stops), options, subjects);
        let checked = end.and_then(|status| status.map_or(Ok(()), check));
        (checked.and(saved).err().map(|error| self.explain(error, options)), output)
    }

    /// What to save, and where.
    fn output(&self) -> Result<Option<(PathBuf, Vec<u8>)>, Error> {
        let was_read = |path: &Path| self.record.opened.iter().any(|file| is_same_file(file, path));
        match self.process.launch.stdout.clone().filter(|_| self.process.has_entered) {
            Some(path) if was_read(&path) => Err(Error::OutputIsInput(path)),
            path => Ok(path.map(|path| (path, self.record.output.kept().to_vec()))),
        }
    }

    /// Checks a process that has exited.
    fn check(
        &self,
        (status, stops): (u8, u64),
        options: &Options,
        subjects: &[Subject<'_>],
    ) -> Result<(), Error> {
        let (launch, window) = (self.process.launch, &self.process.window);
        if !self.process.has_entered {
            let missing =
                missing_library(&self.record, &self.process.modules, launch, self.symbols);
            return Err(missing.unwrap_or(Error::NeverEntered(status)));
        } else if status != launch.expect_exit {
            return Err(match launch.expect_exit {
                0 if launch.marks_scripts => Error::HostStatus(status),
                expected => Error::Status { status, expected },
            });
        }
        let faults = subjects.iter().flat_map(|subject| &subject.expectation.faults);
        let process = self.symbols.process();
        let faults = faults.filter(|fault| {
            options
                .samplers
                .iter()
                .any(|&sampler| fault.applies_to(process.arch, process.os, sampler))
        });
        let chosen = options.only.iter().chain(&options.skip).map(|name| (name.as_str(), true));
        let mut names =
            chosen.chain(faults.flat_map(|fault| fault.names()).map(|name| (name, false)));
        let unknown = names.find(|&(name, may_be_module)| !self.knows(name, may_be_module));
        let from = launch.first_judged();
        match from.filter(|_| !window.has_function).or(unknown.map(|unknown| unknown.0)) {
            Some(name)
                if Some(name) == from && !self.knows(name, false) && self.knows(name, true) =>
            {
                Err(Error::FromModule(name.into()))
            }
            Some(name) => Err(Error::UnknownName {
                name: name.into(),
                similar: most_similar(name, &self.process.modules, self.symbols),
            }),
            None if stops == 0 => Err(Error::NeverCalled(from.unwrap_or("main").into())),
            None => Ok(()),
        }
    }

    fn knows(&self, name: &str, may_be_module: bool) -> bool {
        // The guest need not have written any code for this name to be meant.
        name == "<code>"
            || !may_be_module && self.process.marked_names.iter().any(|it| is_marked(name, it))
            || self.symbols.all().any(|id| {
                let function = self.symbols.function(id);
                function.is_called(name)
                    || may_be_module && self.symbols.answers_to(id, name)
                    || !may_be_module && function.regions.iter().any(|region| region.name == name)
            })
    }

    /// The error, with where the threads were and what the program printed last.
    fn explain(&self, error: Error, options: &Options) -> Error {
        let mut notes = Vec::new();
        match &error {
            Error::Kernel(linux::Error::Deadlock(waits) | linux::Error::Restless(_, waits)) => {
                for (thread, awaited) in waits {
                    notes
                        .push(format!("{thread} waits {}", self.process.modules.describe(awaited)));
                    notes.extend(self.stack(*thread).map(|stack| format!("  in {stack}")));
                }
            }
            Error::Kernel(_)
            | Error::At { .. }
            | Error::TooManyStops { .. }
            | Error::TooManyUnjudged { .. } => {
                let thread = self.threads.running.id;
                notes.extend(self.stack(thread).map(|stack| format!("{thread} is in {stack}")));
            }
            Error::UnknownName { .. }
            | Error::FromModule(_)
            | Error::NoGuestFunction { .. }
            | Error::OutputIsInput(_)
            | Error::Explained { .. } => {
                return error;
            }
            _ => {}
        }
        notes.extend(
            self.last_fault.map(|fault| format!("the last fault that a handler took: {fault}")),
        );
        let (unknown, lines) = (&self.record.unknown_calls, self.record.output.last_lines());
        if !unknown.is_empty() {
            notes.push(format!("these system calls got ENOSYS: {}", unknown.join(", ")));
        }
        if !lines.is_empty() {
            notes.push("the last that it printed:".into());
            notes.extend(lines.iter().map(|line| format!("  {line}")));
        }
        if error.needs_processor() && self.process.launch.can_be_native(self.symbols.process().arch)
        {
            notes.push(match &options.native_command {
                Some(command) => format!("to run it on this machine's processor: {command}"),
                None => "--native runs it on this machine's processor".into(),
            });
        }
        Error::Explained { error: Box::new(error), notes }
    }

    /// `pause < wait_here < main`.
    fn stack(&self, id: ThreadId) -> Option<String> {
        let thread = self.threads.waiting.get(&id).unwrap_or(&self.threads.running);
        let frames = thread.context.stack(View::Physical).frames();
        let name = |location| match location {
            Location::Code(at) => {
                self.symbols.function_at(at).map(|function| function.name.as_str())
            }
            _ => None,
        };
        let more = (frames.len() > MOST_FRAMES).then_some("...");
        let names = frames.take(MOST_FRAMES).map(|frame| name(frame.location).unwrap_or("?"));
        Some(names.chain(more).collect::<Vec<_>>().join(" < ")).filter(|stack| !stack.is_empty())
    }
}

pub(super) fn most_similar(name: &str, modules: &Modules, symbols: &Symbols) -> Option<String> {
    let (modules, most) = (modules.names(), name.len().div_ceil(3));
    let all = modules.iter().chain(symbols.all().map(|id| &symbols.function(id).name));
    let near = all.filter(|other| other.len().abs_diff(name.len()) <= most && *other != name);
    let best = near.map(|other| (strsim::damerau_levenshtein(other, name), other)).min()?;
    (best.0 <= most).then(|| best.1.clone())
}

/// The dynamic linker gives up on a library once it has tried to open it in every folder.
pub(super) fn missing_library(
    record: &Record<'_>,
    modules: &Modules,
    launch: &Launch,
    symbols: &Symbols,
) -> Option<Error> {
    let name = record.tried.last()?.0.file_name()?;
    let tried = record.tried.iter().copied().filter(|(path, _)| path.file_name() == Some(name));
    let is_mapped = modules.names().iter().any(|module| **module == *name);
    if let Some((path, _)) = tried.clone().find(|tried| tried.1) {
        return (!is_mapped && name != "ld.so.cache").then(|| Error::WrongLibrary(path.into()));
    }
    let tried = tried.map(|tried| tried.0);
    let is_variant = |folder: &Path| {
        folder.iter().rev().take(2).any(|part| VARIANTS.iter().any(|variant| part == *variant))
    };
    let folders = tried.filter_map(Path::parent).filter(|folder| !is_variant(folder));
    let folders: IndexSet<_> = folders.map(|folder| folder.display().to_string()).collect();
    let (name, folders) = (name.display().to_string(), Vec::from_iter(folders).join(", "));
    let roots = launch.roots(symbols.process().arch);
    (name.contains(".so") && name != "ld.so.cache").then_some(Error::NoLibrary {
        name,
        folders,
        roots,
    })
}
