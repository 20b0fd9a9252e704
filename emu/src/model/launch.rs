//! An ordinary Linux program, and how to start it.

use std::{
    ffi::OsString,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use unwind_core::Arch;

/// A command line to run from its first instruction, under the program's own dynamic linker.
///
/// ```no_run
/// use stepwind_emu::{Launch, Options, Subject, check};
/// use unwind_core::native::Dwarf;
///
/// let mut launch = Launch::new("sort", ["words.txt"]);
/// launch.environment.push("LC_ALL=C".into());
/// let dwarf = Subject::new("dwarf", Box::new(Dwarf::default()));
/// let runs = check(&launch.load()?, &mut [dwarf], &Options::default());
/// assert_eq!(runs[0].exit_status, Some(0));
/// # Ok::<(), stepwind_emu::load::LoadError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Launch {
    /// A path, or a name to look for in the working folder and then along `PATH`.
    pub program: PathBuf,
    /// The arguments after the program's own name.
    pub arguments: Vec<OsString>,
    /// The whole environment, as `NAME=VALUE`.
    pub environment: Vec<OsString>,
    /// The working folder, as a path of the host. The default is this process's. If it is outside
    /// the root, the guest starts in `/`.
    pub folder: Option<PathBuf>,
    /// The guest's `/`. The default is the host's.
    pub root: Option<PathBuf>,
    /// The standard input.
    pub input: Arc<[u8]>,
    /// A file in which to save the standard output when the run ends.
    pub stdout: Option<PathBuf>,
    /// Any other ending is an error.
    pub expect_exit: u8,
    /// Judge a thread only while a call of this function is live on it, or on the thread that
    /// started it. By default every thread is judged while `main` is.
    pub from: Option<String>,
    /// The host's path for the program, once it has been found.
    pub(crate) file: PathBuf,
}

impl Launch {
    /// A command with an empty environment and an empty input, which must exit with 0.
    pub fn new(
        program: impl Into<PathBuf>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self { program: program.into(), arguments, ..Self::default() }
    }

    /// The host's folders that make up the guest's `/`. The first that has a name decides.
    pub(crate) fn roots(&self, arch: Arch) -> Vec<PathBuf> {
        if let Some(root) = &self.root {
            return vec![root.clone()];
        }
        let cross = PathBuf::from(format!("/usr/{arch}-linux-gnu"));
        let is_needed = arch.name() != std::env::consts::ARCH && cross.is_dir();
        is_needed.then_some(cross).into_iter().chain(["/".into()]).collect()
    }

    /// The guest's path for one of the host's that has no links, if it is inside the root.
    pub(crate) fn inside_root(&self, path: &Path) -> Option<PathBuf> {
        let root = self.root.as_deref().unwrap_or(Path::new("/"));
        Some(Path::new("/").join(path.strip_prefix(root).ok()?))
    }
}

/// Whether two paths of the host lead to one regular file.
pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path| {
        fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()))
    };
    identity(one).is_some() && identity(one) == identity(other)
}
