//! The files that commands write, and those that they must not write over.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use same_file::is_same_file;
use stepwind_emu::{Run, load::Format};
use stepwind_scenarios::{
    files::{Document, Shelf},
    suite::Case,
};

use crate::{console, error::Error};

/// What a file is to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Page,
    Profile,
    Baseline,
    Executable,
    Script,
    /// What a program prints.
    Printed,
}

/// Keeps a command's outputs from its inputs, from scenarios and engines, and from one another.
pub struct Guard<'a> {
    cases: &'a [Case],
    /// What the command reads apart from its cases.
    inputs: Vec<PathBuf>,
    outputs: Vec<(PathBuf, Output)>,
}

impl<'a> Guard<'a> {
    /// Checks the files in which these cases save what their programs print.
    pub fn new(cases: &'a [Case], inputs: Vec<PathBuf>) -> Result<Self, Error> {
        let mut guard = Self { cases, inputs, outputs: Vec::new() };
        for case in cases {
            if let Some(path) = case.writes() {
                guard.check(&path, Output::Printed, Some(case))?;
                guard.outputs.push((path, Output::Printed));
            }
        }
        Ok(guard)
    }

    /// Adds a file that the command reads.
    pub fn reads(&mut self, path: &Path) {
        self.inputs.push(path.into());
    }

    /// Sets `path` aside for an output, or refuses it.
    pub fn claim(&mut self, path: &Path, output: Output) -> Result<(), Error> {
        if self.outputs.iter().any(|(other, _)| is_one_output(other, path)) {
            return Err(output.refuse(path, "another output of this command goes there"));
        }
        self.check(path, output, None)?;
        self.outputs.push((path.into(), output));
        Ok(())
    }

    /// Refuses the claims again if a program turned out to read one of their files.
    pub fn confirm(&self, runs: &[Run]) -> Result<(), Error> {
        let opened = || runs.iter().flat_map(|run| &run.opened_files);
        let mut claims = self.outputs.iter().filter(|claim| claim.1 != Output::Printed);
        match claims.find(|(path, _)| opened().any(|file| is_one_file(file, path))) {
            Some((path, output)) => Err(output.refuse(path, "the program has read that file")),
            None => Ok(()),
        }
    }

    /// The run of `printer` keeps what it prints from its program's own files.
    fn check(&self, path: &Path, output: Output, printer: Option<&Case>) -> Result<(), Error> {
        if !path.is_file() {
            return Ok(());
        }
        let reads = self.cases.iter().flat_map(|case| {
            let mut reads = case.reads();
            if printer.is_none_or(|printer| !std::ptr::eq(printer, case)) {
                reads.documents.append(&mut reads.others);
            }
            reads.documents
        });
        let may_be_binary = matches!(output, Output::Executable | Output::Printed);
        let fault = if reads.chain(self.inputs.clone()).any(|input| is_one_file(&input, path)) {
            "this command reads that file"
        } else if is_scenario_or_engine(path) {
            "it would replace a scenario or an engine"
        } else if !may_be_binary && matches!(Format::of_file(path), Ok(Some(_))) {
            "it would replace a binary"
        } else if output == Output::Page && !can_be_page(path) {
            "it would replace a file that is no page"
        } else {
            return Ok(());
        };
        Err(output.refuse(path, fault))
    }
}

impl Output {
    pub fn refuse(self, path: &Path, fault: &str) -> Error {
        let what = match self {
            Self::Page => "a page",
            Self::Profile => "a profile",
            Self::Baseline => "a baseline",
            Self::Executable => "an executable",
            Self::Script => "a script",
            Self::Printed => "the program's output",
        };
        console::cannot(&format!("write {what} to"), path, fault)
    }
}

/// To open a pipe, as the comparison does, could wait for ever.
fn is_one_file(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && is_same_file(one, other).unwrap_or(false)
}

/// The files need not exist yet. A device takes any number of outputs.
fn is_one_output(one: &Path, other: &Path) -> bool {
    let real = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    is_one_file(one, other) || !one.exists() && real(one).is_some() && real(one) == real(other)
}

/// By its name, since a file with a mistake in it is still someone's work, or else by its keys.
fn is_scenario_or_engine(path: &Path) -> bool {
    ends_in(path, ["yaml", "yml"])
        || [Shelf::Library, Shelf::Engines].into_iter().any(|shelf| {
            Document::open(shelf, path).is_ok_and(|file| file.is_engine() || file.is_scenario())
        })
}

/// By its name, or because it is empty or starts as a page does.
fn can_be_page(path: &Path) -> bool {
    const START: &[u8] = b"<!doctype html>";
    let mut start = Vec::new();
    let read = |file: File| file.take(START.len() as u64).read_to_end(&mut start);
    ends_in(path, ["html", "htm"])
        || File::open(path).and_then(read).is_ok() && START.starts_with(&start)
}

/// Whether its name, or that of the file that it links to, has one of these endings.
fn ends_in(path: &Path, endings: [&str; 2]) -> bool {
    let fits = |path: &Path| {
        endings.iter().any(|it| path.extension().unwrap_or_default().eq_ignore_ascii_case(it))
    };
    fits(path) || fs::canonicalize(path).is_ok_and(|real| fits(&real))
}
