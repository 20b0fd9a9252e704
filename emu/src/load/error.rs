//! Why a file cannot become a program.

use unwind_core::Arch;

/// What is wrong with a binary, or with the call that was asked of it. The messages leave the
/// file's name to the caller.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file cannot be read.
    #[error("{0}")]
    Io(#[from] std::io::Error),
    /// The file starts with no magic number that Stepwind knows.
    #[error("not an ELF, PE or Mach-O file")]
    NotABinary,
    /// The file contradicts itself or its format.
    #[error("the file is damaged or truncated: {0}")]
    Malformed(String),
    /// Two segments, or two pieces of raw code, share an address.
    #[error("two parts of the program overlap at {0:#x}")]
    Overlap(u64),
    /// The file is for another processor.
    #[error("the file is for {0}: Stepwind runs only 64-bit little-endian x86-64 and aarch64 code")]
    Foreign(String),
    /// The file is valid, but of a kind that Stepwind does not load.
    #[error("cannot load {0}")]
    Unsupported(String),
    /// The file, or the memory that it asks for, is over the limit.
    #[error("{what} takes {} MiB, and the limit is {} MiB", size.div_ceil(1 << 20), limit >> 20)]
    TooLarge {
        /// What is too large.
        what: &'static str,
        /// Its size in bytes.
        size: u64,
        /// The most that is allowed.
        limit: u64,
    },
    /// The emulator, in which a little of an ELF file has to run, cannot be set up.
    #[error("{0}")]
    Emulator(String),
    /// The command of a launch cannot be started.
    #[error("{0}")]
    Launch(String),
    /// The file has no code for the architecture that was asked for.
    #[error("the file has no {0} code")]
    NoSuchArchitecture(Arch),
    /// The file cannot start by itself, and no entry was given.
    #[error("{0}: name a function to call with `--entry`")]
    NeedsEntry(&'static str),
    /// The entry is not a function of this file.
    #[error("no function is called `{name}`{}", suggestion(similar))]
    NoSuchEntry {
        /// The name that was given.
        name: String,
        /// The closest name in the file, if any is close.
        similar: Option<String>,
    },
    /// Several functions have the entry's name.
    #[error("`{name}` could be any of {}: give one of these", choices.join(", "))]
    AmbiguousEntry {
        /// The name that was given.
        name: String,
        /// A spelling that picks each of them.
        choices: Vec<String>,
    },
    /// The entry is an IFUNC.
    #[error("`{0}` is an IFUNC, which only chooses among functions: name one of those")]
    IndirectEntry(String),
    /// There are more arguments than the calling convention has registers for.
    #[error("{given} arguments were given, but only {limit} fit in registers")]
    TooManyArguments {
        /// How many were given.
        given: usize,
        /// How many fit.
        limit: usize,
    },
}

fn suggestion(similar: &Option<String>) -> String {
    similar.as_ref().map(|name| format!(": did you mean `{name}`?")).unwrap_or_default()
}

impl LoadError {
    pub(super) fn object_file() -> Self {
        Self::Unsupported("an object file: link it first".into())
    }

    pub(super) fn malformed(cause: impl ToString) -> Self {
        Self::Malformed(cause.to_string())
    }
}

impl From<goblin::error::Error> for LoadError {
    fn from(error: goblin::error::Error) -> Self {
        match error {
            goblin::error::Error::Malformed(cause) => Self::Malformed(cause),
            goblin::error::Error::Scroll(cause) => {
                Self::Malformed(format!("a header or table cannot be read ({cause})"))
            }
            other => Self::malformed(other),
        }
    }
}
