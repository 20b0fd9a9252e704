//! An ordinary Linux program, and how to start it.

use std::{
    ffi::{OsStr, OsString},
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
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
    /// Whether the program is a script engine whose scripts mark themselves, as `stepwind.h` lays
    /// down. Only their frames are then known, and [`from`](Self::from) has no say.
    pub marks_scripts: bool,
    /// Whether it runs on the host's processor, under ptrace, with this process's rights. Only the
    /// frames from the return address of [`from`](Self::from) inward are then judged.
    pub native: bool,
    /// The host's path for the program, once it has been found.
    pub(crate) file: PathBuf,
    /// The program's bytes, if Stepwind has made it.
    pub(crate) image: Option<Arc<[u8]>>,
    /// The host's paths for the libraries that are loaded before the program's own.
    pub(crate) preload: Vec<PathBuf>,
}

impl Launch {
    /// The function by which a program says where its marks are.
    pub(crate) const MARKS: &str = "stepwind_marks";

    /// The function at which judging starts, if that is not `main`.
    pub(crate) fn first_judged(&self) -> Option<&str> {
        self.marks_scripts.then_some(Self::MARKS).or(self.from.as_deref())
    }

    /// A command with an empty environment and an empty input, which must exit with 0.
    pub fn new(
        program: impl Into<PathBuf>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self { program: program.into(), arguments, ..Self::default() }
    }

    /// Why it cannot be [`native`](Self::native), if it cannot.
    pub(crate) fn obstacle_to_native(&self, arch: Arch) -> Option<String> {
        Some(if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            "--native needs an x86-64 Linux machine".into()
        } else if arch != Arch::X86_64 {
            format!("it is for {arch}, and --native runs programs on this machine's processor")
        } else if self.root.is_some() {
            "--native runs it among this machine's own files, so it can have no root".into()
        } else {
            return None;
        })
    }

    /// Whether it is emulated, and need not be.
    pub(crate) fn can_be_native(&self, arch: Arch) -> bool {
        let has_guests = self.marks_scripts || !self.preload.is_empty();
        !self.native && !has_guests && self.obstacle_to_native(arch).is_none()
    }

    /// The host's path and the guest's for each library to preload. The dynamic linker takes a space
    /// or a colon for the end of a path, so the guest's has none.
    pub(crate) fn preloads(&self) -> impl Iterator<Item = (&Path, PathBuf)> {
        self.preload.iter().enumerate().map(|(index, host)| {
            let name = host.file_name().unwrap_or_default().to_string_lossy();
            (
                host.as_path(),
                format!("/.preload/{index}/{}", name.replace([' ', ':', '$'], "_")).into(),
            )
        })
    }

    /// The environment, with those libraries first in `LD_PRELOAD`.
    pub(crate) fn variables(&self) -> Vec<OsString> {
        const NAME: &str = "LD_PRELOAD=";
        let mut variables = self.environment.clone();
        if !self.preload.is_empty() {
            let is_it = |word: &mut OsString| word.as_bytes().starts_with(NAME.as_bytes());
            let given = variables.extract_if(.., is_it).last();
            let given = given.map(|word| OsStr::from_bytes(&word.as_bytes()[NAME.len()..]).into());
            let paths = self.preloads().map(|(_, guest)| guest.into_os_string()).chain(given);
            variables.push(
                [NAME.into(), paths.collect::<Vec<_>>().join(":".as_ref())].join("".as_ref()),
            );
        }
        variables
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
