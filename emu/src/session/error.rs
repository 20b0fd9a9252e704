//! Why a run ends early. It becomes text only in a report.

use std::{io, path::PathBuf};

use unwind_core::{Arch, Os};

use crate::{
    code::{Code, Fault, SiteId},
    linux::{self, ExecError},
    load::LoadError,
    oracle::{self, Violation},
    tracee::{TraceError, Tracee, unicorn::MachineError},
};

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("the entry can take at most {limit} arguments on {arch} {os}")]
    TooManyArguments { limit: usize, arch: Arch, os: Os },
    #[error(transparent)]
    Machine(#[from] MachineError),
    #[error("cannot decode {0}: {1}")]
    Decoder(Arch, capstone::Error),
    #[error("the program cannot start at {0:#x}")]
    CannotStart(u64),
    #[error("{place} {cause}")]
    At { place: String, cause: Box<Cause> },
    /// A system call that only a launched program can make.
    #[error("without --run, {0}")]
    Sealed(Box<Error>),
    #[error("before `main`, {0}")]
    BeforeMain(Box<Error>),
    #[error("the program exits")]
    Exits,
    #[error("the program is still running after {limit} instructions, at {place}")]
    TooManyInstructions { limit: u64, place: String },
    #[error(
        "the program is still running after {limit} stops, at {place}: \
         it may never end, or else needs a higher --max-stops"
    )]
    TooManyStops { limit: u64, place: String },
    #[error("no stop was judged: --only and --skip leave out all that ran")]
    NothingJudged,
    #[error("no stop was judged: the true stack was in doubt at every one")]
    AllInDoubt,
    #[error(
        "the program is still running after {limit} unjudged instructions, at {place}: \
         it may never end, or else needs a higher --max-stops"
    )]
    TooManyUnjudged { limit: u64, place: String },
    #[error(transparent)]
    Kernel(#[from] linux::Error),
    #[error(transparent)]
    Exec(ExecError),
    #[error("the program's interpreter, `{}`, is missing{}", path.display(), looked_in(roots))]
    NoInterpreter { path: PathBuf, roots: Vec<PathBuf> },
    #[error(
        "the library `{name}` is missing: the dynamic linker tried {folders}{}",
        looked_in(roots)
    )]
    NoLibrary { name: String, folders: String, roots: Vec<PathBuf> },
    #[error("the dynamic linker exits with status {0} before the program starts")]
    NeverEntered(u8),
    #[error("`{}`: {}", .0.display(), .1)]
    Module(PathBuf, LoadError),
    #[error(
        "the program exits with status {status}, and {expected} is expected (see --expect-exit)"
    )]
    Status { status: u8, expected: u8 },
    #[error("the engine's host exits with status {0}")]
    HostStatus(u8),
    #[error("the program has had no function or module called `{name}`{}", suggestion(similar))]
    UnknownName { name: String, similar: Option<String> },
    #[error("no stop was judged: the program never calls `{0}`")]
    NeverCalled(String),
    #[error("cannot save the output as `{}`: the program has read that file", .0.display())]
    OutputIsInput(PathBuf),
    #[error("`{0}` is a module, and --from takes a function: see --only")]
    FromModule(String),
    #[error("`{}` is not a library for this program: the dynamic linker has found no other", .0.display())]
    WrongLibrary(PathBuf),
    #[error("the signal at {0} never arrives: no instruction that starts there runs")]
    NeverArrives(String),
    #[error(
        "no module has a function called `{name}` when judging starts{}",
        if similar.is_some() { suggestion(similar) } else { ": see --preload".into() }
    )]
    NoGuestFunction { name: String, similar: Option<String> },
    #[error("several modules have a function called `{0}`: judge one at a time, or rename one")]
    SeveralGuestFunctions(String),
    #[error("the dynamic linker has not loaded `{}`", .0.display())]
    NotPreloaded(PathBuf),
    #[error("`{0}` runs inside the guest, {1}")]
    GuestUnwinder(String, &'static str),
    #[error("`{0}` reports native frames, and on a real engine only script frames are known")]
    NotOfScripts(String),
    #[error("the program gives `stepwind_marks` {0} that cannot be read")]
    BadMarks(&'static str),
    #[error("before the scenario starts, {0}")]
    BeforeScenario(Box<Error>),
    #[error(transparent)]
    Trace(#[from] TraceError),
    #[error("the program {0}")]
    Refused(linux::Reason),
    #[error("under --native, a library is preloaded with --env LD_PRELOAD=FILE")]
    NativePreload,
    #[error("`{0}` is entered with no return address at sp, so --native cannot start there")]
    NotCalled(String),
    #[error(
        "the program takes another way at {0} than it did before: it builds frames by hand, which \
         --native can follow only in a program that runs the same each time"
    )]
    NotRepeatable(String),
    /// The run is to be made again, and no user sees this.
    #[error("the program names its code too late for this run")]
    NeedsNames,
    #[error("cannot write `{}`: {}", .0.display(), .1)]
    Output(PathBuf, io::Error),
    #[error("{error}{}", notes.iter().flat_map(|note| ["\n", note]).collect::<String>())]
    Explained { error: Box<Error>, notes: Vec<String> },
}

fn looked_in(roots: &[PathBuf]) -> String {
    let roots: Vec<_> = roots.iter().map(|root| format!("`{}`", root.display())).collect();
    format!(", with {} as the root (see --root)", roots.join(" and then "))
}

fn suggestion(similar: &Option<String>) -> String {
    similar.as_ref().map(|name| format!(": did you mean `{name}`?")).unwrap_or_default()
}

/// What is wrong with one instruction. Each message continues a sentence that begins with it.
#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error(transparent)]
    Audit(#[from] oracle::Error),
    #[error(transparent)]
    SystemCall(#[from] linux::Error),
    #[error("is a system call, and this program runs with no operating system")]
    NoSystem,
    #[error("needs `{0}`, an unresolved import")]
    Import(String),
    #[error("is over {0} calls deep: the recursion may never end")]
    TooDeep(usize),
}

impl Error {
    pub(super) fn needs_hindsight(&self) -> bool {
        match self {
            Self::At { cause, .. } => {
                matches!(**cause, Cause::Audit(oracle::Error::NeedsHindsight))
            }
            Self::Explained { error, .. } => error.needs_hindsight(),
            _ => matches!(self, Self::NeedsNames),
        }
    }

    /// Adds that an earlier native run may be why the program has failed.
    pub(super) fn of_rerun(mut self) -> Self {
        if let Self::Explained { error, notes } = &mut self
            && matches!(**error, Self::Status { .. })
        {
            notes.push("this command runs the program more than once, and what one run changes stays for the next".into());
        }
        self
    }

    /// Whether the emulator has met an instruction that only a real processor can run.
    pub(super) fn needs_processor(&self) -> bool {
        let Self::At { place, cause } = self else { return false };
        match **cause {
            Cause::Fault(Fault::UnsupportedVector) => true,
            Cause::Fault(Fault::Machine(MachineError::Invalid)) => !place.contains("(`ud"),
            _ => false,
        }
    }

    #[cold]
    pub(super) fn at(
        site: SiteId,
        cause: impl Into<Cause>,
        code: &Code,
        tracee: &dyn Tracee,
    ) -> Self {
        Self::At { place: code.describe(site, tracee), cause: Box::new(cause.into()) }
    }

    #[cold]
    pub(super) fn audit(violation: Violation, code: &Code, tracee: &dyn Tracee) -> Self {
        Self::at(violation.site, *violation.error, code, tracee)
    }
}
