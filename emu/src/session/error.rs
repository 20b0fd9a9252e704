//! Why a run ends early. It becomes text only in a report.

use unwind_core::{Arch, Os};

use crate::{
    code::{Code, Fault, SiteId},
    linux,
    oracle::{self, Violation},
    tracee::{Tracee, unicorn::MachineError},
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
